//! One call of a compiler or of another build tool: whether it is recorded, and whether it may run.

use super::Record;
use super::environment::{REAL_SDK, SHOWN_SDK};
use crate::base::files::real;
use compile_db::{Compiler, Interpreter, absolute, expand_options_files};
use std::path::{Path, PathBuf};

/// Programs that start a compiler, unless their cache has its output.
const LAUNCHERS: [&str; 2] = ["ccache", "sccache"];
/// These would fail on objects that are empty.
const OBJECT_TOOLS: [&str; 3] = ["ar", "ranlib", "strip"];
/// The variables that add to a compiler's arguments, each with the name of that compiler, if only one reads it.
const VARIABLES: [(&str, &str); 7] = [
    ("NVCC_PREPEND_FLAGS", "nvcc"),
    ("NVCC_APPEND_FLAGS", "nvcc"),
    ("HIPCC_COMPILE_FLAGS_APPEND", "hipcc"),
    ("HIP_PLATFORM", "hipcc"),
    ("CPATH", ""),
    ("CPLUS_INCLUDE_PATH", ""),
    ("C_INCLUDE_PATH", ""),
];
/// In the capture's folder: the records, and a file that is there if calls go on to the real programs.
pub(super) const CALLS: &str = "calls";
pub(super) const COMPILES: &str = "compiles";

pub(super) fn is_compiler(name: &str) -> bool {
    Compiler::of_program(name).is_some() || LAUNCHERS.contains(&name)
}

pub(super) fn is_watched(name: &str) -> bool {
    is_compiler(name) || is_object_tool(name) || name == "ninja"
}

/// Cross toolchains put their target before the name.
fn is_object_tool(name: &str) -> bool {
    name.rsplit('-').next().is_some_and(|tool| OBJECT_TOOLS.contains(&tool))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The caller is told of success, and the program does not run.
    Answered,
    /// It is recorded and runs. The compilers that it starts are its own affair.
    Compiles,
    Runs,
}

pub(super) struct Call<'c> {
    /// The folder of the running capture.
    capture: &'c Path,
    directory: PathBuf,
    program: String,
    /// With the contents of options files, which a build may delete after the call.
    arguments: Vec<String>,
    /// The assignments of [`VARIABLES`] in its environment.
    variables: Vec<String>,
}

impl<'c> Call<'c> {
    pub(super) fn new(
        capture: &'c Path,
        directory: PathBuf,
        program: String,
        arguments: &[String],
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let arguments = expand_options_files(&directory, &program, arguments);
        let programs: Vec<_> =
            [&program].into_iter().chain(arguments.first()).filter_map(|word| word.rsplit('/').next()).collect();
        let relevant = VARIABLES.iter().filter(|(_, compiler)| programs.iter().any(|name| name.contains(compiler)));
        let assignment =
            |(name, _): &(&str, &str)| Some(format!("{name}={}", variable(name).filter(|value| !value.is_empty())?));
        let variables = relevant.filter_map(assignment).collect();
        Self { capture, directory, program, arguments, variables }
    }

    /// `before_change` is told of each file that is about to be made or removed.
    pub(super) fn record(
        &self,
        before_change: &mut dyn FnMut(&Path) -> std::io::Result<()>,
    ) -> anyhow::Result<Verdict> {
        let name = self.program.rsplit('/').next().unwrap_or_default();
        let compiles = self.capture.join(COMPILES).exists();
        if name == "ninja" {
            // With no log, ninja takes nothing to be up to date.
            let log = absolute(&self.directory, self.value_of("-C").unwrap_or(".")).join(".ninja_log");
            if !compiles && log.exists() {
                before_change(&log).and_then(|()| std::fs::remove_file(&log))?;
            }
            return Ok(Verdict::Runs);
        }
        if self.has_any(&["-E", "-M", "-MM", "-", "--version"]) {
            return Ok(Verdict::Runs);
        }
        let sources = if is_object_tool(name) { Vec::new() } else { self.record_sources()? };
        if compiles {
            return Ok(if sources.is_empty() { Verdict::Runs } else { Verdict::Compiles });
        }
        if sources.is_empty() && !is_object_tool(name) && !self.links() {
            return Ok(Verdict::Runs);
        }
        // Later steps rename, copy and install what the call would have made.
        for output in self.outputs(&sources, name).iter().filter(|output| !output.exists() && !output.is_symlink()) {
            before_change(output)?;
            // Where its folder is missing, the step that needs it will say so.
            let _ = std::fs::File::create(output);
        }
        Ok(Verdict::Answered)
    }

