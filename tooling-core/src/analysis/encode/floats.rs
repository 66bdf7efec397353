//! The floating-point arithmetic that sizes pass through, as in `ceil(n / 256.0)`.
//!
//! A value is a fraction of two integers, where each step is exact for sizes that a `float` can hold. A quotient may be
//! inexact, so it can only be rounded or compared afterwards. Of an index that is scaled by any other float, as in
//! `int(x * scale)`, it is known that it grows with the index. Of all other floating-point values only a range is known,
//! as that `4096 / fmaxf(x, 1)` is at most 4096.

use super::{Encoder, View};
use crate::analysis::program::{Expr, LoopId, Term, Terms, interval_of};
use crate::ir::{BinaryOp, Sort, UnaryOp, arithmetic};
use gpu_model::logic::{Bounds, Formula, Function, Int, Interval};

/// A constant is a fraction if one of this many powers of two makes it whole.
const MAX_FRACTION_BITS: u32 = 12;
/// A `float` holds all whole numbers up to this, so rounding takes no value past a whole bound below it.
const MAX_EXACT: i128 = 1 << 24;

/// The denominator is positive, unless the program divides by zero.
#[derive(Clone, Copy)]
struct Fraction {
    numerator: Int,
    denominator: Int,
}

/// `int(index * scale)` or `int(index / scale)`, with a scale that is the same in all threads.
pub struct Scaling {
    index: Term,
    pub op: BinaryOp,
    pub scale: Term,
}

impl Scaling {
    /// `converted` is the integer that it gives.
    pub fn of(terms: &Terms, converted: Term) -> Option<Self> {
        let Expr::Convert(rounded) = terms.expr(converted) else { return None };
        let exact = if let Expr::Unary(UnaryOp::Floor, exact) = terms.expr(rounded) { exact } else { rounded };
        let (op, index, scale) = match terms.expr(exact) {
            Expr::Binary(BinaryOp::Mul, scale, index) if terms.varies(index) => (BinaryOp::Mul, index, scale),
            Expr::Binary(op @ (BinaryOp::Mul | BinaryOp::Div), index, scale) => (op, index, scale),
            _ => return None,
        };
        let Expr::Convert(index) = terms.expr(index) else { return None };
        let is_steady = !terms.varies(scale) && terms.within(scale).is_none();
        (is_steady && terms.varies(index) && terms.sort(index).is_integer() && terms.sort(converted).bits() >= 32)
            .then_some(Self { index, op, scale })
    }
}

