//! Divisions that a kernel makes by a reciprocal which the host has computed.
//!
//! The host derives a multiplier `m` and a shift `s` from a divisor `d`, and the kernel computes `(umulhi(n, m) + n) >> s`
//! or `umulhi(n, m) >> s`. No solver sees through that. If it gives `n / d` for all the numbers that are tried, the model has
//! that division, and each proof lists the assumption. Otherwise the arithmetic stays as it is written.

use super::Builder;
use crate::analysis::program::{Expr, Term};
use crate::analysis::search::{Evaluation, Inputs};
use crate::analysis::verdict::Assumption;
use crate::ir::{BinaryOp, Sort};
use rustc_hash::FxHashSet;

/// Powers of two and their neighbours are where a wrong rounding shows.
const TRIED_DIVISORS: [i64; 12] = [2, 3, 4, 5, 7, 8, 9, 641, 1023, 1024, 1025, 1_000_003];
const GREATEST_DIVIDEND: i64 = i32::MAX as i64;

/// The host's part of such a division.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reciprocal {
    multiplier: Term,
    shift: Term,
    /// The multiplier has a 33rd bit, for which the dividend is added.
    adds_dividend: bool,
}

impl Builder<'_, '_> {
    /// The quotient that `shifted >> shift` stands for, if it is one.
    pub(super) fn quotient_by_reciprocal(&mut self, shifted: Term, shift: Term) -> Option<Term> {
        let terms = &self.program.terms;
        let factors_of = |product| match terms.expr(product) {
            Expr::Binary(BinaryOp::MulHigh, a, b) if terms.varies(a) != terms.varies(b) => {
                Some(if terms.varies(a) { (a, b) } else { (b, a) })
            }
            _ => None,
        };
        let with_added = |product, added| factors_of(product).filter(|(dividend, _)| *dividend == added);
        let ((dividend, multiplier), adds_dividend) = match terms.expr(shifted) {
            _ if terms.sort(shifted) != Sort::UNSIGNED || terms.varies(shift) => return None,
            Expr::Binary(BinaryOp::Add, a, b) => (with_added(a, b).or_else(|| with_added(b, a))?, true),
            _ => (factors_of(shifted)?, false),
        };
        let reciprocal = Reciprocal { multiplier, shift, adds_dividend };
        let known = self.reciprocals.get(&reciprocal).copied();
        let divisor = known.unwrap_or_else(|| self.divisor_of(reciprocal));
        self.reciprocals.insert(reciprocal, divisor);
        let divisor = self.program.terms.convert(divisor?, Sort::UNSIGNED);
        self.take_for_granted(Assumption::ExactReciprocals);
        Some(self.program.terms.binary(BinaryOp::Div, dividend, divisor))
    }

    /// What the host divides by to get a multiplier, if the multiplier and the shift depend on nothing else and fit it.
    fn divisor_of(&self, reciprocal: Reciprocal) -> Option<Term> {
        let (program, terms) = (&*self.program, &self.program.terms);
        let is_leaf = |term| terms.is_input(term) || matches!(terms.expr(term), Expr::Final(..));
        let divisor = program.below([reciprocal.multiplier], is_leaf).into_iter().find_map(|term| {
            let Expr::Binary(BinaryOp::Div, _, mut divisor) = terms.expr(term) else { return None };
            while let Expr::Convert(inner) = terms.expr(divisor)
                && terms.sort(inner).is_integer()
                && terms.sort(inner).bits() >= 32
            {
                divisor = inner;
            }
            Some(divisor).filter(|divisor| terms.value(*divisor).is_none())
        })?;
        let fits = self.follows_from(vec![reciprocal.multiplier, reciprocal.shift], divisor)
            && TRIED_DIVISORS.iter().all(|value| self.divides_by(reciprocal, divisor, *value));
        fits.then_some(divisor)
    }

    /// Whether some terms are computed from one alone. The tests on the way to a loop say nothing of its results.
    fn follows_from(&self, mut open: Vec<Term>, source: Term) -> bool {
        let (program, mut seen) = (&*self.program, FxHashSet::from_iter([source]));
        while let Some(term) = open.pop() {
            match program.terms.expr(term) {
                _ if !seen.insert(term) => {}
                _ if program.terms.is_input(term) => return false,
                Expr::Final(id, value) => {
                    open.extend(program.tests_to_repeat(id).map(|step| step.test).chain([value]));
                }
                _ => open.extend(program.sources(term)),
            }
        }
        true
    }

    fn divides_by(&self, reciprocal: Reciprocal, divisor: Term, value: i64) -> bool {
        let mut inputs = Inputs::default();
        inputs.values.insert(divisor, value);
        inputs.overrides.insert(divisor, value);
        let mut evaluation = Evaluation::new(self.program, inputs);
        let (Some(multiplier), Some(shift @ 0..32)) =
            (evaluation.exact(reciprocal.multiplier), evaluation.exact(reciprocal.shift))
        else {
            return false;
        };
        let last_multiple = GREATEST_DIVIDEND / value * value;
        [value - 1, value, last_multiple - 1, last_multiple, GREATEST_DIVIDEND].map(i128::from).into_iter().all(
            |dividend| {
                let high = ((dividend * multiplier) >> 32) + if reciprocal.adds_dividend { dividend } else { 0 };
                high >> shift == dividend / i128::from(value)
            },
        )
    }
}