    fn has_any(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The value of the last use of an option, be it joined to it or the next word.
    fn value_of(&self, option: &str) -> Option<&str> {
        let is_other = |word: &str| option == "-o" && (word.starts_with("-opt") || word.starts_with("-odir"));
        self.arguments.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(option)? {
            "" => self.arguments.get(index + 1).map(String::as_str),
            _ if is_other(word) => None,
            joined => Some(joined.trim_start_matches('=')),
        })
    }

    fn links(&self) -> bool {
        self.has_any(&["-shared", "-o"])
            || self.arguments.iter().any(|word| word.ends_with(".o") || word.ends_with(".a"))
    }

    /// The objects, libraries and dependency files that the call asks for.
    fn outputs(&self, sources: &[PathBuf], name: &str) -> Vec<PathBuf> {
        let archive = || self.arguments.iter().map(String::as_str).find(|word| word.ends_with(".a"));
        let named =
            if name.ends_with("ar") { archive() } else { self.value_of("-o").or(self.value_of("--output-file")) };
        let beside =
            sources.iter().filter_map(|source| source.file_name()).map(|name| Path::new(name).with_extension("o"));
        let mut outputs: Vec<_> = match named {
            Some(output) => vec![output.into()],
            None => beside.filter(|_| self.has_any(&["-c", "-dc"])).collect(),
        };
        let options = ["-MF", "--dependency-output", "-Wp,-MD,", "-Wp,-MMD,"];
        match options.iter().find_map(|option| self.value_of(option)) {
            Some(file) => outputs.push(file.into()),
            None if self.has_any(&["-MD", "-MMD"]) => {
                outputs.extend(outputs.clone().iter().map(|it| it.with_extension("d")))
            }
            None => {}
        }
        outputs.iter().map(|output| absolute(&self.directory, output)).collect()
    }

    /// The build took a temporary folder for the SDK, and that is gone afterwards.
    fn lasting(&self, text: &str) -> String {
        let sdk = self.capture.join(REAL_SDK);
        let sdk = if sdk.exists() { real(&sdk) } else { "/usr/local/cuda".into() };
        let text = text.replace(&*self.capture.join(SHOWN_SDK).to_string_lossy(), &sdk.to_string_lossy());
        text.replace(&*self.capture.to_string_lossy(), &sdk.to_string_lossy())
    }

    fn record_sources(&self) -> anyhow::Result<Vec<PathBuf>> {
        let env = (!self.variables.is_empty()).then(|| "env".to_owned());
        let words = env.iter().chain(&self.variables).chain([&self.program]).chain(&self.arguments);
        let words: Vec<_> = words.map(|word| self.lasting(word)).collect();
        let sources = Interpreter::new().sources_of(&self.directory, &words).unwrap_or_default();
        for file in &sources {
            let (directory, file) = (self.directory.clone(), file.clone());
            self.save(&Record { directory, file, arguments: Some(words.clone()), command: None })?;
        }
        Ok(sources)
    }

    fn save(&self, record: &Record) -> anyhow::Result<()> {
        let mut saved = tempfile::NamedTempFile::new_in(self.capture)?;
        std::io::Write::write_all(&mut saved, &serde_json::to_vec(record)?)?;
        let name = saved.path().file_name().unwrap_or_default().to_owned();
        saved.persist(self.capture.join(CALLS).join(name))?;
        Ok(())
    }
}
