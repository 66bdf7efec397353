//! The work that the cache did not answer: building prefixes, parsing jobs on them, and running clang-tidy.

use super::queue::Queue;
use super::{Collector, Engine, Missing, Work};
use crate::Status;
use crate::base::files::is_python;
use crate::check::finding::COMPILE_ERROR;
use crate::engine::cache::{Outcome, Part};
use crate::engine::link::Group;
use crate::engine::prefix::{Covered, Plan, Prefix, Store, hide_deferred_functions};
use crate::engine::toolchain::ClangCommand;
use crate::engine::worker::{Analysis, Link, Lost, NEEDS_LIBRARY_PREFIX, Request};
use crate::syntax::ast::Target;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The profile names each job that takes this long.
const SLOW_JOB: Duration = Duration::from_secs(1);

/// Prefixes come before all jobs, since jobs wait for them.
const PREFIX_WEIGHT: u64 = 1 << 40;

/// Parts of errors that a prefix, or clang's view of sides, may be to blame for.
const DOUBTFUL_ERRORS: [&str; 6] =
    ["precompiled", "PCH file", "AST file", "__device__", "__host__", "instantiation of"];

#[derive(Clone, Copy)]
enum Task {
    Build { node: usize },
    Parse { job: usize },
    ClangTidy { job: usize },
}

/// The headers that a parse may take from a prefix.
#[derive(Clone, Copy)]
enum InPrefix {
    All,
    Libraries,
    None,
}

pub(super) struct Tasks<'t> {
    engine: &'t Engine<'t>,
    works: &'t [Work],
    /// The plan's jobs are positions in this.
    missing: &'t [Missing],
    plan: &'t Plan,
    store: &'t Store<'t>,
    collector: &'t Collector<'t>,
    built: Vec<OnceLock<Arc<Prefix>>>,
}

impl<'t> Tasks<'t> {
    pub(super) fn new(
        engine: &'t Engine<'t>,
        works: &'t [Work],
        missing: &'t [Missing],
        plan: &'t Plan,
        store: &'t Store<'t>,
        collector: &'t Collector<'t>,
    ) -> Self {
        let built =
            plan.nodes.iter().map(|node| node.existing.clone().map_or_else(OnceLock::new, OnceLock::from)).collect();
        Self { engine, works, missing, plan, store, collector, built }
    }

    pub(super) fn run(&self) {
        // A prefix's task has the prefix's own position, by which others wait for it.
        let mut tasks: Vec<_> = (0..self.plan.nodes.len()).map(|node| Task::Build { node }).collect();
        for (job, missing) in self.missing.iter().enumerate() {
            tasks.extend(missing.needs_parse.then_some(Task::Parse { job }));
            tasks.extend(missing.needs_clang_tidy.then_some(Task::ClangTidy { job }));
        }
        let weight_and_wait = |task: &Task| match *task {
            Task::Build { node } => (PREFIX_WEIGHT + self.plan.nodes[node].weight, self.plan.nodes[node].parent),
            Task::Parse { job } | Task::ClangTidy { job } => {
                (u64::from(self.plan.jobs[job].head.weight_left()), self.plan.steps[job].last().map(|step| step.node))
            }
        };
        let queue = Queue::new(&tasks.iter().map(weight_and_wait).collect::<Vec<_>>());
        rayon::broadcast(|_| {
            while let Some(position) = queue.next() {
                match tasks[position] {
                    Task::Build { node } => _ = self.build_prefix(node),
                    Task::Parse { job } => self.collector.add(self.missing[job].index, self.analyse(job), false),
                    Task::ClangTidy { job } if let Some(tool) = self.engine.clang_tidy => {
                        let Missing { index, command, .. } = &self.missing[job];
                        let prefix = self.library_prefix(job).map(|(_, prefix)| prefix);
                        self.collector.add(
                            *index,
                            tool.result(self.engine, &self.works[*index], command, prefix),
                            false,
                        );
                    }
                    Task::ClangTidy { .. } => {}
                }
                queue.finish(position);
            }
        });
    }

    /// The prefixes that a job can be parsed on, longest first.
    fn prefixes(&self, job: usize) -> impl Iterator<Item = (&Covered, &Prefix)> {
        let built =
            self.plan.steps[job].iter().rev().filter_map(|step| Some((&step.covered, &**self.built[step.node].get()?)));
        built.filter(move |(covered, prefix)| prefix.suits(&self.missing[job].command, covered, self.engine.cache))
    }

    /// The longest of them that holds no header of the project.
    fn library_prefix(&self, job: usize) -> Option<(&Covered, &Prefix)> {
        self.prefixes(job).find(|(_, prefix)| !prefix.is_exact())
    }

