//! Keeping a mistyped output from replacing one of the user's own files.

use crate::base::files::real;
use anyhow::{bail, ensure};
use compile_db::Language;
use regex::bytes::Regex;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The kinds of file that only the command which makes them may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Source,
    Database,
    Settings,
    Baseline,
}

const OTHER_SOURCES: [&str; 14] =
    ["inc", "inl", "def", "tpp", "ipp", "ptx", "py", "pyx", "sh", "cmake", "mk", "ninja", "toml", "in"];
const BUILD_FILES: [&str; 6] = ["CMakeLists.txt", "Makefile", "makefile", "GNUmakefile", "meson.build", "BUILD"];
const SETTINGS: [&str; 5] = [".gpu-tidy", ".clang-tidy", ".clang-format", ".clangd", "compile_flags.txt"];
/// How much of a file is read to tell its kind.
const START_BYTES: u64 = 1 << 16;

static STARTS: LazyLock<[(Kind, Regex); 3]> = LazyLock::new(|| {
    [
        (Kind::Database, r#"(?s-u)\A[^\w{]*\[\s*\{.*"(command|arguments)"\s*:"#),
        (Kind::Baseline, r#"(?-u)\A[^\w{]*\{\s*("version"\s*:\s*\d+\s*,\s*)?"accepted"\s*:"#),
        (Kind::Settings, r"(?m-u)^(Checks|CustomChecks|CheckOptions|Query):"),
    ]
    .map(|(kind, pattern)| (kind, Regex::new(pattern).expect("the pattern is valid")))
});

fn kind_by_name(path: &Path) -> Option<Kind> {
    let name = path.file_name()?.to_str()?;
    let is_source = Language::of_source(path).is_some()
        || Language::is_header(path)
        || BUILD_FILES.contains(&name)
        || path.extension().is_some_and(|ending| OTHER_SOURCES.iter().any(|known| ending == *known));
    match name {
        "compile_commands.json" => Some(Kind::Database),
        _ if SETTINGS.contains(&name) => Some(Kind::Settings),
        _ => is_source.then_some(Kind::Source),
    }
}

fn kind_by_contents(path: &Path) -> Option<Kind> {
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(START_BYTES).read_to_end(&mut start).ok()?;
    STARTS.iter().find(|(_, pattern)| pattern.is_match(&start)).map(|(kind, _)| *kind)
}

/// The file that writing to a path would replace. A device or a stream is only written to.
fn replaced_by(output: &Path) -> Option<PathBuf> {
    (output.is_file() && !output.starts_with("/dev/stdout") && !output.starts_with("/dev/fd")).then(|| real(output))
}

/// Fails if an output would replace a file of the user's, unless that is of the kind that is being written.
pub(super) fn ensure_replaceable(output: &Path, written: Option<Kind>) -> anyhow::Result<()> {
    let Some(file) = replaced_by(output) else { return Ok(()) };
    let what = match kind_by_name(output).or_else(|| kind_by_name(&file)).or_else(|| kind_by_contents(&file)) {
        kind if kind == written => return Ok(()),
        None => return Ok(()),
        Some(Kind::Source) => "a source file",
        Some(Kind::Database) => "a compilation database",
        Some(Kind::Settings) => "a settings file",
        Some(Kind::Baseline) => "a baseline",
    };
    bail!("'{}' is {what}, and the output would replace it; name another file", output.display())
}

/// Fails if an output would replace a file that the run reads.
pub(super) fn ensure_unread(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> anyhow::Result<()> {
    let Some(file) = replaced_by(output) else { return Ok(()) };
    ensure!(
        !inputs.into_iter().any(|input| real(input.as_ref()) == file),
        "this run reads '{}', and the output would replace it; name another file",
        output.display()
    );
    Ok(())
}
