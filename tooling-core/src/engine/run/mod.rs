//! Running the selected jobs: from the cache where it can, and else in workers, on shared prefixes.

mod clang_tidy;
mod collect;
mod linked;
mod queue;
mod settle;
mod shard;
mod tasks;

pub(crate) use clang_tidy::ClangTidy;
pub(crate) use collect::{Collected, Collector};
pub(crate) use shard::{merge_reports, take_shard};

use crate::base::files::{digest_of, digest_of_file};
use crate::engine::cache::{Cache, Key, Roots};
use crate::engine::link::{Relatives, Search, Searched};
use crate::engine::prefix::{Candidate, Head, NEEDS_TORCHS_BODIES, Opened, Plan, Store};
use crate::engine::scan::{Saved, Scanner};
use crate::engine::settings::Settings;
use crate::engine::toolchain::{ClangCommand, Toolchain};
use crate::engine::worker::{Limits, Workers};
use crate::syntax::ast::Target;
use compile_db::{Job, Language};
use rayon::prelude::*;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A selected job with what applies to it.
#[derive(Clone)]
pub(crate) struct Work {
    pub(crate) job: Job,
    /// The file to parse: the job's, or the one that it had at another revision.
    pub(crate) source: PathBuf,
    pub(crate) settings: Arc<Settings>,
    pub(crate) borrowed_from: Option<PathBuf>,
    /// The file's device jobs that were not selected.
    pub(crate) unselected: Vec<Job>,
    /// Whether those of them are added that see more code.
    pub(crate) covers: bool,
    /// The build does not make the file, and nobody named it. It is skipped if it does not compile.
    pub(crate) is_stray: bool,
}

impl Work {
    pub(crate) fn command(&self, toolchain: &Toolchain) -> ClangCommand {
        toolchain.command(&self.job, &self.settings.ownership)
    }

    /// clang-tidy cannot read a Python file.
    fn runs_clang_tidy(&self) -> bool {
        self.settings.clang_tidy.is_some() && !crate::base::files::is_python(&self.source)
    }

    pub(crate) fn with_job(&self, job: Job) -> Self {
        Self { job, unselected: Vec::new(), ..self.clone() }
    }
}

/// What the runs of a session have worked out from the disk, so that an edit in the editor costs only its own file.
#[derive(Default)]
pub(crate) struct Remembered {
    pub(crate) scans: Arc<Saved>,
    searched: Searched,
    prefixes: Opened,
}

pub(crate) struct Engine<'e> {
    pub(crate) remembered: &'e Remembered,
    pub(crate) toolchain: &'e Toolchain,
    pub(crate) cache: &'e Cache,
    pub(crate) scanner: &'e Scanner,
    pub(crate) workers: &'e Workers,
    pub(crate) clang_tidy: Option<&'e ClangTidy>,
    pub(crate) limits: Limits,
    pub(crate) uses_prefixes: bool,
    pub(crate) is_draft: bool,
    pub(crate) profile: bool,
    pub(crate) identity: &'e str,
}

/// What the cache did not answer of one work.
struct Missing {
    index: usize,
    command: ClangCommand,
    needs_parse: bool,
    needs_clang_tidy: bool,
    /// It is parsed with other jobs.
    is_linked: bool,
}

impl Missing {
    fn only_prefix(index: usize, command: ClangCommand) -> Self {
        Self { index, command, needs_parse: false, needs_clang_tidy: false, is_linked: true }
    }
}

