//! Finding libclang, the solver and the GPU SDKs, and turning a job into a complete clang command.

mod command;
mod headers;
mod libclang;
mod libraries;
mod sdk;
mod solver;

pub(crate) use command::{ARCH_LIST, ClangCommand, may_be_systems, variant_macros};
pub(crate) use libclang::Libclang;
pub(crate) use libraries::Ownership;
pub(crate) use sdk::{Sdk, Sdks};
pub(crate) use solver::Solver;

use crate::base::memo::Memo;
use std::path::{Path, PathBuf};

pub(crate) struct Toolchain {
    pub(crate) libclang: Libclang,
    /// The solver, or why there is none.
    pub(crate) solver: Result<Solver, String>,
    pub(crate) sdks: std::sync::Arc<Sdks>,
    /// Where the preludes and the stand-in headers are written.
    headers: PathBuf,
    /// For an include folder, a source's folder and a command's: the first's real path, and whether it is a library's.
    folders: Memo<[PathBuf; 3], (PathBuf, bool)>,
    /// The files that git tracks, by their checkout.
    tracked: Memo<PathBuf, std::sync::Arc<crate::base::git::Files>>,
}

impl Toolchain {
    pub(crate) fn new(sdks: std::sync::Arc<Sdks>, folder: &Path) -> anyhow::Result<Self> {
        let solver = Solver::find().map_err(|error| error.to_string());
        Ok(Self {
            libclang: Libclang::load()?,
            solver,
            sdks,
            headers: headers::install(folder)?,
            folders: Memo::default(),
            tracked: Memo::default(),
        })
    }

    pub(crate) fn restore_headers(&self) -> anyhow::Result<()> {
        self.headers.parent().map_or(Ok(()), |folder| headers::install(folder).map(drop))
    }

    /// The arguments that put some headers of ours before the real ones in a GPU job. They keep the conditions of `assert`
    /// under `NDEBUG`, and leave out how textures are fetched.
    pub(crate) fn analysis_headers(&self, job: &compile_db::Job) -> Vec<String> {
        let folder = self.headers.join("analysis").to_string_lossy().into_owned();
        if job.language().is_gpu() { vec!["-isystem".to_owned(), folder] } else { Vec::new() }
    }
}
