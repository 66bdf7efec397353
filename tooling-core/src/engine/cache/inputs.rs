//! What a result depends on: the files that were read, and the headers that were looked for.

use crate::base::files::{digest, real};
use crate::base::memo::Memo;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// A header's name after `#include`, in `__has_include` or a macro that wraps it, or as the value of a macro.
static HEADER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?-u)(?:(?:include|INCLUDE)(?:_next)?[ \t]*\(?|define[ \t]+\w+)[ \t]*([<"][\w./+ \x80-\xff-]{1,200})[>"]"#,
    )
    .expect("the pattern is valid")
});

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// Each file by the path that it was opened with, and the hash of its contents.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// Names that may have been looked for in the include folders.
    names: BTreeSet<String>,
    /// Whether each header named in quotes is beside the file that names it. `__has_include` looks without reading.
    beside: BTreeMap<PathBuf, bool>,
    /// The files that are links, and their targets, which findings name.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Inputs {
    pub(crate) fn new(files: impl Iterator<Item = (PathBuf, impl AsRef<[u8]>)>, folders: &[PathBuf]) -> Self {
        let mut inputs = Self::default();
        for (path, bytes) in files {
            for found in HEADER_NAME.captures_iter(bytes.as_ref()) {
                let name = String::from_utf8_lossy(&found[1][1..]).into_owned();
                if found[1].starts_with(b"\"") {
                    let beside = path.with_file_name("").join(&name);
                    inputs.beside.entry(beside).or_insert_with_key(|beside| beside.exists());
                }
                inputs.names.insert(name);
            }
            // A name that a macro computes shows only in the path of the file that it found.
            inputs
                .names
                .extend(folders.iter().filter_map(|folder| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned())));
            inputs.links.extend(path.is_symlink().then(|| (path.clone(), real(&path))));
            inputs.files.push((path, digest(bytes)));
        }
        for (read, _) in &inputs.files {
            inputs.beside.remove(read);
        }
        inputs.files.sort();
        inputs.links.sort();
        inputs
    }

    pub(crate) fn are_unchanged(&self, disk: &Disk) -> bool {
        self.files.iter().all(|(path, hash)| disk.hash(path).is_some_and(|now| *now == **hash))
            && self.beside.iter().all(|(path, existed)| path.exists() == *existed)
            && self.links.iter().all(|(link, target)| real(link) == *target)
    }

    /// Whether a header of this name would be noticed in the include folders.
    pub(crate) fn watches(&self, name: &str) -> bool {
        !name.starts_with('/') && self.names.contains(name)
    }

    fn names_in<'a>(&'a self, folder: &'a Path, disk: &Disk) -> impl Iterator<Item = &'a str> {
        let listing = disk.listing(folder);
        self.names.iter().map(String::as_str).filter(move |name| match name.split_once('/') {
            None => listing.contains(OsStr::new(name)),
            Some((first, _)) => {
                (first.starts_with('.') || listing.contains(OsStr::new(first))) && folder.join(name).exists()
            }
        })
    }

    /// A hash of which names exist in `folder`.
    pub(crate) fn present_in(&self, folder: &Path, disk: &Disk) -> String {
        digest(self.names_in(folder, disk).collect::<Vec<_>>().join("\n"))
    }

    /// Whether searching `folder` first could have found some other header.
    pub(crate) fn is_shadowed_by(&self, folder: &Path, disk: &Disk) -> bool {
        self.names_in(folder, disk).any(|name| folder.join(name).is_file())
    }
}

/// The state of the file system, each part read once in a run.
#[derive(Default)]
pub(crate) struct Disk {
    hashes: Memo<PathBuf, Option<Arc<str>>>,
    listings: Memo<PathBuf, Arc<FxHashSet<OsString>>>,
}

impl Disk {
    pub(crate) fn hash(&self, path: &Path) -> Option<Arc<str>> {
        // Reading a pipe would hang the parent, which no time limit guards.
        self.hashes.get(path, || path.is_file().then(|| std::fs::read(path).ok())?.map(|bytes| digest(bytes).into()))
    }

    fn listing(&self, folder: &Path) -> Arc<FxHashSet<OsString>> {
        self.listings.get(folder, || {
            Arc::new(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect())
        })
    }
}