impl Encoder<'_, '_, '_> {
    /// A float that is converted to an integer.
    pub(super) fn truncated(&mut self, term: Term, view: View) -> Option<Int> {
        let fraction = self.fraction(term, view)?;
        self.reliance.on_exact_floats = true;
        Some(self.logic.divide(fraction.numerator, fraction.denominator).0)
    }

    /// An index that is scaled by a float of the host and converted back, as a function that never falls.
    pub(super) fn scaled_index(&mut self, converted: Term, view: View) -> Option<Int> {
        let terms = &self.program.terms;
        let Scaling { index, scale, .. } = Scaling::of(terms, converted)?;
        let is_plain = |term| match terms.expr(term) {
            _ if terms.sort(term) != Sort::Float => true,
            Expr::Constant(bits) => arithmetic::to_float(bits) >= 0.0,
            Expr::Binary(op, ..) => matches!(op, BinaryOp::Mul | BinaryOp::Div),
            other => !matches!(other, Expr::Unary(..)),
        };
        // A scale that the host negates or subtracts may well be negative.
        self.program.below([scale], |term| terms.sort(term) != Sort::Float).into_iter().all(is_plain).then_some(())?;
        let index = self.value(index, view);
        (self.logic.interval(index).least >= 0).then_some(())?;
        if terms.value(scale).is_none() {
            self.reliance.on_signs.push((scale, 0));
        }
        let bounds = Bounds::growing(Interval::new(0, terms.sort(converted).greatest()));
        Some(self.logic.apply(Function::Rising(converted.index() as u32), vec![index], bounds))
    }

    /// A float that is converted to an integer, as an unknown within the float's range.
    pub(super) fn bounded_float(&mut self, converted: Term, float: Term, view: View) -> Option<Int> {
        let range = self.whole_bounds(float, view);
        let is_useful = range.is_within(interval_of(self.program.terms.sort(converted)));
        is_useful.then(|| self.unknown_value(converted, view, range))
    }

    /// Whole numbers that a float lies between, unless it is not a number.
    fn whole_bounds(&mut self, term: Term, view: View) -> Interval {
        let terms = &self.program.terms;
        let bounds = self.deeper(|encoder| match terms.expr(term) {
            Expr::Constant(bits) => {
                let value = Some(arithmetic::to_float(bits)).filter(|value| value.abs() <= MAX_EXACT as f64)?;
                Some(Interval::new(value.floor() as i128, value.ceil() as i128))
            }
            Expr::Convert(inner) if terms.sort(inner).is_integer() => {
                let integer = encoder.value(inner, view);
                Some(encoder.logic.interval(integer)).filter(|all| all.is_within(Interval::new(-MAX_EXACT, MAX_EXACT)))
            }
            Expr::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Nearest, inner) => {
                Some(encoder.whole_bounds(inner, view))
            }
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max | BinaryOp::Div), a, b) => {
                let (a, b) = (encoder.whole_bounds(a, view), encoder.whole_bounds(b, view));
                match op {
                    BinaryOp::Min => Some(a.at_corners(b, i128::min)),
                    BinaryOp::Max => Some(a.at_corners(b, i128::max)),
                    _ => (b.least >= 1).then(|| a.join(Interval::point(0))),
                }
            }
            _ => None,
        });
        bounds.unwrap_or(Interval::ALL)
    }

    /// Two integers that compare as two floats do.
    pub(super) fn cross_multiplied(&mut self, a: Term, b: Term, view: View) -> Option<(Int, Int)> {
        let (a, b) = (self.exact_fraction(a, view)?, self.exact_fraction(b, view)?);
        self.reliance.on_exact_floats = true;
        Some((self.logic.multiply(a.numerator, b.denominator), self.logic.multiply(b.numerator, a.denominator)))
    }

    fn exact_fraction(&mut self, term: Term, view: View) -> Option<Fraction> {
        let fraction = self.fraction(term, view)?;
        (self.logic.value(fraction.denominator)? as u128).is_power_of_two().then_some(fraction)
    }

    fn fraction(&mut self, term: Term, view: View) -> Option<Fraction> {
        let terms = &self.program.terms;
        let view = self.view_for(term, view);
        let whole = |numerator| Some(Fraction { numerator, denominator: Int::ONE });
        if let Some(bits) = terms.value(term).or_else(|| self.pinned(term, view)) {
            let scaled = |exponent| (arithmetic::to_float(bits) * f64::from(1u32 << exponent), 1i128 << exponent);
            let is_whole = |(value, _): &(f64, i128)| value.fract() == 0.0 && value.abs() < 1e18;
            let (numerator, denominator) = (0..=MAX_FRACTION_BITS).map(scaled).find(is_whole)?;
            let [numerator, denominator] = [numerator as i128, denominator].map(|part| self.logic.constant(part));
            return Some(Fraction { numerator, denominator });
        }
        self.deeper(|encoder| match terms.expr(term) {
            // A search tries only whole numbers for a float.
            _ if encoder.pins.as_ref().is_some_and(|pins| pins.is_variable(term)) => whole(encoder.input(term, view)),
            Expr::Convert(inner) if terms.sort(inner).is_integer() => whole(encoder.value(inner, view)),
            Expr::Carried(id, index) if encoder.pins.is_none() => encoder.float_counter(id, index, view),
            Expr::Unary(UnaryOp::Floor, inner) => {
                let inner = encoder.fraction(inner, view)?;
                whole(encoder.logic.floor_divide(inner.numerator, inner.denominator).0)
            }
            Expr::Unary(UnaryOp::Ceil, inner) => {
                let inner = encoder.fraction(inner, view)?;
                let beyond = encoder.logic.add(inner.numerator, inner.denominator);
                let beyond = encoder.logic.shift(beyond, -1);
                whole(encoder.logic.floor_divide(beyond, inner.denominator).0)
            }
            Expr::Binary(op, a, b) if terms.sort(b) == Sort::Float => {
                let (a, b) = (encoder.exact_fraction(a, view)?, encoder.exact_fraction(b, view)?);
                encoder.combined(op, a, b)
            }
            _ => None,
        })
    }

    /// A variable that moves by an exact constant, as in `for (float x = -3; x <= 3; x++)`.
    fn float_counter(&mut self, id: LoopId, index: u32, view: View) -> Option<Fraction> {
        let variable = self.program.carried(id, index);
        let step = self.program.step(variable.term).filter(|step| self.program.terms.value(step.amount).is_some())?;
        let (start, amount) = (self.exact_fraction(variable.initial, view)?, self.exact_fraction(step.amount, view)?);
        let iteration = Fraction { numerator: self.iteration(id, view), denominator: Int::ONE };
        let moved = self.combined(BinaryOp::Mul, iteration, amount)?;
        self.combined(if step.is_subtracted { BinaryOp::Sub } else { BinaryOp::Add }, start, moved)
    }

    fn combined(&mut self, op: BinaryOp, a: Fraction, b: Fraction) -> Option<Fraction> {
        let logic = &mut self.logic;
        let (left, right) = (logic.multiply(a.numerator, b.denominator), logic.multiply(b.numerator, a.denominator));
        let denominator = logic.multiply(a.denominator, b.denominator);
        let numerator = match op {
            BinaryOp::Add => logic.add(left, right),
            BinaryOp::Sub => logic.subtract(left, right),
            BinaryOp::Mul => logic.multiply(a.numerator, b.numerator),
            BinaryOp::Min => logic.minimum(left, right),
            BinaryOp::Max => logic.maximum(left, right),
            BinaryOp::Div if logic.not_negative(right) == Formula::TRUE => {
                return Some(Fraction { numerator: left, denominator: right });
            }
            _ => return None,
        };
        Some(Fraction { numerator, denominator })
    }
}
