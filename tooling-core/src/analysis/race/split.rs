//! Conditions that send the threads of a block, or the lanes of a warp, different ways.

use super::lanes::{Evaluator, Iteration, Lanes};
use super::shape::{MAX_THREADS, launch_bound};
use crate::analysis::trace::terms::{Expr, Op};
use crate::analysis::{Condition, Reason, Site, Trace};

impl<'u> Trace<'u> {
    /// Whether some threads of a block, or with `lanes` of a warp of that many, may meet a condition of a site while
    /// others do not.
    pub fn splits(&self, condition: &Condition<'u>, site: Site<'u>, lanes: Option<usize>) -> bool {
        let traits = self.terms.traits(condition.term);
        if !traits.varies || traits.pooled || traits.lost && !traits.data && lanes.is_some() {
            return false;
        }
        if traits.data || traits.lost {
            return lanes.is_none();
        }
        // A loop that steps by a constant assumes a block of that size, which a small block stands in for.
        let bound = launch_bound(self).unwrap_or(MAX_THREADS);
        let threads = if condition.reason == Reason::Loop && !traits.unknown { bound.min(32) } else { bound };
        let rows = if self.axes[1] || self.axes[2] { (threads / 32).max(1) } else { 1 };
        let layers = if self.axes[2] && rows > 1 { 2 } else { 1 };
        let free = vec![false; self.terms.len()];
        let mut evaluator = Evaluator::new(&self.terms, &free, [threads / rows, rows / layers, layers]);
        let count = evaluator.threads();
        let differs = |values: Lanes| {
            (0..count).any(|thread| values.at(thread) != values.at(thread - thread % lanes.unwrap_or(count)))
        };
        let is_split = |values: Lanes| differs(values.apply(Op::Equal, &Lanes::Same(0)));
        let first = Iteration::default();
        // An unknown bound can fall between any two distances from it. A thread index on both sides cancels.
        if traits.unknown {
            let mut open = vec![condition.term];
            while let Some(term) = open.pop() {
                match self.terms.expr(term) {
                    Expr::Not(_) | Expr::Select(..) | Expr::Binary(Op::And, ..) => open.extend(self.terms.parts(term)),
                    Expr::Binary(Op::Less | Op::LessUnsigned, a, b)
                        if !self.depends_on_thread(b) && self.terms.is_whole_steps(a, b) => {}
                    Expr::Binary(Op::Less | Op::LessUnsigned | Op::Equal, a, b)
                        if differs(evaluator.value(a, first).apply(Op::Sub, &evaluator.value(b, first))) =>
                    {
                        return true;
                    }
                    _ if is_split(evaluator.value(term, first)) => return true,
                    _ => {}
                }
            }
            return false;
        }
        let depth = (traits.loops.max(1).ilog2() as usize).min(self.loops_around(site).len());
        (0..if traits.loops == 0 { 1 } else { 64 })
            .any(|count| is_split(evaluator.value(condition.term, first.with(depth, count))))
    }
}
