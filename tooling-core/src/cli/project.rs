//! From the command line to entries, their settings, and the selected jobs.

use super::args::{CheckArgs, InputArgs, SdkArgs};
use crate::Tool;
use crate::cache::Cache;
use crate::files::real;
use crate::report::{JobReport, Status};
use crate::run::Work;
use crate::settings::{Config, Resolver};
use crate::toolchain::Sdks;
use anyhow::{Context as _, bail, ensure};
use compile_db::{Adjustments, Database, Entry, Interpreter, Job, Language, Outcome, Planned, Selection};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Project<'p> {
    tool: &'p Tool,
    pub(super) entries: Vec<Entry>,
    pub(super) interpreter: Interpreter,
    pub(super) resolver: Resolver,
    pub(super) sdks: Arc<Sdks>,
    pub(super) selection: Selection,
}

/// The jobs of a run.
#[derive(Default)]
pub(super) struct Selected {
    pub(super) works: Vec<Work>,
    /// Files with nothing to run: skipped or failed.
    pub(super) others: Vec<JobReport>,
    /// The host and device jobs of every file, selected or not.
    pub(super) all_jobs: Vec<Job>,
}

pub(super) fn resolver(tool: &Tool, input: &InputArgs, checks: &CheckArgs) -> anyhow::Result<Resolver> {
    let given = match (&input.config, &input.config_file) {
        (Some(text), _) => Some(Config::parse(text, &real(Path::new("."))).context("cannot use --config")?),
        (_, Some(path)) => Some(Config::read(path)?),
        _ => None,
    };
    let flags = Config {
        checks: checks.checks.join(","),
        warnings_as_errors: checks.warnings_as_errors.join(","),
        header_filter_regex: checks.header_filter.clone(),
        exclude_header_filter_regex: checks.exclude_header_filter.clone(),
        extra_args: input.extra_arg.clone(),
        extra_args_before: input.extra_arg_before.clone(),
        removed_args: input.removed_arg.clone(),
        ..Config::default()
    };
    Ok(Resolver {
        checks: tool.checks.iter().map(|check| check.meta()).collect(),
        given,
        flags,
        runs_clang_tidy: checks.clang_tidy,
        ..Resolver::default()
    })
}

impl SdkArgs {
    pub(super) fn sdks(&self) -> anyhow::Result<Arc<Sdks>> {
        Sdks::new(self.cuda_path.as_deref(), self.rocm_path.as_deref(), self.no_sdk).map(Arc::new)
    }
}

/// Paths travel as JSON, to the workers and into reports.
fn ensure_unicode(path: &Path) -> anyhow::Result<()> {
    ensure!(path.to_str().is_some(), "the path '{}' is not valid UTF-8; rename it", path.display());
    Ok(())
}

pub(super) fn cache_root(given: Option<&Path>) -> anyhow::Result<PathBuf> {
    let root = given
        .map(real)
        .or_else(Cache::default_root)
        .context("there is no cache folder: set HOME or XDG_CACHE_HOME, or give --cache-dir")?;
    ensure_unicode(&root).map(|()| root)
}

/// The files, or with no database the sources, that a path or glob stands for.
fn files_named(pattern: &str) -> anyhow::Result<Vec<PathBuf>> {
    let path = Path::new(pattern);
    let found: Vec<_> = if path.exists() {
        vec![path.to_owned()]
    } else {
        glob::glob(pattern).into_iter().flatten().flatten().collect()
    };
    ensure!(!found.is_empty(), "no file matches '{pattern}'");
    Ok(found
        .into_iter()
        .flat_map(|path| if path.is_dir() { Database::sources_under(&path) } else { vec![path] })
        .collect())
}

fn entries_of_command(input: &InputArgs, interpreter: &Interpreter) -> anyhow::Result<Vec<Entry>> {
    ensure!(input.databases.is_empty(), "give either -p or a command after `--`, not both");
    let here = real(Path::new("."));
    let names_compiler = input
        .command
        .first()
        .is_some_and(|word| !word.starts_with(['-', '@']) && Language::of_source(Path::new(word)).is_none());
    let words: Vec<_> =
        (!names_compiler).then(|| "clang".to_owned()).into_iter().chain(input.command.iter().cloned()).collect();
    let mut files =
        input.paths.iter().map(|pattern| files_named(pattern)).collect::<anyhow::Result<Vec<_>>>()?.concat();
    if input.paths.is_empty() {
        files = interpreter.sources_of(&here, &words)?;
    }
    ensure!(!files.is_empty(), "no source file is named, before `--` or after it");
    Ok(files.iter().map(|file| Entry::from_arguments(&here, file, &words)).collect())
}

