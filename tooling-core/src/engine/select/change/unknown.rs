//! The changes whose old side cannot be rebuilt from git: links, submodules, hiding headers and the build's own files.
//!
//! A job that such a change may affect has no old side, and so all its findings count as new.

use super::edit::FileEdit;
use crate::base::tokens::words;
use crate::engine::scan::{Line, Scanner};
use crate::engine::toolchain::ClangCommand;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const BUILD_FILES: &str = "CMakeLists.txt CMakePresets.json Makefile GNUmakefile makefile Makefile.am configure.ac meson.build \
    setup.py setup.cfg pyproject.toml BUILD SConstruct SConscript compile_flags.txt compile_commands.json .bazelrc";
const BUILD_EXTENSIONS: &str = "cmake mk mak in bazel bzl gn gni ninja cmakein template";

pub(super) fn is_build_file(file: &Path) -> bool {
    let is_in = |list: &str, part: Option<&std::ffi::OsStr>| {
        part.is_some_and(|part| list.split_whitespace().any(|known| part == known))
    };
    is_in(BUILD_FILES, file.file_name()) || is_in(BUILD_EXTENSIONS, file.extension())
}

#[derive(Default)]
pub(super) struct Unknowns {
    /// Links that point elsewhere, submodules at another commit, and headers that hide another or were hidden.
    pub(super) places: BTreeSet<PathBuf>,
    /// The build's changed files. One may be the template of a header.
    build_files: Vec<PathBuf>,
    /// The names on their changed lines that may be macros, and the words that only one side has.
    macros: BTreeSet<String>,
    new_words: BTreeSet<String>,
}

impl Unknowns {
    pub(super) fn add_build_file(&mut self, file: &Path, edit: &FileEdit) {
        let text = |lines: &mut dyn Iterator<Item = &[u8]>| {
            String::from_utf8_lossy(&lines.collect::<Vec<_>>().join(&b' ')).into_owned()
        };
        let added = text(&mut edit.hunks.iter().flat_map(|hunk| hunk.new.clone()).map(|line| edit.new.line(line)));
        let removed = text(&mut edit.removed_lines());
        let names =
            words(&added).chain(words(&removed)).flat_map(|word| [word, word.strip_prefix('D').unwrap_or(word)]);
        self.macros.extend(
            names.filter(|name| name.len() > 1 && name.contains(|c: char| c.is_ascii_uppercase())).map(str::to_owned),
        );
        let split = |text: &str| -> BTreeSet<String> {
            text.split(|c: char| c.is_whitespace() || "()\"',;[]/".contains(c))
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect()
        };
        self.new_words.extend(split(&added).symmetric_difference(&split(&removed)).cloned());
        self.build_files.push(file.to_owned());
    }

    pub(super) fn has_build_files(&self) -> bool {
        !self.build_files.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty() && self.build_files.is_empty()
    }

    /// `is_tracked` says whether git knows a file. One that it does not know may be generated.
    pub(super) fn may_affect(
        &self,
        source: &Path,
        is_renamed: bool,
        command: &ClangCommand,
        scanner: &Scanner,
        is_tracked: impl Fn(&Path) -> bool,
    ) -> bool {
        let is_named = |path: &Path| {
            path.file_name().and_then(|name| name.to_str()).is_some_and(|name| self.new_words.contains(name))
        };
        let changes_flag = |word: &String| {
            let word = word.to_lowercase();
            ["-std", "arch", "sm_", "gfx", "-include", "_standard"]
                .iter()
                .any(|part| word.contains(part) && (word.starts_with('-') || word.contains('_')))
        };
        let is_in_place = |path: &Path| {
            self.places.iter().any(|place| path.starts_with(place) || scanner.real(path).starts_with(place))
        };
        let is_affected_file = |file: &Path| {
            let is_generated = || file.is_file() && !is_tracked(&scanner.real(file));
            let is_template = |template: &PathBuf| {
                template.file_stem() == file.file_name() || template.file_stem() == file.file_stem()
            };
            let uses_macro = |line: &Line| match line {
                Line::If(condition) | Line::Else(condition) => words(condition).any(|word| self.macros.contains(word)),
                Line::Define(name, _) => self.macros.contains(name) && is_generated(),
                _ => false,
            };
            is_in_place(file)
                || self.has_build_files()
                    && (scanner.scan(file).lines.iter().any(uses_macro)
                        || (is_named(file) || self.build_files.iter().any(is_template)) && is_generated())
        };
        is_named(source) && !is_renamed
            || self.new_words.iter().any(changes_flag)
            || command.macros.iter().any(|(name, _)| self.macros.contains(name))
            || command.own_folders(true).any(|folder| {
                self.new_words.iter().any(|word| word.strip_prefix("-I").is_some_and(|named| folder.ends_with(named)))
            })
            || command.system_folders().any(is_in_place)
            || scanner.may_read(source, command, is_affected_file)
    }
}
