//! What a build is given so that it calls its compilers, even those that are not installed.

use super::call::is_compiler;
use super::stand_in;
use crate::base::files::{digest_of, find_on_path, matching, real};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const PYTHON_HOOK: &str = include_str!("../../../python/sitecustomize.py");
/// With no GPU to ask, PyTorch's builds need to be told.
const DEFAULTS: [(&str, &str); 2] = [("TORCH_CUDA_ARCH_LIST", "8.0"), ("FORCE_CUDA", "1")];
/// In the capture's folder: a link to the real SDK, and the SDK that the build is shown.
pub(super) const REAL_SDK: &str = "sdk";
pub(super) const SHOWN_SDK: &str = "cuda";

/// A list of folders in a variable, with one more in front.
fn with_first(variable: &str, folder: PathBuf) -> anyhow::Result<OsString> {
    let others = std::env::var_os(variable);
    Ok(std::env::join_paths([folder].into_iter().chain(others.iter().flat_map(std::env::split_paths)))?)
}

/// For a build that compiles nothing. It is undone afterwards, so the temporary paths stay in none of its files.
pub(super) fn prepare_pretence(build: &mut Command, capture: &Path) -> anyhow::Result<()> {
    let (on_path, shown) = (capture.join("bin"), capture.join(SHOWN_SDK));
    for tools in [&on_path, &shown.join("bin")] {
        std::fs::create_dir_all(tools)?;
        symlink(std::env::current_exe()?, tools.join("nvcc"))?;
    }
    let named_sdk = ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(std::env::var_os).map(PathBuf::from);
    let sdk_on_path = || Some(find_on_path("nvcc")?.parent()?.parent()?.to_owned());
    if let Some(sdk) = named_sdk.filter(|sdk| !sdk.as_os_str().is_empty()).or_else(sdk_on_path).map(|sdk| real(&sdk)) {
        symlink(&sdk, capture.join(REAL_SDK))?;
        for part in [matching(&sdk, "*"), matching(&sdk, "bin/*")].concat() {
            let link = shown.join(part.strip_prefix(&sdk)?);
            if !link.exists() {
                symlink(&part, link)?;
            }
        }
    }
    build.env(stand_in::FOLDER, capture).env("PATH", with_first("PATH", on_path.clone())?);
    build.env("CUDA_HOME", &shown).env("CUDA_PATH", &shown);
    if std::env::var_os("NVCC").is_some_and(|nvcc| Path::new(&nvcc).ends_with("nvcc") && !Path::new(&nvcc).exists()) {
        build.env("NVCC", on_path.join("nvcc"));
    }

    let hooks = capture.join("python");
    std::fs::create_dir(&hooks)?;
    std::fs::write(hooks.join("sitecustomize.py"), PYTHON_HOOK)?;
    build.env("PYTHONPATH", with_first("PYTHONPATH", hooks)?).env("PYTHONDONTWRITEBYTECODE", "1");
    build.envs(DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    // This only saves time, since the package and its dependencies would be removed again.
    let is_pip = Path::new(build.get_program()).file_name().is_some_and(|name| name == "pip" || name == "pip3");
    let words: Vec<_> = build.get_args().take(3).collect();
    if is_pip && words.first().is_some_and(|word| *word == "install") || words == ["-m", "pip", "install"] {
        build.args(["--no-deps", "--no-cache-dir", "--target"]).arg(capture.join("packages"));
    }
    Ok(())
}

/// For a real build that cannot be traced. The stand-ins outlast the capture, since a build may remember their paths.
pub(super) fn add_stand_ins(build: &mut Command, capture: &Path) -> anyhow::Result<()> {
    let own = std::env::current_exe()?;
    let tools = crate::engine::project::cache_root(None)?.join("stand-ins").join(digest_of(&own));
    std::fs::create_dir_all(&tools)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed = std::env::split_paths(&path).flat_map(std::fs::read_dir).flatten().flatten();
    let names = installed.filter_map(|program| program.file_name().into_string().ok()).filter(|name| is_compiler(name));
    for link in names.map(|name| tools.join(name)).collect::<BTreeSet<_>>() {
        symlink(&own, &link).or_else(|error| if link.is_symlink() { Ok(()) } else { Err(error) })?;
    }
    build.env(stand_in::FOLDER, capture).env("PATH", with_first("PATH", tools)?);
    Ok(())
}
