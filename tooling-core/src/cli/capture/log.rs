//! The compile commands in the text that a build printed.

use super::Record;
use compile_db::{Compiler, Language, absolute};
use regex::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The words that may come before the compiler's name, as in `libtool: compile: ccache g++`.
const MAX_LEADING_WORDS: usize = 5;

static PROGRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(\[\d+/\d+\])?\s*").expect("the pattern is valid"));
static ENTERING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Entering directory [`'‘](.*)['’]").expect("the pattern is valid"));

/// `start` is the folder where the build began.
pub(super) fn records(text: &str, start: PathBuf) -> BTreeSet<Record> {
    let (mut folders, mut records) = (vec![start], BTreeSet::new());
    for line in anstream::adapter::strip_str(text).to_string().replace("\r\n", "\n").replace("\\\n", " ").lines() {
        let (line, directory) = (PROGRESS.replace(line, ""), folders[folders.len() - 1].clone());
        if let Some(found) = ENTERING.captures(&line) {
            folders.push(absolute(&directory, &found[1]));
        } else if line.contains("Leaving directory") && folders.len() > 1 {
            folders.pop();
        } else if let Some(folder) = line.strip_prefix("+ cd ") {
            // In the log of `sh -x`, this holds for the lines that follow.
            folders.pop();
            folders.push(absolute(&directory, commands_in(folder).concat().pop().unwrap_or_default()));
        } else {
            let line = line.trim_start_matches("+ ");
            let record =
                |file| Record { directory: directory.clone(), file, arguments: None, command: Some(line.to_owned()) };
            records.extend(sources_in(line, &directory).into_iter().map(record));
        }
    }
    records
}

/// A line that the shell's rules cannot split is still recorded, so that its job can say what is wrong with it.
fn commands_in(line: &str) -> Vec<Vec<String>> {
    let roughly =
        |command: &str| command.split_whitespace().map(|word| word.trim_matches(['\'', '"']).to_owned()).collect();
    compile_db::split_shell_line(line).unwrap_or_else(|_| line.split("&&").map(roughly).collect())
}

/// The files that a line compiles, as paths from the folder where it starts.
fn sources_in(line: &str, start: &Path) -> Vec<PathBuf> {
    let (mut folder, mut sources) = (None::<PathBuf>, Vec::new());
    for words in commands_in(line) {
        match &words[..] {
            [cd, .., to] if cd == "cd" || cd == "pushd" => {
                folder = Some(absolute(folder.as_deref().unwrap_or(start), to))
            }
            _ if words.iter().take(MAX_LEADING_WORDS).any(|word| is_compiler(word)) => {
                let named = words
                    .iter()
                    .filter(|word| !word.starts_with('-') && Language::of_source(Path::new(word)).is_some());
                sources.extend(
                    named.map(|file| folder.as_ref().map_or_else(|| file.into(), |folder| absolute(folder, file))),
                );
            }
            _ => {}
        }
    }
    sources
}

/// Quiet builds print `CC main.c`, which is no command.
fn is_compiler(word: &str) -> bool {
    Compiler::of_program(word).is_some() && !word.bytes().all(|byte| byte.is_ascii_uppercase())
}