    fn request(&self, work: &Work, command: &ClangCommand, prefix: Option<&Prefix>, with_own_flags: bool) -> Request {
        let analysis = &work.settings.analysis;
        let mut arguments = if analysis.warnings { command.warnings.clone() } else { vec!["-w".to_owned()] };
        arguments.extend(self.engine.common_arguments(work, command));
        if with_own_flags {
            arguments.extend_from_slice(&command.own);
        }
        match prefix {
            Some(prefix) => arguments.extend(["-include-pch".to_owned(), prefix.pch.to_string_lossy().into_owned()]),
            None => arguments.extend_from_slice(&command.forced),
        }
        let resources = self.engine.toolchain.libclang.resources.to_string_lossy();
        arguments.extend(["-resource-dir", &resources, "-ferror-limit=0", "-fno-spell-checking"].map(str::to_owned));
        let folders = if with_own_flags {
            command.folders().map(Into::into).collect()
        } else {
            command.system_folders().map(Into::into).collect()
        };
        let exact = prefix.iter().flat_map(|prefix| prefix.chain()).filter(|prefix| prefix.is_exact());
        let read = exact.flat_map(|prefix| prefix.part.part.inputs.files.iter().map(|(path, _)| path));
        let own_files = read.filter(|path| !command.system_folders().any(|folder| path.starts_with(folder)));
        // The compiler's own warnings must be those of the build.
        if !analysis.warnings {
            arguments.extend(self.engine.toolchain.analysis_headers(&work.job));
        }
        // Queries and clang's warnings are about all instantiations, and the preprocessor's record is about all macros.
        let sees_all_rows = analysis.warnings || analysis.preprocessor || !analysis.queries.is_empty();
        let skips_rows = with_own_flags && !sees_all_rows && !is_python(&work.source);
        Request {
            files_with_tables: match skips_rows {
                true => self.engine.scanner.files_with_tables(&work.source, command),
                false => Vec::new(),
            },
            solver: self.engine.toolchain.solver.as_ref().ok().map(|solver| solver.path.clone()),
            file: work.source.clone(),
            libraries: command.libraries.clone(),
            arguments,
            folders,
            target: Target::of(&work.job),
            sided_macros: self.engine.scanner.sided_macros(&work.source, &work.job, command),
            analysis: if with_own_flags {
                analysis.clone()
            } else {
                Analysis { preprocessor: analysis.preprocessor, ..Analysis::default() }
            },
            missing_bodies: prefix
                .iter()
                .flat_map(|prefix| prefix.chain())
                .flat_map(|prefix| &prefix.part.part.missing_bodies)
                .cloned()
                .collect(),
            prefix_files: own_files.cloned().collect(),
            prefix_has_library_errors: prefix
                .iter()
                .flat_map(|prefix| prefix.chain())
                .any(|prefix| prefix.part.part.sdk_errors > 0),
            profile: self.engine.profile,
            ..Request::default()
        }
    }

    fn ask(&self, request: &Request) -> Result<Part, Lost> {
        let began = Instant::now();
        let response = self.engine.workers.ask(request, &self.engine.toolchain.libclang.path, &self.engine.limits)?;
        if self.engine.profile && request.save_as.is_none() && began.elapsed() >= SLOW_JOB {
            let linked = if request.link.is_some() { ", linked" } else { "" };
            let name = format!("slow job {}{linked}", request.file.display());
            self.collector.add_times(vec![(name, began.elapsed().as_secs_f64())]);
        }
        self.collector.add_times(response.times);
        Ok(response.part)
    }

    /// A prefix that cannot be built is left out, and its jobs use a shorter one.
    fn build_prefix(&self, index: usize) -> Option<()> {
        let node = Some(&self.plan.nodes[index]).filter(|node| node.is_needed && node.existing.is_none())?;
        let mut parent = match node.parent {
            Some(parent) => Some(self.built[parent].get()?.clone()),
            None => None,
        };
        let (Missing { index: work, command, .. }, job) = (&self.missing[node.job], &self.plan.jobs[node.job]);
        // Where the project's flags may change the library's headers, those are read again with them.
        let unsuited =
            parent.take_if(|parent| node.is_exact && !parent.suits(command, &Covered::default(), self.engine.cache));
        let items = [unsuited.map(|parent| parent.all_items()).unwrap_or_default(), node.items.clone()].concat();
        let source = self.store.create_source(&job.group, &items).ok()?;
        let request = Request {
            file: source.clone(),
            save_as: Some(source.with_extension("pch")),
            skips_bodies: node.skips_bodies && items == node.items,
            ..self.request(&self.works[*work], command, parent.as_deref(), node.is_exact)
        };
        let Ok(mut part) = self.ask(&request) else {
            self.collector.add_times(vec![("prefixes that could not be built (count)".to_owned(), 1.0)]);
            Store::discard(&source);
            return None;
        };
        if !node.is_exact && self.works[*work].job.language().is_gpu() {
            hide_deferred_functions(&source.with_extension("pch")).ok()?;
        }
        // Results must outlive the prefix that they were made on.
        part.inputs.forget(&source);
        let (part, exact) = (self.engine.cache.share(part, &job.roots), node.is_exact.then(|| job.exact.clone()));
        self.built[index].set(self.store.add(&source, parent, &items, exact, part, request.folders)?).ok()
    }

