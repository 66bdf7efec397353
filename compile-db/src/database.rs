//! Finding and loading `compile_commands.json` and `compile_flags.txt`.

use crate::entry::{Command, Entry};
use crate::paths::{absolute, read_text};
use crate::{Language, LoadError};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walkdir::WalkDir;

const COMMANDS: &str = "compile_commands.json";
const FLAGS: &str = "compile_flags.txt";
const LIMIT_MIB: u64 = 2048;
const BUILD_FOLDERS: [&str; 5] = ["build", "cmake-build", "out", "_build", ".build"];

/// The entries of one or more compilation databases.
#[derive(Clone, Debug, Default)]
pub struct Database {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Record {
    directory: Option<String>,
    file: String,
    command: Option<Box<str>>,
    arguments: Option<Vec<String>>,
}

impl Database {
    /// Loads the database at `path`: a file, or a folder with `compile_commands.json` or `compile_flags.txt`. The
    /// file may also be a `build.ninja`.
    ///
    /// A record that is not a valid entry does not fail the load; interpreting it gives the reason.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = absolute(Path::new("."), path);
        let file = if path.is_dir() { database_near(&path).ok_or(LoadError::NotFound(path))? } else { path };
        if file.extension().is_some_and(|extension| extension == "ninja") {
            return crate::ninja::entries(&file).map(|entries| Self { entries });
        }
        let text = read_text(&file, LIMIT_MIB).map_err(|error| LoadError::Unreadable(file.clone(), error))?;
        if file.ends_with(FLAGS) { Ok(Self::from_flags(&file, &text)) } else { Self::from_json(&file, text) }
    }

    /// Looks for a database in `start`, in each folder above it up to the root of its git repository, and in their
    /// usual build folders. Outside a repository, one from above counts only if it has a file on the way to `start`.
    pub fn find(start: impl AsRef<Path>) -> Result<PathBuf, LoadError> {
        let start = absolute(Path::new("."), start);
        let folder = if start.is_file() { start.parent().unwrap_or(&start) } else { &start };
        let found = match folder.ancestors().position(is_repository) {
            Some(levels) => folder.ancestors().take(levels + 1).find_map(database_near),
            None => database_near(folder).or_else(|| {
                let mut steps = folder.ancestors().zip(folder.ancestors().skip(1));
                steps.find_map(|(below, above)| database_near(above).filter(|database| has_file_in(database, below)))
            }),
        };
        found.ok_or(LoadError::NotFound(start))
    }

    /// The entries, in the order of the file.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The C, C++, CUDA and HIP sources under `folder`, sorted, without headers or hidden folders.
    pub fn sources_under(folder: &Path) -> Vec<PathBuf> {
        let visible = |e: &walkdir::DirEntry| e.depth() == 0 || !e.file_name().to_string_lossy().starts_with('.');
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible).flatten();
        let files = walk.filter(|e| !e.file_type().is_dir()).map(walkdir::DirEntry::into_path);
        files.filter(|path| Language::of_source(path).is_some()).collect()
    }

    fn from_flags(file: &Path, text: &str) -> Self {
        let folder: Arc<Path> = file.parent().unwrap_or(file).into();
        let flags = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let command = Command::words(std::iter::once("clang").chain(flags));
        Self::sources_under(&folder).iter().map(|source| Entry::new(folder.clone(), source, command.clone())).collect()
    }

    fn from_json(file: &Path, mut text: String) -> Result<Self, LoadError> {
        // Brackets put round the output of `clang -MJ` leave a comma after the last entry.
        let before_bracket = text.trim_end().strip_suffix(']').map(str::trim_end);
        if let Some(comma) = before_bracket.and_then(|rest| rest.strip_suffix(',')).map(str::len) {
            text.replace_range(comma..=comma, " ");
        }
        let records: Vec<&RawValue> = serde_json::from_str(&text).map_err(|error| LoadError::Malformed {
            path: file.to_owned(),
            line: error.line().max(1),
            column: error.column().max(1),
            message: if text.trim().is_empty() { "the file is empty".to_owned() } else { without_position(&error) },
        })?;
        // Projects link the database into their root, but its relative paths start from where it was written.
        let real = file.is_symlink().then(|| file.canonicalize().ok()).flatten();
        let folder = real.as_deref().unwrap_or(file).parent().unwrap_or(file);
        let mut directory: Arc<Path> = folder.into();
        let entries = records.iter().enumerate().map(|(index, raw)| {
            let invalid =
                |why: &str| Command::Invalid(format!("entry {} of {}: {why}", index + 1, file.display()).into());
            let record = match serde_json::from_str::<Record>(raw.get()) {
                Ok(record) => record,
                Err(error) => return Entry::new(folder.into(), file, invalid(&without_position(&error))),
            };
            let wanted = absolute(folder, record.directory.unwrap_or_default());
            if *directory != *wanted {
                directory = wanted.into();
            }
            let command = match (record.arguments, record.command) {
                (Some(words), _) if !words.is_empty() => Command::words(words),
                (_, Some(line)) => Command::Line(line),
                _ => invalid("it has neither `command` nor `arguments`"),
            };
            let mut entry = Entry::new(directory.clone(), Path::new(&record.file), command);
            if record.file.contains('\\') && !entry.file.exists() {
                entry.file = absolute(&directory, record.file.replace('\\', "/"));
            }
            entry
        });
        Ok(entries.collect())
    }
}

impl FromIterator<Entry> for Database {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect() }
    }
}

impl IntoIterator for Database {
    type Item = Entry;
    type IntoIter = std::vec::IntoIter<Entry>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// A database that cannot be read counts, so that the user hears what is wrong with it.
fn has_file_in(database: &Path, folder: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let real_folder = real(folder);
    let is_inside = |entry: &Entry| entry.file.starts_with(folder) || real(&entry.file).starts_with(&real_folder);
    Database::load(database).map_or(true, |loaded| loaded.entries.iter().any(is_inside))
}

/// `build`, `build-debug` and `builddir` are build folders, and `outlines` is none.
fn is_build_folder(name: &str) -> bool {
    let mut endings = BUILD_FOLDERS.iter().filter_map(|usual| name.strip_prefix(usual));
    endings.any(|ending| {
        !ending.starts_with(char::is_lowercase) || ["s", "dir", "put", "debug", "release"].contains(&ending)
    })
}

/// The database in `folder` itself, or else the shallowest one in a build folder of it.
fn database_near(folder: &Path) -> Option<PathBuf> {
    let own = [COMMANDS, FLAGS].iter().map(|name| folder.join(name)).find(|path| path.is_file());
    own.or_else(|| {
        let wanted = |e: &walkdir::DirEntry| match e.depth() {
            0 => true,
            1 if !is_build_folder(&e.file_name().to_string_lossy()) => false,
            _ => !is_repository(e.path()),
        };
        let walk = WalkDir::new(folder).max_depth(3).follow_links(true).sort_by_file_name();
        let found = walk.into_iter().filter_entry(wanted).flatten().filter(|e| e.file_name() == COMMANDS);
        found.min_by_key(walkdir::DirEntry::depth).map(walkdir::DirEntry::into_path)
    })
}
