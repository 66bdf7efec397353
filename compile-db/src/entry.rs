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

/// Replaces a folder where it starts a path, alone or after an option such as `-I`.
fn with_folder_replaced(text: &str, old: &str, new: &str) -> String {
    let is_separator = |c: char| " \t\0'\"=,@".contains(c);
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let before = text[..at].rsplit(is_separator).next().unwrap_or_default();
        let starts_path = before.is_empty() || before.starts_with('-') && !before.contains(['/', '.']);
        let is_whole = text[at + old.len()..].chars().next().is_none_or(|next| next == '/' || is_separator(next));
        if starts_path && is_whole {
            result.extend([&text[done..at], new]);
            done = at + old.len();
        }
    }
    result + &text[done..]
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

    /// The same entry for a tree that has moved from one folder to another.
    #[must_use]
    pub fn moved(self, old: &str, new: &str) -> Self {
        let path = |path: &Path| {
            path.strip_prefix(old).map_or_else(|_| path.to_owned(), |rest| absolute(Path::new(new), rest))
        };
        let command = match &self.command {
            Command::Line(line) => {
                let escape =
                    |c: char| (!c.is_alphanumeric() && !"/._-".contains(c)).then_some('\\').into_iter().chain([c]);
                Command::Line(with_folder_replaced(line, old, &new.chars().flat_map(escape).collect::<String>()).into())
            }
            Command::Words(words) => Command::Words(with_folder_replaced(words, old, new).into()),
            invalid @ Command::Invalid(_) => invalid.clone(),
        };
        Self { directory: path(&self.directory).into(), file: path(&self.file), command, ..self }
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
