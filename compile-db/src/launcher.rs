//! From an entry's command to the one compiler call in it: chains, launchers and environment assignments.

use crate::compiler::Program;
use crate::entry::Command;
use crate::paths::{absolute, file_name};
use crate::split::{self, Chain, Quoting};
use crate::{Argument, CommandError, Compiler, Entry};
use std::path::{Path, PathBuf};

const LAUNCHERS: &str = "ccache sccache distcc icecc buildcache gomacc pump env time nice nohup exec command scorep \
                         xcrun kokkos_launch_compiler";

/// A compiler with its arguments, and where and how it runs.
pub(crate) struct Call {
    pub(crate) directory: PathBuf,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) program: Program,
    pub(crate) words: Vec<String>,
    pub(crate) quoting: Quoting,
    /// The launchers and the other commands of the chain.
    pub(crate) left_out: Vec<Argument>,
}

impl Call {
    pub(crate) fn of(entry: &Entry) -> Result<Self, CommandError> {
        let (chain, quoting) = split_command(&entry.command)?;
        let source = entry.borrowed_from().unwrap_or(entry.file()).file_name().unwrap_or_default().to_string_lossy();
        let mut directory = entry.directory().to_owned();
        let mut exported = Vec::new();
        let mut calls = Vec::new();
        for words in &chain {
            match words.as_slice() {
                [cd, .., folder] if cd == "cd" || cd == "pushd" => directory = absolute(&directory, folder),
                [export, rest @ ..] if export == "export" => exported.extend(rest.iter().filter_map(|w| assignment(w))),
                _ => {
                    calls.extend(Self::behind_launchers(words, &directory, quoting).map(|c| (c, words, exported.len())))
                }
            }
        }
        let rank = |call: &Self| {
            let names_source = call.words.iter().any(|word| file_name(word) == source);
            let only_scans = call.words.iter().any(|word| matches!(word.as_str(), "-M" | "-MM" | "-E"));
            (!call.program.known, !names_source, only_scans)
        };
        let (mut call, chosen, exported_before) =
            calls.into_iter().min_by_key(|(call, ..)| rank(call)).ok_or(CommandError::NoCompiler)?;
        call.environment.splice(0..0, exported.into_iter().take(exported_before));
        if call.variable("HIP_PLATFORM") == Some("nvidia") && call.program.compiler == Compiler::Hipcc {
            call.program = Program { compiler: Compiler::Nvcc, wraps_nvcc: true, ..call.program };
            call.words.push("-D__HIP_PLATFORM_NVIDIA__".to_owned());
        }
        let others = chain.iter().filter(|words| !std::ptr::eq(*words, chosen));
        call.left_out.extend(others.map(|words| Argument::dropped(words.clone(), "another command of the chain")));
        Ok(call)
    }

    fn behind_launchers(words: &[String], directory: &Path, quoting: Quoting) -> Option<Self> {
        let is_launcher =
            |word: &str| LAUNCHERS.split(' ').any(|name| name == file_name(word).trim_end_matches(".exe"));
        let is_compiler =
            |word: &String| !word.starts_with('-') && assignment(word).is_none() && Program::from_path(word).known;
        let first = words.iter().position(|word| !is_launcher(word) && assignment(word).is_none())?;
        // An unknown launcher, or a launcher's own options, may stand before a compiler that is known.
        let is_launchers_option = first > 0 && words[first].starts_with('-');
        let takes_flags =
            |word: &String| !is_launchers_option && word.starts_with('-') && !word.starts_with("--") && word != "-E";
        let known = words[first..].iter().take_while(|word| !takes_flags(word)).take(8).position(is_compiler);
        // `distcc -c a.c` stands for the compiler itself.
        let mut start = known.map_or(first - usize::from(is_launchers_option), |known| first + known);
        let mut program = Program::from_path(&words[start]);
        if program.wraps_nvcc {
            start += words[start + 1..].iter().take_while(|word| is_compiler(word)).count();
        }
        let (launchers, arguments) = (&words[..start], &words[start + 1..]);
        program.cxx_mode = last_value(arguments, &["--driver-mode"]).map_or(program.cxx_mode, |mode| mode == "g++");
        let of_env =
            launchers.iter().position(|word| file_name(word) == "env").map_or(&[][..], |env| &launchers[env..]);
        let moves = [last_value(of_env, &["-C", "--chdir"]), last_value(arguments, &["-working-directory"])];
        let mut call = Self {
            directory: moves.into_iter().flatten().fold(directory.to_owned(), |from, to| absolute(&from, to)),
            environment: launchers.iter().filter_map(|word| assignment(word)).collect(),
            program: program.with_arguments(arguments),
            words: arguments.to_vec(),
            quoting,
            left_out: Vec::new(),
        };
        if start > 0 {
            call.left_out.push(Argument::dropped(launchers.to_vec(), "launches the compiler"));
        }
        Some(call)
    }

    /// A variable that the command itself sets. Our own environment is not the build's, so it is not consulted.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// The value of the last `NAME VALUE` or `NAME=VALUE`, for the few options that decide how all others are read.
fn last_value<'w>(words: &'w [String], names: &[&str]) -> Option<&'w str> {
    words.iter().enumerate().rev().find_map(|(index, word)| match word.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None if names.contains(&word.as_str()) => words.get(index + 1).map(String::as_str),
        None => None,
    })
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

fn quoting_of(words: impl Iterator<Item = impl AsRef<str>>) -> Quoting {
    let is_windows = |word: &str| {
        let lower = word.to_ascii_lowercase();
        lower.get(1..3) == Some(":\\")
            || !word.starts_with(['/', '-']) && (lower.ends_with(".exe") || lower == "cl" || lower == "clang-cl")
    };
    if words.take(2).any(|word| is_windows(word.as_ref())) { Quoting::Windows } else { Quoting::Posix }
}

fn split_command(command: &Command) -> Result<(Chain, Quoting), CommandError> {
    let at_operators = |words: Vec<String>| words.split(|word| word == "&&").map(<[String]>::to_vec).collect();
    let (chain, quoting): (Chain, _) = match command {
        Command::Invalid(why) => return Err(CommandError::BadEntry(why.to_string())),
        Command::Line(line) if line.contains('\0') => return Err(CommandError::BadEntry("a NUL character".into())),
        Command::Line(line) => match quoting_of(split::windows_words(line)) {
            Quoting::Windows => (at_operators(split::windows(line)), Quoting::Windows),
            Quoting::Posix => (split::posix(line)?, Quoting::Posix),
        },
        Command::Words(joined) => {
            let words = joined.split_terminator('\0');
            if words.clone().any(|word| word.starts_with('`') || word.starts_with("$(")) {
                split::posix(&joined.replace('\0', " "))?;
            }
            (at_operators(words.clone().map(str::to_owned).collect()), quoting_of(words))
        }
    };
    match chain.first().map(Vec::as_slice) {
        Some([shell, flag, line]) if flag == "-c" && matches!(file_name(shell), "sh" | "bash") => {
            Ok((split::posix(line)?, quoting))
        }
        _ => Ok((chain, quoting)),
    }
}
