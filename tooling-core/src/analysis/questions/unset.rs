//! Does a variable that a loop should set get to memory while it has no value?
//!
//! In `int at; for (...) if (keys[k] == key) at = k; out[at] = 1;` no key may match. In `float sum; for (...) sum += v[k];`
//! the first addition already reads it. A variable that is set in one arm of a plain branch is not asked about, since
//! the threads that leave it unset seldom matter.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Carried, Expr, Influence, LoopId, Site, Term};
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::witness::Witness;
use crate::ir::Sort;
use crate::syntax::ast::Node;

/// The most nested choices that are followed in what a loop leaves in a variable.
const MAX_CHOICE_DEPTH: u32 = 4;

pub struct UnsetUse<'u> {
    /// The access whose address or value it is part of.
    pub site: Site<'u>,
    pub assignment: Node<'u>,
    /// The loop computes with its old value. Otherwise the loop may never assign it.
    pub is_accumulated: bool,
    pub witness: Witness<'u>,
}

impl<'u> KernelModel<'_, 'u> {
    pub fn unset_uses(&self) -> Vec<UnsetUse<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let carried = self.loops().flat_map(|id| program.loop_at(id).carried.iter().map(move |own| (id, own)));
        let unset = carried
            .filter(|(_, own)| terms.sort(own.term) != Sort::Bytes && terms.expr(own.initial) == Expr::Undefined);
        unset.filter_map(|(id, own)| self.unset_use(id, own)).collect()
    }

    fn unset_use(&self, id: LoopId, carried: &Carried<'u>) -> Option<UnsetUse<'u>> {
        let (program, terms, repeat) = (self.program, &self.program.terms, self.program.loop_at(id));
        let assignment = carried.plain_assignment()?;
        let is_accumulated = carried.next != carried.term && self.is_computed_from(carried.next, carried.term);
        let kept = if is_accumulated { Vec::new() } else { self.keeps(carried.next, carried.term, MAX_CHOICE_DEPTH)? };
        if !is_accumulated && !kept.iter().any(|goal| self.influence(goal.term).has(Influence::DATA)) {
            return None;
        }
        // A flag that the same loop sets may say whether the variable has a value.
        let is_result = |term: Term| matches!(terms.expr(term), Expr::Final(own, _) if own == id);
        let asks_loop = |site: Site<'u>| program.has_below(program.condition(site.path), is_result);
        let (_, site, _) = self.accesses().find(|(event, site, access)| {
            let mut parts = access.value.into_iter().chain([access.address]);
            event.index() >= repeat.events.end
                && parts.any(|part| self.is_computed_from(part, carried.term))
                && !asks_loop(*site)
        })?;
        let goals = [self.likely_launch(), Goal::of_path(program, repeat.repeats?), kept].concat();
        let mut evaluation = Evaluation::new(program, Inputs::ordinary());
        let may_change = |term| terms.is_input(term) || matches!(terms.expr(term), Expr::Outcome(_));
        evaluation.solve(&goals, &may_change).then_some(())?;
        let decided_by: Vec<_> = goals.iter().map(|goal| goal.term).filter(|term| terms.varies(*term)).collect();
        // A search of a table often finds its item by agreement, as with the offsets of a batch.
        let witness = self.witness(&mut evaluation, &decided_by).low_confidence_if(!is_accumulated);
        Some(UnsetUse { site, assignment, is_accumulated, witness })
    }

    /// Whether a value needs a variable whatever any test says.
    fn is_computed_from(&self, value: Term, variable: Term) -> bool {
        let terms = &self.program.terms;
        let is_arithmetic =
            |term| matches!(terms.expr(term), Expr::Binary(..) | Expr::Unary(..) | Expr::Convert(_) | Expr::Final(..));
        let (mut open, mut seen) = (vec![value], rustc_hash::FxHashSet::default());
        while let Some(term) = open.pop() {
            if is_arithmetic(term) && seen.insert(term) {
                open.extend(terms.expr(term).operands().into_iter().flatten());
            } else if term == variable {
                return true;
            }
        }
        false
    }

    /// The outcomes of tests with which an iteration leaves a variable as it was.
    fn keeps(&self, next: Term, variable: Term, depth: u32) -> Option<Vec<Goal>> {
        match self.program.terms.expr(next) {
            _ if next == variable => Some(Vec::new()),
            Expr::Select(test, then, otherwise) if depth > 0 => {
                [(otherwise, 0), (then, 1)].into_iter().find_map(|(arm, holds)| {
                    Some([self.keeps(arm, variable, depth - 1)?, vec![Goal::equal(test, holds)]].concat())
                })
            }
            _ => None,
        }
    }
}
