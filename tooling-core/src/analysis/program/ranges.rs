//! Bounds on integers, from their types, the launch, and the tests on the way. They take sizes not to be
//! negative, so they rank findings and answer queries, and no proof rests on them.

use super::{Expr, PathId, Program, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::Interval;
use rustc_hash::FxHashMap;

/// How far up a path its tests are used.
const MAX_TESTS: usize = 200;

pub fn interval_of(sort: Sort) -> Interval {
    Interval::new(sort.least(), sort.greatest())
}

/// `smaller + gap <= larger`.
#[derive(Clone, Copy)]
struct Order {
    smaller: Term,
    larger: Term,
    gap: i128,
}

/// The bounds at one point of a program.
pub struct Ranges<'p, 'u> {
    program: &'p Program<'u>,
    /// The grid and the block, in a kernel.
    extents: Option<([Term; 3], [Term; 3])>,
    orders: FxHashMap<Term, Vec<Order>>,
    limits: FxHashMap<Term, Interval>,
    known: FxHashMap<Term, Interval>,
}

impl<'p, 'u> Ranges<'p, 'u> {
    pub fn new(program: &'p Program<'u>, paths: &[PathId]) -> Self {
        let mut ranges = Self {
            program,
            extents: None,
            orders: FxHashMap::default(),
            limits: FxHashMap::default(),
            known: FxHashMap::default(),
        };
        for path in paths.iter().flat_map(|path| program.tests(*path).take(MAX_TESTS)) {
            program.terms.conjuncts(path.test).into_iter().for_each(|test| ranges.assume(test, true));
        }
        ranges
    }

    /// Adds what holds in a kernel whose launch succeeded.
    pub fn in_kernel(mut self, grid: [Term; 3], block: [Term; 3]) -> Self {
        let limits = self.program.unit.limits();
        for (extent, limit) in
            grid.into_iter().zip(gpu_model::effects::limits::USUAL_GRID).chain(block.into_iter().zip(limits.block))
        {
            self.limit(extent, Interval::new(1, limit.into()));
        }
        self.extents = Some((grid, block));
        self
    }

    pub fn limit(&mut self, term: Term, interval: Interval) {
        let known = self.limits.entry(term).or_insert(interval);
        *known = known.meet(interval);
    }

    fn assume(&mut self, test: Term, holds: bool) {
        match self.program.terms.expr(test) {
            Expr::Unary(UnaryOp::Not, inner) => self.assume(inner, !holds),
            Expr::Binary(BinaryOp::Less, a, b) if holds => self.order(a, b, 1),
            Expr::Binary(BinaryOp::Less, a, b) => self.order(b, a, 0),
            Expr::Binary(BinaryOp::Equal, a, b) if holds => {
                self.order(a, b, 0);
                self.order(b, a, 0);
            }
            _ => {}
        }
    }

    fn order(&mut self, smaller: Term, larger: Term, gap: i128) {
        let terms = &self.program.terms;
        if !terms.sort(smaller).is_integer() {
            return;
        }
        // A test of a widened value bounds the value itself. Sizes are taken not to be negative.
        let widened_from = |term| match terms.expr(term) {
            Expr::Convert(inner)
                if terms.sort(inner).is_integer() && terms.sort(inner).bits() <= terms.sort(term).bits() =>
            {
                Some(inner)
            }
            _ => None,
        };
        for term in std::iter::successors(Some(smaller), |term| widened_from(*term)) {
            self.orders.entry(term).or_default().push(Order { smaller: term, larger, gap });
        }
        for term in std::iter::successors(Some(larger), |term| widened_from(*term)) {
            self.orders.entry(term).or_default().push(Order { smaller, larger: term, gap });
        }
    }

    pub fn of(&mut self, term: Term) -> Interval {
        if let Some(known) = self.known.get(&term) {
            return *known;
        }
        let sort = self.program.terms.sort(term);
        let whole = interval_of(sort);
        // A term that bounds itself through a test or a loop sees its type's bounds meanwhile.
        self.known.insert(term, whole);
        let mut interval =
            self.unwrapped(term).filter(|exact| sort.is_integer() && exact.is_within(whole)).unwrap_or(whole);
        interval = self.limits.get(&term).map_or(interval, |limit| interval.meet(*limit));
        self.known.insert(term, interval);
        if self.program.terms.value(term).is_none() {
            for order in self.orders.get(&term).cloned().unwrap_or_default() {
                if order.smaller == term {
                    interval.greatest = interval.greatest.min(self.of(order.larger).greatest - order.gap);
                } else {
                    interval.least = interval.least.max(self.of(order.smaller).least + order.gap);
                }
            }
        }
        self.known.insert(term, interval);
        interval
    }

    /// The bounds that a term would have in unlimited precision, given those of its operands.
    pub fn unwrapped(&mut self, term: Term) -> Option<Interval> {
        let terms = &self.program.terms;
        let below = |extent: Interval| Interval::new(0, extent.greatest - 1);
        Some(match terms.expr(term) {
            Expr::Constant(value) => Interval::point(terms.sort(term).exact(value)),
            Expr::Thread(axis) => below(self.of(self.extents?.1[usize::from(axis)])),
            Expr::Block(axis) => below(self.of(self.extents?.0[usize::from(axis)])),
            Expr::Property(..) => Interval::new(0, terms.sort(term).greatest()),
            Expr::Convert(inner) if terms.sort(inner).is_integer() => {
                let inner = self.of(inner);
                // A signed size that becomes unsigned keeps its upper bound, unless it is surely negative.
                if terms.sort(term).is_signed() || inner.greatest < 0 || terms.varies(term) {
                    inner
                } else {
                    Interval::new(inner.least.max(0), inner.greatest)
                }
            }
            Expr::Select(test, a, b) => self.choice(test, a, b),
            Expr::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::FirstSet, _) => {
                Interval::new(0, terms.sort(term).bits().into())
            }
            Expr::Binary(op, a, b) if terms.sort(a).is_integer() => Self::apply(op, self.of(a), self.of(b))?,
            Expr::Carried(id, index) => {
                self.carried(term, self.program.carried(id, index).initial, self.program.carried(id, index).next)?
            }
            _ => return None,
        })
    }

    /// `x < limit ? f(x) : limit` is bounded by what the test says in its first arm.
    fn choice(&mut self, test: Term, then: Term, otherwise: Term) -> Interval {
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(arm, holds)| {
            let is_simple = !matches!(self.program.terms.expr(arm), Expr::Select(..) | Expr::Constant(_));
            if !is_simple
                || self.known.len() > MAX_TESTS
                || !matches!(self.program.terms.expr(test), Expr::Binary(BinaryOp::Less, ..))
            {
                return self.of(arm);
            }
            // What is known already stays, so only the compared values and the arm are looked at again.
            let outer = (self.orders.clone(), self.known.clone());
            self.assume(test, holds);
            for term in self.program.terms.expr(test).operands().into_iter().flatten().chain([arm]) {
                self.known.remove(&term);
                self.known.remove(&self.program.terms.bare(term));
            }
            let interval = self.of(arm);
            (self.orders, self.known) = outer;
            self.of(arm).meet(interval)
        });
        then.join(otherwise)
    }

    fn carried(&mut self, variable: Term, initial: Term, next: Term) -> Option<Interval> {
        let terms = &self.program.terms;
        let (initial, whole) = (self.of(initial), interval_of(terms.sort(variable)));
        let (rising, falling) =
            (Interval::new(initial.least, whole.greatest), Interval::new(whole.least, initial.greatest));
        if let Some(step) = self.program.step(variable) {
            let amount = self.of(step.amount);
            return (amount.least >= 0).then_some(if step.is_subtracted { falling } else { rising });
        }
        match terms.expr(next) {
            Expr::Binary(BinaryOp::Div | BinaryOp::Shr, a, _) if a == variable && initial.least >= 0 => {
                Some(Interval::new(0, initial.greatest))
            }
            Expr::Binary(BinaryOp::Mul | BinaryOp::Shl, a, b)
                if a == variable && initial.least >= 0 && terms.value(b) > Some(0) =>
            {
                Some(rising)
            }
            _ => None,
        }
    }

    fn apply(op: BinaryOp, a: Interval, b: Interval) -> Option<Interval> {
        let corners = |f: fn(i128, i128) -> i128| a.at_corners(b, f);
        let is_shift = b.is_within(Interval::new(0, 62));
        Some(match op {
            BinaryOp::Add => corners(|a, b| a + b),
            BinaryOp::Sub => corners(|a, b| a - b),
            BinaryOp::Mul => corners(i128::saturating_mul),
            BinaryOp::Min => corners(i128::min),
            BinaryOp::Max => corners(i128::max),
            BinaryOp::Div if b.least > 0 => corners(|a, b| a / b),
            BinaryOp::Div | BinaryOp::Shr
                if a.least >= 0 && (op == BinaryOp::Div && b.least >= 0 || !is_shift && op == BinaryOp::Shr) =>
            {
                Interval::new(0, a.greatest)
            }
            BinaryOp::Rem if a.least >= 0 => Interval::new(0, a.greatest.min(b.greatest.max(-b.least) - 1)),
            BinaryOp::Rem if b.least > 0 => Interval::new(1 - b.greatest, b.greatest - 1),
            BinaryOp::Shl if is_shift => corners(|a, b| a << b),
            BinaryOp::Shr if is_shift => corners(|a, b| a >> b),
            BinaryOp::And if a.least >= 0 || b.least >= 0 => {
                Interval::new(0, [a, b].iter().filter(|side| side.least >= 0).map(|side| side.greatest).min()?)
            }
            BinaryOp::Or | BinaryOp::Xor if a.least >= 0 && b.least >= 0 => {
                Interval::new(0, (a.greatest.max(b.greatest).max(0) as u128 + 1).next_power_of_two() as i128 - 1)
            }
            _ => return None,
        })
    }

    /// The bytes from the pointer that an address is derived from to the address.
    pub fn offset(&mut self, address: Term) -> Option<Interval> {
        match self.program.terms.expr(address) {
            Expr::Address(_) => Some(Interval::new(0, 0)),
            Expr::Binary(BinaryOp::Offset, base, bytes) => {
                Self::apply(BinaryOp::Add, self.offset(base)?, self.of(bytes))
            }
            _ => None,
        }
    }
}
