//! Where the host rounds the grid up and no buffer's size is known: does a thread past the last item get to memory?

use super::bounds::{Limit, StrayAccess};
use super::{buffer_name, integer_inputs};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, Expr, Influence, Linear, ObjectKind, Site, Term};
use crate::analysis::reproducer::Passed;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::Thread;
use crate::ir::{BinaryOp, Sort, arithmetic};

/// A dividend that leaves a tail however the quotient is rounded up.
const RAGGED_DIVIDEND: i64 = 1356;

/// A quotient that a grid's size is computed from.
#[derive(Clone, Copy)]
struct Quotient {
    dividend: Term,
    divisor: Term,
    is_shift: bool,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(super) fn unguarded_tails(&self) -> Vec<StrayAccess<'u>> {
        if self.site.is_none() {
            return Vec::new();
        }
        (0..3).flat_map(|axis| self.tails_along(axis).unwrap_or_default()).collect()
    }

    fn quotient_in(&self, term: Term, depth: u32) -> Option<Quotient> {
        let terms = &self.program.terms;
        match terms.expr(term) {
            Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Shr), dividend, divisor) => {
                Some(Quotient { dividend, divisor, is_shift: op == BinaryOp::Shr })
            }
            Expr::Select(_, a, b) | Expr::Binary(BinaryOp::Add | BinaryOp::Max | BinaryOp::Min, a, b) if depth > 0 => {
                self.quotient_in(a, depth - 1).or_else(|| self.quotient_in(b, depth - 1))
            }
            Expr::Convert(inner) | Expr::Unary(_, inner) => self.quotient_in(inner, depth),
            _ => None,
        }
    }

    /// With constant sizes the quotient is folded away. The items are then the argument that ends in the last of several blocks.
    fn constant_items(&self, axis: usize) -> Option<i64> {
        let terms = &self.program.terms;
        let (blocks, threads) =
            (terms.value(self.launch.grid[axis]).filter(|blocks| *blocks > 2)?, terms.value(self.launch.block[axis])?);
        let numbers = self.arguments.iter().filter(|argument| terms.sort(**argument).is_integer());
        let items = numbers
            .filter_map(|argument| terms.value(*argument))
            .filter(|items| *items <= blocks.saturating_mul(threads))
            .max()?;
        (threads > 1 && items % threads != 0 && items / threads + 1 == blocks).then_some(items)
    }

    /// The number of items, if the grid is that number divided by the block's size and rounded up, with a remainder.
    fn items(&self, quotient: Quotient, axis: usize, evaluation: &mut Evaluation<'p, 'u>) -> Option<i64> {
        let program = self.program;
        let mut integer = |term: Term| {
            Some(arithmetic::convert(evaluation.exact(term)? as i64, program.terms.sort(term), Sort::LONG))
        };
        let (dividend, divisor) = (integer(quotient.dividend)?, integer(quotient.divisor)?);
        let divisor = if quotient.is_shift { 1i64.checked_shl(divisor as u32)? } else { divisor };
        let (blocks, threads) = (integer(self.launch.grid[axis])?, integer(self.launch.block[axis])?);
        // The three ways to round up: `(n + d - 1) / d`, `(n - 1) / d + 1`, and `n / d` with one more block.
        let sum = Linear::of(program, quotient.dividend);
        // A number of items that is itself a quotient stands for several elements each, and a guard may count those,
        // unless the kernel is given that very quotient.
        let is_quotient =
            |term: Term| matches!(program.terms.expr(term), Expr::Binary(BinaryOp::Div | BinaryOp::Shr, ..));
        let is_argument = |term: Term| {
            self.arguments.iter().any(|argument| Linear::of(program, *argument) == Linear::of(program, term))
        };
        if sum.factors().any(|factor| is_quotient(factor) && !is_argument(factor)) {
            return None;
        }
        let written_divisor =
            if quotient.is_shift { Linear::number(divisor) } else { Linear::of(program, quotient.divisor) };
        let has_divisor = match written_divisor.as_constant() {
            Some(constant) => {
                sum.constant_part() >= constant - 2 && constant > 2 || sum.constant_part() == constant - 1
            }
            None => written_divisor.0.keys().all(|product| sum.0.contains_key(product)),
        };
        let items = if has_divisor { dividend - divisor + 1 } else { dividend + i64::from(sum.constant_part() == -1) };
        // Some hosts round up and then add a block to be safe.
        let spare_blocks = if has_divisor { 0..=1 } else { 0..=0 };
        (divisor == threads
            && items > 1
            && items % threads != 0
            && spare_blocks.contains(&(blocks - (items / threads + 1))))
        .then_some(items)
    }

    fn tails_along(&self, axis: usize) -> Option<Vec<StrayAccess<'u>>> {
        let program = self.program;
        let quotient = self.quotient_in(self.launch.grid[axis], 3);
        let constant_items = self.constant_items(axis);
        if quotient.is_none() && constant_items.is_none() {
            return None;
        }
        let is_unsized = |address| {
            let roots = program.roots(address);
            !roots.is_empty()
                && roots.into_iter().all(|root| {
                    program.object_at(root).is_none_or(|object| {
                        let object = program.object(object);
                        object.bytes.is_none() && !object.kind.is_shared()
                            || matches!(object.kind, ObjectKind::TensorData { .. })
                    })
                })
        };
        let suspects: Vec<_> = self
            .accesses()
            .filter(|(_, _, access)| {
                let influence = self.influence(access.address);
                influence.has(Influence::thread(axis))
                    && influence.has(Influence::block(axis))
                    && !influence.has(Influence::DATA | Influence::LOST)
                    && is_unsized(access.address)
            })
            .collect();
        let known =
            integer_inputs(program, quotient.into_iter().flat_map(|quotient| [quotient.dividend, quotient.divisor]));
        suspects.first()?;
        let goals = self.likely_launch();
        let with_tail = |inputs: Inputs, goals: &[Goal]| {
            let mut evaluation = self.solved(inputs, goals)?;
            quotient
                .map_or(constant_items, |quotient| self.items(quotient, axis, &mut evaluation))
                .map(|items| (evaluation, items))
        };
        // Where the items are a difference, as in `end - begin`, equal inputs leave none.
        let (evaluation, items) = with_tail(Inputs::ordinary(), &goals).or_else(|| {
            with_tail(Inputs::ordinary(), &[&goals[..], &[Goal::equal(quotient?.dividend, RAGGED_DIVIDEND)]].concat())
        })?;
        let threads = evaluation.clone().number(self.launch.block[axis]);
        let thread_at = |item: i64| {
            let along = |value: i64| std::array::from_fn(|other| if other == axis { value } else { 0 });
            Thread { block: along(item / threads), index: along(item % threads) }
        };
        // The last thread of the block before, which must have the item before the last block's first.
        let earlier = (items / threads * threads - 1).max(0);
        let mut views =
            [earlier, items - 1, items].map(|item| self.as_thread(evaluation.inputs().clone(), thread_at(item)));
        // An index that is the thread's number in the grid does not change if a whole block moves into `threadIdx`.
        let mut shifted = thread_at(items);
        (shifted.block[axis], shifted.index[axis]) = (shifted.block[axis] - 1, shifted.index[axis] + threads);
        let mut shifted = self.as_thread(evaluation.inputs().clone(), shifted);
        // `n / d + 1` blocks are just what `n + 1` items need, so a guard that lets only one more in may be meant.
        let fits_one_more = quotient.is_some_and(|Quotient { dividend, .. }| {
            Linear::of(program, dividend).constant_part() == 0 && evaluation.clone().number(dividend) == items
        });
        let mut next = self.as_thread(evaluation.inputs().clone(), thread_at(items + 1));
        let (mut of_items, of_block) = (known.clone(), integer_inputs(program, self.launch.block));
        of_items.retain(|input| !of_block.contains(input));
        let mut found: Vec<StrayAccess<'u>> = Vec::new();
        for (id, site, access) in suspects {
            let is_by_number = items < threads || shifted.exact(access.address) == views[2].exact(access.address);
            if is_by_number
                && found.iter().all(|other| other.site.node != site.node)
                && self.overhangs(site, access, axis, &known, &mut views)
            {
                let may_be_meant = fits_one_more && !next.holds(program.condition(site.path));
                let mut witness = self.witness(&mut views[2], &self.terms_of(id)).low_confidence_if(may_be_meant);
                // The buffer ends where the first item that does not exist would be.
                for passed in &mut witness.arguments {
                    if let Passed::Pointer { root, bytes: bytes @ None, .. } = passed
                        && program.root(access.address) == Some(*root)
                    {
                        *bytes = Some(views[2].number(access.address) - views[2].number(*root));
                    }
                }
                let name = buffer_name(site.node).unwrap_or_else(|| site.node.text());
                let is_write = access.kind.writes();
                found.push(StrayAccess {
                    site,
                    thread: thread_at(items),
                    is_write,
                    name,
                    index: items,
                    length: items,
                    limit: Limit::Items { axis },
                    count: self.parameter_for(items, &of_items, &mut views[2]),
                    witness,
                });
            }
        }
        Some(found)
    }

    /// Whether a test compares an index with a multiple of the size that another test compares it with.
    fn is_loose(&self, test: Term, known: &[Term]) -> bool {
        let terms = &self.program.terms;
        let Expr::Binary(BinaryOp::Less, index, bound) = terms.expr(test) else { return false };
        let Expr::Binary(BinaryOp::Mul, a, b) = terms.expr(terms.bare(bound)) else { return false };
        let is_tested = |size: Term| {
            known.contains(&terms.bare(size))
                && terms.find(Expr::Binary(BinaryOp::Less, index, size), Sort::BOOL).is_some()
        };
        is_tested(a) || is_tested(b)
    }

    /// Whether the first thread past the items makes an access beyond that of the last item.
    fn overhangs(
        &self,
        site: Site<'u>,
        access: &Access,
        axis: usize,
        known: &[Term],
        views: &mut [Evaluation<'p, 'u>; 3],
    ) -> bool {
        let (program, condition) = (self.program, self.program.condition(site.path));
        let [first, last, past] = views.each_mut().map(|view| view.exact(access.address));
        // A test against another size, or of data, may be a guard for reasons that the source does not show.
        let may_guard = |test: Term| {
            let influence = self.influence(test);
            let is_of_other_size = || {
                integer_inputs(program, [test]).iter().any(|input| !known.contains(input))
                    && !self.is_loose(test, known)
            };
            influence.has(Influence::thread(axis) | Influence::block(axis))
                && (influence.has(Influence::DATA | Influence::LOST) || is_of_other_size())
        };
        // Where several threads share an item, as a warp may, the address follows the lane and not the thread's number.
        let follows_lane = || {
            let is_lane = |term: Term| {
                matches!(program.terms.expr(term), Expr::Binary(BinaryOp::Rem | BinaryOp::And, ..))
                    && !self.influence(term).has(Influence::BLOCK)
                    && self.influence(term).has(Influence::THREAD)
            };
            program.has_below(access.address, is_lane)
        };
        first.is_some()
            && first < last
            && last < past
            && !follows_lane()
            && views.iter_mut().all(|view| view.holds(condition))
            && !program.terms.conjuncts(condition).into_iter().any(may_guard)
    }
}
