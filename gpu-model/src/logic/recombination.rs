//! Digits that are put together again.
//!
//! Kernels often decode one index into coordinates, and compute an offset from those. With `x = i % w` and `y = i / w`, the
//! offset `y * w + x` is `i`, which settles bounds and races with no product left. A division by zero has no result that a
//! program could rely on, so all of this takes divisors to be positive.

use super::{Atom, Definition, Formula, Int, Logic};

const MAX_COMPARED_REMAINDERS: usize = 24;

impl Logic {
    /// The dividend and the divisor of a remainder whose divisor is no constant and is never negative.
    fn variable_remainder(&self, atom: Atom) -> Option<(Int, Int)> {
        let Definition::Remainder(dividend, divisor) = *self.definition(atom) else { return None };
        (self.value(divisor).is_none() && self.interval(divisor).least >= 0).then_some((dividend, divisor))
    }

    /// An equal integer, with each `q * d + r` replaced by the number that `q` and `r` are the digits of.
    pub fn recombined(&mut self, integer: Int) -> Int {
        let atoms: Vec<_> = self.polynomial(integer).atoms().collect();
        match atoms.into_iter().find_map(|atom| self.without_digits(integer, atom)) {
            Some(simpler) => self.recombined(simpler),
            None => integer,
        }
    }

    /// An equal integer that has neither a remainder nor its quotient.
    fn without_digits(&mut self, integer: Int, remainder: Atom) -> Option<Int> {
        let (dividend, divisor) = self.variable_remainder(remainder)?;
        let (quotient, _) = self.floor_divide(dividend, divisor);
        let multiple = self.multiply(quotient, divisor);
        let rest = self.subtract(dividend, multiple);
        let (quotient, simpler) = (self.as_atom(quotient)?, self.substitute(integer, remainder, rest)?);
        let has_quotient = |whole: Int| self.polynomial(whole).atoms().any(|atom| atom == quotient);
        (has_quotient(integer) && !has_quotient(simpler)).then_some(simpler)
    }

    /// That numbers with equal digits are equal, and that a quotient has the sign of its dividend or is zero below the
    /// divisor. The facts of the digits imply this, but only through products.
    pub(super) fn digit_lemmas(&mut self, atoms: &[Atom]) -> Vec<Formula> {
        let divisions = atoms.iter().filter_map(|atom| self.variable_remainder(*atom));
        let divisions: Vec<_> = divisions.take(MAX_COMPARED_REMAINDERS).collect();
        let mut lemmas = Vec::new();
        for (position, &(first, divisor)) in divisions.iter().enumerate() {
            let (quotient, _) = self.floor_divide(first, divisor);
            let [has_sign, keeps_sign] = [first, quotient].map(|number| self.not_negative(number));
            let (is_below, is_none) = (self.less(first, divisor), self.at_most(quotient, Int::ZERO));
            lemmas.extend([self.implies(has_sign, keeps_sign), self.implies(is_below, is_none)]);
            for &(second, _) in divisions[..position].iter().filter(|(_, other)| *other == divisor) {
                let [one, other] = [first, second].map(|dividend| self.floor_divide(dividend, divisor));
                let cases = [self.differ([(one.0, other.0), (one.1, other.1)]), self.equal(first, second)];
                lemmas.push(self.any(cases));
            }
        }
        lemmas
    }
}
