//! Counting into an element that each thread's data chooses, as a histogram does.

use crate::analysis::trace::terms::{Expr, Op, Source};
use crate::analysis::{Access, AccessKind, Term, Trace};
use rustc_hash::FxHashSet;

impl<'u> Trace<'u> {
    /// Whether many threads add a constant, with no atomic, to an element that nothing but their data chooses.
    pub(super) fn counts_by_data(&self, access: &Access<'u>) -> bool {
        let adds_constant =
            matches!(self.terms.expr(access.value), Expr::Binary(Op::Add, _, step) if self.terms.value(step).is_some());
        // Only a bounds check against an unknown surely lets several threads through.
        let lets_many_through = |&(term, _): &(Term, bool)| {
            let traits = self.terms.traits(term);
            let is_bound = matches!(self.terms.expr(term), Expr::Binary(Op::Less | Op::LessUnsigned, ..));
            !traits.lost && (!traits.varies || is_bound && traits.unknown && !traits.data)
        };
        access.kind == AccessKind::Update
            && adds_constant
            && self.terms.traits(access.offset).data
            && self.varies_by_loads_alone(access.offset)
            && self.literals(access.site).iter().all(lets_many_through)
    }

    fn varies_by_loads_alone(&self, offset: Term) -> bool {
        let (mut open, mut seen) = (vec![offset], FxHashSet::default());
        while let Some(term) = open.pop() {
            match self.terms.expr(term) {
                _ if self.terms.traits(term).lost => return false,
                _ if !self.depends_on_thread(term) || !seen.insert(term) => {}
                Expr::Unknown { source: Source::Input, .. } => {}
                Expr::Thread(_) | Expr::Unknown { .. } => return false,
                _ => open.extend(self.terms.parts(term)),
            }
        }
        true
    }
}
