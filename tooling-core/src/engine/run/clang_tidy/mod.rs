//! Running the real clang-tidy on a translated job.

mod exported;

use super::{Engine, Work};
use crate::Status;
use crate::base::files::{digest_of, find_on_path};
use crate::base::suggest::suggestion;
use crate::engine::cache::{Inputs, Outcome, Part};
use crate::engine::settings::{Settings, names_clang_tidy};
use crate::engine::worker::{Lost, tune_allocator, watch};
use crate::report::filter::Globs;
use anyhow::{Context as _, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// clang-tidy says this of a faulty `.clang-tidy`, and goes on without it.
const BAD_SETTINGS: &str = "Error parsing ";

pub(crate) struct ClangTidy {
    pub(crate) binary: PathBuf,
    version: String,
    checks: Vec<String>,
}

/// What the settings add to the project's `.clang-tidy` files.
fn options(settings: &Settings) -> Vec<String> {
    let config = &settings.config;
    let mut options = vec![
        "--quiet".to_owned(),
        // A folder of vendored code opts out with `Checks: '-*'`.
        "--allow-no-checks".to_owned(),
        format!("--checks={}", settings.clang_tidy.as_deref().unwrap_or_default()),
        format!("--warnings-as-errors={}", settings.errors),
    ];
    options.extend(config.header_filter_regex.iter().map(|regex| format!("--header-filter={regex}")));
    let theirs: BTreeMap<_, _> =
        config.check_options.iter().filter(|(key, _)| names_clang_tidy(key) || !key.contains('.')).collect();
    if !theirs.is_empty() {
        options.push(format!("--config={}", serde_json::json!({"InheritParentConfig": true, "CheckOptions": theirs})));
    }
    options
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

    /// Its checks that run on a file, by the settings and the `.clang-tidy` files.
    pub(crate) fn enabled(&self, settings: &Settings, file: &Path) -> anyhow::Result<Vec<String>> {
        let mut list = Command::new(&self.binary);
        let output =
            list.args(options(settings)).arg("--list-checks").arg(file).arg("--").stdin(Stdio::null()).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(!complaint.contains(BAD_SETTINGS), "clang-tidy: {}", complaint.lines().next().unwrap_or_default());
        let listed = String::from_utf8_lossy(&output.stdout);
        Ok(listed.lines().skip(1).flat_map(str::split_whitespace).map(str::to_owned).collect())
    }

    /// The job's result, and whether it came from the cache.
    pub(super) fn result(&self, engine: &Engine<'_>, work: &Work) -> (Result<Outcome, Lost>, bool) {
        let command = engine.toolchain.command(&work.job);
        let options = options(&work.settings);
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
        if !status.success() && !fixes.exists() || log.contains(BAD_SETTINGS) {
            return Err(failed(&log.lines().next().unwrap_or("it failed without a message")));
        }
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
        Ok(Part {
            findings: exported::findings(&fixes, work).map_err(|error| failed(&error))?,
            inputs: Inputs::new(
                read.into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())),
                folders,
            ),
            ..Part::default()
        })
    }
}
