//! Findings, and the notes and fixes that they carry.

use crate::base::confidence::Confidence;
use crate::base::location::{Edit, Location};
use crate::syntax::ast::{Decl, Node};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

/// The name under which compile errors are reported.
pub(crate) const COMPILE_ERROR: &str = "clang-diagnostic-error";

/// How the note starts that says why a match has no fix.
pub(crate) const NOT_REWRITTEN: &str = "not rewritten: ";

/// Edits that resolve a finding. They are applied all together or not at all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fix {
    pub(crate) safe: bool,
    pub(crate) edits: Vec<Edit>,
    /// The hash of each edited file as it was analysed.
    pub(crate) hashes: BTreeMap<PathBuf, String>,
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

    /// Whether `--fix` applies it, and for each edit its file, its bytes and its new text.
    #[doc(hidden)]
    pub fn parts(&self) -> (bool, impl Iterator<Item = (&std::path::Path, std::ops::Range<usize>, &str)>) {
        let edits = self.edits.iter();
        (self.safe, edits.map(|Edit { span, text }| (&*span.file, span.start as usize..span.end as usize, &**text)))
    }

    /// Notes what the file of a node holds, if all edits are there. A fix that travels in a fact needs this, since no job reports it.
    #[doc(hidden)]
    #[must_use]
    pub fn sealed(mut self, edited: Node<'_>) -> Self {
        let hash = edited.file_text().map(|(text, _)| crate::base::files::digest(text)).unwrap_or_default();
        self.hashes.extend(self.edits.iter().map(|edit| (edit.span.file.clone(), hash.clone())));
        self
    }
}

/// Whether a finding fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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

/// How directly a project's own code gets to a fault, most direct first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reach {
    /// Its own calls do, with ordinary sizes.
    #[default]
    Ordinary,
    /// It takes a particular input, which a caller could pass.
    SomeInput,
    /// It takes an input of several GiB.
    HugeInput,
    /// No launch of the kernel was seen.
    NotLaunched,
}

impl Reach {
    fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// The part of a program that repeats a witness, or why there is none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "only the built-in checks make these")]
pub enum Reproducer {
    Launch { source: PathBuf, statements: Vec<String> },
    Impossible { reason: String },
}

fn is_zero(number: &i64) -> bool {
    *number == 0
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

/// The threads of a witness, and the elements of one buffer that they touch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "only the built-in page reads this")]
pub struct Picture {
    pub buffer: String,
    /// The number of elements, where the fault is an access beyond them.
    pub length: Option<i64>,
    pub touches: Vec<Touch>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "only the built-in page reads this")]
pub struct Touch {
    pub thread: String,
    pub action: String,
    pub element: Option<i64>,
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
    /// How sure it is.
    #[serde(default)]
    pub confidence: Confidence,
    /// Values under which the fault happens, by their names in the source.
    #[serde(default)]
    pub witness: BTreeMap<String, i64>,
    /// How directly the project's own code gets to the fault.
    #[serde(default, skip_serializing_if = "Reach::is_usual")]
    pub reach: Reach,
    /// The wasted sectors or passes of a warp, by which findings about speed are ranked.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cost: i64,
    /// How to repeat the witness on a GPU.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<Box<Reproducer>>,
    /// What the report's page draws of the witness.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<Box<Picture>>,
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
    /// The macro's body that the code is spelled in, and the uses of macros that it comes through.
    pub(crate) macros: Vec<Location>,
    /// The function that the model started in, with unknown arguments or an assumed launch. The finding is dropped if
    /// any job of the run has a caller or a launch of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<String>,
    /// Names the code in a macro's body that the fix edits. The fix stands only if all expansions want the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shared_code: Option<String>,
    /// A model was followed into a library, whose findings are not the project's.
    #[serde(skip)]
    pub(crate) is_in_library: bool,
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
            confidence: Confidence::High,
            witness: BTreeMap::new(),
            reach: Reach::default(),
            cost: 0,
            reproducer: None,
            picture: None,
            fix: None,
            origin: Origin::default(),
        }
    }

    /// The header that a compile error says is missing.
    pub(crate) fn missing_header(&self) -> Option<&str> {
        let (header, _) = self.message.strip_prefix('\'')?.split_once("' file not found")?;
        (self.check == COMPILE_ERROR && !self.message.contains("use \"quotes\"")).then_some(header)
    }

    /// Adds a note at a node, a declaration or a location.
    pub fn note(&mut self, at: impl Into<Location>, message: impl Into<String>) -> &mut Self {
        let note = Note { location: at.into(), message: message.into() };
        if note.location.line != 0 && !self.notes.contains(&note) {
            self.notes.push(note);
        }
        self
    }

    /// Sets the fix. `None` is allowed, since code in a macro has no [`Span`](crate::Span) to edit.
    pub fn fix(&mut self, fix: impl Into<Option<Fix>>) -> &mut Self {
        self.fix = fix.into();
        self
    }
}

/// A function for which some check has neither a finding nor a proof that it is right.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incomplete {
    /// Where the function is.
    #[serde(flatten)]
    pub location: Location,
    /// Its name.
    pub function: String,
    /// Why.
    pub reason: String,
    /// As [`Origin::start`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<String>,
}

impl Incomplete {
    /// Whether the whole function was searched for a fault, in vain but without a proof.
    #[doc(hidden)]
    pub fn was_searched(&self) -> bool {
        crate::base::confidence::was_searched(&self.reason)
    }

    pub(crate) fn in_words(&self) -> String {
        format!("'{}' was not fully analysed: {}", self.function, self.reason)
    }

    pub(crate) fn new(function: Decl<'_>, reason: &str) -> Self {
        Self {
            location: function.location(),
            function: function.name().to_owned(),
            reason: reason.to_owned(),
            start: None,
        }
    }
}
