//! CUDA code in the strings of Python files and notebooks.
//!
//! The file is parsed and never run. Each call that hands a text to a CUDA compiler, and each cell with a magic that does,
//! gives one [`Program`]. Every byte of a program remembers its place in the file, so findings and fixes go back there.

mod calls;
mod conditions;
mod editing;
mod elementwise;
mod evaluate;
mod files;
mod formatting;
mod helpers;
mod launches;
mod libraries;
mod notebook;
mod templates;
mod text;
mod value;

use crate::base::files::{digest, real};
use files::{Files, ReadFile, Unsaved};
pub(crate) use notebook::Cells;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
pub(crate) use text::Text;

/// The macro by which a job's command names its program.
pub(crate) const PROGRAM_FLAG: &str = "-DGPU_TIDY_PROGRAM=";

/// A file has no program, and is not parsed, unless it or a module beside it that it imports has one of these words.
static TRIGGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__global__|load_inline|RawKernel|RawModule|SourceModule|(?:Elementwise|Reduction)Kernel|nvrtcCreateProgram|cuda\.core|%%cu|%%writefile[^\n]*\.cu")
        .expect("the pattern is valid")
});

static SOURCE_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\.cu\\?["']"#).expect("the pattern is valid"));

/// The head of a kernel's definition, with its name.
static KERNEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)__global__\s+void\s+(\w+)\s*\([^()]*\)\s*\{").expect("the pattern is valid"));

/// The library that compiles a program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Compiler {
    Torch,
    CuPy,
    /// CuPy writes the kernel anew for the types of each call, and its text here has a guess at those.
    CuPyForEachType,
    PyCuda,
    Nvrtc,
    /// A cell, which nvcc compiles as a file.
    Cell,
}

pub(crate) struct Program {
    pub(crate) compiler: Compiler,
    /// Where it is handed to its library.
    pub(crate) offset: u32,
    pub(crate) name: String,
    /// With what its library and its launches add. `None` if the file does not show it.
    pub(crate) text: Option<Text>,
    pub(crate) options: Vec<String>,
    /// The files that the Python reads and edits. The letters of the text may come from them.
    pub(crate) read: Vec<ReadFile>,
    /// Those files and the modules beside the Python file that it imports, each with the digest of its text.
    pub(crate) inputs: Vec<(PathBuf, String)>,
}

impl Program {
    fn new(compiler: Compiler, offset: u32, name: String, text: Option<Text>) -> Self {
        Self { compiler, offset, name, text, options: Vec::new(), read: Vec::new(), inputs: Vec::new() }
    }

    /// The real paths of the files whose text is part of it, for a program of the Python file `python`.
    pub(crate) fn sources(&self, python: &Path) -> Vec<PathBuf> {
        let Some(text) = &self.text else { return Vec::new() };
        let edited = self.read.iter().filter(|file| text.0.iter().any(|letter| file.holds(letter.offset)));
        let joined = text.inclusions().into_iter().map(|(_, name)| real(&python.with_file_name(name)));
        edited.map(|file| file.path.clone()).chain(joined).collect()
    }
}

/// The programs of a file, in the order in which they are found.
pub(crate) fn programs(file: &Path, bytes: &[u8]) -> Result<Vec<Program>, String> {
    programs_among(file, bytes, &|_| None)
}

fn programs_among(file: &Path, bytes: &[u8], unsaved: Unsaved<'_>) -> Result<Vec<Program>, String> {
    let speaks_of_cuda = TRIGGER.is_match(bytes);
    if !speaks_of_cuda
        && !helpers::imported_by(file, bytes, unsaved).iter().any(|module| TRIGGER.is_match(&module.text))
    {
        return Ok(Vec::new());
    }
    let (python, mut programs) = match file.extension().is_some_and(|extension| extension == "ipynb") {
        true => notebook::read(bytes).map_err(|error| format!("it is not a notebook: {error}"))?,
        false => (Text::of_file(bytes), Vec::new()),
    };
    let helpers = helpers::Helpers::of(file, &python, unsaved);
    let whole = Text([&helpers.text.0[..], &python.0].concat());
    let mut in_strings = evaluate::programs_in(&whole, &helpers, Files::beside(file, bytes.len(), unsaved))?;
    // A file that only calls a helper has a program of its own if it has a source read. Any other is the helper's.
    let names_source = SOURCE_NAME.is_match(bytes);
    in_strings.retain(|program| {
        speaks_of_cuda || names_source && program.text.is_none() || !program.sources(file).is_empty()
    });
    for program in &mut in_strings {
        let read = program.read.iter().map(|file| (file.path.clone(), digest(&file.bytes)));
        program.inputs = helpers.files.iter().cloned().chain(read).collect();
    }
    programs.append(&mut in_strings);
    Ok(programs)
}

/// The other files that a change of its programs may come from.
pub(crate) fn files_read_by(file: &Path, bytes: &[u8], unsaved: Unsaved<'_>) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for program in programs_among(file, bytes, unsaved).unwrap_or_default() {
        files.extend(program.sources(file));
        files.extend(program.inputs.into_iter().map(|(path, _)| path));
    }
    files
}

/// The program that a job's arguments name. An older revision of the file may have too few.
pub(crate) fn program_for(
    arguments: &[String],
    file: &Path,
    bytes: &[u8],
    unsaved: Unsaved<'_>,
) -> Result<Option<Program>, String> {
    let position = arguments.iter().find_map(|word| word.strip_prefix(PROGRAM_FLAG)?.parse().ok());
    Ok(programs_among(file, bytes, unsaved)?.into_iter().nth(position.unwrap_or(0)))
}
