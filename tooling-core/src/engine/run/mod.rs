//! Running the selected jobs: from the cache where it can, and else in workers, on shared prefixes.

mod clang_tidy;
mod collect;
mod queue;
mod shard;
mod tasks;

pub(crate) use clang_tidy::ClangTidy;
pub(crate) use collect::{Collected, Collector};
pub(crate) use shard::{merge_reports, take_shard};

use crate::base::files::digest_of;
use crate::engine::cache::Cache;
use crate::engine::prefix::{Candidate, Head, Plan, Scanner, Store};
use crate::engine::settings::Settings;
use crate::engine::toolchain::{ClangCommand, Toolchain};
use crate::engine::worker::Limits;
use compile_db::Job;
use rayon::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

/// A selected job with what applies to it.
pub(crate) struct Work {
    pub(crate) job: Job,
    pub(crate) settings: Arc<Settings>,
    pub(crate) borrowed_from: Option<PathBuf>,
}

pub(crate) struct Engine<'e> {
    pub(crate) toolchain: &'e Toolchain,
    pub(crate) cache: &'e Cache,
    pub(crate) scanner: &'e Scanner,
    pub(crate) clang_tidy: Option<ClangTidy>,
    pub(crate) limits: Limits,
    pub(crate) threads: usize,
    pub(crate) uses_prefixes: bool,
    pub(crate) profile: bool,
    /// Covers this binary and libclang.
    pub(crate) identity: String,
}

impl Engine<'_> {
    pub(crate) fn identify(toolchain: &Toolchain) -> std::io::Result<String> {
        let binary = crate::base::files::digest(std::fs::read(std::env::current_exe()?)?);
        let libclang = &toolchain.libclang;
        // A newly installed gcc brings another C++ library, which no file that was read would show.
        let compilers = crate::base::files::matching("/usr/lib/gcc".as_ref(), "*/*");
        Ok(digest_of(&(binary, &libclang.path, &libclang.version, std::fs::metadata(&libclang.path)?.len(), compilers)))
    }

    fn result_key(&self, work: &Work, command: &ClangCommand) -> String {
        digest_of(&(
            &self.identity,
            work.job.file(),
            command,
            crate::syntax::ast::Target::of(&work.job),
            &work.settings.analysis,
        ))
    }

    fn candidate(&self, work: &Work) -> Candidate {
        let (command, analysis) = (self.toolchain.command(&work.job), &work.settings.analysis);
        let warnings = analysis.warnings.then_some(&command.warnings);
        let group = digest_of(&(&self.identity, &command.common, &command.forced, analysis.preprocessor, warnings));
        // Some warnings, such as that of an unused function, need the whole unit at once.
        let head = Head::of(work.job.file(), &command, self.scanner, !analysis.warnings, !analysis.preprocessor);
        let exact = digest_of(&(&group, &command.own, analysis, crate::syntax::ast::Target::of(&work.job)));
        Candidate {
            group,
            exact,
            has_forced: !command.forced.is_empty(),
            forces_own: !command.forced_headers.is_empty(),
            head,
        }
    }

    pub(crate) fn run(&self, works: &[Work], collector: &Collector<'_>) -> anyhow::Result<()> {
        // A job has at most two passes, and thousands of idle threads take minutes to start.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.min(2 * works.len() + 1)).build()?;
        pool.install(|| {
            let is_missing = |&index: &usize| {
                let work = &works[index];
                let command = self.toolchain.command(&work.job);
                collector.start(index, &command);
                if !work.settings.needs_parse {
                    return false;
                }
                let cached = self.cache.load(&self.result_key(work, &command), command.folders());
                cached.map(|outcome| collector.add(index, Ok(outcome), true)).is_none()
            };
            let missing: Vec<usize> = (0..works.len()).into_par_iter().filter(is_missing).collect();
            let candidates: Vec<_> = missing.par_iter().map(|&index| self.candidate(&works[index])).collect();
            let keys: Vec<_> =
                candidates.iter().map(|job| (job.group.clone(), job.exact.clone(), job.head.weight)).collect();
            let store = Store::new(self.cache);
            let plan = if self.uses_prefixes {
                Plan::new(candidates, &store, self.cache.persists)
            } else {
                Plan { nodes: Vec::new(), steps: vec![Vec::new(); missing.len()] }
            };
            tasks::Tasks::new(self, works, &missing, &keys, &plan, &store, collector).run();
        });
        Ok(())
    }
}
