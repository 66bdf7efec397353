//! The state of each path before a build first changed it, and the way back to that state.
//!
//! The journal is on the disk, and each entry is written before its change is allowed. Another process can therefore
//! undo the build if this one is killed.

use crate::base::files::digest_of_file;
use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// In the capture's folder.
const ENTRIES: &str = "journal";
const COPIES: &str = "originals";
const NOT_FILES: [&str; 3] = ["/proc", "/sys", "/dev"];
const MAX_LINKS: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
enum State {
    Absent,
    /// `names` is its whole listing, if all that was below it is in the journal.
    Folder {
        owner: Owner,
        names: Option<BTreeSet<OsString>>,
    },
    Link {
        target: OsString,
    },
    File {
        owner: Owner,
        copy: usize,
        inode: (u64, u64),
        modified: SystemTime,
        links: u64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Owner {
    user: u32,
    group: u32,
    mode: u32,
}

impl Owner {
    fn of(metadata: &Metadata) -> Self {
        Self { user: metadata.uid(), group: metadata.gid(), mode: metadata.mode() }
    }

    fn give(self, path: &Path) -> io::Result<()> {
        let now = Self::of(&fs::symlink_metadata(path)?);
        if (now.user, now.group) != (self.user, self.group) {
            // Only root may give a file away.
            let _ = lchown(path, Some(self.user), Some(self.group));
        }
        if now.mode == self.mode { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(self.mode)) }
    }
}

pub(super) struct Journal {
    capture: PathBuf,
    entries: File,
    states: BTreeMap<PathBuf, State>,
}

/// A path with the links among its folders resolved. `None` if its folder does not exist.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Some(folder.canonicalize().ok()?.join(name)),
        _ => path.canonicalize().ok(),
    }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    // Some attributes are the system's to set, and not every file system has any.
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            let _ = xattr::set(to, &name, &value);
        }
    }
    Ok(())
}

impl Journal {
    pub(super) fn create(capture: &Path) -> io::Result<Self> {
        fs::create_dir(capture.join(COPIES))?;
        Ok(Self { capture: capture.to_owned(), entries: File::create(capture.join(ENTRIES))?, states: BTreeMap::new() })
    }

    /// Notes a path that is about to change and, if it is a link, what that leads to.
    pub(super) fn remember_through_links(&mut self, path: &Path) -> io::Result<()> {
        let mut next = in_real_folder(path);
        for _ in 0..MAX_LINKS {
            let Some(path) = next.filter(|path| !self.ignores(path)) else { break };
            self.note(&path, false)?;
            next = fs::read_link(&path).ok().and_then(|target| in_real_folder(&path.with_file_name(target)));
        }
        Ok(())
    }

    /// Notes a path that is about to be made or removed.
    pub(super) fn remember(&mut self, path: &Path) -> io::Result<()> {
        in_real_folder(path).map_or(Ok(()), |path| self.note(&path, false))
    }

    /// Notes a path that is about to be moved or replaced, with all that is below it.
    pub(super) fn remember_tree(&mut self, path: &Path) -> io::Result<()> {
        in_real_folder(path).map_or(Ok(()), |path| self.note(&path, true))
    }

    /// Whether the build made a path, or a folder or a link on the way to it.
    pub(super) fn is_new(&self, path: &Path) -> bool {
        let is_new = |path: PathBuf| match self.states.get(&path) {
            Some(state) => matches!(state, State::Absent),
            None => self.is_below_settled(&path),
        };
        path.ancestors().filter_map(in_real_folder).chain(path.canonicalize()).any(is_new)
    }

    fn ignores(&self, path: &Path) -> bool {
        path.starts_with(&self.capture)
            || NOT_FILES.iter().any(|root| path.starts_with(root)) && !path.starts_with("/dev/shm")
    }

    /// Whether everything that was ever below some folder of a path is in the journal already.
    fn is_below_settled(&self, path: &Path) -> bool {
        let mut states = path.ancestors().skip(1).filter_map(|folder| self.states.get(folder));
        states.any(|state| !matches!(state, State::Folder { names: None, .. }))
    }

    fn note(&mut self, path: &Path, with_tree: bool) -> io::Result<()> {
        if self.ignores(path) || self.is_below_settled(path) {
            return Ok(());
        }
        let mut state = match self.states.get(path) {
            Some(unlisted @ State::Folder { names: None, .. }) if with_tree => unlisted.clone(),
            Some(_) => return Ok(()),
            None => match self.read_state(path)? {
                Some(state) => state,
                None => return Ok(()),
            },
        };
        if with_tree && let State::Folder { names, .. } = &mut state {
            let entries =
                if path.is_dir() && !path.is_symlink() { fs::read_dir(path)?.collect() } else { Ok(Vec::new()) }?;
            entries.iter().try_for_each(|entry| self.note(&entry.path(), true))?;
            *names = Some(entries.iter().map(fs::DirEntry::file_name).collect());
        }
        self.entries.write_all(&[serde_json::to_vec(&(path.as_os_str(), &state))?, vec![b'\n']].concat())?;
        self.states.insert(path.to_owned(), state);
        Ok(())
    }

