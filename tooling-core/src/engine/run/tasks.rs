//! The work that the cache did not answer: building prefixes, parsing jobs on them, and running clang-tidy.

use super::queue::Queue;
use super::{Collector, Engine, Work};
use crate::Status;
use crate::engine::cache::{Outcome, Part};
use crate::engine::prefix::{Plan, Prefix, Store};
use crate::engine::toolchain::ClangCommand;
use crate::engine::worker::{Analysis, Lost, Request, Worker};
use crate::syntax::ast::Target;
use std::sync::{Arc, OnceLock};

/// Prefixes come before all jobs, since jobs wait for them.
const PREFIX_WEIGHT: u64 = 1 << 40;

pub(super) struct Tasks<'t> {
    engine: &'t Engine<'t>,
    works: &'t [Work],
    /// The indices of the works that must be parsed; the plan's jobs are indices into this.
    missing: &'t [usize],
    /// For each of those its group, its exact flags and its weight.
    keys: &'t [(String, String, u32)],
    plan: &'t Plan,
    store: &'t Store<'t>,
    collector: &'t Collector<'t>,
    built: Vec<OnceLock<Arc<Prefix>>>,
}

impl<'t> Tasks<'t> {
    pub(super) fn new(
        engine: &'t Engine<'t>,
        works: &'t [Work],
        missing: &'t [usize],
        keys: &'t [(String, String, u32)],
        plan: &'t Plan,
        store: &'t Store<'t>,
        collector: &'t Collector<'t>,
    ) -> Self {
        let built =
            plan.nodes.iter().map(|node| node.existing.clone().map_or_else(OnceLock::new, OnceLock::from)).collect();
        Self { engine, works, missing, keys, plan, store, collector, built }
    }

    pub(super) fn run(&self) {
        let tidied: Vec<_> =
            (0..self.works.len()).filter(|&index| self.works[index].settings.clang_tidy.is_some()).collect();
        let prefixes = self.plan.nodes.iter().map(|node| (PREFIX_WEIGHT + node.weight, node.parent));
        let jobs = self
            .keys
            .iter()
            .zip(&self.plan.steps)
            .map(|((.., weight), steps)| (u64::from(*weight), steps.last().map(|step| step.node)));
        let tidy_runs =
            tidied.iter().map(|&index| (u64::from(self.engine.candidate(&self.works[index]).head.weight), None));
        let queue = Queue::new(&prefixes.chain(jobs).chain(tidy_runs).collect::<Vec<_>>());
        let (first_job, first_tidy) = (self.plan.nodes.len(), self.plan.nodes.len() + self.missing.len());
        rayon::broadcast(|_| {
            let mut worker = Worker::new(&self.engine.toolchain.libclang.path, self.engine.limits);
            while let Some(task) = queue.next() {
                if task < first_job {
                    self.build_prefix(task, &mut worker);
                } else if task < first_tidy {
                    let job = task - first_job;
                    self.collector.add(self.missing[job], self.analyse(job, &mut worker), false);
                } else if let Some(clang_tidy) = &self.engine.clang_tidy {
                    let index = tidied[task - first_tidy];
                    let (result, cached) = clang_tidy.result(self.engine, &self.works[index]);
                    self.collector.add(index, result, cached);
                }
                queue.finish(task);
            }
        });
    }

    fn request(&self, work: &Work, command: &ClangCommand, prefix: Option<&Prefix>, with_own_flags: bool) -> Request {
        let analysis = &work.settings.analysis;
        let mut arguments = if analysis.warnings { command.warnings.clone() } else { vec!["-w".to_owned()] };
        arguments.extend_from_slice(&command.common);
        arguments.extend(command.own.iter().filter(|_| with_own_flags).cloned());
        match prefix {
            Some(prefix) => arguments.extend(["-include-pch".to_owned(), prefix.pch.to_string_lossy().into_owned()]),
            None => arguments.extend_from_slice(&command.forced),
        }
        let resources = self.engine.toolchain.libclang.resources.to_string_lossy();
        arguments.extend(
            ["-resource-dir", &resources, "-ferror-limit=0", "-fno-spell-checking", "-fpch-instantiate-templates"]
                .map(str::to_owned),
        );
        let folders = if with_own_flags {
            command.folders().map(Into::into).collect()
        } else {
            command.system_folders().map(Into::into).collect()
        };
        Request {
            file: work.job.file().to_owned(),
            arguments,
            folders,
            target: Target::of(&work.job),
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
            profile: self.engine.profile,
            ..Request::default()
        }
    }

    fn ask(&self, worker: &mut Worker<'_>, request: &Request) -> Result<Part, Lost> {
        let response = worker.ask(request)?;
        self.collector.add_times(response.times);
        Ok(response.part)
    }

    /// A prefix that cannot be built is left out, and its jobs use a shorter one.
    fn build_prefix(&self, index: usize, worker: &mut Worker<'_>) -> Option<()> {
        let node = Some(&self.plan.nodes[index]).filter(|node| node.existing.is_none())?;
        let parent = match node.parent {
            Some(parent) => Some(self.built[parent].get()?.clone()),
            None => None,
        };
        let (work, (group, exact, _)) = (&self.works[self.missing[node.job]], &self.keys[node.job]);
        let command = self.engine.toolchain.command(&work.job);
        if node.is_exact && parent.as_ref().is_some_and(|parent| !parent.suits(&command, self.engine.cache)) {
            return None;
        }
        let source = self.store.create_source(group, &node.items).ok()?;
        let request = Request {
            file: source.clone(),
            save_as: Some(source.with_extension("pch")),
            ..self.request(work, &command, parent.as_deref(), node.is_exact)
        };
        let part = self.ask(worker, &request).inspect_err(|_| drop(std::fs::remove_file(&source))).ok()?;
        self.built[index]
            .set(self.store.add(
                &source,
                parent,
                &node.items,
                node.is_exact.then(|| exact.clone()),
                part,
                request.folders,
            )?)
            .ok()
    }

    fn analyse(&self, job: usize, worker: &mut Worker<'_>) -> Result<Outcome, Lost> {
        let work = &self.works[self.missing[job]];
        let command = self.engine.toolchain.command(&work.job);
        let mut usable =
            self.plan.steps[job].iter().rev().filter_map(|step| Some((step, self.built[step.node].get()?)));
        let mut outcome = None;
        if let Some((step, prefix)) = usable.find(|(_, prefix)| prefix.suits(&command, self.engine.cache)) {
            let request = Request { blanked: step.blanked.clone(), ..self.request(work, &command, Some(prefix), true) };
            match self.ask(worker, &request) {
                Ok(own) if !own.has_errors() => {
                    outcome = Some(Outcome { shared: prefix.chain().map(|prefix| prefix.part.clone()).collect(), own })
                }
                Err(lost @ Lost(Status::Timeout, _)) => return Err(lost),
                // Only a plain parse can show that a failure is the file's own.
                _ => self.collector.add_times(vec![("jobs parsed again without their prefix (count)".to_owned(), 1.0)]),
            }
        }
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => Outcome { shared: Vec::new(), own: self.ask(worker, &self.request(work, &command, None, true))? },
        };
        self.engine.cache.store(&self.engine.result_key(work, &command), &outcome, command.folders());
        Ok(outcome)
    }
}
