//! The text of a file, and places in it.
//!
//! A place is a byte range. Lines and columns are worked out only when someone asks, which is rare.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// A decoded file, whose lines end in `\n`.
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
    /// The file is encrypted on disk, so its text is never shown.
    pub secret: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(path: &Path, text: String, secret: bool) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text, secret, line_starts: OnceLock::new() })
    }

    pub fn origin(self: &Arc<Self>, span: Range<usize>) -> Origin {
        // The limit on file size keeps offsets far below `u32::MAX`.
        let [start, end] = [span.start, span.end.max(span.start)]
            .map(|offset| u32::try_from(self.text.floor_char_boundary(offset)).unwrap_or_default());
        Origin { source: Arc::clone(self), start, end }
    }

    /// The place of `part`, which is a slice of this text.
    pub fn origin_of(self: &Arc<Self>, part: &str) -> Origin {
        let start = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        self.origin(start..start.saturating_add(part.len()))
    }

    /// The number of the line that holds `offset`, and where that line starts.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self
            .line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let number = starts.partition_point(|start| *start <= offset);
        (number, starts[number - 1])
    }
}

/// Where something was written. It displays as `path:line:column`.
#[derive(Clone)]
pub struct Origin {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Origin {
    /// The file, spelled from the path that the inventory was loaded by.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The line, counted from 1. In an encrypted file it is the line that `ansible-vault view` shows.
    pub fn line(&self) -> usize {
        self.source.line_at(self.span().start).0
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[self.line_start()..self.span().start].chars().count() + 1
    }

    pub(crate) fn line_start(&self) -> usize {
        self.source.line_at(self.span().start).1
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.path() == other.path()
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.path(), self.start).hash(state);
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path().display(), self.line(), self.column())
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