    fn analyse(&self, job: usize) -> Result<Outcome, Lost> {
        let Missing { index, command, .. } = &self.missing[job];
        let work = &self.works[*index];
        let request = |prefix| Request {
            overlay: self.engine.texts_for(work, command),
            ..self.request(work, command, prefix, true)
        };
        let mut outcome = None;
        let mut step = self.prefixes(job).next();
        while let Some((covered, prefix)) = step.take() {
            let on_prefix = |own| Outcome { shared: prefix.chain().map(|prefix| prefix.part.clone()).collect(), own };
            match self.ask(&Request { blanked: covered.blanked.clone(), ..request(Some(prefix)) }) {
                Err(Lost(_, why)) if why == NEEDS_LIBRARY_PREFIX => step = self.library_prefix(job),
                Ok(own) if !own.has_errors() || lacks_header(&own) => outcome = Some(on_prefix(own)),
                Ok(own) if self.engine.is_draft && !has_doubtful_error(&own) => return Ok(on_prefix(own)),
                Err(lost @ Lost(Status::Timeout, _)) => return Err(lost),
                Err(lost @ Lost(Status::Crashed, _)) if self.engine.is_draft => return Err(lost),
                // Only a plain parse can show that a failure is the file's own.
                _ => self.collector.add_times(vec![("jobs parsed again without their prefix (count)".to_owned(), 1.0)]),
            }
        }
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => Outcome { shared: Vec::new(), own: self.ask(&request(None))? },
        };
        // Each keystroke would push a saved state out of the cache.
        if !self.engine.is_draft {
            self.engine.cache.store(
                &self.engine.result_key(work, command),
                &outcome,
                &command.folders().collect::<Vec<_>>(),
            );
        }
        Ok(outcome)
    }

    /// Analyses the starts of a group, whose members are at these positions of the plan.
    pub(super) fn analyse_together(&self, jobs: &[usize], group: &Group<'_>) -> Result<Outcome, Lost> {
        let attempt = |headers: InPrefix| {
            let (mut requests, mut shared) = (Vec::new(), Vec::new());
            for &job in jobs {
                let Missing { index, command, .. } = &self.missing[job];
                let work = &self.works[*index];
                let step = match headers {
                    InPrefix::All => self.prefixes(job).next(),
                    InPrefix::Libraries => self.library_prefix(job),
                    InPrefix::None => None,
                };
                shared.extend(step.iter().flat_map(|(_, prefix)| prefix.chain()).map(|prefix| prefix.part.clone()));
                requests.push(Request {
                    overlay: self.engine.texts_for(work, command),
                    blanked: step.map(|(covered, _)| covered.blanked.clone()).unwrap_or_default(),
                    ..self.request(work, command, step.map(|(_, prefix)| prefix), true)
                });
            }
            let (first, starts) = (requests.remove(0), group.starts.iter().map(|start| start.key.clone()).collect());
            let link = Some(Link { others: requests, starts, symbols: group.symbols() });
            Ok(Outcome { shared, own: self.ask(&Request { link, ..first })? })
        };
        attempt(InPrefix::All)
            .or_else(|lost: Lost| if lost.1 == NEEDS_LIBRARY_PREFIX { attempt(InPrefix::Libraries) } else { Err(lost) })
            .or_else(|lost: Lost| if lost.0 == Status::Timeout { Err(lost) } else { attempt(InPrefix::None) })
    }
}

/// No prefix is to blame for that.
fn lacks_header(part: &Part) -> bool {
    part.findings.iter().any(|finding| finding.missing_header().is_some())
}

fn has_doubtful_error(part: &Part) -> bool {
    let errors = part.findings.iter().filter(|finding| finding.check == COMPILE_ERROR);
    let mut messages = errors.flat_map(|error| error.notes.iter().map(|note| &note.message).chain([&error.message]));
    messages.any(|message| DOUBTFUL_ERRORS.iter().any(|part| message.contains(part)))
}
