//! `check` and the subcommands that run like it.

use super::args::{CheckArgs, InputArgs, QueryArgs, RunArgs};
use super::finish::{into_report, run_project_wide};
use super::present::{Presenter, WRITING};
use super::project::{self, Project, Selected};
use super::{info, say};
use crate::base::files::{real, repository_of};
use crate::engine::cache::Cache;
use crate::engine::prefix::Scanner;
use crate::engine::run::{ClangTidy, Collected, Collector, Engine, Work, take_shard};
use crate::engine::settings::Resolver;
use crate::engine::toolchain::Toolchain;
use crate::engine::worker::Limits;
use crate::matcher::Query;
use crate::report::Shard;
use crate::report::filter::{Globs, LineFilter, UNUSED_NOLINT};
use crate::{Command, Severity, Tool};
use anyhow::Context as _;
use compile_db::Language;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

/// What a subcommand adds to a plain `check`.
#[derive(Default)]
pub(super) struct Extra<'e> {
    pub(super) command: Option<&'e Command>,
    pub(super) query: Option<Query>,
    pub(super) options: BTreeMap<String, String>,
}

impl Extra<'_> {
    pub(super) fn resolver(&self, tool: &Tool, input: &InputArgs, checks: &CheckArgs) -> anyhow::Result<Resolver> {
        let mut resolver = project::resolver(tool, input, checks)?;
        resolver.flags.check_options.clone_from(&self.options);
        if let Some(command) = self.command {
            resolver.base.checks = command.checks.to_owned();
            resolver.required.push(command.check.meta().name().to_owned());
            resolver.checks.push(command.check.meta());
        }
        if let Some(query) = &self.query {
            query.compile().map_err(anyhow::Error::msg)?;
            resolver.required.push(query.check_name());
            resolver.flags.custom_checks.push(query.clone());
            resolver.exclusive = true;
        }
        Ok(resolver)
    }
}

/// The cache, in a temporary folder if nothing is to be kept or the real one cannot be written.
fn open_cache(args: &RunArgs, collected: &mut Collected) -> anyhow::Result<(Cache, Option<tempfile::TempDir>)> {
    if !args.no_cache {
        let usable = project::cache_root(args.input.sdk.cache_dir.as_deref()).and_then(|root| {
            let cache = Cache::new(root.clone(), true);
            let probe = || {
                std::io::Write::write_all(
                    &mut std::fs::create_dir_all(cache.folder(""))
                        .and_then(|()| tempfile::tempfile_in(cache.folder("")))?,
                    &[0; 1 << 16],
                )
            };
            probe().with_context(|| format!("cannot write to the cache at '{}'", root.display()))?;
            Ok(cache)
        });
        match usable {
            Ok(cache) => return Ok((cache, None)),
            Err(error) => collected.notices.extend([format!("running without a cache: {error:#}")]),
        }
    }
    let scratch = tempfile::Builder::new().prefix("gpu-tidy-").tempdir().context("cannot make a temporary folder")?;
    Ok((Cache::new(real(scratch.path()), false), Some(scratch)))
}

/// On Ctrl-C, waits for fixes that are being written, and removes the temporary folder. Workers die with this process.
fn handle_interrupts(scratch: Option<PathBuf>) {
    // This leaves alone a signal that the caller ignores, as `nohup` does.
    let _ = ctrlc::try_set_handler(move || {
        let _finished = WRITING.lock();
        say("interrupted; the run is incomplete");
        let _ = scratch.as_ref().map(std::fs::remove_dir_all);
        std::process::exit(130);
    });
}

fn find_clang_tidy(args: &CheckArgs, works: &[Work]) -> anyhow::Result<Option<ClangTidy>> {
    let mut wanting: Vec<_> =
        works.iter().map(|work| &work.settings).filter(|settings| settings.clang_tidy.is_some()).collect();
    wanting.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let clang_tidy = wanting.first().map(|_| ClangTidy::find(args.clang_tidy_binary.as_deref())).transpose()?;
    clang_tidy
        .iter()
        .flat_map(|found| wanting.iter().map(|settings| found.verify(settings)))
        .collect::<anyhow::Result<()>>()?;
    let has_checks = |work: &Work| {
        let names_some = |globs: &String| Globs::new(globs).in_force().next().is_some();
        work.settings.clang_tidy.as_ref().is_some_and(names_some)
            || work.job.file().ancestors().any(|folder| folder.join(".clang-tidy").is_file())
    };
    anyhow::ensure!(
        clang_tidy.is_none() || works.iter().any(has_checks),
        "clang-tidy has no checks to run, as there is no .clang-tidy; write one, or name checks as in --checks='bugprone-*'"
    );
    Ok(clang_tidy)
}

/// The current folder's repository if it holds a job's file, since the first job may well be in a submodule.
fn repository_of_run(works: &[Work]) -> PathBuf {
    let here = real(Path::new("."));
    let files = || works.iter().map(|work| real(work.job.file()));
    let current = repository_of(&here).filter(|root| files().any(|file| file.starts_with(root))).map(Path::to_owned);
    let outermost = || files().filter_map(|file| repository_of(&file).map(Path::to_owned)).min();
    current.or_else(outermost).unwrap_or(here)
}

