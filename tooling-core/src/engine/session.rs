//! One project with its cache and toolchain: select jobs, and run them into a report.

use super::cache::Cache;
use super::finish::{into_report, run_project_wide};
use super::options::RunOptions;
use super::prefix::Scanner;
use super::project::{self, Project, Selected};
use super::run::{ClangTidy, Collected, Collector, Engine, Work, take_shard};
use super::toolchain::Toolchain;
use super::worker::Limits;
use crate::base::files::{real, repository_of};
use crate::report::Shard;
use crate::report::filter::{Globs, LineFilter, UNUSED_NOLINT};
use crate::{Report, Severity};
use anyhow::Context as _;
use compile_db::Language;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub(crate) struct Session<'s> {
    project: Project<'s>,
    options: &'s RunOptions,
    cache: Cache,
    /// The cache's folder, where nothing is to be kept or the real one cannot be written.
    scratch: Option<tempfile::TempDir>,
    toolchain: Toolchain,
    scanner: Scanner,
    notices: BTreeSet<String>,
}

/// The jobs that one run is to analyse.
pub(crate) struct Selection {
    selected: Selected,
    /// The checks that any job of the whole project has on.
    checks: BTreeSet<String>,
    notices: BTreeSet<String>,
    shard: Option<Shard>,
    /// Nothing was there to select, before changes or shards narrowed it.
    pub(crate) is_empty: bool,
    has_clang_tidy_checks: bool,
    /// The lines that `--changed-since` found.
    pub(crate) changed: Option<LineFilter>,
}

/// A report, and the seconds that each phase and check took.
pub(crate) struct Finished {
    pub(crate) report: Report,
    pub(crate) times: BTreeMap<String, f64>,
}

fn writable_cache(folder: Option<&Path>) -> anyhow::Result<Cache> {
    let root = project::cache_root(folder)?;
    let cache = Cache::new(root.clone(), true);
    let probe = || {
        std::fs::create_dir_all(cache.folder(""))?;
        std::io::Write::write_all(&mut tempfile::tempfile_in(cache.folder(""))?, &[0; 1 << 16])
    };
    probe().with_context(|| format!("cannot write to the cache at '{}'", root.display()))?;
    Ok(cache)
}

/// The current folder's repository if it holds a job's file, since the first job may well be in a submodule.
fn repository_of_run(works: &[Work]) -> PathBuf {
    let here = real(Path::new("."));
    let files = || works.iter().map(|work| real(work.job.file()));
    let current = repository_of(&here).filter(|root| files().any(|file| file.starts_with(root))).map(Path::to_owned);
    let outermost = || files().filter_map(|file| repository_of(&file).map(Path::to_owned)).min();
    current.or_else(outermost).unwrap_or(here)
}

fn has_clang_tidy_checks(work: &Work) -> bool {
    let names_some = |globs: &String| Globs::new(globs).in_force().next().is_some();
    work.settings.clang_tidy.as_ref().is_some_and(names_some)
        || work.job.file().ancestors().any(|folder| folder.join(".clang-tidy").is_file())
}

impl<'s> Session<'s> {
    pub(crate) fn open(project: Project<'s>, options: &'s RunOptions) -> anyhow::Result<Self> {
        let mut notices = BTreeSet::new();
        notices.extend(project.is_guessed.then(|| super::guess::NOTICE.to_owned()));
        let kept = (!options.no_cache).then(|| writable_cache(project.input.sdk.cache_dir.as_deref()));
        let (cache, scratch) = match kept {
            Some(Ok(cache)) => (cache, None),
            unusable => {
                notices
                    .extend(unusable.and_then(Result::err).map(|error| format!("running without a cache: {error:#}")));
                let scratch =
                    tempfile::Builder::new().prefix("gpu-tidy-").tempdir().context("cannot make a temporary folder")?;
                (Cache::new(real(scratch.path()), false), Some(scratch))
            }
        };
        let toolchain = Toolchain::new(project.sdks.clone(), &cache.folder("headers"))?;
        Ok(Self { project, options, cache, scratch, toolchain, scanner: Scanner::default(), notices })
    }

