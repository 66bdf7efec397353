//! Saving the sources and headers that a build generated, since undoing the build removes them.
//!
//! They go into a folder beside the database, each under its whole path, and the commands are made to find them there.

use super::Record;
use super::journal::Journal;
use crate::base::files::{real, write_atomically};
use anyhow::Context as _;
use compile_db::{Adjustments, Entry, Flag, Interpreter, absolute};
use regex::bytes::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A header's name after `#include`, or as the value of a macro that may be included.
static HEADER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:include(?:_next)?[ \t]*\(?|define[ \t]+\w+)[ \t]*([<"])([^<>"\r\n]{1,200})[>"]"#)
        .expect("the pattern is valid")
});
/// The options that a path may be joined to without `=`.
const JOINED: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "@"];

pub(super) struct Generated {
    folder: PathBuf,
    /// By their paths in the folder.
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// The headers that each file names, and whether it does so in quotes.
    names: BTreeMap<PathBuf, Vec<(bool, String)>>,
}

/// Installed headers are many, and include nothing that a build generates.
fn is_installed(file: &Path) -> bool {
    file.starts_with("/usr/include") || file.iter().any(|name| name == "site-packages" || name == "dist-packages")
}

impl Generated {
    pub(super) fn beside(database: &Path) -> Self {
        let database = if database.starts_with("/dev") { Path::new("compile_commands.json") } else { database };
        Self { folder: real(database).with_extension("generated"), files: BTreeMap::new(), names: BTreeMap::new() }
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        self.folder.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Takes what a command needs of the build's files, and returns the command that works without the build.
    pub(super) fn adopt(&mut self, record: Record, journal: &Journal) -> Record {
        let Some(words) = &record.arguments else { return record };
        let call = Interpreter::new()
            .interpret(&Entry::from_arguments(&record.directory, &record.file, words), &Adjustments::default());
        let jobs = call.map(|call| call.jobs()).unwrap_or_default();
        let (mut folders, mut starts) = (Vec::new(), vec![record.file.clone()]);
        for flag in jobs.iter().take(1).flat_map(|job| job.flags()) {
            match flag {
                Flag::Folder(_, folder) => folders.push(PathBuf::from(folder)),
                Flag::Include(header) => {
                    starts.extend(Some(absolute(&record.directory, header)).filter(|it| it.is_file()))
                }
                _ => {}
            }
        }
        let searched = self.take_includes(&starts, &folders, journal);

        let directory =
            record.directory.ancestors().find(|folder| !journal.is_new(folder)).unwrap_or(&record.directory);
        let lasting = |path: PathBuf| match starts.contains(&path) && journal.is_new(&path) {
            true if journal.is_new(&real(&path)) => self.place_of(&path),
            true => real(&path),
            false => path,
        };
        let moved = |word: &String| {
            let is_option = word.starts_with('-');
            let joined =
                JOINED.iter().find_map(|option| word.strip_prefix(option)).map(|rest| rest.trim_start_matches('='));
            let value = joined
                .or_else(|| Some(word.split_once('=').filter(|_| is_option && !word.starts_with("-D"))?.1))
                .unwrap_or(word);
            let path = absolute(&record.directory, value);
            let is_needed = starts.contains(&path) || folders.contains(&path) || value.contains('/') && path.exists();
            let new = lasting(path.clone());
            if !value.is_empty() && is_needed && (new != path || directory != record.directory) {
                format!("{}{}", &word[..word.len() - value.len()], new.display())
            } else {
                word.clone()
            }
        };
        let added = searched.iter().map(|folder| format!("-I{}", self.place_of(folder).display()));
        Record {
            arguments: Some(words.iter().map(moved).chain(added).collect()),
            file: lasting(record.file.clone()),
            directory: directory.to_owned(),
            command: None,
        }
    }

    /// Follows the includes of some files, and returns the folders in which one of them finds a new file.
    fn take_includes(&mut self, starts: &[PathBuf], folders: &[PathBuf], journal: &Journal) -> BTreeSet<PathBuf> {
        let (mut open, mut seen, mut searched) = (starts.to_vec(), BTreeSet::new(), BTreeSet::new());
        while let Some(file) = open.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let is_copied = journal.is_new(&real(&file));
            if journal.is_new(&file) {
                let text = if is_copied { std::fs::read(&file).ok() } else { forwarding_to(&real(&file)) };
                self.files.extend(text.map(|text| (self.place_of(&file), text)));
            } else if is_installed(&file) {
                continue;
            }
            for (is_quoted, name) in self.names_in(&file) {
                let beside = file.parent().filter(|_| is_quoted);
                let mut candidates = beside.into_iter().chain(folders.iter().map(PathBuf::as_path));
                let Some(folder) = candidates.find(|folder| folder.join(&name).is_file()) else { continue };
                let header = absolute(folder, &name);
                if journal.is_new(&header) {
                    searched.insert(folder.to_owned());
                    // A name that starts with `..` is found only from a folder that exists.
                    self.files.entry(self.place_of(folder).join(".gitignore")).or_insert_with(|| b"*\n".to_vec());
                } else if is_copied && Some(folder) == beside {
                    self.files.extend(forwarding_to(&header).map(|text| (self.place_of(&header), text)));
                }
                open.push(header);
            }
        }
        searched
    }

    fn names_in(&mut self, file: &Path) -> Vec<(bool, String)> {
        let read = || {
            let text = std::fs::read(file).unwrap_or_default();
            let found = HEADER_NAME.captures_iter(&text);
            found.map(|found| (&found[1] == b"\"", String::from_utf8_lossy(&found[2]).into_owned())).collect()
        };
        self.names.entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// Writes the files, if there are any, and returns their folder.
    pub(super) fn write(mut self) -> anyhow::Result<Option<PathBuf>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        self.files.insert(self.folder.join(".gitignore"), b"*\n".to_vec());
        for (path, text) in &self.files {
            write_atomically(path, text).with_context(|| format!("cannot write '{}'", path.display()))?;
        }
        Ok(Some(self.folder))
    }
}

/// A header that stands for one of the user's own, so that findings and fixes go to that.
fn forwarding_to(header: &Path) -> Option<Vec<u8>> {
    let name = header.to_str().filter(|name| !name.contains(['"', '\n']))?;
    Some(format!("#include \"{name}\"\n").into_bytes())
}
