//! Finding libclang and the GPU SDKs, and turning a job into a complete clang command.

mod command;
mod headers;
mod libclang;
mod sdk;

pub(crate) use command::ClangCommand;
pub(crate) use libclang::Libclang;
pub(crate) use sdk::{Sdk, Sdks};

use std::path::{Path, PathBuf};

pub(crate) struct Toolchain {
    pub(crate) libclang: Libclang,
    pub(crate) sdks: std::sync::Arc<Sdks>,
    /// Where the preludes and the stand-in headers are written.
    headers: PathBuf,
}

impl Toolchain {
    pub(crate) fn new(sdks: std::sync::Arc<Sdks>, folder: &Path) -> anyhow::Result<Self> {
        Ok(Self { libclang: Libclang::load()?, sdks, headers: headers::install(folder)? })
    }
}
