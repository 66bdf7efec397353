//! Runs a kernel's model for all threads of a few blocks, on one choice of inputs, and records what goes wrong.
//!
//! The threads run each event together, and every access is compared with the earlier ones that do not happen before it.
//! Indices and conditions are computed exactly, so a fault that a run observes is real for its inputs. The initial contents
//! of memory are arbitrary, and a value that depends on them carries a [`Taint`]. A run that sees nothing proves nothing.
//!
//! For `s[t] = x; y = s[t ^ 1];`, the store leaves thread 1 as the writer of `s[1]`. Thread 0 then reads it with no barrier
//! since, and that pair is recorded as a conflict.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

mod conflicts;
mod exchange;
mod loops;
mod mask;
mod memory;
mod observations;
mod plan;
mod schedule;
mod shared;
mod tickets;
mod trace;
mod values;
mod vectors;

pub use observations::*;
pub(super) use plan::{Plan, may_be_shared};
pub(super) use vectors::Vectors;

use super::program::{Action, Batches, EventId, LoopId, PathId, Program, Reach, SignalKind};
use super::search::{Evaluation, Inputs, Taint};
use gpu_model::effects::limits::Limits;
use mask::Mask;
use std::ops::Range;
use values::Lanes;

/// The most operations, each on all threads, that are run for one block.
const MAX_WORK: usize = 150_000;
/// A pipeline shows its faults only once it has come round.
const MAX_WORK_WITH_WAITS: usize = 400_000;

/// One launch with all its inputs chosen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    pub inputs: Inputs,
    pub grid: [i64; 3],
    pub block: [i64; 3],
    /// The blocks that are run.
    pub blocks: Vec<[i64; 3]>,
    /// Picks the arbitrary contents of memory.
    pub seed: i64,
    /// Arbitrary integers in memory are below this.
    pub data_limit: i64,
    pub origin: Origin,
    /// The values that memory holds at some addresses.
    pub contents: Vec<(i64, i64)>,
    /// Iterations that must be run, even of a loop that is cut short.
    pub focus: Vec<(LoopId, i64)>,
}

/// Where the inputs of a scenario come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// They are all alike, as far as the launch allows.
    Ordinary,
    /// They were changed to reach one branch or iteration.
    Aimed,
    /// No inputs were found that get to the launch, so its open sizes were simply given values.
    Detached,
    /// They break an obligation.
    Counterexample,
    /// They break an obligation, but only with a size that is zero or negative.
    DegenerateCounterexample,
}

struct Simulation<'s, 'u> {
    program: &'s Program<'u>,
    plan: &'s Plan,
    scenario: &'s Scenario,
    limits: Limits,
    vectors: &'s mut Vectors,
    /// The values that are the same for the whole launch.
    fixed: Evaluation<'s, 'u>,
    values: values::Cache,
    memory: memory::Memory,
    history: conflicts::History,
    /// The position of the running block in the scenario's list.
    block: usize,
    /// The threads that have not stopped at a failed assertion.
    alive: Mask,
    /// The taint of the tests that keep threads in the running loops.
    loop_taint: Taint,
    work: usize,
    /// What the threads do, if it is to be replayed with their waits.
    trace: Option<trace::Trace>,
    /// By the position of each block that has drawn one.
    tickets: rustc_hash::FxHashMap<usize, tickets::Ticket>,
    run: Run,
}

/// The threads that make an event, and the taint of the tests that chose them.
#[derive(Clone, Copy)]
struct Active {
    mask: Mask,
    taint: Taint,
    /// The value of the condition.
    condition: Lanes,
}

