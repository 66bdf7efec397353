//! One project with its cache, toolchain and workers: select jobs, and run them into a report.

mod compare;
pub mod testing;
pub(crate) mod trial;
pub(crate) mod watcher;

use crate::base::overlay::Overlay;
use crate::base::scratch::Scratch;
pub(crate) use crate::engine::cache::Sharing;
use crate::engine::cache::{Cache, Remote};
use crate::engine::finish::{into_report, run_project_wide};
use crate::engine::link::Relatives;
use crate::engine::project::options::RunOptions;
use crate::engine::project::{self, Project};
use crate::engine::run::{ClangTidy, Collected, Collector, Engine, Remembered, Work};
use crate::engine::scan::Scanner;
use crate::engine::select::{Selection, Selector};
use crate::engine::toolchain::Toolchain;
use crate::engine::worker::{Cancellation, Limits, Workers};
use crate::report::Shard;
use crate::report::filter::UNUSED_NOLINT;
use crate::{Check, Report, Severity};
use anyhow::Context as _;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub(crate) struct Session<'s> {
    project: Project<'s>,
    options: &'s RunOptions,
    cache: Cache,
    remembered: Remembered,
    toolchain: Toolchain,
    workers: Workers,
    /// Covers this binary, libclang and the solver.
    identity: String,
    notices: BTreeSet<String>,
    /// The cache's folder, where nothing is to be kept or the real one cannot be written.
    _scratch: Option<Scratch>,
}

/// How one run goes about its work.
#[derive(Clone, Default)]
pub(crate) struct Manner<'m> {
    pub(crate) clang_tidy: Option<&'m Path>,
    pub(crate) shows_progress: bool,
    /// The text is being typed, so errors are likely, and a quick answer matters more than ruling out the prefix.
    pub(crate) is_draft: bool,
    pub(crate) cancellation: Cancellation,
    pub(crate) sharing: Sharing,
}

/// A report, and the seconds that each phase and check took.
pub(crate) struct Finished {
    pub(crate) report: Report,
    pub(crate) times: BTreeMap<String, f64>,
}

/// What the passes of one run share.
pub(super) struct Run<'r> {
    manner: Manner<'r>,
    clang_tidy: Option<ClangTidy>,
    checks: Vec<&'r Arc<dyn Check>>,
    enabled: BTreeSet<String>,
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

impl<'s> Session<'s> {
    pub(crate) fn open(project: Project<'s>, options: &'s RunOptions) -> anyhow::Result<Self> {
        let mut notices = BTreeSet::new();
        notices.extend(project.is_guessed.then(|| crate::engine::project::guess::NOTICE.to_owned()));
        let kept = (!options.no_cache).then(|| writable_cache(project.input.sdk.cache_dir.as_deref()));
        let (mut cache, scratch) = match kept {
            Some(Ok(cache)) => (cache, None),
            unusable => {
                notices
                    .extend(unusable.and_then(Result::err).map(|error| format!("running without a cache: {error:#}")));
                let scratch = Scratch::new().context("cannot make a temporary folder")?;
                (Cache::new(scratch.path().to_owned(), false), Some(scratch))
            }
        };
        if let Some(address) = &options.remote_cache {
            let remote = Remote::open(address, !options.remote_cache_read_only);
            cache.remote = Some(Arc::new(remote.context("cannot use --remote-cache")?));
        }
        let toolchain = Toolchain::new(project.sdks.clone(), &cache.folder("headers"))?;
        Ok(Self {
            workers: Workers::new(options.threads.into(), project.entries.len())?,
            identity: Engine::identify(&toolchain).context("cannot read this program's own file")?,
            project,
            options,
            cache,
            remembered: Remembered::default(),
            toolchain,
            notices,
            _scratch: scratch,
        })
    }

