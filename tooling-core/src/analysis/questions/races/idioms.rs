//! Forms of a conflict that authors often mean, and that are therefore reported with low confidence.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{AccessKind, EventId, Expr, Influence, Linear, Term};
use crate::analysis::search::Taint;
use crate::analysis::simulate::{Conflict, Touch, may_be_shared};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Call;
use rustc_hash::FxHashSet;

impl KernelModel<'_, '_> {
    pub(super) fn is_often_meant(&self, conflict: &Conflict, is_update: bool) -> bool {
        let touches = [&conflict.first, &conflict.second];
        let [first, second] = touches.map(|touch| self.access(touch.event));
        // Code from before Volta relies on the lanes of a warp running together, and says so with `volatile`.
        let is_volatile = [first, second].iter().flatten().any(|access| access.is_volatile);
        let is_warp_synchronous =
            conflict.is_within_warp && is_volatile && conflict.first.event != conflict.second.event;
        // Data that picks a writer often picks only one, as in a search for a key.
        let picking =
            if conflict.first.thread.block == conflict.second.thread.block { Taint::SCATTERED } else { Taint::LOADED };
        let is_same_statement = conflict.first.event == conflict.second.event;
        let both_picked =
            touches.iter().all(|touch| touch.condition_taint.has(picking) && self.is_picked_by_data(touch));
        let both_write = [first, second].iter().flatten().all(|access| access.kind == AccessKind::Write);
        let is_election = both_picked
            && !self.updates_beside_atomic(conflict)
            && !is_update
            && !touches.iter().any(|touch| self.keeps_extreme(touch.event))
            && (is_same_statement
                || conflict.shared.is_none() && !both_write
                || conflict.shared.is_some() && both_write);
        let is_scatter = conflict.shared.is_none()
            && is_update
            && !self.updates_beside_atomic(conflict)
            && self.is_by_data(conflict)
            && second.is_some_and(|access| {
                self.may_be_permutation(access.address) && !self.is_index_of_atomic(access.address)
                    || self.is_set_first(access.address)
            });
        // A loop runs into the next row only if its caller gives it a bound that is longer than a row.
        let has_open_bound = |touch: &&Touch| {
            let tests = self.program.tests(self.program.event(touch.event).site.path).map(|path| path.test);
            tests
                .filter(|test| self.program.terms.within(*test).is_some())
                .any(|test| self.influence(test).has(Influence::INPUT))
        };
        let is_by_long_row = conflict.shared.is_none()
            && conflict.is_across_iterations
            && both_write
            && !is_update
            && touches.iter().any(has_open_bound);
        // A loop of compare-and-swap starts from a plain read, and repeats if that was stale.
        let is_swap = |touch: &&Touch| {
            let call = Call::cast(self.program.event(touch.event).site.node);
            call.and_then(Call::callee).is_some_and(|callee| callee.name().starts_with("atomicCAS"))
        };
        let seeds_swap = touches.iter().any(is_swap)
            && [first, second].iter().flatten().any(|access| access.kind == AccessKind::Read);
        let is_repeated_by_blocks = is_same_statement
            && both_write
            && !is_update
            && conflict.first.thread.index == conflict.second.thread.index
            && self.all_blocks_do_the_same();
        // A stale value only lets through an atomic minimum or maximum that then changes nothing.
        let peeks = [first, second].iter().flatten().any(|access| access.kind == AccessKind::Read)
            && touches
                .iter()
                .any(|touch| self.kind_of(touch.event) == AccessKind::Atomic && self.keeps_extreme(touch.event));
        peeks
            || is_warp_synchronous
            || is_election
            || is_scatter
            || seeds_swap
            || is_by_long_row
            || is_repeated_by_blocks
            || self.are_in_slices_of_loaded_length(conflict)
    }

    /// Whether both addresses are `thread * length + offset`, where only the thread differs and the length is loaded. The
    /// threads then meet only if that length is too small for the offsets, and whoever stored it has seen to that.
    fn are_in_slices_of_loaded_length(&self, conflict: &Conflict) -> bool {
        let start_of_slice = |touch: &Touch| {
            let mut address = Linear::of(self.program, self.access(touch.event)?.address);
            let is_thread = |factor: &Term| matches!(self.program.terms.expr(*factor), Expr::Thread(_));
            address.0.retain(|product, _| product.iter().any(is_thread));
            let has_loaded_length =
                |product: &Vec<Term>| product.iter().any(|factor| self.influence(*factor).has(Influence::DATA));
            (!address.0.is_empty() && address.0.keys().all(has_loaded_length)).then_some(address)
        };
        let first = start_of_slice(&conflict.first);
        first.is_some()
            && first == start_of_slice(&conflict.second)
            && conflict.first.thread.index != conflict.second.thread.index
    }

