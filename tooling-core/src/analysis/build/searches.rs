//! Loops of the host that search data which is not followed, as those that read a command line do.
//!
//! After `for (...) if (matches(argv[i])) size = atoi(argv[i]);`, `size` has its first value unless the search had a hit,
//! and else any value. Whether it had one, and that value, become inputs. A witness can then choose them, and a proof
//! needs nothing of the loop.

use super::Builder;
use crate::analysis::program::{Expr, LoopId, Name, ObjectId, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use rustc_hash::FxHashMap;

impl Builder<'_, '_> {
    /// What a variable holds after a search. `hits` has the condition for each test that the loop is known to make.
    pub(super) fn search_result(
        &mut self,
        id: LoopId,
        variable: ObjectId,
        contents: Term,
        hits: &mut FxHashMap<Term, Term>,
    ) -> Option<Term> {
        let terms = &self.program.terms;
        let (Expr::Carried(own, index), sort) = (terms.expr(contents), terms.sort(contents)) else { return None };
        if self.is_device() || own != id || !sort.is_integer() {
            return None;
        }
        let carried = self.program.carried(id, index);
        let (test, found) = self.assignment_in(contents, carried.next)?;
        let terms = &self.program.terms;
        let is_settled = terms.within(found) < Some(id);
        if !self.tests_unknown_data(id, test) || !is_settled && !self.may_be_any_value(id, found) {
            return None;
        }
        let name = match self.program.frame(self.frame).call {
            Some(call) => Name::Expression(call.node),
            None => Name::Variable(self.program.object(variable).kind.variable()?),
        };
        let terms = &mut self.program.terms;
        // Ordinary inputs are no hit, so that the first run has the program's defaults.
        let is_hit = *hits.entry(test).or_insert_with(|| {
            let (count, one) =
                (terms.fresh(Expr::Unknown(0), Sort::INT, self.within, false), terms.constant(1, Sort::INT));
            terms.binary(BinaryOp::Equal, count, one)
        });
        let value = if is_settled { found } else { terms.fresh(Expr::Unknown(0), sort, self.within, false) };
        let result = terms.select(is_hit, value, carried.initial);
        if !is_settled {
            self.program.names.insert(value, name);
        }
        Some(result)
    }

    /// The test and the value of `if (test) variable = value`. For a flag, that is kept as `!(!test && !flag)`.
    fn assignment_in(&mut self, variable: Term, next: Term) -> Option<(Term, Term)> {
        let terms = &mut self.program.terms;
        match terms.expr(next) {
            Expr::Select(test, value, kept) if kept == variable => Some((test, value)),
            Expr::Select(test, kept, value) if kept == variable => Some((terms.not(test), value)),
            Expr::Unary(UnaryOp::Not, neither) if let Expr::Binary(BinaryOp::And, a, b) = terms.expr(neither) => {
                let (missed, _) =
                    [(a, b), (b, a)].into_iter().find(|(_, other)| terms.are_opposite(*other, variable))?;
                Some((terms.not(missed), Term::TRUE))
            }
            _ => None,
        }
    }

    fn is_unknown_in(&self, id: LoopId, term: Term) -> bool {
        self.program.terms.is_input(term) && self.program.terms.within(term) >= Some(id)
    }

    fn tests_unknown_data(&self, id: LoopId, test: Term) -> bool {
        let stops = |term| {
            self.program.terms.within(term) < Some(id) || matches!(self.program.terms.expr(term), Expr::Carried(..))
        };
        self.program.below([test], stops).into_iter().any(|term| self.is_unknown_in(id, term))
    }

    fn may_be_any_value(&self, id: LoopId, value: Term) -> bool {
        match self.program.terms.expr(value) {
            Expr::Select(_, a, b) => self.may_be_any_value(id, a) || self.may_be_any_value(id, b),
            Expr::Convert(inner) if self.program.terms.sort(inner).bits() >= 32 => self.may_be_any_value(id, inner),
            _ => self.is_unknown_in(id, value),
        }
    }
}