pub(super) fn simulate(program: &Program<'_>, plan: &Plan, scenario: Scenario) -> Run {
    if !plan.has_waits {
        return run_blocks(program, plan, scenario, false);
    }
    let [x, y, z] = program.cluster.unwrap_or([1; 3]);
    let first = if program.cluster.is_some() { [0; 3] } else { scenario.blocks[0] };
    let blocks =
        (0..x * y * z).map(|rank| [first[0] + rank % x, first[1] + rank / x % y, first[2] + rank / x / y]).collect();
    let replayed = run_blocks(program, plan, Scenario { blocks, ..scenario.clone() }, true);
    let mut run = run_blocks(program, plan, scenario, false);
    if replayed.ordered.is_some() {
        // The plain run cuts long loops short, and so may still have seen a conflict in what follows them.
        let is_followed = |conflict: &Conflict| !plan.has_signals && !replayed.reaches(conflict.second.event);
        run.conflicts.retain(|conflict| conflict.shared.is_none() || is_followed(conflict));
        run.conflicts.extend(replayed.conflicts);
        run.ordered = replayed.ordered;
    } else if plan.has_signals {
        run.conflicts.retain(|conflict| conflict.shared.is_none() || program.peers.is_empty());
    }
    run
}

fn run_blocks(program: &Program<'_>, plan: &Plan, scenario: Scenario, is_replayed: bool) -> Run {
    let lanes = scenario.block.iter().product::<i64>() as usize;
    let mut vectors = program.unit.take_vectors(lanes);
    let events = plan.start.events..program.events.len();
    let mut simulation = Simulation {
        program,
        plan,
        scenario: &scenario,
        limits: program.unit.limits(),
        vectors: &mut vectors,
        fixed: Evaluation::new(program, scenario.inputs.clone()),
        values: values::Cache::new(program, plan),
        memory: memory::Memory::default(),
        history: conflicts::History::default(),
        block: 0,
        alive: Mask::NONE,
        loop_taint: Taint::NONE,
        work: 0,
        trace: is_replayed.then(trace::Trace::default),
        tickets: Default::default(),
        run: Run::new(scenario.clone(), events.clone()),
    };
    for block in 0..scenario.blocks.len() {
        (simulation.block, simulation.alive, simulation.work) = (block, Mask::first(lanes), 0);
        simulation.values.start_block();
        simulation.memory.start_block();
        simulation.history.start_block(
            lanes,
            program.cluster.map(|sizes| [0, 1, 2].map(|axis| scenario.blocks[block][axis] / sizes[axis])),
        );
        simulation.run_events(events.clone(), &Mask::first(lanes));
        program.spend(simulation.work * (2 + lanes / 32));
    }
    if let Some(trace) = simulation.trace.take().filter(|_| !plan.lets_barrier_escape) {
        simulation.forget_conflicts();
        simulation.run.ordered = schedule::replay(&mut simulation, &trace);
        program.spend(trace.steps.len() * lanes / 8);
    }
    let run = simulation.run;
    program.unit.keep_vectors(lanes, vectors);
    run
}

impl Simulation<'_, '_> {
    fn thread(&self, lane: usize) -> Thread {
        self.thread_of(self.block, lane)
    }

    fn thread_of(&self, block: usize, lane: usize) -> Thread {
        let ([x, y, _], lane) = (self.scenario.block, lane as i64);
        Thread { block: self.scenario.blocks[block], index: [lane % x, lane / x % y, lane / x / y] }
    }

    fn active(&mut self, path: PathId, running: &Mask) -> Active {
        let condition = self.value(self.program.condition(path));
        let mask = self.vectors.mask(condition.numbers).and(running).and(&self.alive);
        Active { mask, taint: condition.taint | self.loop_taint, condition }
    }

    fn run_events(&mut self, events: Range<usize>, running: &Mask) {
        let mut index = events.start;
        while index < events.end {
            self.work += 1;
            if self.work > if self.plan.has_waits { MAX_WORK_WITH_WAITS } else { MAX_WORK } {
                self.run.is_over_budget = true;
                return;
            }
            let (id, event) = (EventId::new(index), &self.program.events[index]);
            let active = self.active(event.site.path, running);
            let end =
                if let Action::Loop(inner) = event.action { self.program.loop_at(inner).events.end } else { index + 1 };
            self.run.taint = self.run.taint | active.taint;
            if active.mask.is_empty() {
                self.pass_over(index..end, false);
            } else {
                self.run.reached[index - self.plan.start.events] = true;
                self.pass_over(index..index + 1, false);
                self.run_event(id, &event.action, &active);
            }
            index = end;
        }
    }