impl Engine<'_> {
    /// Covers this binary, libclang and the solver.
    pub(crate) fn identify(toolchain: &Toolchain) -> std::io::Result<String> {
        let binary = digest_of_file(&std::env::current_exe()?).ok_or(std::io::ErrorKind::NotFound)?;
        let libclang = &toolchain.libclang;
        // A newly installed gcc brings another C++ library, which no file that was read would show.
        let compilers = crate::base::files::matching("/usr/lib/gcc".as_ref(), "*/*");
        let solver = toolchain.solver.as_ref().ok().map(|solver| solver.identity());
        Ok(digest_of(&(binary, &libclang.version, std::fs::metadata(&libclang.path)?.len(), compilers, solver)))
    }

    fn roots(&self, work: &Work, command: &ClangCommand) -> Roots {
        Roots::new(self.toolchain.roots(&work.job, command))
    }

    /// All that a job's result depends on, but the files that it reads.
    fn identity_of<'a>(&'a self, work: &'a Work, command: &'a ClangCommand) -> impl serde::Serialize + 'a {
        (self.identity, &work.source, command, Target::of(&work.job), &work.settings.analysis)
    }

    fn result_key(&self, work: &Work, command: &ClangCommand) -> Key {
        Key::new(&self.identity_of(work, command), self.roots(work, command))
    }

    /// The texts that stand in for files which a job may read.
    fn texts_for(&self, work: &Work, command: &ClangCommand) -> Vec<(PathBuf, Vec<u8>)> {
        let (overlay, mut read) = (&self.scanner.overlay, Vec::new());
        if overlay.is_empty() {
            return Vec::new();
        }
        let may_read_any = self.scanner.may_read(&work.source, command, |file| {
            read.push(self.scanner.real(file));
            false
        });
        let wanted = overlay.iter().filter(|(file, _)| {
            may_read_any || self.is_in_library(file, command) || read.iter().any(|known| **known == **file)
        });
        wanted.map(|(file, text)| (file.to_owned(), text.to_vec())).collect()
    }

    /// The scanner does not follow an `#include` into a library's folder.
    fn is_in_library(&self, file: &Path, command: &ClangCommand) -> bool {
        command.libraries.iter().any(|folder| file.starts_with(self.scanner.real(folder)))
    }

    /// The built-in checks go by the effects table. Queries, clang's warnings and clang-tidy may look into any function.
    fn may_need_library_bodies(&self, work: &Work, command: &ClangCommand) -> bool {
        let analysis = &work.settings.analysis;
        let needs = |file: &Path| NEEDS_TORCHS_BODIES.is_match(&self.scanner.overlay.read(file).unwrap_or_default());
        analysis.warnings
            || !analysis.queries.is_empty()
            || work.runs_clang_tidy()
            || self.scanner.may_read(&work.source, command, needs)
    }

    /// The arguments that a job has in common with its prefixes. Host jobs that cannot tell for which GPUs they are built
    /// get the same.
    fn common_arguments(&self, work: &Work, command: &ClangCommand) -> Vec<String> {
        let is_for_any_gpu = work.job.language() == Language::Cuda
            && work.job.arch().is_none()
            && !work.runs_clang_tidy()
            && !self.scanner.may_name_architectures(&work.source, command);
        let usual = if is_for_any_gpu { command.with_usual_architectures() } else { None };
        usual.unwrap_or_else(|| command.common.clone())
    }

    fn candidate(&self, work: &Work, missing: &Missing) -> Candidate {
        let (command, analysis) = (&missing.command, &work.settings.analysis);
        let warnings = analysis.warnings.then_some(&command.warnings);
        // Some warnings, such as that of an unused function, need the whole unit at once, and so does clang-tidy.
        let with_own = !analysis.warnings && (missing.needs_parse || missing.is_linked);
        let mut head = Head::of(&work.source, command, self.scanner, with_own, !analysis.preprocessor);
        let skips_bodies = head.has_described() && !self.may_need_library_bodies(work, command);
        if skips_bodies {
            head.keep_needed_bodies();
        }
        let flags = (self.common_arguments(work, command), &command.forced, analysis.preprocessor, warnings);
        let group = digest_of(&(self.identity, flags, skips_bodies));
        let exact = digest_of(&(&group, &command.own, analysis, Target::of(&work.job)));
        let forces_overlay = command.forced_headers.iter().any(|header| self.scanner.may_read_overlay(header, command))
            || self.scanner.overlay.iter().any(|(file, _)| self.is_in_library(file, command));
        let takes_prefix = missing.needs_parse
            || missing.is_linked
            || command.forced_headers.is_empty()
                && self.clang_tidy.is_some_and(|tool| tool.reads_prefixes_of(&self.toolchain.libclang));
        Candidate {
            group: if self.uses_prefixes && takes_prefix && !forces_overlay { group } else { String::new() },
            exact,
            has_forced: !command.forced.is_empty(),
            forces_own: !command.forced_headers.is_empty(),
            skips_bodies,
            head,
            roots: self.roots(work, command),
        }
    }

    /// Adds what the cache has of a work, and returns what is left to do.
    fn look_up(&self, index: usize, work: &Work, collector: &Collector<'_>) -> Option<Missing> {
        let command = work.command(self.toolchain);
        collector.start(index, &command);
        let is_missing = |key: Key| match self.cache.load(&key, &command.folders().collect::<Vec<_>>()) {
            Some(outcome) => {
                collector.add(index, Ok(outcome), true);
                false
            }
            None => true,
        };
        let needs_parse = work.settings.needs_parse && is_missing(self.result_key(work, &command));
        let needs_clang_tidy =
            work.runs_clang_tidy() && self.clang_tidy.is_some_and(|tool| is_missing(tool.key(self, work, &command)));
        (needs_parse || needs_clang_tidy).then_some(Missing {
            index,
            command,
            needs_parse,
            needs_clang_tidy,
            is_linked: false,
        })
    }

    pub(crate) fn run(&self, works: &[Work], relatives: &Relatives, collector: &Collector<'_>) {
        self.workers.threads.install(|| {
            self.run_alone(works, Some(relatives), collector);
            self.link(works, relatives, collector);
        });
    }

    fn run_alone(&self, works: &[Work], relatives: Option<&Relatives>, collector: &Collector<'_>) {
        let mut missing: Vec<_> =
            works.par_iter().enumerate().filter_map(|(index, work)| self.look_up(index, work, collector)).collect();
        let mut candidates: Vec<_> = missing.par_iter().map(|job| self.candidate(&works[job.index], job)).collect();
        let mut works = Cow::Borrowed(works);
        // PyTorch's prefixes are a long chain, beside which there is time to build those that linking will need.
        if self.cache.persists && !self.is_draft && candidates.iter().any(|job| job.skips_bodies) {
            let sources: Vec<_> = missing.iter().map(|job| works[job.index].source.clone()).collect();
            for caller in relatives.into_iter().flat_map(|relatives| self.search(relatives).likely_callers(&sources)) {
                let caller = Work { settings: caller.settings.for_symbols().into(), ..caller };
                let job = Missing::only_prefix(works.len(), caller.command(self.toolchain));
                let mut candidate = self.candidate(&caller, &job);
                if candidate.skips_bodies {
                    candidate.head.end_after_described();
                    candidates.push(candidate);
                    missing.push(job);
                    works.to_mut().push(caller);
                }
            }
        }
        let store = Store::new(self.cache, &self.remembered.prefixes);
        let plan = Plan::new(candidates, &store, self.cache.persists, self.is_draft);
        tasks::Tasks::new(self, &works, &missing, &plan, &store, collector).run();
    }

    fn search<'s>(&'s self, relatives: &'s Relatives) -> Search<'s> {
        Search { relatives, known: &self.remembered.searched, scanner: self.scanner, toolchain: self.toolchain }
    }
}
