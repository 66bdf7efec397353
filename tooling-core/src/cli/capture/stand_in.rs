//! This program under the name of a compiler.

use super::call::{Call, Verdict, is_compiler};
use super::environment::REAL_SDK;
use crate::base::files::real;
use crate::engine::toolchain::Sdks;
use anyhow::Context as _;
use compile_db::Language;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names the folder of a running capture.
pub(super) const FOLDER: &str = "GPU_TIDY_CAPTURE";
/// The hook for Python sets this to the version of CUDA that PyTorch was built for.
const TORCH_CUDA: &str = "GPU_TIDY_TORCH_CUDA";

/// The name that this process runs under, if it is a stand-in.
pub(super) fn role() -> Option<String> {
    let name = Path::new(&std::env::args_os().next()?).file_name()?.to_str()?.to_owned();
    (is_compiler(&name) && std::env::current_exe().is_ok_and(|own| !own.ends_with(&name))).then_some(name)
}

pub(super) fn run(name: &str) -> anyhow::Result<u8> {
    let capture = std::env::var_os(FOLDER).map(PathBuf::from).filter(|folder| folder.is_dir());
    let own = real(&std::env::current_exe()?);
    // A launcher looks for its compiler on the path, and must not find a stand-in again.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = std::env::split_paths(&path).filter(|folder| real(&folder.join(name)) != own).collect();
    let of_sdk = capture.iter().map(|capture| real(&capture.join(REAL_SDK)).join("bin"));
    let program =
        of_sdk.chain(folders.iter().cloned()).map(|folder| folder.join(name)).find(|program| program.is_file());

    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if let Some(capture) = &capture {
        let named = program.as_ref().map_or(name.into(), |program| program.to_string_lossy().into_owned());
        let call = Call::new(capture, std::env::current_dir()?, named, &arguments, |name| std::env::var(name).ok());
        // The tracer sees what this process changes.
        if call.record(&mut |_| Ok(()))? == Verdict::Answered {
            return Ok(0);
        }
    }
    match program {
        Some(program) => {
            let mut command = Command::new(&program);
            let failure = command.args(std::env::args_os().skip(1)).env("PATH", std::env::join_paths(folders)?).exec();
            Err(failure).with_context(|| format!("cannot run '{}'", program.display()))
        }
        None if name == "nvcc" && arguments.iter().any(|word| word == "--version" || word == "-V") => {
            let version = cuda_version();
            let line = format!("Cuda compilation tools, release {version}, V{version}.0\n");
            crate::cli::present::print(line.as_bytes()).map(|()| 0)
        }
        None => anyhow::bail!("'{name}' is not installed"),
    }
}

/// What nvcc says of itself where none is installed. PyTorch refuses another major version than its own.
fn cuda_version() -> String {
    let of_headers = || Sdks::default().find(Language::Cuda, None, Path::new("")).map(|sdk| sdk.version);
    std::env::var(TORCH_CUDA).unwrap_or_else(|_| {
        let (major, minor) = of_headers().unwrap_or((12, 8));
        format!("{major}.{minor}")
    })
}