fn entries_of_databases(input: &InputArgs) -> anyhow::Result<Vec<Entry>> {
    let near_paths =
        || input.paths.iter().filter(|path| Path::new(path).exists()).find_map(|path| Database::find(path).ok());
    let paths = if input.databases.is_empty() {
        vec![near_paths().map_or_else(|| Database::find("."), Ok)?]
    } else {
        input.databases.clone()
    };
    let database: Database =
        paths.iter().map(Database::load).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    if input.paths.is_empty() {
        return Ok(database.into_iter().collect());
    }
    let files: Vec<_> = database.entries().iter().map(|entry| real(entry.file())).collect();
    let mut wanted = vec![false; files.len()];
    let mut borrowed = Vec::new();
    for pattern in &input.paths {
        let path = real(Path::new(pattern));
        // A pattern that is no path matches from any folder down, and its `*` crosses folders.
        let anywhere = format!("**/{}{{,/**}}", pattern.trim_start_matches("./").trim_matches('/'));
        let glob = (!path.exists())
            .then(|| globset::GlobBuilder::new(&anywhere).empty_alternates(true).build())
            .transpose()?
            .map(|glob| glob.compile_matcher());
        let matches = |file: &Path| file.starts_with(&path) || glob.as_ref().is_some_and(|glob| glob.is_match(file));
        let hits: Vec<_> = (0..files.len())
            .filter(|&index| matches(&files[index]) || matches(database.entries()[index].file()))
            .collect();
        hits.iter().for_each(|&index| wanted[index] = true);
        match database.borrow_for(&path).filter(|_| hits.is_empty() && path.is_file()) {
            Some(entry) => borrowed.push(entry),
            None if hits.is_empty() => bail!("no file of the database matches '{pattern}'"),
            None => {}
        }
    }
    Ok(database.into_iter().zip(wanted).filter_map(|(entry, wanted)| wanted.then_some(entry)).chain(borrowed).collect())
}

impl<'p> Project<'p> {
    pub(super) fn load(tool: &'p Tool, input: &InputArgs, resolver: Resolver) -> anyhow::Result<Self> {
        let sdks = input.sdk.sdks()?;
        let lookup = sdks.clone();
        let interpreter = Interpreter::new()
            .with_cuda_version(move |nvcc| lookup.find(Language::Cuda, None, nvcc).map(|sdk| sdk.version));
        let entries =
            if input.has_command { entries_of_command(input, &interpreter)? } else { entries_of_databases(input)? };
        for entry in &entries {
            [entry.file(), entry.directory(), &real(entry.file())].into_iter().try_for_each(ensure_unicode)?;
            resolver.for_file(entry.file())?;
        }
        let selection = match (input.all_targets, input.cuda_device_only || input.offload_arch.is_some()) {
            (true, _) => Selection::All,
            (_, true) => Selection::Device(input.offload_arch),
            _ => Selection::Host,
        };
        Ok(Self { tool, entries, interpreter, resolver, sdks, selection })
    }

    pub(super) fn adjustments(&self, entry: &Entry) -> Adjustments {
        let mut adjustments =
            self.resolver.for_file(entry.file()).map(|settings| settings.adjustments()).unwrap_or_default();
        self.tool.adjusters.iter().for_each(|adjust| adjust(entry, &mut adjustments));
        adjustments
    }

    pub(super) fn plan(&self) -> Vec<Planned<'_>> {
        self.interpreter.plan(&self.entries, |entry| self.adjustments(entry))
    }

    pub(super) fn select(&self) -> anyhow::Result<Selected> {
        let mut selected = Selected::default();
        for Planned { entry, outcome, .. } in self.plan() {
            let settings = self.resolver.for_file(entry.file())?;
            let borrowed_from = entry.borrowed_from().map(Path::to_owned);
            let picked = match outcome {
                _ if settings.excludes(&real(entry.file())) => {
                    Err((Status::Skipped, "it is excluded by the settings".to_owned()))
                }
                Outcome::Skipped(reason) => Err((Status::Skipped, reason.to_owned())),
                Outcome::Failed(error) => Err((Status::Failed, error.to_string())),
                Outcome::Jobs(jobs) => {
                    let picked = self.selection.pick(&jobs).map_err(|reason| (Status::Skipped, reason));
                    selected.all_jobs.extend(jobs);
                    picked.and_then(|picked| if entry.file().is_file() { Ok(picked) } else { Err((Status::Failed, "the file does not exist; is the database out of date, or the file generated by the build?".to_owned())) })
                }
            };
            match picked {
                Ok(jobs) => selected.works.extend(jobs.into_iter().map(|job| Work {
                    job,
                    settings: settings.clone(),
                    borrowed_from: borrowed_from.clone(),
                })),
                Err((status, reason)) => selected.others.push(JobReport {
                    file: entry.file().to_owned(),
                    target: "host".to_owned(),
                    status,
                    reason: Some(reason),
                    cached: false,
                    borrowed_from,
                }),
            }
        }
        Ok(selected)
    }
}
