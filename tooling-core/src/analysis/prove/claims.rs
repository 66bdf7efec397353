//! Elections by compare-and-swap.
//!
//! In `if (atomicCAS(owner, 0, 1) == 0) *winner = threadIdx.x`, the first thread that finds 0 leaves 1. If the kernel writes
//! `owner` nowhere else, no other thread finds 0 there, and the store has no rival.

use super::Prover;
use crate::analysis::encode::{ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, EventId, Term, Usage};
use gpu_model::logic::Formula;

impl<'p, 'u> KernelModel<'p, 'u> {
    /// What holds of any two different threads: they do not both win a claim to one address.
    pub(super) fn have_one_winner(&self, prover: &mut Prover<'_, 'p, 'u>, threads: [ThreadId; 2]) -> Formula {
        let mut facts = Vec::new();
        for used in self.uses() {
            let Usage::Claim { swap } = used.usage else { continue };
            let Some(address) = self.address_of_final_claim(swap) else { continue };
            let encoder = &mut prover.encoder;
            let claims = threads.map(|thread| {
                let view = encoder.as_thread(View::FIRST, thread);
                let [target] = encoder.targets(address, view)?[..] else { return None };
                let wins = [encoder.path(used.site.path, view), encoder.truth(used.term, view)];
                Some((encoder.logic.all(wins), target.offset))
            });
            if let [Some((first_wins, first_offset)), Some((second_wins, second_offset))] = claims {
                let is_same_place = encoder.logic.equal(first_offset, second_offset);
                let both_win = encoder.logic.all([first_wins, second_wins, is_same_place]);
                facts.push(encoder.logic.not(both_win));
            }
        }
        prover.encoder.logic.all(facts)
    }

    /// The address of a swap that each thread makes at most once, in global memory that nothing else in the kernel changes.
    fn address_of_final_claim(&self, swap: EventId) -> Option<Term> {
        let (program, access) = (self.program, self.access(swap)?);
        let root = program.root(access.address).filter(|root| program.is_global_memory(*root))?;
        let may_be_it =
            |address| program.roots(address).iter().any(|other| *other == root || program.terms.varies(*other));
        let is_changed = self.events().any(|(id, event)| match event.action {
            Action::Access(other) => id != swap && other.kind.writes() && may_be_it(other.address),
            Action::Escape { address, may_write } => may_write && may_be_it(address),
            _ => false,
        });
        let is_repeated = program.event(swap).site.within.is_some_and(|id| id.index() >= self.start.loops);
        (!is_changed && !is_repeated && !access.is_for_block_only).then_some(access.address)
    }
}
