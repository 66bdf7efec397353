//! The obligation that threads which must wait for each other all come.
//!
//! A barrier is reached through a chain of tests: those of its path condition, and those that repeat the loops around it.
//! Threads part ways only at a test, so it is enough that no test on the way holds for one thread and fails for another
//! that got to it in the same iteration. A test whose value is the same in a whole block needs no solver.
//!
//! `for (i = threadIdx.x; i < n; i += 256) __syncthreads();` is violated by threads 0 and 1 for `n = 1`.

use super::Prover;
use crate::analysis::encode::ThreadId;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Event, EventId, Influence, LoopId, PathId, Reach, Site};
use crate::analysis::verdict::Assumption;
use crate::syntax::ast::{Kind, Node};
use rustc_hash::FxHashSet;

/// The threads whose absence is a fault. One that has failed an assertion never counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::analysis) enum Absentees {
    /// Those that have not returned from the kernel.
    StillRunning,
    /// Those of them that do anything. The others can take part in no race.
    Working,
    Any,
    /// Any of the same warp, at an operation that has a mask.
    OfWarp,
    /// Any of the same warp, at a matrix operation.
    OfMatrix,
}

impl Absentees {
    pub(in crate::analysis) fn matter_to(self, event: &Event<'_>) -> bool {
        match event.action {
            _ if self == Self::OfMatrix => matches!(event.action, Action::WholeWarp),
            Action::Barrier { mask, .. } if self == Self::OfWarp => mask.is_some(),
            Action::Exchange(exchange) => self == Self::OfWarp && exchange.mask.is_some(),
            Action::Barrier { reach, .. } => matches!(reach, Reach::Block | Reach::Cluster | Reach::Grid),
            Action::Collective(collective) => {
                self != Self::OfWarp && collective.is_for_block && collective.storage.is_some()
            }
            _ => false,
        }
    }
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(in crate::analysis) fn prove_all_come(&self, prover: &mut Prover<'_, 'p, 'u>, absentees: Absentees) {
        let program = self.program;
        let mut seen = FxHashSet::default();
        for (id, event) in self.events().filter(|(_, event)| absentees.matter_to(event)) {
            let repeats = program.loops_around(event.site).filter_map(|id| {
                let the_loop = program.loop_at(id);
                Some((the_loop.repeats?, the_loop.site.path, Some(id)))
            });
            for (path, ancestor, within) in repeats.chain([(event.site.path, PathId::ALWAYS, event.site.within)]) {
                for step in program.steps_below(path, ancestor) {
                    let is_for_grid =
                        matches!(event.action, Action::Barrier { reach: Reach::Grid | Reach::Cluster, .. });
                    if seen.insert((step, path, within, is_for_grid)) {
                        if self.gives_up_at(prover, event.site.node) {
                            return;
                        }
                        self.prove_step(prover, absentees, id, (path, within), step, is_for_grid);
                    }
                }
            }
        }
    }

    /// That no thread fails the last test of `step` while another goes on to the end of a path.
    fn prove_step(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        absentees: Absentees,
        barrier: EventId,
        (path, within): (PathId, Option<LoopId>),
        step: PathId,
        is_for_grid: bool,
    ) {
        let (fork, site) = (self.program.path(step), self.program.event(barrier).site);
        let influence = self.influence(fork.test);
        if influence.has(Influence::DATA) {
            prover.assume(Assumption::NoRace);
        }
        let differing =
            if is_for_grid { Influence::DIVERGENT | Influence::BLOCK | Influence::DATA } else { Influence::DIVERGENT };
        let is_excused = || {
            self.is_assertion_step(step)
                || match absentees {
                    _ if is_for_grid => false,
                    Absentees::StillRunning => self.only_returns(step, site),
                    Absentees::Working => self.only_returns(step, site) || self.guards_everything(step, site),
                    _ => false,
                }
        };
        if !influence.has(differing) || is_excused() {
            return;
        }
        let other = if is_for_grid { ThreadId::OTHER } else { ThreadId::NEIGHBOUR };
        let open_before = prover.suspects.len();
        for present in prover.encoder.instances(Site { path, within, ..site }, ThreadId::FIRST) {
            let absent = prover.encoder.as_thread(present.view, other);
            let (arrives, passes) = (prover.encoder.path(fork.parent, absent), prover.encoder.truth(fork.test, absent));
            let mut conditions = vec![prover.encoder.logic.not(passes), arrives, present.reached];
            if matches!(absentees, Absentees::OfWarp | Absentees::OfMatrix) {
                conditions
                    .push(prover.in_same_tile([ThreadId::FIRST, other], self.program.unit.limits().warp_size as u32));
            }
            let violation = prover.encoder.logic.all(conditions);
            prover.rule_out(violation, &[present.view, absent], self.blame(&[barrier]), site.node);
            if prover.suspects.len() > open_before {
                return;
            }
        }
    }

    /// Whether the threads that fail a path's last test stop the kernel.
    fn is_assertion_step(&self, step: PathId) -> bool {
        let (program, fork) = (self.program, self.program.path(step));
        let mut stops = self.events().filter(|(_, event)| matches!(event.action, Action::Exit));
        stops.any(|(_, event)| {
            let other = program.path(event.site.path);
            other.parent == fork.parent && program.terms.are_opposite(other.test, fork.test)
        })
    }

    /// Whether the threads that fail a path's last test do nothing at all, before it or after it.
    fn guards_everything(&self, step: PathId, barrier: Site<'u>) -> bool {
        let program = self.program;
        let is_guarded = |path| program.common_ancestor(path, step) == step;
        let mut loops = program.loops_around(barrier).filter(|id| id.index() >= self.start.loops);
        self.events().all(|(_, event)| is_guarded(event.site.path) || matches!(event.action, Action::Exit))
            && loops.all(|id| is_guarded(program.loop_at(id).site.path))
    }

    /// Whether the threads that fail a path's last test can only have returned from the kernel. The test may stand for
    /// several branches of one statement, so all of that statement must have no other jump.
    fn only_returns(&self, step: PathId, barrier: Site<'u>) -> bool {
        let program = self.program;
        let Some(decision) =
            program.path(step).decision.filter(|decision| program.frame(decision.frame).call.is_none())
        else {
            return false;
        };
        let in_kernel = program.trail(barrier)[0].node;
        let around = std::iter::once(decision.statement).chain(decision.statement.ancestors());
        let Some(statement) = around.take_while(|node| !node.contains(in_kernel)).last() else { return false };
        let has = |kinds: &[Kind]| {
            statement
                .descendants_where(|node: Node<'u>| node.kind() != Kind::Lambda)
                .any(|node| kinds.contains(&node.kind()))
        };
        has(&[Kind::Return]) && !has(&[Kind::Break, Kind::Continue, Kind::Goto])
    }
}
