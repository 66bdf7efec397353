//! The entries for the CUDA programs in Python files and notebooks. Each has the command that its library would run.

use super::folders::files_under;
use super::guess::{python_folders, pytorch_flags};
use crate::base::files::{digest_of, is_python};
use crate::python::{self, Compiler, PROGRAM_FLAG, Program};
use compile_db::Entry;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Of a program's own options, only these change how it is read.
const KEPT_OPTIONS: [&str; 8] = ["-D", "-U", "-I", "-std=", "--std=", "-arch=", "--gpu-architecture=", "-gencode="];
const KEPT_FLAGS: [&str; 4] =
    ["--extended-lambda", "--expt-extended-lambda", "-rdc=true", "--relocatable-device-code=true"];

fn command(program: &Program, position: usize) -> Vec<String> {
    let mut words: Vec<_> = "nvcc -x cu -std=c++17 --expt-relaxed-constexpr".split(' ').map(str::to_owned).collect();
    let kept = program.options.iter().flat_map(|option| {
        option.split_whitespace().take(1).map(|_| option.replacen("-D ", "-D", 1).replacen("-I ", "-I", 1))
    });
    words.extend(kept.filter(|option| {
        KEPT_OPTIONS.iter().any(|start| option.starts_with(start) && option != start)
            || KEPT_FLAGS.contains(&option.as_str())
    }));
    if !words.iter().any(|word| word.contains("arch")) {
        words.push("-arch=sm_80".to_owned());
    }
    let installed = |package: &str| {
        python_folders()
            .iter()
            .filter(|folder| folder.contains(package))
            .flat_map(|folder| ["-isystem".to_owned(), folder.clone()])
            .collect::<Vec<_>>()
    };
    match program.compiler {
        Compiler::Torch => words.extend(pytorch_flags()),
        Compiler::CuPy | Compiler::CuPyForEachType => words.extend(installed("/cupy/")),
        Compiler::PyCuda => words.extend(installed("/pycuda/")),
        Compiler::Nvrtc | Compiler::Cell => {}
    }
    // These libraries compile for the device alone.
    let mode = if matches!(program.compiler, Compiler::Torch | Compiler::Cell) { "-c" } else { "-cubin" };
    words.extend([mode.to_owned(), format!("{PROGRAM_FLAG}{position}")]);
    // The cache watches the files that were read for a program, but would not notice one that has come to exist.
    let read: Vec<_> = program.inputs.iter().filter_map(|(path, _)| path.file_name()?.to_str()).collect();
    words.extend((!read.is_empty()).then(|| format!("-DGPU_TIDY_READ=x{}", digest_of(&read))));
    words
}

/// A file that cannot be read as Python gets one entry, whose job then says why.
pub(crate) fn entries(file: &Path, text: &[u8]) -> Vec<Entry> {
    let entry = |words: Vec<String>| Entry::from_arguments(file.parent().unwrap_or(file), file, words);
    match python::programs(file, text) {
        Ok(programs) => {
            programs.iter().enumerate().map(|(position, program)| entry(command(program, position))).collect()
        }
        Err(_) => vec![entry(["nvcc", "-x", "cu", "-c"].map(str::to_owned).into())],
    }
}

/// The sources that the programs of some files read. They are checked as part of those, with the macros that they get there.
pub(super) fn sources_read_by(files: &[PathBuf]) -> Vec<PathBuf> {
    let sources_of = |file: &PathBuf| {
        let programs = python::programs(file, &std::fs::read(file).unwrap_or_default()).unwrap_or_default();
        programs.iter().flat_map(|program| program.sources(file)).collect::<Vec<_>>()
    };
    files.iter().flat_map(sources_of).collect()
}

/// A named Python file, or those under a folder that have programs.
pub(super) fn files_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Some(path.to_owned()).filter(|file| is_python(file) && file.exists()).into_iter().collect();
    }
    let (files, _) = files_under(path, |file| is_python(file) && !file.iter().any(|part| part == "site-packages"));
    let has_programs = |file: &PathBuf| {
        !python::programs(file, &std::fs::read(file).unwrap_or_default()).is_ok_and(|programs| programs.is_empty())
    };
    files.into_par_iter().filter(has_programs).collect()
}
