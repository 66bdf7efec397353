//! Findings, and the locations, notes and fixes that they carry.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

/// The name under which compile errors are reported.
pub(crate) const COMPILE_ERROR: &str = "clang-diagnostic-error";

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

/// Edits that resolve a finding. They are applied all together or not at all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fix {
    pub(crate) safe: bool,
    pub(crate) edits: Vec<Edit>,
    /// The hash of each edited file as it was analysed.
    pub(crate) hashes: std::collections::BTreeMap<PathBuf, String>,
}

impl Fix {
    /// A fix that keeps what correct code does. `--fix` applies it.
    pub fn safe(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { safe: true, edits: edits.into_iter().collect(), hashes: Default::default() }
    }

    /// A fix that may change behaviour and should be reviewed. It needs `--unsafe-fixes`.
    pub fn needs_review(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { safe: false, ..Self::safe(edits) }
    }
}

/// Whether a finding fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does not.
    Warning,
    /// It does: the exit status is 1.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

/// A further place that helps to judge a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// Where it points.
    #[serde(flatten)]
    pub location: Location,
    /// What it says.
    pub message: String,
}

/// Something that a check reports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Where it points.
    #[serde(flatten)]
    pub location: Location,
    /// The name of the check.
    pub check: String,
    /// What is wrong.
    pub message: String,
    /// Whether it fails the run.
    pub severity: Severity,
    /// Related places.
    pub notes: Vec<Note>,
    /// The jobs that saw it: `host`, or architectures.
    pub targets: Vec<String>,
    /// How to resolve it, if that can be done mechanically.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    #[serde(default, skip_serializing_if = "Origin::is_plain")]
    pub(crate) origin: Origin,
}

/// What merging and `NOLINT` need to know of how a finding came about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// Instantiations of one template give one finding, even where their messages differ.
    pub(crate) instantiated: bool,
    /// The macro's body that the code is spelled in, and the outermost macro use, where they differ from the location.
    pub(crate) macros: Vec<Location>,
}

impl Origin {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

impl Finding {
    pub(crate) fn new(check: &str, location: Location, message: String) -> Self {
        let severity = if check == COMPILE_ERROR { Severity::Error } else { Severity::Warning };
        Self {
            location,
            check: check.to_owned(),
            message,
            severity,
            notes: Vec::new(),
            targets: Vec::new(),
            fix: None,
            origin: Origin::default(),
        }
    }

    /// Adds a note at a node, a declaration or a location.
    pub fn note(&mut self, at: impl Into<Location>, message: impl Into<String>) -> &mut Self {
        let note = Note { location: at.into(), message: message.into() };
        if note.location.line != 0 && !self.notes.contains(&note) {
            self.notes.push(note);
        }
        self
    }

    /// Sets the fix. `None` is allowed, since code in a macro has no [`Span`] to edit.
    pub fn fix(&mut self, fix: impl Into<Option<Fix>>) -> &mut Self {
        self.fix = fix.into();
        self
    }
}

impl From<crate::ast::Node<'_>> for Location {
    fn from(node: crate::ast::Node<'_>) -> Self {
        node.location()
    }
}

impl From<crate::ast::Decl<'_>> for Location {
    fn from(decl: crate::ast::Decl<'_>) -> Self {
        decl.location()
    }
}

/// Findings without repeats. The result does not depend on the order in which they are added.
#[derive(Default)]
pub(crate) struct Merged(std::collections::BTreeMap<(Location, String, Vec<Location>, Option<String>), Finding>);

impl Merged {
    pub(crate) fn add(&mut self, mut finding: Finding) {
        let distinct = (!finding.origin.instantiated).then(|| finding.message.clone());
        let key = (finding.location.clone(), finding.check.clone(), finding.origin.macros.clone(), distinct);
        if let Some(earlier) = self.0.remove(&key) {
            let (kept, other) = if (&earlier.message, &earlier.notes) <= (&finding.message, &finding.notes) {
                (earlier, finding)
            } else {
                (finding, earlier)
            };
            finding = kept;
            finding.absorb(&other);
        }
        self.0.insert(key, finding);
    }

    /// The findings as they were added, for merging again later.
    pub(crate) fn into_parts(self) -> Vec<Finding> {
        self.0.into_values().collect()
    }

    /// The findings in order. One that a template has as written stands for those of its instantiations.
    pub(crate) fn finish(self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for mut finding in self.0.into_values() {
            let same_code = |last: &mut Finding| {
                last.origin.instantiated
                    && (&last.location, &last.check, &last.origin.macros)
                        == (&finding.location, &finding.check, &finding.origin.macros)
            };
            if let Some(instantiated) = findings.pop_if(same_code) {
                finding.absorb(&instantiated);
            }
            findings.push(finding);
        }
        findings
    }
}

impl Finding {
    fn absorb(&mut self, other: &Self) {
        self.severity = self.severity.max(other.severity);
        self.targets.extend_from_slice(&other.targets);
        self.targets.sort_by(|a, b| (a != "host", a.len(), a).cmp(&(b != "host", b.len(), b)));
        self.targets.dedup();
        // One edit must suit every instantiation and job that shares the text.
        if self.fix != other.fix {
            self.fix = None;
        }
    }
}
