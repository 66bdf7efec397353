//! One record of a database.

use crate::paths::absolute;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A source file, the command that compiles it, and the folder the command runs in.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) directory: Arc<Path>,
    pub(crate) file: PathBuf,
    pub(crate) command: Command,
    pub(crate) borrowed_from: Option<Box<Path>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Line(Box<str>),
    /// Joined with NUL, which no argument can hold: a string for each would triple a database's size in memory.
    Words(Box<str>),
    Invalid(Box<str>),
}

impl Command {
    pub(crate) fn words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> Self {
        let mut joined = String::new();
        for word in words {
            joined.push_str(word.as_ref());
            joined.push('\0');
        }
        Self::Words(joined.into())
    }
}

impl Entry {
    /// An entry with its command as one shell line.
    pub fn from_command(directory: impl AsRef<Path>, file: impl AsRef<Path>, command: &str) -> Self {
        Self::new(absolute(Path::new("."), directory).into(), file.as_ref(), Command::Line(command.into()))
    }

    /// An entry with its command already split; the first word is the compiler.
    pub fn from_arguments<S: AsRef<str>>(
        directory: impl AsRef<Path>,
        file: impl AsRef<Path>,
        arguments: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::new(absolute(Path::new("."), directory).into(), file.as_ref(), Command::words(arguments))
    }

    pub(crate) fn new(directory: Arc<Path>, file: &Path, command: Command) -> Self {
        Self { file: absolute(&directory, file), directory, command, borrowed_from: None }
    }

    /// The absolute path of the source file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The absolute path of the folder that the command runs in.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The file whose command this one uses, when it has no entry of its own.
    pub fn borrowed_from(&self) -> Option<&Path> {
        self.borrowed_from.as_deref()
    }
}