    /// The temporary folder that an interrupted run must remove.
    pub(crate) fn scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(tempfile::TempDir::path)
    }

    /// `command` is the subcommand's name, which the shards of one run must share.
    pub(crate) fn select(&self, command: &str) -> anyhow::Result<Selection> {
        let selected = self.project.select()?;
        let works = &selected.works;
        let mut selection = Selection {
            checks: works.iter().flat_map(|work| &work.settings.enabled).cloned().collect(),
            notices: self.notices.clone(),
            shard: None,
            is_empty: works.is_empty() && !selected.others.iter().any(|job| job.status.is_failure()),
            has_clang_tidy_checks: works.iter().any(has_clang_tidy_checks),
            changed: None,
            selected,
        };
        let works = &selection.selected.works;
        let runs_something = |work: &Work| work.settings.clang_tidy.is_some() || work.settings.analysis.warnings;
        if selection.checks.is_empty() && !works.is_empty() && !works.iter().any(runs_something) {
            selection.notices.insert("no check is enabled, so only compile errors are reported".to_owned());
        }
        if let Some(revision) = &self.options.changed_since {
            self.keep_changed(&mut selection, revision)?;
        }
        if let Some((index, count)) = self.options.shard {
            let (works, run) =
                take_shard(std::mem::take(&mut selection.selected.works), index, count, &self.toolchain, &self.scanner);
            selection.selected.works = works;
            selection.shard = Some(Shard { index, count, run, command: command.to_owned(), facts: Vec::new() });
        }
        Ok(selection)
    }

    fn keep_changed(&self, selection: &mut Selection, revision: &str) -> anyhow::Result<()> {
        let works = &mut selection.selected.works;
        let changed = LineFilter::changed_since(revision, &repository_of_run(works))?;
        let listed: BTreeSet<_> = self.project.entries.iter().map(|entry| real(entry.file())).collect();
        let is_unlisted =
            |file: &&Path| Language::of_source(file).is_some() && file.is_file() && !listed.contains(*file);
        if self.project.input.paths.is_empty()
            && let Some(file) = changed.files().find(is_unlisted)
        {
            selection.notices.insert(format!(
                "changed sources that are not in the database have no job, such as {}",
                file.display()
            ));
        }
        works.retain(|work| {
            self.scanner
                .may_read(work.job.file(), &self.toolchain.command(&work.job), |file| changed.has_file(&real(file)))
        });
        selection.changed = Some(changed);
        Ok(())
    }

    fn find_clang_tidy(&self, selection: &Selection, binary: Option<&Path>) -> anyhow::Result<Option<ClangTidy>> {
        let mut wanting: Vec<_> = selection
            .selected
            .works
            .iter()
            .map(|work| &work.settings)
            .filter(|settings| settings.clang_tidy.is_some())
            .collect();
        wanting.dedup_by(|a, b| Arc::ptr_eq(a, b));
        if wanting.is_empty() {
            return Ok(None);
        }
        let clang_tidy = ClangTidy::find(binary)?;
        wanting.iter().try_for_each(|settings| clang_tidy.verify(settings))?;
        anyhow::ensure!(
            selection.has_clang_tidy_checks,
            "clang-tidy has no checks to run, as there is no .clang-tidy; write one, or name checks as in --checks='bugprone-*'"
        );
        Ok(Some(clang_tidy))
    }

    pub(crate) fn run(
        &self,
        selection: Selection,
        clang_tidy: Option<&Path>,
        shows_progress: bool,
    ) -> anyhow::Result<Finished> {
        let (options, tool, resolver) = (self.options, self.project.tool, &self.project.resolver);
        let engine = Engine {
            toolchain: &self.toolchain,
            cache: &self.cache,
            scanner: &self.scanner,
            clang_tidy: self.find_clang_tidy(&selection, clang_tidy)?,
            limits: Limits { time: options.timeout, memory_mib: options.memory_limit },
            threads: options.threads.into(),
            uses_prefixes: !options.no_pch,
            profile: options.profile,
            identity: Engine::identify(&self.toolchain).context("cannot read this program's own file")?,
        };
        let Selection { selected: Selected { works, others, all_jobs }, checks: ran, notices, shard, .. } = selection;
        let checks: Vec<_> = tool.all_checks().filter(|check| ran.contains(check.meta().name())).collect();
        let mut collected = Collected::new(options.report_unused_nolint);
        collected.notices = notices;
        // What belongs to no one job is reported by the first shard.
        if shard.as_ref().is_none_or(|shard| shard.index == 1) {
            collected.jobs = others;
            run_project_wide(&checks, resolver, &mut collected, |check, _, context| {
                check.visit_jobs(&all_jobs, context)
            })?;
        }
        drop(all_jobs);

        let started = Instant::now();
        let collector = Collector::new(&works, collected, shows_progress);
        engine.run(&works, &collector)?;
        let mut collected = collector.finish();
        collected.times.insert("jobs (wall)".to_owned(), started.elapsed().as_secs_f64());
        self.cache.evict(options.cache_size << 20);
        collected.notices.extend(self.cache.failure().map(str::to_owned));
        if collected.jobs_with_sdk_errors > 0 {
            let count = collected.jobs_with_sdk_errors;
            collected.notices.insert(format!(
                "{count} of the jobs had errors inside the SDK's own headers, which left your code intact"
            ));
        }
        if shard.is_none() {
            collected.settle();
            run_project_wide(&checks, resolver, &mut collected, |check, facts, context| check.finish(facts, context))?;
        }
        let times = std::mem::take(&mut collected.times);
        let mut report = into_report(tool, collected, &ran, shard);
        for unused in report.findings.iter_mut().filter(|finding| finding.check == UNUSED_NOLINT) {
            if resolver.for_file(&unused.location.file)?.errors.decide(UNUSED_NOLINT) == Some(true) {
                unused.severity = Severity::Error;
            }
        }
        Ok(Finished { report, times })
    }
}
