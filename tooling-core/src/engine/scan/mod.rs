//! A quick look at the project's files without a compiler: what they include, and under which conditions.

mod conditions;
mod directives;
mod sides;
mod tables;

pub(crate) use conditions::{Arms, Macro, Macros};
pub(crate) use directives::{Include, Line, Scan};
pub(crate) use sides::{DEVICE_MACROS, SidedMacro, macros_of_sides};
pub(crate) use tables::{Row, rows_of_tables};

use crate::base::files::is_python;
use crate::base::memo::Memo;
use crate::base::overlay::Overlay;
use crate::engine::toolchain::{ARCH_LIST, ClangCommand};
use crate::python;
use memchr::memmem;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What scanners have read of the disk, which is the same under any overlay.
#[derive(Default)]
pub(crate) struct Saved {
    scans: Memo<PathBuf, Arc<Scan>>,
    existing: Memo<PathBuf, bool>,
    real_paths: Memo<PathBuf, Arc<Path>>,
    has_tables: Memo<PathBuf, bool>,
    names_architectures: Memo<PathBuf, bool>,
}

/// Scans each file once.
#[derive(Default)]
pub(crate) struct Scanner {
    pub(crate) overlay: Overlay,
    saved: Arc<Saved>,
    scans: Memo<PathBuf, Arc<Scan>>,
    python_reads: Memo<PathBuf, Vec<Arc<Path>>>,
    existing: Memo<PathBuf, Option<Arc<Path>>>,
    python_folders: Memo<PathBuf, bool>,
}

impl Scanner {
    pub(crate) fn new(overlay: Overlay) -> Self {
        Self { overlay, ..Self::default() }
    }

    pub(crate) fn knowing(saved: Arc<Saved>, overlay: Overlay) -> Self {
        Self { overlay, saved, ..Self::default() }
    }

    /// Whether the overlay has a text for a file.
    pub(crate) fn is_replaced(&self, file: &Path) -> bool {
        !self.overlay.is_empty()
            && (self.overlay.at_real_path(file).is_some() || self.overlay.at_real_path(&self.real(file)).is_some())
    }

    pub(crate) fn real(&self, file: &Path) -> Arc<Path> {
        self.saved.real_paths.get(file, || crate::base::files::real(file).into())
    }

    pub(crate) fn scan(&self, file: &Path) -> Arc<Scan> {
        let scans = if self.is_replaced(file) { &self.scans } else { &self.saved.scans };
        scans.get(file, || Arc::new(Scan::of(&self.overlay.read(file).unwrap_or_default())))
    }

    /// The project's header that an `#include` finds; `None` if it is left to the system folders.
    pub(crate) fn resolve(&self, include: &Include, includer: &Path, command: &ClangCommand) -> Option<Arc<Path>> {
        let beside = if include.quoted { includer.parent() } else { None };
        let mut folders = beside.into_iter().chain(command.own_folders(include.quoted));
        folders.find_map(|folder| self.find_in(folder, &include.name))
    }

    /// As [`Self::resolve`], but also in the libraries whose code is followed. CUTLASS has much that only a GPU sees.
    pub(crate) fn resolve_in_libraries(
        &self,
        include: &Include,
        includer: &Path,
        command: &ClangCommand,
    ) -> Option<Arc<Path>> {
        let is_followed =
            |folder: &&PathBuf| !self.python_folders.get(*folder, || crate::base::files::is_for_python(folder));
        let mut folders = command.libraries.iter().filter(is_followed);
        self.resolve(include, includer, command)
            .or_else(|| folders.find_map(|folder| self.find_in(folder, &include.name)))
    }

    pub(crate) fn find_in(&self, folder: &Path, name: &str) -> Option<Arc<Path>> {
        let path = folder.join(name);
        let exists = || self.saved.existing.get(path.as_path(), || path.is_file()) || self.is_replaced(&path);
        let find = || exists().then(|| compile_db::absolute(folder, name).into());
        self.existing.get(path.as_path(), find)
    }

    /// Whether the file or any header that it may include, under any `#if`, is `wanted`.
    pub(crate) fn may_read(&self, file: &Path, command: &ClangCommand, mut wanted: impl FnMut(&Path) -> bool) -> bool {
        let mut open: Vec<Arc<Path>> =
            command.forced_headers.iter().map(PathBuf::as_path).chain([file]).map(Arc::from).collect();
        let (mut seen, mut has_computed_include) = (FxHashSet::default(), false);
        while let Some(file) = open.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            if wanted(&file) {
                return true;
            }
            open.extend(self.read_by_python(&file));
            let scan = self.scan(&file);
            has_computed_include |= scan.lines.iter().any(|line| matches!(line, Line::ComputedInclude));
            for include in scan.includes() {
                let mut folders = file.parent().into_iter().chain(command.own_folders(include.quoted));
                match self.resolve(include, &file, command) {
                    Some(header) => open.push(header),
                    // It may be a header that was deleted.
                    None if folders.any(|folder| wanted(&folder.join(&include.name))) => return true,
                    None => {}
                }
            }
        }
        has_computed_include
    }

    /// The project's files that a job may read and that have [tables](tables) when they are saved.
    pub(crate) fn files_with_tables(&self, file: &Path, command: &ClangCommand) -> Vec<PathBuf> {
        let mut files = Vec::new();
        self.may_read(file, command, |file| {
            let has_tables = || !rows_of_tables(&std::fs::read(file).unwrap_or_default()).is_empty();
            files.extend(self.saved.has_tables.get(file, has_tables).then(|| file.to_owned()));
            false
        });
        files
    }

    /// Whether the project's text that a job may read names the list of its architectures.
    pub(crate) fn may_name_architectures(&self, file: &Path, command: &ClangCommand) -> bool {
        self.may_read(file, command, |file| {
            let search = || memmem::find(&self.overlay.read(file).unwrap_or_default(), ARCH_LIST.as_bytes()).is_some();
            if self.is_replaced(file) { search() } else { self.saved.names_architectures.get(file, search) }
        })
    }

    /// The modules and sources that the programs of a Python file are made of.
    fn read_by_python(&self, file: &Path) -> Vec<Arc<Path>> {
        let find = || {
            let unsaved = |path: &Path| self.overlay.get(path).map(<[u8]>::to_vec);
            let read = python::files_read_by(file, &self.overlay.read(file).unwrap_or_default(), &unsaved);
            read.into_iter().map(Arc::from).collect()
        };
        if is_python(file) { self.python_reads.get(file, find) } else { Vec::new() }
    }

    pub(crate) fn may_read_overlay(&self, file: &Path, command: &ClangCommand) -> bool {
        !self.overlay.is_empty()
            && self.may_read(file, command, |read| self.overlay.at_real_path(&self.real(read)).is_some())
    }
}
