//! One project with its cache, toolchain and workers: select jobs, and run them into a report.

pub(crate) use super::cache::Sharing;
use super::cache::{Cache, Remote};
use super::finish::{into_report, run_project_wide};
use super::options::RunOptions;
use super::project::{self, Project};
use super::run::{ClangTidy, Collected, Collector, Engine, Work};
use super::scan::Scanner;
use super::selection::{Compared, Selection, Selector};
use super::toolchain::Toolchain;
use super::worker::{Cancellation, Limits, Workers};
use crate::base::files::real;
use crate::base::overlay::Overlay;
use crate::base::scratch::Scratch;
use crate::check::finding::COMPILE_ERROR;
use crate::report::filter::UNUSED_NOLINT;
use crate::report::output::count;
use crate::{Check, Report, Severity, Status};
use anyhow::Context as _;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub(crate) struct Session<'s> {
    project: Project<'s>,
    options: &'s RunOptions,
    cache: Cache,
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
        notices.extend(project.is_guessed.then(|| super::guess::NOTICE.to_owned()));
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
            scanner: Scanner::new(overlay),
        }
    }

    /// Forgets what was read from the disk.
    pub(crate) fn refresh(&mut self) {
        self.cache.refresh();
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
        let Selection { selected, notices, shard, scanner, focus, compared, .. } = &selection;
        let run = self.start(&selection, manner.clone())?;
        let started = Instant::now();
        let mut of_build = Collected::default();
        // What belongs to no one job is reported by the first shard.
        if shard.as_ref().is_none_or(|shard| shard.index == 1) {
            of_build.jobs.clone_from(&selected.others);
            run_project_wide(&run.checks, &self.project.resolver, &mut of_build, |check, _, context| {
                check.visit_jobs(&selected.all_jobs, context)
            })?;
        }
        let mut collected = self.pass(&run, &selected.works, scanner);
        collected.notices.extend(self.notices.iter().chain(notices).cloned());
        if run.checks.iter().any(|check| check.meta().wants_hosts) {
            let missing = self.toolchain.solver.as_ref().err();
            collected
                .notices
                .extend(missing.map(|why| format!("few kernels can be decided, and some faults are missed: {why}")));
        }
        collected.absorb(&of_build);
        collected.facts.extend(selection.unseen.iter().filter_map(|kernel| kernel.clone().into_fact(None)));
        let old = match compared {
            Some(compared) => Some(self.old_side(&run, compared, &of_build, &mut collected)?),
            None => None,
        };
        collected.times.insert("jobs (wall)".to_owned(), started.elapsed().as_secs_f64());
        self.cache.evict(self.options.cache_size << 20);
        collected.notices.extend(self.cache.warnings());
        let times = std::mem::take(&mut collected.times);
        let mut report = self.finish(&run, collected, &scanner.overlay, shard.clone())?;
        if let Some(focus) = focus {
            focus.narrow(&mut report);
        }
        if let Some(named) = &selection.named {
            report.scope.coverage.narrow_to(named);
        }
        if let (Some(old), Some(compared)) = (old, compared) {
            let mended = compared.change.keep_brought(&mut report.findings, &old);
            report.notices.extend((mended > 0).then(|| format!("the change mends {}", count(mended, "finding"))));
            // What is no longer listed is not gone, so a baseline can learn nothing from this run.
            report.scope.coverage.narrow_to(&BTreeSet::new());
        }
        if let Some(shard) = &mut report.shard {
            shard.coverage = report.scope.coverage.clone();
        }
        Ok(Finished { report, times })
    }

    pub(super) fn pass(&self, run: &Run<'_>, works: &[Work], scanner: &Scanner) -> Collected {
        let (options, cache) = (self.options, self.cache.with(scanner.overlay.clone(), run.manner.sharing));
        let engine = Engine {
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
        engine.run(works, &collector);
        collector.finish()
    }

    /// The findings at the revision. If the change alters what jobs tell each other, the other jobs join both sides.
    fn old_side(
        &self,
        run: &Run<'_>,
        compared: &Compared,
        of_build: &Collected,
        new: &mut Collected,
    ) -> anyhow::Result<Vec<crate::Finding>> {
        let mut old = self.pass(run, &compared.old_works, &Scanner::new(compared.change.before.clone()));
        old.absorb(of_build);
        let lost: Vec<_> = old.jobs[..compared.old_works.len()].iter().filter(|job| job.status != Status::Ok).collect();
        if let Some(first) = lost.first() {
            new.notices.insert(format!(
                "{} could not be analysed as of the revision, so findings there count as new; {}: {}",
                count(lost.len(), "job"),
                first.file.display(),
                first.reason.as_deref().unwrap_or("it had compile errors")
            ));
            let unsure: BTreeSet<_> = lost.iter().map(|job| real(&job.file)).collect();
            let sound = compared.old_works.iter().filter(|work| !unsure.contains(&real(&work.source)));
            old = self.pass(run, &sound.cloned().collect::<Vec<_>>(), &Scanner::new(compared.change.before.clone()));
            old.absorb(of_build);
        }
        if !old.has_same_facts(new) {
            let mut others = self.pass(run, &compared.unaffected, &Scanner::new(compared.change.after.clone()));
            others.findings.retain(|finding| finding.check != COMPILE_ERROR);
            others.jobs.retain(|job| job.status.is_failure());
            others.incomplete.clear();
            old.absorb(&others);
            new.absorb(&others);
        }
        Ok(self.finish(run, old, &compared.change.before, None)?.findings)
    }

    pub(super) fn finish(
        &self,
        run: &Run<'_>,
        mut collected: Collected,
        overlay: &Overlay,
        shard: Option<crate::report::Shard>,
    ) -> anyhow::Result<Report> {
        let resolver = &self.project.resolver;
        if shard.is_none() {
            collected.settle();
            run_project_wide(&run.checks, resolver, &mut collected, |check, facts, context| {
                check.finish(facts, context)
            })?;
            super::verdicts::conclude(&mut collected, resolver, &run.enabled)?;
        }
        let shard =
            shard.map(|shard| crate::report::Shard { require_proof: resolver.flags.require_proof.clone(), ..shard });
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
