//! Databases as real builds write them. Each folder of `fixtures/commands` is one, and its `expect.json` says what it
//! is about and how it must end.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

#[derive(Deserialize)]
struct Expectation {
    /// `clean`, `refused` with the message, or `clean-or-named`.
    outcome: String,
    sides: Vec<String>,
    #[serde(default)]
    message: String,
    #[serde(default)]
    symlinks: BTreeMap<String, String>,
}

/// A libclang and an SDK.
struct Toolchain {
    libclang: Option<&'static str>,
    sdk_variable: &'static str,
}

const USUAL: Toolchain = Toolchain { libclang: None, sdk_variable: "GPU_TIDY_TEST_CUDA12" };

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn sdk(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} must name a CUDA SDK; scripts/test installs one"))
        .into()
}

fn analyse(folder: &Path, side: &str, toolchain: &Toolchain) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-tidy"));
    command.arg("-p").arg(folder).args(["--format", "json", "--cache-dir"]).arg(folder.with_file_name("cache"));
    command.args((side == "device").then_some("--cuda-device-only")).env("CUDA_PATH", sdk(toolchain.sdk_variable));
    command.envs(toolchain.libclang.map(|folder| ("LIBCLANG_PATH", folder))).output().unwrap()
}

fn lay_out(case: &Path, folder: &Path, expected: &Expectation) {
    for file in files_in(case) {
        let copy = folder.join(file.strip_prefix(case).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, std::fs::read_to_string(file).unwrap().replace("@DIR@", folder.to_str().unwrap()))
            .unwrap();
    }
    for (link, target) in &expected.symlinks {
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
    }
}

fn fault(case: &Path, scratch: &Path, toolchain: &Toolchain) -> Option<String> {
    let expected: Expectation = serde_json::from_slice(&std::fs::read(case.join("expect.json")).unwrap()).unwrap();
    let folder = scratch.join(case.file_name().unwrap());
    lay_out(case, &folder, &expected);
    let before = files_in(&folder);
    let mut clean_side = None;
    for side in &expected.sides {
        let output = analyse(&folder, side, toolchain);
        let said =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).replace(folder.to_str().unwrap(), "");
        let is_clean = output.status.success() && said.contains(r#""status": "ok""#);
        let is_named = matches!(output.status.code(), Some(1 | 2)) && said.contains(&expected.message);
        if !(is_clean && expected.outcome != "refused" || is_named && expected.outcome != "clean") {
            return Some(format!("the {side} side should be {}: {said}", expected.outcome));
        }
        clean_side = is_clean.then_some(side);
    }
    if files_in(&folder) != before {
        return Some("wrote into the source tree".to_owned());
    }
    // A clean result must come from reading the sources.
    let side = clean_side?;
    for source in before.iter().filter(|file| compile_db::Language::of_source(file).is_some()) {
        std::fs::write(source, [std::fs::read(source).unwrap(), b"\n#error spoiled\n".to_vec()].concat()).unwrap();
    }
    let output = analyse(&folder, side, toolchain);
    (output.status.code() != Some(1) || !String::from_utf8_lossy(&output.stdout).contains("spoiled"))
        .then(|| "an added error went unreported".to_owned())
}

fn assert_cases(toolchain: &Toolchain, is_wanted: impl Fn(&str) -> bool) {
    let scratch = tempfile::tempdir().unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/commands");
    let cases: Vec<_> = std::fs::read_dir(root)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|case| case.is_dir() && is_wanted(case.file_name().unwrap().to_str().unwrap()))
        .collect();
    let faults: Vec<_> = cases
        .iter()
        .filter_map(|case| {
            Some(format!("{}: {}", case.display(), fault(case, &scratch.path().canonicalize().unwrap(), toolchain)?))
        })
        .collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

fn depends_on_versions(name: &str) -> bool {
    [
        "cuda",
        "hip",
        "dialect-builtin",
        "dialect-intrinsics",
        "dialect-managed",
        "dialect-noinline",
        "nvcc-arch-",
        "nvcc-identity",
        "nvcc-no-arch",
    ]
    .iter()
    .any(|start| name.starts_with(start))
}

#[test]
fn nvcc_commands() {
    assert_cases(&USUAL, |name| name.starts_with("nvcc"));
}

#[test]
fn other_commands() {
    assert_cases(&USUAL, |name| !name.starts_with("nvcc"));
}

#[test]
fn libclang_22_with_cuda_13() {
    assert_cases(&Toolchain { libclang: None, sdk_variable: "GPU_TIDY_TEST_CUDA13" }, depends_on_versions);
}

#[test]
fn libclang_19_with_cuda_12_and_13() {
    for sdk_variable in ["GPU_TIDY_TEST_CUDA12", "GPU_TIDY_TEST_CUDA13"] {
        assert_cases(&Toolchain { libclang: Some("/usr/lib/llvm-19/lib"), sdk_variable }, depends_on_versions);
    }
}