    fn run_event(&mut self, id: EventId, action: &Action<'_>, active: &Active) {
        if self.trace.is_some() {
            self.trace_event(id, action, active);
        }
        match action {
            Action::WholeWarp => self.check_whole_warps(id, active),
            Action::Signal(signal) if signal.kind == SignalKind::ClusterWait => {
                self.barrier(id, Reach::Cluster, active)
            }
            Action::Signal(signal)
                if matches!(signal.kind, SignalKind::Wait | SignalKind::WaitForParity | SignalKind::NamedSync) =>
            {
                self.finish_copies(Batches::All);
                self.barrier(id, Reach::Partial, active);
            }
            Action::Signal(_) => self.run.has_partial_barrier = true,
            Action::Access(access) => self.access(id, access, active),
            Action::Barrier { reach, mask } => {
                mask.iter().for_each(|mask| self.check_mask(id, *mask, active));
                self.barrier(id, *reach, active);
                // Such a barrier may stand for code that is not followed, which may have a fence too.
                if *reach == Reach::Partial {
                    self.history.proxy_fence();
                }
            }
            Action::Exchange(exchange) => self.exchange(id, exchange, active),
            Action::Collective(collective) => self.collective(id, collective, active),
            Action::ProxyFence => self.history.proxy_fence(),
            Action::CommitCopies(_) => self.memory.commit_copies(),
            Action::WaitForCopies(_, batches) => self.finish_copies(*batches),
            Action::Loop(inner) => self.run_loop(*inner, active),
            Action::Exit => {
                self.alive = self.alive.without(&active.mask);
                self.run.has_failed_assertion |= !active.taint.has(Taint::LOADED | Taint::UNDEFINED);
            }
            Action::Escape { .. } | Action::Call(_) | Action::Launch(_) => {}
        }
    }

    fn barrier(&mut self, id: EventId, reach: Reach, active: &Active) {
        match reach {
            Reach::Tile(width) => self.history.tile_barrier(width as usize, &active.mask),
            Reach::Partial => {
                self.run.has_partial_barrier = true;
                self.history.block_barrier();
            }
            Reach::Block | Reach::Cluster | Reach::Grid => {
                self.check_all_come(id, active);
                self.history.block_barrier();
                match reach {
                    Reach::Cluster if self.program.cluster.is_some() => self.history.cluster_phase += 1,
                    Reach::Block => {}
                    _ => self.history.phase += 1,
                }
                self.run.has_partial_barrier |= !self.program.peers.is_empty();
            }
        }
    }

    /// Records each test that keeps some living threads from a barrier of the block.
    fn check_all_come(&mut self, id: EventId, active: &Active) {
        let missing = self.alive.without(&active.mask);
        if !missing.is_empty() && !self.run.divergences.iter().any(|known| known.event == id) {
            let found = self.absences(id, missing, |_| active.mask.lanes().next());
            self.run.divergences.extend(found);
        }
    }

    /// Why some threads do not make an event. `present_for` gives a thread that does, for each that does not.
    fn absences(
        &mut self,
        id: EventId,
        mut missing: Mask,
        present_for: impl Fn(usize) -> Option<usize>,
    ) -> Vec<Absence> {
        let program = self.program;
        let site = program.event(id).site;
        // A thread that left a loop still has the values with which it failed that loop's tests.
        let repeats =
            program.loops_around(site).filter_map(|inner: LoopId| Some((program.loop_at(inner).repeats?, Some(inner))));
        let mut found = Vec::new();
        for (path, left_loop) in std::iter::once((site.path, None)).chain(repeats) {
            let mut steps: Vec<_> = program.steps(path).collect();
            steps.reverse();
            for step in steps {
                let test = self.value(program.path(step).test);
                let failing = missing.without(&self.vectors.mask(test.numbers));
                if let Some(absent) = failing.lanes().next()
                    && let Some(present) = present_for(absent)
                {
                    let (present, absent) = (self.thread(present), self.thread(absent));
                    found.push(Absence { event: id, test: step, left_loop, present, absent, taint: test.taint });
                    missing = missing.without(&failing);
                }
            }
        }
        found
    }
}
