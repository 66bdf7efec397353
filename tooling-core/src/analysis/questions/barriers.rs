//! Do all the threads come to a barrier, and all the lanes that a mask names to a warp operation?
//!
//! The prover comes first. If an obligation stays open, a run names a thread that comes and one that does not, and the test
//! that parts them. In `if (threadIdx.x < 32) __syncthreads();` those are threads 0 and 32.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Decision, Event, EventId, Influence, PathId, Site};
use crate::analysis::prove::Absentees;
use crate::analysis::search::Taint;
use crate::analysis::simulate::{Absence, Run, Thread};
use crate::analysis::verdict::{Answer, Fault};
use crate::analysis::witness::{Witness, witnessed};
use crate::syntax::ast::{Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitCause {
    /// It is in one arm of a branch.
    Branch,
    /// It is in one arm of a branch, and the other has a barrier too.
    BalancedBranch,
    /// The threads leave a loop around it at different times.
    Loop,
    /// Some threads `break` or `continue` before it.
    Jump,
    /// Some threads return before it.
    Return,
}

/// An operation that some threads make and others do not.
pub struct Split<'u> {
    pub site: Site<'u>,
    pub cause: SplitCause,
    pub decision: Decision<'u>,
    pub present: Thread,
    pub absent: Thread,
    pub witness: Witness<'u>,
}

witnessed!(Split, site.node);

fn waits_for_block(event: &Event<'_>) -> bool {
    Absentees::Any.matter_to(event)
}

impl<'u> KernelModel<'_, 'u> {
    /// Barriers that some threads pass by and go on.
    pub fn divergent_barriers(&self) -> Answer<'u, Split<'u>> {
        self.splits(Absentees::StillRunning, &[SplitCause::Branch, SplitCause::Loop, SplitCause::Jump])
    }

    /// Barriers that some threads miss because they have returned, or wait at another.
    pub fn abandoned_barriers(&self) -> Answer<'u, Split<'u>> {
        self.splits(Absentees::Any, &[SplitCause::Return, SplitCause::BalancedBranch])
    }

    /// Operations whose mask names all lanes, though only some make them.
    pub fn split_warps(&self) -> Answer<'u, Split<'u>> {
        self.splits(Absentees::OfWarp, &[SplitCause::Branch, SplitCause::Loop, SplitCause::Jump, SplitCause::Return])
    }

    /// An operation with a full mask that the block's last, incomplete warp makes.
    pub fn incomplete_warp(&self) -> Option<(Site<'u>, Witness<'u>)> {
        let terms = &self.program.terms;
        let threads: i64 =
            self.launch.block.iter().try_fold(1i64, |all, extent| all.checked_mul(terms.value(*extent)?))?;
        if threads % 32 == 0 {
            return None;
        }
        let (id, event) = self.events().find(|(_, event)| {
            let mask = match event.action {
                Action::Barrier { mask, .. } => mask,
                Action::Exchange(exchange) => exchange.mask,
                _ => None,
            };
            mask.and_then(|mask| terms.value(mask)).is_some_and(|mask| mask as u32 == u32::MAX)
                && !self.control(event.site).has(Influence::THREAD)
        })?;
        let run = self.runs().all.iter().find(|run| run.reaches(id))?;
        Some((event.site, self.witness_of_run(run, &[id])))
    }

    fn splits(&self, absentees: Absentees, causes: &[SplitCause]) -> Answer<'u, Split<'u>> {
        let is_of_warp = absentees == Absentees::OfWarp;
        let mut prover = self.prover(match absentees {
            Absentees::StillRunning | Absentees::Working => Fault::DivergentBarrier,
            Absentees::Any => Fault::AbandonedBarrier,
            Absentees::OfWarp | Absentees::OfMatrix => Fault::SplitWarp,
        });
        self.prove_all_come(&mut prover, absentees);
        self.answer(prover, Vec::new(), |run, splits: &mut Vec<Split<'u>>| {
            for absence in if is_of_warp { &run.missing_lanes } else { &run.divergences } {
                let site = self.program.event(absence.event).site;
                let Some((cause, decision)) = self.cause(absence).filter(|(cause, _)| causes.contains(cause)) else {
                    continue;
                };
                let is_same = |known: &Split<'u>| {
                    (known.site.node, known.site.frame, known.cause) == (site.node, site.frame, cause)
                };
                if !splits.iter().any(is_same) {
                    let (Absence { present, absent, .. }, witness) =
                        (*absence, self.witness_of_run(run, &[absence.event]));
                    splits.push(Split { site, cause, decision, present, absent, witness });
                }
            }
        })
    }

    /// Whether threads wait at different barriers, so that the order in which a run makes their accesses means nothing.
    pub(super) fn barriers_are_mismatched(&self, run: &Run) -> bool {
        run.divergences
            .iter()
            .any(|absence| self.cause(absence).is_some_and(|(cause, _)| cause == SplitCause::BalancedBranch))
    }

    fn cause(&self, absence: &Absence) -> Option<(SplitCause, Decision<'u>)> {
        if absence.taint.has(Taint::UNDEFINED | Taint::EXCHANGED) {
            return None;
        }
        self.cause_of(absence.event, absence.test, absence.left_loop.is_some())
    }

    /// How the last test of a path keeps threads from an event.
    fn cause_of(&self, event: EventId, test: PathId, has_left_loop: bool) -> Option<(SplitCause, Decision<'u>)> {
        let program = self.program;
        let (decision, site) = (program.path(test).decision?, program.event(event).site);
        let in_same_call = program.trail(site).into_iter().find(|step| step.frame == decision.frame);
        let is_inside = in_same_call.is_some_and(|step| decision.statement.contains(step.node));
        let has = |kind| {
            decision
                .statement
                .descendants_where(|node: Node<'u>| node.kind() != Kind::Lambda)
                .any(|node| node.kind() == kind)
        };
        let is_loop = decision.statement.kind().is_loop();
        let cause = match (is_inside, is_loop) {
            (true, true) => SplitCause::Loop,
            (true, false) if !has_left_loop && self.other_arm_waits(event, test) => SplitCause::BalancedBranch,
            (true, false) if !has_left_loop => SplitCause::Branch,
            _ if has(Kind::Return) || !(has(Kind::Break) || has(Kind::Continue) || has(Kind::Goto)) => {
                SplitCause::Return
            }
            _ => SplitCause::Jump,
        };
        Some((cause, decision))
    }

    /// Whether the threads that fail a test make an operation of the same kind before the arms meet again.
    fn other_arm_waits(&self, event: EventId, test: PathId) -> bool {
        let program = self.program;
        let (fork, own) = (program.path(test), program.event(event));
        self.events().any(|(_, other)| {
            let is_alike = if waits_for_block(own) {
                waits_for_block(other)
            } else {
                std::mem::discriminant(&other.action) == std::mem::discriminant(&own.action)
            };
            is_alike
                && program
                    .tests(other.site.path)
                    .any(|step| step.parent == fork.parent && program.terms.are_opposite(step.test, fork.test))
        })
    }
}
