//! Running the real clang-tidy on a translated job, and reading its findings as ours.

use super::{Engine, Work};
use crate::Status;
use crate::cache::{Inputs, Outcome, Part};
use crate::files::{Sources, digest, digest_of, find_on_path, real};
use crate::filter::Globs;
use crate::finding::{COMPILE_ERROR, Finding, Fix, Location, Severity, Span};
use crate::settings::{Settings, names_clang_tidy, suggestion};
use crate::worker::{Lost, is_wrong_side_error, tune_allocator, watch};
use anyhow::{Context as _, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Checks whose advice breaks GPU code, in a declaration that has one of these words.
const HARMFUL: [(&str, &[&str]); 3] = [
    // A kernel's parameters are copied to the device, so a reference would point at host memory.
    ("performance-unnecessary-value-param,modernize-pass-by-value,misc-use-internal-linkage", &["__global__"]),
    // Shared variables cannot be initialised, and device code cannot index a `std::array`.
    (
        "*-avoid-c-arrays,cppcoreguidelines-init-variables,*-member-init,misc-const-correctness,*-avoid-non-const-global-variables",
        &["__shared__", "__constant__"],
    ),
    ("readability-static-accessed-through-instance", &["threadIdx", "blockIdx", "blockDim", "gridDim"]),
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Exported {
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Diagnostic {
    diagnostic_name: String,
    diagnostic_message: Message,
    notes: Vec<Message>,
    level: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Message {
    message: String,
    file_path: PathBuf,
    file_offset: usize,
    replacements: Vec<Replacement>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Replacement {
    file_path: PathBuf,
    offset: u32,
    length: u32,
    replacement_text: String,
}

pub(crate) struct ClangTidy {
    pub(crate) binary: PathBuf,
    version: String,
    checks: Vec<String>,
}

impl ClangTidy {
    pub(crate) fn find(given: Option<&Path>) -> anyhow::Result<Self> {
        let usual = || {
            (19..40)
                .rev()
                .map(|major| format!("clang-tidy-{major}"))
                .chain(["clang-tidy".to_owned()])
                .find_map(|name| find_on_path(&name))
        };
        let binary = given
            .map(Path::to_owned)
            .or_else(usual)
            .context("clang-tidy is not on PATH; install it, or name it with --clang-tidy-binary")?;
        let ask = |arguments: &[&str]| {
            let output = Command::new(&binary)
                .args(arguments)
                .stdin(Stdio::null())
                .output()
                .with_context(|| format!("cannot run '{}'", binary.display()))?;
            anyhow::Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let checks: Vec<_> = ask(&["--list-checks", "--config={Checks: '*'}", "--"])?
            .lines()
            .skip(1)
            .map(|name| name.trim().to_owned())
            .collect();
        ensure!(checks.len() > 1, "'{}' lists no checks; is it a working clang-tidy?", binary.display());
        Ok(Self { version: ask(&["--version"])?, checks, binary })
    }

    pub(crate) fn verify(&self, settings: &Settings) -> anyhow::Result<()> {
        let globs = Globs::new(&settings.config.checks);
        let is_known = |glob: &str| self.checks.iter().chain(&settings.enabled).any(|name| Globs::matches(glob, name));
        if let Some(unknown) = globs.in_force().find(|glob| names_clang_tidy(glob) && !is_known(glob)) {
            bail!(
                "no check of '{}' matches '{unknown}'{}",
                self.binary.display(),
                suggestion(unknown, self.checks.iter().map(String::as_str))
            );
        }
        Ok(())
    }

    /// Its checks that the settings name; a `.clang-tidy` may add others.
    pub(crate) fn enabled(&self, settings: &Settings) -> Vec<String> {
        let globs = Globs::new(settings.clang_tidy.as_deref().unwrap_or_default());
        self.checks.iter().filter(|name| globs.decide(name) == Some(true)).cloned().collect()
    }

    /// The job's result, and whether it came from the cache.
    pub(super) fn result(&self, engine: &Engine<'_>, work: &Work) -> (Result<Outcome, Lost>, bool) {
        let command = engine.toolchain.command(&work.job);
        let config = &work.settings.config;
        let mut options =
            vec!["--quiet".to_owned(), format!("--checks={}", work.settings.clang_tidy.as_deref().unwrap_or_default())];
        options.extend(config.header_filter_regex.iter().map(|regex| format!("--header-filter={regex}")));
        let configs: Vec<_> =
            work.job.file().ancestors().map(|folder| engine.cache.disk.hash(&folder.join(".clang-tidy"))).collect();
        let key = digest_of(&(
            &engine.identity,
            &self.version,
            &self.checks,
            &options,
            configs,
            work.job.file(),
            &command,
            work.settings.needs_parse,
        ));
        if let Some(outcome) = engine.cache.load(&key, command.folders()) {
            return (Ok(outcome), true);
        }
        let folders: Vec<_> = command.folders().map(Path::to_owned).collect();
        let result = self
            .run(engine, work, &options, &command.for_other_tools(), &folders)
            .map(|own| Outcome { shared: Vec::new(), own });
        if let Ok(outcome) = &result {
            engine.cache.store(&key, outcome, command.folders());
        }
        (result, false)
    }

    fn run(
        &self,
        engine: &Engine<'_>,
        work: &Work,
        options: &[String],
        arguments: &[String],
        folders: &[PathBuf],
    ) -> Result<Part, Lost> {
        let failed = |error: &dyn std::fmt::Display| Lost(Status::Failed, format!("clang-tidy: {error}"));
        let scratch = tempfile::tempdir().map_err(|error| failed(&error))?;
        let [fixes, headers, log] = ["fixes.yaml", "headers.txt", "log.txt"].map(|name| scratch.path().join(name));
        let started = std::time::SystemTime::now();
        let mut process = Command::new(&self.binary);
        process.args(options).arg("--export-fixes").arg(&fixes).arg(work.job.file()).arg("--").args(arguments);
        process.args(["-Xclang", "-sys-header-deps", "-Xclang", "-header-include-file", "-Xclang"]).arg(&headers);
        tune_allocator(
            process
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(std::fs::File::create(&log).map_err(|error| failed(&error))?),
        );
        let mut child = process.spawn().map_err(|error| failed(&error))?;
        let status = watch(&mut child, engine.limits, |child, wait| {
            std::thread::sleep(wait / 10);
            child.try_wait().transpose()
        })?;
        let status = status.map_err(|error| failed(&error))?;
        let log = compile_db::read_text(&log, 64).unwrap_or_default();
        if !matches!(status.code(), Some(0 | 1)) {
            return Err(Lost(Status::Crashed, format!("clang-tidy died while analysing it ({status})")));
        }
        if !status.success() && !fixes.exists() || log.contains("Error parsing ") {
            return Err(failed(&log.lines().next().unwrap_or("it failed without a message")));
        }
        let unlimited = serde_saphyr::options! { budget: None };
        let exported: Option<Exported> =
            serde_saphyr::from_str_with_options(&compile_db::read_text(&fixes, 4096).unwrap_or_default(), unlimited)
                .map_err(|error| failed(&error))?;

        let listed = compile_db::read_text(&headers, 256).unwrap_or_default();
        let read: BTreeSet<_> = listed
            .lines()
            .map(|line| PathBuf::from(line.replace("\\\"", "\"").replace("\\\\", "\\")))
            .chain([work.job.file().to_owned()])
            .collect();
        if let Some(changed) = read.iter().find(|path| {
            std::fs::metadata(path)
                .and_then(|file| file.modified())
                .is_ok_and(|time| time > started && time <= std::time::SystemTime::now())
        }) {
            return Err(failed(&format!("'{}' changed during the run", changed.display())));
        }
        let mut sources = Sources::default();
        let diagnostics = exported.unwrap_or_default().diagnostics;
        let mut findings: Vec<_> =
            diagnostics.iter().filter_map(|diagnostic| convert(diagnostic, work, &mut sources)).collect();
        if diagnostics.iter().any(|diagnostic| diagnostic.diagnostic_name == COMPILE_ERROR) {
            findings.iter_mut().for_each(|finding| finding.fix = None);
        }
        Ok(Part {
            findings,
            inputs: Inputs::new(
                read.into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())),
                folders,
            ),
            ..Part::default()
        })
    }
}

/// Whether the declaration or statement around an offset is one that the check would break.
fn is_harmful(check: &str, text: &[u8], offset: usize) -> bool {
    let (before, after) = text.split_at(offset.min(text.len()));
    let start = before.iter().rposition(|byte| b";{}".contains(byte)).map_or(0, |at| at + 1);
    let statement = &text[start..before.len() + after.iter().position(|byte| b";{".contains(byte)).unwrap_or(0)];
    let has = |word: &&str| memchr::memmem::find(statement, word.as_bytes()).is_some();
    HARMFUL.iter().any(|(checks, words)| Globs::new(checks).decide(check) == Some(true) && words.iter().any(has))
}

fn convert(diagnostic: &Diagnostic, work: &Work, sources: &mut Sources) -> Option<Finding> {
    let locate = |message: &Message, sources: &mut Sources| {
        let file = real(Some(&message.file_path).filter(|path| path.is_file())?);
        let (line, column) = sources.get(&file).line_and_column(message.file_offset);
        Some(Location::new(file, line, column))
    };
    let (check, main) = (&diagnostic.diagnostic_name, &diagnostic.diagnostic_message);
    let location = locate(main, sources)?;
    // Our own parse reports compile errors, and knows which of them nvcc would not.
    let is_excused = work.settings.needs_parse
        || diagnostic.notes.iter().chain([main]).any(|part| is_wrong_side_error(&part.message));
    if check == COMPILE_ERROR && is_excused
        || work.job.language().is_gpu() && is_harmful(check, &sources.get(&location.file).bytes, main.file_offset)
    {
        return None;
    }
    let mut finding = Finding::new(check, location, main.message.clone());
    if diagnostic.level == "Error" {
        finding.severity = Severity::Error;
    }
    for note in &diagnostic.notes {
        finding.note(locate(note, sources).unwrap_or_default(), &note.message);
    }
    let edit = |replacement: &Replacement| {
        Span {
            file: real(&replacement.file_path),
            start: replacement.offset,
            end: replacement.offset.saturating_add(replacement.length),
        }
        .replace(&replacement.replacement_text)
    };
    let mut fix = Fix::safe(main.replacements.iter().map(edit));
    fix.hashes =
        fix.edits.iter().map(|edit| (edit.span.file.clone(), digest(&sources.get(&edit.span.file).bytes))).collect();
    let mut in_macro_body = |edit: &crate::Edit| {
        let source = sources.get(&edit.span.file);
        let (line, _) = source.line_and_column(edit.span.start as usize);
        let first = (1..line).rev().take_while(|earlier| source.line(*earlier).ends_with(b"\\")).last().unwrap_or(line);
        source
            .line(first)
            .trim_ascii_start()
            .strip_prefix(b"#")
            .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"define"))
    };
    finding.fix = (!fix.edits.is_empty() && !fix.edits.iter().any(&mut in_macro_body)).then_some(fix);
    Some(finding)
}
