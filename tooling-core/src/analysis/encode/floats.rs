//! The floating-point arithmetic that sizes pass through, as in `ceil(n / 256.0)`.
//!
//! A value is a fraction of two integers, where each step is exact for sizes that a `float` can hold. A quotient may be
//! inexact, so it can only be rounded or compared afterwards. All other floating-point values are unknown.

use super::{Encoder, View};
use crate::analysis::program::{Expr, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp, arithmetic};
use gpu_model::logic::{Formula, Int};

/// A constant is a fraction if one of this many powers of two makes it whole.
const MAX_FRACTION_BITS: u32 = 12;

/// The denominator is positive, unless the program divides by zero.
#[derive(Clone, Copy)]
struct Fraction {
    numerator: Int,
    denominator: Int,
}

impl Encoder<'_, '_, '_> {
    /// A float that is converted to an integer.
    pub(super) fn truncated(&mut self, term: Term, view: View) -> Option<Int> {
        let fraction = self.fraction(term, view)?;
        self.reliance.on_exact_floats = true;
        Some(self.logic.divide(fraction.numerator, fraction.denominator).0)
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
