//! Finding z3, the solver that proofs and witnesses need.

use crate::base::files::{matching, own_prefix, real};
use anyhow::anyhow;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "Z3_LIBRARY_PATH";
const INSTALL_HINT: &str = "install it (`pip install z3-solver`; Debian, Ubuntu: `apt install libz3-4`; \
    Fedora: `dnf install z3-libs`; macOS: `brew install z3`), or set Z3_LIBRARY_PATH";
/// Where an environment of Python or of conda has it, below its prefix.
const IN_PREFIX: [&str; 2] = ["lib*/python*/*-packages/z3/lib", "lib"];
const FOLDERS: [&str; 5] = ["usr/lib/*-linux-gnu", "usr/lib64", "usr/lib", "usr/local/lib", "opt/homebrew/lib"];

/// A library that is named and not yet loaded. Only workers load it, which keeps a run from the cache quick.
#[derive(Clone)]
pub(crate) struct Solver {
    pub(crate) path: PathBuf,
}

fn library_in(folder: &Path) -> Option<PathBuf> {
    ["libz3.so*", "libz3*.dylib"].iter().flat_map(|name| matching(folder, name)).next()
}

impl Solver {
    /// The one that is named, or else the one that came with this program, with the active environment, or with the system.
    pub(crate) fn find() -> anyhow::Result<Self> {
        let path = match std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from) {
            Some(file) if file.is_file() => file,
            Some(folder) => library_in(&folder)
                .ok_or_else(|| anyhow!("{VARIABLE} is '{}', where there is no libz3", folder.display()))?,
            None => {
                let active =
                    ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
                let in_prefixes = own_prefix()
                    .into_iter()
                    .chain(active)
                    .flat_map(|prefix| IN_PREFIX.map(|pattern| matching(&prefix, pattern)));
                let usual = FOLDERS.iter().map(|pattern| matching(Path::new("/"), pattern));
                let found = in_prefixes.chain(usual).flatten().find_map(|folder| library_in(&folder));
                found.ok_or_else(|| anyhow!("the solver z3 was not found; {INSTALL_HINT}"))?
            }
        };
        Ok(Self { path: real(&path) })
    }

    /// Loads the library, and returns its version.
    pub(crate) fn load(&self) -> anyhow::Result<String> {
        gpu_model::logic::load_solver(&self.path)
            .map_err(|why| anyhow!("cannot load the solver '{}': {why}", self.path.display()))
    }

    /// What tells one build from another, on any machine.
    pub(crate) fn identity(&self) -> Option<u64> {
        Some(std::fs::metadata(&self.path).ok()?.len())
    }
}
