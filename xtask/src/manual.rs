//! Takes the README and the docs apart, so that tests can run their examples and follow their links.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use crate::root;

/// What a test can check of one Markdown file.
#[derive(Default)]
pub struct Page {
    /// Where it is.
    pub path: PathBuf,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
    /// The code within sentences and tables.
    pub spans: Vec<String>,
    /// The targets of links and images.
    pub links: Vec<String>,
    /// The names by which links reach its headings.
    pub anchors: Vec<String>,
}

impl Page {
    /// Reads a page, by its path in the checkout.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let mut page = Self { path: root().join(path), ..Self::default() };
        let source = fs::read_to_string(&page.path).with_context(|| format!("cannot read {}", page.path.display()))?;
        let (mut language, mut text) = (String::new(), String::new());
        for event in TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new())
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((std::mem::take(&mut language), text.clone())),
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Text(words) => text += &words,
                Event::Code(words) => {
                    text += &words;
                    page.spans.push(words.into_string());
                }
                _ => {}
            }
        }
        Ok(page)
    }

    /// The pages at the top of the checkout, and all below `docs`.
    pub fn all() -> Result<Vec<Self>> {
        let (mut folders, mut pages) = (vec![root(), root().join("docs")], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder)? {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == "md") {
                    pages.push(Self::read(path)?);
                } else if path.is_dir() && folder != root() {
                    folders.push(path);
                }
            }
        }
        Ok(pages)
    }

    /// The fenced blocks in this language, in their order.
    pub fn blocks(&self, language: &str) -> Vec<&str> {
        self.blocks.iter().filter(|(name, _)| name == language).map(|(_, text)| text.as_str()).collect()
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}
