//! Places in files, and edits of them.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

/// A place in a file. Lines and columns count from 1, and columns count bytes, as clang's do.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The absolute path, with symbolic links resolved.
    pub file: PathBuf,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Location {
    /// A location.
    pub fn new(file: impl Into<PathBuf>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.display(), self.line, self.column)
    }
}

/// A range of bytes in a file that may be edited.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub(crate) file: PathBuf,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// An edit that replaces the span.
    pub fn replace(self, text: impl Into<String>) -> Edit {
        Edit { span: self, text: text.into() }
    }

    /// An edit that inserts before the span.
    pub fn insert_before(self, text: impl Into<String>) -> Edit {
        Self { end: self.start, ..self }.replace(text)
    }

    /// An edit that inserts after the span.
    pub fn insert_after(self, text: impl Into<String>) -> Edit {
        Self { start: self.end, ..self }.replace(text)
    }
}

/// One replacement of a [`Span`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edit {
    #[serde(flatten)]
    pub(crate) span: Span,
    pub(crate) text: String,
}

/// Whether two edits of one file cannot both be made.
pub(crate) fn conflict(a: &Edit, b: &Edit) -> bool {
    let both_insert_here = a.span == b.span && a.span.start == a.span.end;
    let both_include = [a, b].iter().all(|edit| edit.text.starts_with("#include ") && edit.text.ends_with('\n'));
    a != b && (a.span.start < b.span.end && b.span.start < a.span.end || both_insert_here && !both_include)
}
