//! Spin locks, which order the accesses between their taking and their release.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{AccessKind, EventId, Expr, Influence, Term};
use crate::ir::BinaryOp;

impl KernelModel<'_, '_> {
    /// Whether two accesses are made under the same lock.
    pub(super) fn hold_one_lock(&self, first: EventId, second: EventId) -> bool {
        let held = self.locks_around(first);
        !held.is_empty() && self.locks_around(second).iter().any(|lock| held.contains(lock))
    }

    /// Whether an address takes a quotient or a remainder, and so is the same for several threads.
    fn has_folded_index(&self, address: Term) -> bool {
        use BinaryOp::{And, Div, Rem, Shr};
        let folds = |term| matches!(self.program.terms.expr(term), Expr::Binary(Div | Rem | Shr | And, ..));
        self.program
            .below([address], |term| !self.program.terms.varies(term))
            .into_iter()
            .any(|term| self.program.terms.varies(term) && folds(term))
    }

    /// The addresses that a thread waits on before an event, and writes again after it.
    fn locks_around(&self, event: EventId) -> Vec<Term> {
        let program = self.program;
        let waits = self.accesses().filter(|(id, site, access)| {
            let repeats = site.within.and_then(|id| program.loop_at(id).repeats);
            *id < event
                && access.kind == AccessKind::Atomic
                && repeats.is_some_and(|path| self.influence(program.condition(path)).has(Influence::SCHEDULE))
        });
        let is_released = |lock: &Term| {
            self.accesses().any(|(id, _, access)| id > event && access.address == *lock && access.kind.writes())
        };
        // A lock of each thread's own keeps nobody out.
        let is_common = |lock: &Term| {
            !self.influence(*lock).has(Influence::THREAD)
                || self.influence(*lock).has(Influence::DATA)
                || self.has_folded_index(*lock)
        };
        waits.map(|(.., access)| access.address).filter(is_released).filter(is_common).collect()
    }
}
