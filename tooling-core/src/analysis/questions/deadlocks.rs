//! Does every wait on a barrier object end?
//!
//! A kernel that has no such wait is proved at once. Otherwise the replay of a run decides: it shows a wait that never ends,
//! or it covers every input and is exact. With `init(bar, 64)` and 32 arrivals, the wait for phase 0 is found.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Influence, Signal, SignalKind, Site};
use crate::analysis::search::Taint;
use crate::analysis::simulate::{Ordered, StallCause, Thread, may_be_shared};
use crate::analysis::verdict::{Answer, Fault, Reason};
use crate::analysis::witness::{Witness, witnessed};

pub struct Deadlock<'u> {
    pub site: Site<'u>,
    pub thread: Thread,
    pub cause: StallCause,
    pub witness: Witness<'u>,
}

witnessed!(Deadlock, site.node);

impl<'u> KernelModel<'_, 'u> {
    pub fn deadlocks(&self) -> Answer<'u, Deadlock<'u>> {
        let mut prover = self.prover(Fault::Deadlock);
        let is_wait = |action: &Action<'_>| {
            matches!(
                action,
                Action::Signal(_) | Action::Barrier { reach: crate::analysis::program::Reach::Partial, .. }
            )
        };
        if let Some((_, wait)) = self.events().find(|(_, event)| is_wait(&event.action)) {
            if self.complete_replay().is_some_and(|replay| replay.stalls.is_empty()) {
                self.rely_on_run(&mut prover);
            } else {
                prover.leave_open(
                    Reason::PartlyModelled("a wait on a barrier object that depends on the inputs"),
                    wait.site.node,
                );
            }
        }
        if !self.events().any(|(_, event)| matches!(event.action, Action::Signal(_))) {
            return self.conclude(prover, Vec::new());
        }
        self.answer(prover, Vec::new(), |run, found: &mut Vec<Deadlock<'u>>| {
            let Some(replay) = run.ordered.as_ref().filter(|_| found.is_empty() && !run.has_failed_assertion) else {
                return;
            };
            // The others wait for the same phase, or for threads that do.
            let has_progress = |cause: &StallCause| !matches!(cause, StallCause::Arrivals { arrived: 0, .. });
            let Some(stall) = replay.stalls.iter().find(|stall| has_progress(&stall.cause)).or(replay.stalls.first())
            else {
                return;
            };
            let is_unsure = replay.taint.has(Taint::LOADED | Taint::UNDEFINED | Taint::SCHEDULE)
                || self.runs().is_shape_chosen && !self.counts_arrivals_by_block();
            let witness = self.witness_of_run(run, &[stall.event]).low_confidence_if(is_unsure);
            found.push(Deadlock {
                site: self.program.event(stall.event).site,
                thread: stall.thread,
                cause: stall.cause,
                witness,
            });
        })
    }

    /// Whether every barrier object's count is computed from the block's size, and so is meant for any block.
    fn counts_arrivals_by_block(&self) -> bool {
        let of_block = self.program.inputs_of([self.launch.block[0]]);
        self.events().all(|(_, event)| match event.action {
            Action::Signal(Signal { kind: SignalKind::Initialise, count, .. }) => {
                self.program.inputs_of([count]).iter().any(|input| of_block.contains(input))
            }
            Action::Signal(Signal { kind, bytes, .. }) => {
                !matches!(kind, SignalKind::NamedArrive | SignalKind::NamedSync)
                    && self.program.terms.value(bytes) == Some(0)
            }
            _ => true,
        })
    }

    /// The replay of a run that stands for all blocks, inputs and schedules, as far as shared memory and waits go.
    pub(super) fn complete_replay(&self) -> Option<&Ordered> {
        let program = self.program;
        let is_fixed = |term| {
            !self.influence(term).has(Influence::INPUT | Influence::DATA | Influence::LOST | Influence::SCHEDULE)
        };
        // The blocks of a cluster are all run, and the rank in it is all that tells them apart.
        let is_one_cluster =
            self.launch.grid.map(|extent| program.terms.value(extent)) == program.cluster.unwrap_or([1; 3]).map(Some);
        let is_the_same_in_all_blocks = |term| {
            let is_rank = |term| program.ranks_in_cluster.contains(&term);
            let is_block_index = |term| matches!(program.terms.expr(term), crate::analysis::program::Expr::Block(_));
            is_one_cluster
                || !self.influence(term).has(Influence::BLOCK)
                || !program.below([term], is_rank).into_iter().any(is_block_index)
        };
        for (_, event) in self.events() {
            let operands = match event.action {
                Action::Access(access)
                    if program.roots(access.address).iter().any(|root| program.terms.varies(*root)) =>
                {
                    return None;
                }
                Action::Access(access) if may_be_shared(program, access.address) => [access.address, access.bytes]
                    .into_iter()
                    .chain(access.completion.and_then(|completion| completion.barrier()))
                    .collect(),
                Action::Escape { address, .. } if may_be_shared(program, address) => return None,
                Action::Collective(_) | Action::Barrier { mask: Some(_), .. } if !self.has_full_mask(&event.action) => {
                    return None;
                }
                Action::Signal(signal) => vec![signal.barrier, signal.count, signal.bytes],
                Action::Barrier { .. } | Action::CommitCopies(_) | Action::WaitForCopies(..) | Action::Exit => {
                    Vec::new()
                }
                _ => continue,
            };
            let repeats = program.loops_around(event.site).filter_map(|id| program.loop_at(id).repeats);
            let conditions = repeats.chain([event.site.path]).map(|path| program.condition(path));
            if !conditions.chain(operands).all(|term| is_fixed(term) && is_the_same_in_all_blocks(term)) {
                return None;
            }
        }
        self.launch.block.iter().try_for_each(|extent| program.terms.value(*extent).map(drop))?;
        let run = self.runs().all.first().filter(|run| !run.has_failed_assertion && run.overruns.is_empty())?;
        // A replay lets the threads that do come to a barrier stand for those that do not.
        run.ordered
            .as_ref()
            .filter(|replay| replay.is_exact && (run.divergences.is_empty() || self.barriers_converge()))
    }

    fn has_full_mask(&self, action: &Action<'_>) -> bool {
        matches!(action, Action::Barrier { mask: Some(mask), .. } if self.program.terms.value(*mask).is_some_and(|mask| mask as u32 == u32::MAX))
    }

    /// Lists what building the model took for granted, which a proof by a complete run relies on too.
    pub(super) fn rely_on_run(&self, prover: &mut crate::analysis::prove::Prover<'_, '_, 'u>) {
        self.program.assumptions.iter().for_each(|assumption| prover.assume(assumption.clone()));
    }
}
