//! Errors and warnings that point at a place in a file, for people and as JSON.
//!
//! What may be shown of that place is decided in [`crate::excerpt`].

use std::fmt;
use std::hash::{Hash, Hasher};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use glebe_core::text::printable;
use serde::{Serialize, Serializer};

use crate::Origin;
use crate::excerpt::Excerpt;

/// An error or a warning. Two are equal when their messages and positions are.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    severity: Severity,
    message: String,
    origin: Option<Origin>,
    hint: Option<String>,
    related: Vec<(String, Origin)>,
    shows_excerpts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

impl Diagnostic {
    /// Something that stops the work.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message.into())
    }

    /// Something that is probably a mistake.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message.into())
    }

    fn new(severity: Severity, message: String) -> Self {
        Self(Box::new(Details { severity, message, origin: None, hint: None, related: vec![], shows_excerpts: true }))
    }

    /// Points at a place.
    #[must_use]
    pub fn at(mut self, origin: &Origin) -> Self {
        self.0.origin = Some(origin.clone());
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds a further place, which may be in another file.
    #[must_use]
    pub fn with_related(mut self, label: impl Into<String>, origin: &Origin) -> Self {
        self.0.related.push((label.into(), origin.clone()));
        self
    }

    /// Shows file and line only, for every place.
    #[must_use]
    pub fn without_excerpt(mut self) -> Self {
        self.0.shows_excerpts = false;
        self
    }

    /// Whether this is an error rather than a warning.
    pub fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place, if there is one.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The message, each place with its line of text, and the hint. There is no final newline.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut main = Group::with_title(level.primary_title(printable(self.message())));
        if let Some(origin) = self.origin() {
            main = self.show(main, origin);
        }
        let mut groups = vec![main];
        for (label, origin) in &self.0.related {
            groups.push(self.show(Group::with_title(Level::NOTE.secondary_title(printable(label))), origin));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let Some(hint) = self.hint().map(printable) else { return renderer.render(&groups) };
        let level = Level::HELP.with_name("hint");
        // Only a place gives the hint a margin to stand in.
        match groups.pop_if(|_| self.origin().is_some()) {
            Some(last) => renderer.render(&[groups, vec![last.element(level.message(hint))]].concat()),
            None => [&groups[..], &[Group::with_title(level.secondary_title(hint))]]
                .map(|it| renderer.render(it))
                .join("\n"),
        }
    }

    fn show<'a>(&self, group: Group<'a>, origin: &Origin) -> Group<'a> {
        let path = printable(&origin.path().to_string_lossy());
        let header = annotate_snippets::Origin::path(path.clone()).line(origin.line()).char_column(origin.column());
        let Some(excerpt) = Excerpt::of(origin).filter(|_| self.0.shows_excerpts) else { return group.element(header) };
        // The renderer counts the column in the text that it is given, which masking and cutting may have shifted.
        let shifted = excerpt.text[..excerpt.span.start].chars().count() + 1 != origin.column();
        let snippet = Snippet::source(excerpt.text)
            .line_start(origin.line())
            .annotation(AnnotationKind::Primary.span(excerpt.span));
        if shifted { group.element(header).element(snippet) } else { group.element(snippet.path(path)) }
    }
}

impl PartialEq for Diagnostic {
    fn eq(&self, other: &Self) -> bool {
        self.message() == other.message() && self.origin() == other.origin()
    }
}

impl Eq for Diagnostic {}

impl Hash for Diagnostic {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.message(), self.origin()).hash(state);
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = self.origin() {
            write!(f, "{origin}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

#[derive(Serialize)]
struct JsonDiagnostic<'a> {
    severity: Severity,
    #[serde(flatten)]
    main: JsonPlace<'a>,
    hint: Option<&'a str>,
    related: Vec<JsonPlace<'a>>,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    message: &'a str,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
}

impl<'a> JsonPlace<'a> {
    fn new(message: &'a str, origin: Option<&Origin>) -> Self {
        let file = origin.map(|origin| origin.path().display().to_string());
        Self { message, file, line: origin.map(Origin::line), column: origin.map(Origin::column) }
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        JsonDiagnostic {
            severity: self.0.severity,
            main: JsonPlace::new(self.message(), self.origin()),
            hint: self.hint(),
            related: self.0.related.iter().map(|(label, origin)| JsonPlace::new(label, Some(origin))).collect(),
        }
        .serialize(serializer)
    }
}