    /// `None` for a pipe, a socket or a device, which holds nothing to lose.
    fn read_state(&self, path: &Path) -> io::Result<Option<State>> {
        let metadata = match fs::symlink_metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(State::Absent)),
            // The build's own call will fail in the same way.
            Err(_) => return Ok(None),
        };
        let owner = Owner::of(&metadata);
        Ok(if metadata.is_symlink() {
            Some(State::Link { target: fs::read_link(path)?.into() })
        } else if metadata.is_dir() {
            Some(State::Folder { owner, names: None })
        } else if metadata.is_file() {
            let copy = self.states.len();
            copy_file(path, &copy_path(&self.capture, copy))?;
            let (inode, modified, links) = ((metadata.dev(), metadata.ino()), metadata.modified()?, metadata.nlink());
            Some(State::File { owner, copy, inode, modified, links })
        } else {
            None
        })
    }
}

fn copy_path(capture: &Path, copy: usize) -> PathBuf {
    capture.join(COPIES).join(copy.to_string())
}

pub(super) fn is_pending(capture: &Path) -> bool {
    capture.join(ENTRIES).exists()
}

/// Puts every path of a capture's journal back as it was, folders before what is in them.
pub(super) fn undo(capture: &Path) -> anyhow::Result<()> {
    let text = fs::read(capture.join(ENTRIES))?;
    // A last line that is cut short is of a change that was never allowed.
    let entries = text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let states: BTreeMap<PathBuf, State> = entries.map(|(path, state): (OsString, _)| (path.into(), state)).collect();
    let mut first_failure = Ok(());
    for (path, state) in &states {
        let restored = restore(path, state, capture).with_context(|| format!("cannot restore '{}'", path.display()));
        first_failure = first_failure.and(restored);
    }
    // Last, since a folder's own mode may forbid writing to it.
    for (path, state) in states.iter().rev() {
        if let State::Folder { owner, .. } = state {
            first_failure =
                first_failure.and(owner.give(path).with_context(|| format!("cannot restore '{}'", path.display())));
        }
    }
    fs::rename(capture.join(ENTRIES), capture.join(COPIES).join("index.jsonl"))?;
    first_failure.with_context(|| {
        format!("the build is not wholly undone; the old files are in '{}'", capture.join(COPIES).display())
    })
}

fn restore(path: &Path, state: &State, capture: &Path) -> io::Result<()> {
    let now = fs::symlink_metadata(path).ok();
    match state {
        State::Absent => remove(path),
        State::Link { target } if fs::read_link(path).is_ok_and(|now| now == *target) => Ok(()),
        State::Link { target } => remove(path).and_then(|()| symlink(target, path)),
        State::Folder { names, .. } => {
            match now.filter(Metadata::is_dir) {
                None => remove(path).and_then(|()| fs::create_dir(path))?,
                // The build may have closed it. Another user's folder stays as it is.
                Some(now) if now.mode() & 0o700 != 0o700 => {
                    drop(fs::set_permissions(path, Permissions::from_mode(now.mode() | 0o700)))
                }
                Some(_) => {}
            }
            let Some(names) = names else { return Ok(()) };
            let entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
            entries
                .iter()
                .filter(|entry| !names.contains(&entry.file_name()))
                .try_for_each(|entry| remove(&entry.path()))
        }
        State::File { owner, copy, inode, modified, links } => {
            let copy = copy_path(capture, *copy);
            let is_same_file = now.as_ref().is_some_and(|now| now.is_file() && (now.dev(), now.ino()) == *inode);
            if now.is_some_and(|now| now.is_dir()) {
                remove(path)?;
            }
            let replace = || {
                let staged = tempfile::Builder::new().prefix(".gpu-tidy-").tempfile_in(path.with_file_name(""))?;
                copy_file(&copy, staged.path())?;
                Ok(staged.into_temp_path().persist(path)?)
            };
            // Writing into the file also mends its other hard links, and needs no right to its folder.
            let overwrite = || io::copy(&mut File::open(&copy)?, &mut File::create(path)?).map(drop);
            match is_same_file {
                true if digest_of_file(path) == digest_of_file(&copy) => Ok(()),
                true if *links > 1 => overwrite().or_else(|_| replace()),
                true => replace().or_else(|_: io::Error| overwrite()),
                false => replace(),
            }?;
            owner.give(path)?;
            let file = File::open(path)?;
            if file.metadata()?.modified()? == *modified { Ok(()) } else { file.set_modified(*modified) }
        }
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            // Some tools make their folders read-only.
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }
        Ok(_) => fs::remove_file(path),
    }
}
