//! Putting the arguments of options files into a command, for a database that must outlast those files.

use crate::{Compiler, absolute, read_text, split};
use std::path::Path;

const MAX_FILES: usize = 256;
const LIMIT_MIB: u64 = 64;

/// The arguments of a call of `program`, with each options file that can be read replaced by what it holds.
pub fn expand_options_files(directory: &Path, program: &str, arguments: &[String]) -> Vec<String> {
    let compilers =
        [program].into_iter().chain(arguments.iter().map(String::as_str).take_while(|word| !word.starts_with('-')));
    let compiler = compilers.filter_map(Compiler::of_program).next();
    let read = |name: &str| read_text(&absolute(directory, name), LIMIT_MIB).ok();
    let mut pending: Vec<_> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files_read) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let (option, joined) = word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value)));
        let inner = match word.strip_prefix('@') {
            _ if files_read == MAX_FILES => None,
            Some(name) if compiler == Some(Compiler::Cl) => read(name).map(|text| split::windows(&text)),
            Some(name) => read(name).map(|text| split::gnu_words(&text)),
            None if compiler == Some(Compiler::Nvcc) && matches!(option, "-optf" | "--options-file") => {
                let names = joined.or(pending.last().map(String::as_str)).unwrap_or_default();
                let texts: Option<Vec<_>> = names.split(',').map(read).collect();
                pending.pop_if(|_| texts.is_some() && joined.is_none());
                texts
                    .map(|texts| split::nvcc_words(&texts.join("\n")).iter().map(|word| unquoted_again(word)).collect())
            }
            None => None,
        };
        match inner {
            Some(words) => {
                files_read += 1;
                pending.extend(words.into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// The words of nvcc's files lose their quotes a second time, and those of its command line do not.
fn unquoted_again(word: &str) -> String {
    if word.contains("\\\"") {
        return word.to_owned();
    }
    let parts = word.split('"').enumerate();
    parts.map(|(position, part)| if position % 2 == 1 { part.replace(',', "\\,") } else { part.to_owned() }).collect()
}
