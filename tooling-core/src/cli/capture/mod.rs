//! `capture`: a compilation database from a build command, or from its log.

pub(super) mod stand_in;

use super::args::CaptureArgs;
use super::say;
use crate::base::files::{real, write_atomically};
use crate::report::output::count;
use anyhow::{Context as _, bail, ensure};
use compile_db::{Language, absolute};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

const LIMIT_MIB: u64 = 2048;
const NOTHING_COMPILED: &str = "the build called no compiler, so no database was written. If it is up to date, force it, \
    as with `make -B` or `build_ext --force`. If it names its compiler by a full path, give it the name alone";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

pub(super) fn run(args: &CaptureArgs) -> anyhow::Result<u8> {
    let mut entries = if args.merge && args.output.exists() { read_database(&args.output)? } else { Vec::new() };
    let (records, failure) = match &args.from_log {
        Some(log) => (from_log(log)?, None),
        None => from_build(&args.command, args.compile)?,
    };
    if IS_INTERRUPTED.load(Ordering::Relaxed) {
        return Ok(130);
    }
    if records.is_empty() {
        match (failure, &args.from_log) {
            (Some(failure), _) => bail!("{failure}, before it called a compiler; no database was written"),
            (None, Some(_)) => {
                bail!("the log has no compile command; make a verbose one, as with `make V=1` or `ninja -v`")
            }
            (None, None) => bail!(NOTHING_COMPILED),
        }
    }
    let captured: BTreeSet<_> = records.iter().map(|record| absolute(&record.directory, &record.file)).collect();
    let folder = args.output.parent().unwrap_or(Path::new("."));
    let text_of = |entry: &Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
    entries.retain(|entry| {
        let directory = absolute(&real(folder), text_of(entry, "directory"));
        !captured.contains(&absolute(&directory, text_of(entry, "file")))
    });
    entries.extend(records.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?);
    write_atomically(&args.output, (serde_json::to_string_pretty(&entries)? + "\n").as_bytes())
        .with_context(|| format!("cannot write '{}'", args.output.display()))?;
    say(&format!("wrote {} to {}", count(records.len(), "command"), args.output.display()));
    match failure {
        Some(failure) => bail!(
            "{failure}, so the database may lack some files. A build that runs or copies what it compiles needs --compile"
        ),
        None => Ok(0),
    }
}

fn read_database(path: &Path) -> anyhow::Result<Vec<Value>> {
    let read = || anyhow::Ok(serde_json::from_str(&compile_db::read_text(path, LIMIT_MIB)?)?);
    read().with_context(|| format!("cannot merge into '{}'", path.display()))
}

/// The calls that a build makes, and why it failed if it did.
fn from_build(command: &[String], compiles: bool) -> anyhow::Result<(BTreeSet<Record>, Option<String>)> {
    let (program, arguments) = command.split_first().context("give the build command after `--`, or --from-log")?;
    let temporary = tempfile::Builder::new().prefix("gpu-tidy-").tempdir().context("cannot make a temporary folder")?;
    let (folder, tools) = (temporary.path(), temporary.path().join("bin"));
    [&tools, &folder.join("calls")].into_iter().try_for_each(std::fs::create_dir)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |name: &str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    // Builds choose among the compilers that they find, so only nvcc gets a stand-in where it is missing.
    for name in stand_in::COMPILERS.split(' ').chain(stand_in::OBJECT_TOOLS.split(' ')) {
        if is_installed(name) || name == "nvcc" {
            symlink(std::env::current_exe()?, tools.join(name))?;
        }
    }
    let mut build = Command::new(program);
    build.args(arguments).env(stand_in::FOLDER, folder);
    build.env("PATH", std::env::join_paths([tools.clone()].into_iter().chain(std::env::split_paths(&path)))?);
    if let Some(sdk) = ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(std::env::var_os) {
        let sdk = real(Path::new(&sdk));
        symlink(&sdk, folder.join("sdk"))?;
        ["include", "lib", "lib64"].into_iter().try_for_each(|part| symlink(sdk.join(part), folder.join(part)))?;
    }
    build.env("CUDA_HOME", folder).env("CUDA_PATH", folder);
    for variable in ["CC", "CXX", "NVCC"] {
        let named = std::env::var_os(variable).and_then(|program| Some(tools.join(Path::new(&program).file_name()?)));
        build.envs(named.filter(|stand_in| stand_in.exists()).map(|stand_in| (variable, stand_in)));
    }
    // With no GPU to ask, PyTorch's builds need to be told.
    let defaults = [("TORCH_CUDA_ARCH_LIST", "8.0"), ("FORCE_CUDA", "1")];
    build.envs(defaults.into_iter().filter(|(name, _)| !compiles && std::env::var_os(name).is_none()));
    build.envs(compiles.then_some((stand_in::COMPILE, "1")));
    // The terminal interrupts the build too. This process waits for it, and then removes the stand-ins.
    ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?;
    let mut child = build.spawn().with_context(|| format!("cannot run '{program}'"))?;
    let status = child.wait()?;

    let mut records = BTreeSet::new();
    for call in std::fs::read_dir(folder.join("calls"))? {
        let record: Record = serde_json::from_slice(&std::fs::read(call?.path())?)?;
        // The sources of a build's own probes are gone by now.
        if absolute(&record.directory, &record.file).exists() {
            records.insert(record);
        }
    }
    Ok((records, (!status.success()).then(|| format!("'{program}' failed ({status})"))))
}

fn from_log(log: &Path) -> anyhow::Result<BTreeSet<Record>> {
    let text = compile_db::read_text(log, LIMIT_MIB).with_context(|| format!("cannot read '{}'", log.display()))?;
    ensure!(!text.trim().is_empty(), "'{}' is empty", log.display());
    let progress = regex::Regex::new(r"^\s*(\[\d+/\d+\])?\s*")?;
    let entering = regex::Regex::new(r"Entering directory [`'‘](.*)['’]")?;
    let compiler = regex::Regex::new(r"(^|[/-])(nvcc|hipcc|cc|gcc|clang|(c|g|clang)\+\+)(-[\d.]+)?$")?;
    let (mut folders, mut records) = (vec![real(Path::new("."))], BTreeSet::new());
    for line in anstream::adapter::strip_str(&text).to_string().replace("\r\n", "\n").replace("\\\n", " ").lines() {
        let (line, directory) = (progress.replace(line, ""), folders[folders.len() - 1].clone());
        if let Some(found) = entering.captures(&line) {
            folders.push(absolute(&directory, &found[1]));
        } else if line.contains("Leaving directory") && folders.len() > 1 {
            folders.pop();
        } else if line.split_whitespace().take(5).any(|word| compiler.is_match(word)) {
            let words = line.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
            let sources = words.filter(|word| !word.starts_with('-') && Language::of_source(Path::new(word)).is_some());
            let record = |file: &str| Record {
                directory: directory.clone(),
                file: file.into(),
                arguments: None,
                command: Some(line.to_string()),
            };
            records.extend(sources.map(record));
        }
    }
    Ok(records)
}