pub(super) fn run(tool: &Tool, args: &RunArgs, extra: &Extra<'_>) -> anyhow::Result<u8> {
    let started = Instant::now();
    let resolver = extra.resolver(tool, &args.input, &args.checks)?;
    if args.checks.list_checks || args.checks.dump_config || args.checks.verify_config {
        return info::settings(&resolver, args);
    }
    let mut presenter = Presenter::new(tool, extra.command, &args.report)?;
    let project = Project::load(tool, &args.input, resolver)?;
    let Selected { mut works, others, all_jobs } = project.select()?;
    let has_no_job = works.is_empty() && !others.iter().any(|job| job.status.is_failure());
    let ran: BTreeSet<String> = works.iter().flat_map(|work| &work.settings.enabled).cloned().collect();

    let mut collected = Collected::new(args.report_unused_nolint);
    let runs_something = |work: &Work| work.settings.clang_tidy.is_some() || work.settings.analysis.warnings;
    if ran.is_empty() && !works.is_empty() && !works.iter().any(runs_something) {
        collected.notices.insert("no check is enabled, so only compile errors are reported".to_owned());
    }
    let (cache, scratch) = open_cache(args, &mut collected)?;
    handle_interrupts(scratch.as_ref().map(|folder| folder.path().to_owned()));
    let toolchain = Toolchain::new(project.sdks.clone(), &cache.folder("headers"))?;
    let scanner = Scanner::default();
    if let Some(revision) = &args.changed_since {
        let changed = LineFilter::changed_since(revision, &repository_of_run(&works))?;
        let listed: BTreeSet<_> = project.entries.iter().map(|entry| real(entry.file())).collect();
        let is_unlisted =
            |file: &&Path| Language::of_source(file).is_some() && file.is_file() && !listed.contains(*file);
        if let Some(file) = changed.files().find(is_unlisted).filter(|_| args.input.paths.is_empty()) {
            collected.notices.insert(format!(
                "changed sources that are not in the database have no job, such as {}",
                file.display()
            ));
        }
        works.retain(|work| {
            scanner.may_read(work.job.file(), &toolchain.command(&work.job), |file| changed.has_file(&real(file)))
        });
        presenter.line_filters.push(changed);
    }
    let mut shard = None;
    if let Some((index, count)) = args.shard {
        let run;
        (works, run) = take_shard(works, index, count, &toolchain, &scanner);
        shard = Some(Shard {
            index,
            count,
            run,
            command: extra.command.map_or("check", |command| command.name).to_owned(),
            facts: Vec::new(),
        });
    }
    let checks: Vec<_> = tool.all_checks().filter(|check| ran.contains(check.meta().name())).collect();
    // What belongs to no one job is reported by the first shard.
    if args.shard.is_none_or(|(index, _)| index == 1) {
        collected.jobs = others;
        run_project_wide(&checks, &project.resolver, &mut collected, |check, _, context| {
            check.visit_jobs(&all_jobs, context)
        })?;
    }
    drop(all_jobs);

    let engine = Engine {
        toolchain: &toolchain,
        cache: &cache,
        scanner: &scanner,
        clang_tidy: find_clang_tidy(&args.checks, &works)?,
        limits: Limits { time: args.timeout, memory_mib: args.memory_limit },
        threads: args.threads.into(),
        uses_prefixes: !args.no_pch,
        profile: args.profile,
        identity: Engine::identify(&toolchain).context("cannot read this program's own file")?,
    };
    collected.times.insert("load and plan (wall)".to_owned(), started.elapsed().as_secs_f64());
    let collector = Collector::new(&works, collected, !args.report.quiet);
    engine.run(&works, &collector)?;
    let mut collected = collector.finish();
    cache.evict(args.cache_size << 20);
    collected.notices.extend(cache.failure().map(str::to_owned));
    if collected.jobs_with_sdk_errors > 0 {
        collected.notices.insert(format!(
            "{} of the jobs had errors inside the SDK's own headers, which left your code intact",
            collected.jobs_with_sdk_errors
        ));
    }
    if shard.is_none() {
        run_project_wide(&checks, &project.resolver, &mut collected, |check, facts, context| {
            check.finish(facts, context)
        })?;
    }
    if args.profile {
        collected.times.insert("total (wall)".to_owned(), started.elapsed().as_secs_f64());
        collected.times.iter().for_each(|(name, seconds)| say(&format!("{seconds:>9.3}  {name}")));
    }
    let mut report = into_report(tool, collected, &ran, shard);
    for unused in report.findings.iter_mut().filter(|finding| finding.check == UNUSED_NOLINT) {
        if project.resolver.for_file(&unused.location.file)?.errors.decide(UNUSED_NOLINT) == Some(true) {
            unused.severity = Severity::Error;
        }
    }
    let status = presenter.present(report)?;
    anyhow::ensure!(!has_no_job, "no job was selected");
    Ok(status)
}

pub(super) fn query(tool: &Tool, mut args: QueryArgs) -> anyhow::Result<u8> {
    // With --dump-ast the matcher may be left out, and then the first word is a path.
    args.run.input.paths.splice(0..0, args.matcher.take_if(|word| args.dump_ast && !word.contains('(')));
    let query = Query::from_command_line(args.matcher, args.rewrite, args.dump_ast);
    run(tool, &args.run, &Extra { query: Some(query), ..Extra::default() })
}