    /// Whether a branch on data leads to an access. The bounds of a loop pick no single thread.
    fn is_picked_by_data(&self, touch: &Touch) -> bool {
        self.program.tests(self.program.event(touch.event).site.path).any(|path| {
            self.influence(path.test).has(Influence::DATA)
                && path.decision.is_none_or(|decision| !decision.statement.kind().is_loop())
        })
    }

    /// Whether a store is made only after its value was compared with the element's, as in `if (x < *best) *best = x`.
    fn keeps_extreme(&self, store: EventId) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let Some(access) = self.access(store).filter(|access| access.value.is_some_and(|value| terms.varies(value)))
        else {
            return false;
        };
        let is_old_value = |term| matches!(terms.expr(terms.bare(term)), Expr::Outcome(load) if self.access(load).is_some_and(|load| load.address == access.address));
        terms.conjuncts(program.condition(program.event(store).site.path)).into_iter().any(
            |test| matches!(terms.expr(test), Expr::Binary(BinaryOp::Less, a, b) if is_old_value(a) || is_old_value(b)),
        )
    }

    /// Whether nothing tells one block from another, so that all of them store the same values.
    fn all_blocks_do_the_same(&self) -> bool {
        let differs = Influence::BLOCK | Influence::SCHEDULE | Influence::LOST;
        let written: FxHashSet<_> = (self.accesses())
            .filter(|(.., access)| access.kind.writes() && !may_be_shared(self.program, access.address))
            .map(|(.., access)| self.program.buffer(access.address))
            .collect();
        self.accesses().all(|(id, _, access)| {
            let reads_output =
                access.kind != AccessKind::Write && written.contains(&self.program.buffer(access.address));
            let mut terms = self.terms_of(id).into_iter().chain(access.value);
            !reads_output && !terms.any(|term| self.influence(term).has(differs))
        })
    }

    /// The loaded values that an address is computed from.
    fn loads_in(&self, address: Term) -> Vec<Term> {
        let is_outcome = |term| matches!(self.program.terms.expr(term), Expr::Outcome(_));
        self.program.below([address], is_outcome).into_iter().filter(|term| is_outcome(*term)).collect()
    }

    /// Whether two addresses are computed from a common loaded index.
    pub(super) fn is_by_one_index(&self, addresses: &[Term]) -> bool {
        let [first, second] = addresses else { return false };
        let of_second = self.loads_in(*second);
        self.loads_in(*first).iter().any(|load| of_second.contains(load))
    }

    /// Whether the kernel gives a loaded index to an atomic operation too, which says that its values repeat.
    fn is_index_of_atomic(&self, address: Term) -> bool {
        let own = self.loads_in(address);
        let mut atomics = self.accesses().filter(|(.., access)| access.kind == AccessKind::Atomic);
        !own.is_empty()
            && atomics.any(|(.., atomic)| self.loads_in(atomic.address).iter().any(|load| own.contains(load)))
    }

    /// Whether a thread also sets an element outright, and so takes it for its own.
    fn is_set_first(&self, address: Term) -> bool {
        let is_outcome = |term| matches!(self.program.terms.expr(term), Expr::Outcome(_));
        let is_load_of_it = |term| matches!(self.program.terms.expr(term), Expr::Outcome(load) if self.access(load).is_some_and(|load| load.address == address));
        self.accesses().any(|(.., access)| {
            access.address == address
                && access.kind == AccessKind::Write
                && !self.program.below(access.value, is_outcome).into_iter().any(is_load_of_it)
        })
    }

    /// Whether an index is a whole integer loaded once for each item, as one from a list of distinct positions is.
    /// One that is masked, divided, narrow or made from a float folds many values onto few elements.
    fn may_be_permutation(&self, address: Term) -> bool {
        let terms = &self.program.terms;
        let is_outcome = |term| matches!(terms.expr(term), Expr::Outcome(_));
        let by_data = self
            .program
            .below([address], is_outcome)
            .into_iter()
            .filter(|term| self.influence(*term).has(Influence::DATA));
        by_data.into_iter().all(|term| match terms.expr(term) {
            Expr::Binary(BinaryOp::Rem | BinaryOp::And | BinaryOp::Shr | BinaryOp::Div | BinaryOp::Min, ..) => false,
            Expr::Outcome(_) => {
                terms.sort(term).is_integer() && terms.sort(term).bits() >= 32 || terms.sort(term) == Sort::Bytes
            }
            _ => terms.sort(term) != Sort::Float,
        })
    }
}
