//! This program under a compiler's name. It records the call, and writes nothing else.

use super::Record;
use crate::base::files::real;
use anyhow::Context as _;
use compile_db::Interpreter;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names the folder of a running capture.
pub(super) const FOLDER: &str = "GPU_TIDY_CAPTURE";
/// Set if calls go on to the real programs.
pub(super) const COMPILE: &str = "GPU_TIDY_CAPTURE_COMPILE";
pub(super) const COMPILERS: &str = "nvcc hipcc cc c++ gcc g++ clang clang++ x86_64-linux-gnu-gcc x86_64-linux-gnu-g++ \
    aarch64-linux-gnu-gcc aarch64-linux-gnu-g++";
/// These would fail on the objects that were not made.
pub(super) const OBJECT_TOOLS: &str = "ar ranlib strip";
/// What nvcc says of itself where none is installed. PyTorch 2.8 is built with this version, and compares the two.
const NVCC_VERSION: &str = "Cuda compilation tools, release 12.8, V12.8.93";

/// The folder of the capture and the name that this process runs under, if it is a stand-in.
pub(in crate::cli) fn role() -> Option<(PathBuf, String)> {
    let folder = std::env::var_os(FOLDER)?;
    let name = Path::new(&std::env::args_os().next()?).file_name()?.to_str()?.to_owned();
    COMPILERS.split(' ').chain(OBJECT_TOOLS.split(' ')).any(|known| known == name).then(|| (folder.into(), name))
}

/// The program that a name stands for outside the capture.
fn real_program(folder: &Path, name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [folder.join("sdk/bin")].into_iter().chain(std::env::split_paths(&path));
    let own = real(&std::env::current_exe().ok()?);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file() && real(program) != own)?;
    Some(if found.starts_with(folder) { real(&found) } else { found })
}

pub(in crate::cli) fn run(folder: &Path, name: &str) -> anyhow::Result<u8> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let (program, directory) = (real_program(folder, name), std::env::current_dir()?);
    let first = program.as_ref().map_or(name.into(), |program| program.to_string_lossy());
    // The stand-ins' folder is gone after the capture, and the SDK's headers are found without it.
    let own_headers = format!("-I{}", folder.join("include").display());
    let words: Vec<_> = std::iter::once(first.into_owned())
        .chain(arguments.iter().filter(|word| **word != own_headers).cloned())
        .collect();
    let is_compiler = COMPILERS.split(' ').any(|known| known == name);
    let is_question = arguments.iter().any(|word| matches!(word.as_str(), "-E" | "-M" | "-MM" | "-"));
    let sources = if is_compiler && !is_question {
        Interpreter::new().sources_of(&directory, &words).unwrap_or_default()
    } else {
        Vec::new()
    };
    for file in &sources {
        let record =
            Record { directory: directory.clone(), file: file.clone(), arguments: Some(words.clone()), command: None };
        let mut saved = tempfile::NamedTempFile::new_in(folder)?;
        serde_json::to_writer(&mut saved, &record)?;
        let name = saved.path().file_name().unwrap_or_default().to_owned();
        saved.persist(folder.join("calls").join(name))?;
    }
    let links = arguments.iter().any(|word| word.ends_with(".o") || word.ends_with(".a") || word == "-shared");
    let builds = !sources.is_empty() || !is_question && (links || !is_compiler);
    let must_compile = std::env::var_os(COMPILE).is_some();
    match program {
        _ if builds && !must_compile => {}
        Some(program) => {
            return Err(Command::new(&program).args(std::env::args_os().skip(1)).exec())
                .with_context(|| format!("cannot run '{}'", program.display()));
        }
        None if name == "nvcc" && arguments.iter().any(|word| word == "--version" || word == "-V") => {
            crate::cli::present::print(format!("{NVCC_VERSION}\n").as_bytes())?;
        }
        None => anyhow::bail!("'{name}' is not installed"),
    }
    Ok(0)
}
