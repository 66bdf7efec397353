//! Changes to a command's arguments, and what became of each.

/// Changes to a command before it is read, as with clang-tidy's `--extra-arg`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Adjustments {
    /// Arguments in clang's dialect, put before the command's own.
    pub before: Vec<String>,
    /// Arguments in clang's dialect, put after the command's own.
    pub after: Vec<String>,
    /// Words to remove from the command.
    pub removed: Vec<String>,
}

/// What became of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It reaches clang as it is.
    Kept,
    /// It became these clang arguments, or this part of the plan.
    Translated(String),
    /// It is left out, for this reason.
    Dropped(&'static str),
}

/// One argument of a command, with its value, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// The words as they were written.
    pub words: Vec<String>,
    /// What became of them.
    pub fate: Fate,
}

impl Argument {
    pub(crate) fn dropped(words: Vec<String>, reason: &'static str) -> Self {
        Self { words, fate: Fate::Dropped(reason) }
    }
}