    pub(crate) fn project(&self) -> &Project<'s> {
        &self.project
    }

    /// Chooses jobs. `overlay` has the texts that stand in for files.
    pub(crate) fn selector(&self, overlay: Overlay) -> Selector<'_> {
        Selector {
            project: &self.project,
            options: self.options,
            toolchain: &self.toolchain,
            scanner: Scanner::knowing(self.remembered.scans.clone(), overlay),
        }
    }

    /// Forgets what was read from the disk.
    pub(crate) fn refresh(&mut self) {
        self.cache.refresh();
        self.remembered = Remembered::default();
    }

    pub(super) fn start<'r>(&'r self, selection: &Selection, manner: Manner<'r>) -> anyhow::Result<Run<'r>> {
        let Selection { selected, enabled, has_clang_tidy_checks, .. } = selection;
        Ok(Run {
            clang_tidy: ClangTidy::for_works(&selected.works, manner.clang_tidy, *has_clang_tidy_checks)?,
            checks: self.project.tool.all_checks().filter(|check| enabled.contains(check.meta().name())).collect(),
            enabled: enabled.clone(),
            manner,
        })
    }

    pub(crate) fn run(&self, selection: Selection, manner: &Manner<'_>) -> anyhow::Result<Finished> {
        let Selection { selected, notices, shard, scanner, focus, compared, relatives, .. } = &selection;
        // `gpu-tidy clean` may have run since the session was opened.
        self.toolchain.restore_headers()?;
        let run = self.start(&selection, manner.clone())?;
        let started = Instant::now();
        let mut common = Collected::default();
        // What belongs to no one job is reported by the first shard.
        if shard.as_ref().is_none_or(|shard| shard.index == 1) {
            common.jobs.clone_from(&selected.others);
            common.facts.extend(selection.written.iter().filter_map(|kernel| kernel.clone().into_written_fact()));
            run_project_wide(&run.checks, &self.project.resolver, &mut common, |check, _, context| {
                check.visit_jobs(&selected.all_jobs, context)
            })?;
        }
        common.facts.extend(selection.unseen.iter().filter_map(|kernel| kernel.clone().into_fact(None)));
        let mut collected = self.pass(&run, &selected.works, relatives, scanner);
        collected.notices.extend(self.notices.iter().chain(notices).cloned());
        if run.checks.iter().any(|check| check.meta().wants_hosts) {
            let missing = self.toolchain.solver.as_ref().err();
            collected
                .notices
                .extend(missing.map(|why| format!("few kernels can be decided, and some faults are missed: {why}")));
        }
        let (mut times, linked_files) =
            (std::mem::take(&mut collected.times), std::mem::take(&mut collected.linked_files));
        let mut report = match compared {
            Some(compared) => {
                let mut report = self.compare(&run, &selection, compared, collected, &common)?;
                report.shard = shard.clone().map(|shard| self.compared_shard(shard, &report));
                report
            }
            None => {
                collected.absorb(&common);
                self.finish(&run, collected, &scanner.overlay, shard.clone())?
            }
        };
        times.insert("jobs (wall)".to_owned(), started.elapsed().as_secs_f64());
        self.cache.evict(self.options.cache_size << 20);
        report.notices.extend(self.cache.warnings());
        if let Some(focus) = focus {
            focus.narrow(&mut report);
        }
        if let Some(named) = &selection.named {
            report.scope.coverage.narrow_to(named);
        }
        if compared.is_some() {
            // What is no longer listed is not gone, so a baseline can learn nothing from this run.
            report.scope.coverage.narrow_to(&BTreeSet::new());
        }
        if let Some(shard) = &mut report.shard {
            shard.coverage = report.scope.coverage.clone();
        }
        let rules = selected.works.iter().flat_map(|work| &work.settings.config.rule_paths).cloned();
        report.scope.watched = linked_files.into_iter().chain(rules).chain(selection.folders.clone()).collect();
        Ok(Finished { report, times })
    }

    /// A shard of a comparison has its final findings, so `merge` needs only the facts of the subcommand's own check.
    fn compared_shard(&self, shard: Shard, report: &Report) -> Shard {
        let facts =
            report.facts.iter().filter(|fact| self.project.resolver.required.contains(&fact.check)).cloned().collect();
        Shard { facts, files: report.scope.read.clone(), ..shard }
    }

    pub(super) fn pass(&self, run: &Run<'_>, works: &[Work], relatives: &Relatives, scanner: &Scanner) -> Collected {
        let (options, cache) = (self.options, self.cache.with(scanner.overlay.clone(), run.manner.sharing));
        let engine = Engine {
            remembered: &self.remembered,
            toolchain: &self.toolchain,
            cache: &cache,
            scanner,
            workers: &self.workers,
            clang_tidy: run.clang_tidy.as_ref(),
            limits: Limits {
                time: options.timeout,
                memory_mib: options.memory_limit,
                cancellation: run.manner.cancellation.clone(),
            },
            uses_prefixes: !options.no_pch,
            is_draft: run.manner.is_draft,
            profile: options.profile,
            identity: &self.identity,
        };
        let collector = Collector::new(works, &cache.disk, run.manner.shows_progress);
        engine.run(works, relatives, &collector);
        collector.finish()
    }

    pub(super) fn finish(
        &self,
        run: &Run<'_>,
        mut collected: Collected,
        overlay: &Overlay,
        shard: Option<Shard>,
    ) -> anyhow::Result<Report> {
        let resolver = &self.project.resolver;
        if shard.is_none() {
            collected.settle();
            run_project_wide(&run.checks, resolver, &mut collected, |check, facts, context| {
                check.finish(facts, context)
            })?;
            crate::engine::finish::verdicts::conclude(&mut collected, resolver, &run.enabled)?;
        }
        let shard = shard.map(|shard| Shard {
            require_proof: resolver.flags.require_proof.clone(),
            settings: resolver.given_about_findings(),
            ..shard
        });
        collected.reports_unused_nolint = self.options.report_unused_nolint;
        collected.coverage.is_whole = true;
        collected.coverage.skipped_lines = resolver.needs_skipped_lines.then(|| collected.files.clone());
        if self.options.report_unused_nolint {
            collected.coverage.views.iter_mut().for_each(|(view, _)| view.checks.push(UNUSED_NOLINT.to_owned()));
        }
        let mut report = into_report(self.project.tool, collected, &run.enabled, overlay, shard);
        for unused in report.findings.iter_mut().filter(|finding| finding.check == UNUSED_NOLINT) {
            if resolver.for_file(&unused.location.file)?.errors.decide(UNUSED_NOLINT) == Some(true) {
                unused.severity = Severity::Error;
            }
        }
        Ok(report)
    }
}
