//! Quotients and remainders, as digits.
//!
//! `x / d` and `x % d` are two atoms with the one fact `x = q * d + r and 0 <= r < d`. An index that is decoded by a
//! chain of divisions therefore reaches the solver as a sum of its digits, and never as a division.

use super::{Atom, Bounds, Definition, Formula, Function, Int, Interval, Logic};
use crate::arithmetic::gcd;

const MAX_COMPARED_QUOTIENTS: usize = 12;

impl Logic {
    /// The quotient, rounded down, and the remainder. They are unconstrained unless the divisor is positive.
    pub fn floor_divide(&mut self, dividend: Int, divisor: Int) -> (Int, Int) {
        if divisor == Int::ONE {
            return (dividend, Int::ZERO);
        }
        let dividend = self.with_multiples_written_out(dividend, divisor);
        // A common factor leaves it: `(8 * x + 3) / 256` is `x / 32`, with the remainder `8 * (x % 32) + 3`.
        let polynomial = self.polynomial(dividend);
        let of_divisor = self.polynomial(divisor);
        if let common @ 2.. = gcd(polynomial.content(), gcd(of_divisor.content(), of_divisor.constant_part()))
            && self.value(divisor).is_none_or(|constant| common < constant)
        {
            let [dividend, divisor] = [dividend, divisor].map(|whole| {
                let reduced = self.integer(self.polynomial(whole).floor_divided(common));
                self.narrow(reduced, self.interval(whole).floor_divided(Interval::point(common)));
                reduced
            });
            let (quotient, remainder) = self.floor_divide(dividend, divisor);
            let remainder = self.scale(remainder, common);
            return (quotient, self.shift(remainder, polynomial.constant_part().rem_euclid(common)));
        }
        // Whole multiples of the divisor leave the division: `(8 * b + t) / 8` is `b + t / 8`.
        let (whole, rest) = match self.polynomial(divisor).terms() {
            [(factors, coefficient @ 1..)] => {
                let (whole, rest) = self.polynomial(dividend).split(factors, *coefficient);
                (self.integer(whole), self.integer(rest))
            }
            _ => (Int::ZERO, dividend),
        };
        let (quotient, remainder) = self.digits(rest, divisor);
        (self.add(whole, quotient), remainder)
    }

    /// Records that an integer is zero, which matters to later divisions if it is an atom's remainder by a constant.
    pub(super) fn note_exact_division(&mut self, zero: Int) {
        if let Some(&Definition::Remainder(dividend, divisor)) = self.as_atom(zero).map(|atom| self.definition(atom))
            && let (Some(atom), Some(constant @ 2..)) = (self.as_atom(dividend), self.value(divisor))
            && self.atoms[atom.index()].exact_division.is_none()
        {
            let (quotient, _) = self.floor_divide(dividend, divisor);
            self.atoms[atom.index()].exact_division = Some((constant, quotient));
        }
    }

    /// With `w % 32 == 0`, the rows of `(y * w + x) / 32` leave the division once `w` is written as `32 * (w / 32)`.
    fn with_multiples_written_out(&mut self, mut dividend: Int, divisor: Int) -> Int {
        let Some(divisor) = self.value(divisor) else { return dividend };
        let polynomial = self.polynomial(dividend);
        let products = polynomial.terms().iter().filter(|(atoms, _)| atoms.len() > 1);
        for &atom in products.flat_map(|(atoms, _)| atoms) {
            if let Some((constant, quotient)) = self.atoms[atom.index()].exact_division
                && gcd(constant, divisor) > 1
            {
                let multiple = self.scale(quotient, constant);
                dividend = self.substitute(dividend, atom, multiple).unwrap_or(dividend);
            }
        }
        dividend
    }

    fn digits(&mut self, dividend: Int, divisor: Int) -> (Int, Int) {
        let (above, below) = (self.bounds(dividend), self.bounds(divisor));
        let quotients = above.combine(below, Interval::floor_divided);
        if dividend == Int::ZERO {
            return (Int::ZERO, Int::ZERO);
        }
        if quotients.always.least == quotients.always.greatest {
            let multiple = self.scale(divisor, quotients.always.least);
            return (self.constant(quotients.always.least), self.subtract(dividend, multiple));
        }
        if let Some(digits) = self.digits_of_remainder(dividend, divisor) {
            return digits;
        }
        let remainders = above.combine(below, |above, below| {
            let greatest = if above.least >= 0 { above.greatest } else { Interval::ALL.greatest };
            Interval::new(0, below.plus(Interval::point(-1)).greatest.min(greatest).max(0))
        });
        let (quotient, is_new_quotient) = match self.quotient_of_quotient(dividend, divisor) {
            Some(quotient) => (quotient, false),
            None => self.define(Definition::Quotient(dividend, divisor), quotients),
        };
        let (remainder, is_new_remainder) = self.define(Definition::Remainder(dividend, divisor), remainders);
        if is_new_quotient || is_new_remainder {
            let multiple = self.multiply(quotient, divisor);
            let sum = self.add(multiple, remainder);
            let parts = [self.equal(dividend, sum), self.less(remainder, divisor)];
            let (is_positive, defined) = (self.less(Int::ZERO, divisor), self.all(parts));
            let fact = self.implies(is_positive, defined);
            self.add_fact(quotient, fact);
            self.add_fact(remainder, fact);
        }
        (quotient, remainder)
    }

    /// Whether two divisors are never negative, and not both constants.
    fn are_sizes(&self, divisors: [Int; 2]) -> bool {
        divisors.iter().all(|divisor| self.interval(*divisor).least >= 0)
            && divisors.iter().any(|divisor| self.value(*divisor).is_none())
    }

    /// `x / w / h` as `x / (w * h)`, so that both ways to write it give one atom.
    fn quotient_of_quotient(&mut self, dividend: Int, divisor: Int) -> Option<Int> {
        let Definition::Quotient(whole, first) = *self.definition(self.as_atom(dividend)?) else { return None };
        // With a divisor of 1 there would be no remainder to carry the facts.
        (self.are_sizes([first, divisor]) && self.interval(divisor).greatest > 1).then_some(())?;
        let both = self.multiply(first, divisor);
        Some(self.floor_divide(whole, both).0)
    }

    /// The digits of `x % (w * h)` for the divisor `w`, as `x / w % h` and `x % w`.
    fn digits_of_remainder(&mut self, dividend: Int, divisor: Int) -> Option<(Int, Int)> {
        let Definition::Remainder(whole, both) = *self.definition(self.as_atom(dividend)?) else { return None };
        let other = self.polynomial(both).exactly_divided(&self.polynomial(divisor))?;
        let other = self.integer(other);
        self.are_sizes([other, divisor]).then_some(())?;
        let (quotient, remainder) = self.floor_divide(whole, divisor);
        Some((self.floor_divide(quotient, other).1, remainder))
    }

    /// That `k * x / d` lies between `k * (x / d)` and the next multiple of `k`, as a part's bytes and its items do. The
    /// facts of the two quotients imply this, but only through products.
    pub(super) fn quotient_lemmas(&mut self, atoms: &[Atom]) -> Vec<Formula> {
        let division_of = |atom: &Atom| match *self.definition(*atom) {
            Definition::Quotient(dividend, divisor) if self.value(divisor).is_none() => {
                Some((*atom, dividend, divisor))
            }
            _ => None,
        };
        let divisions: Vec<_> = atoms.iter().filter_map(division_of).take(MAX_COMPARED_QUOTIENTS).collect();
        let mut lemmas = Vec::new();
        for &(small, dividend, divisor) in &divisions {
            for &(large, multiple, _) in divisions.iter().filter(|(.., other)| *other == divisor) {
                let factor = self.polynomial(multiple).content().checked_div(self.polynomial(dividend).content());
                let Some(factor @ 2..) = factor else { continue };
                if self.scale(dividend, factor) == multiple {
                    let (small, large) = (self.of_atom(small), self.of_atom(large));
                    let least = self.scale(small, factor);
                    let excess = self.subtract(large, least);
                    let is_near = self.is_within(excess, Interval::new(0, factor - 1));
                    let is_positive = self.less(Int::ZERO, divisor);
                    lemmas.push(self.implies(is_positive, is_near));
                }
            }
        }
        lemmas
    }

    pub fn floor_divide_by(&mut self, dividend: Int, divisor: i128) -> (Int, Int) {
        let divisor = self.constant(divisor);
        self.floor_divide(dividend, divisor)
    }

    /// The quotient and the remainder as C++ has them, rounded towards zero.
    pub fn divide(&mut self, dividend: Int, divisor: Int) -> (Int, Int) {
        let divisor_is_positive = self.not_negative(divisor);
        let magnitude = self.magnitude(divisor);
        let (quotient, remainder) = match self.not_negative(dividend) {
            Formula::TRUE => self.floor_divide(dividend, magnitude),
            is_positive => {
                let opposite = self.scale(dividend, -1);
                let (up, down) = (self.floor_divide(dividend, magnitude), self.floor_divide(opposite, magnitude));
                let [quotient, remainder] = [down.0, down.1].map(|part| self.scale(part, -1));
                (self.choose(is_positive, up.0, quotient), self.choose(is_positive, up.1, remainder))
            }
        };
        let opposite = self.scale(quotient, -1);
        (self.choose(divisor_is_positive, quotient, opposite), remainder)
    }

    /// The value within an interval that is congruent to an integer modulo the interval's length.
    pub fn wrap_into(&mut self, integer: Int, interval: Interval) -> Int {
        let from_start = self.shift(integer, -interval.least);
        let (_, remainder) = self.floor_divide_by(from_start, interval.greatest - interval.least + 1);
        self.shift(remainder, interval.least)
    }

    /// An integer of which only its interval is known.
    pub fn unknown_function(&mut self, function: Function, arguments: &[Int], interval: Interval) -> Int {
        self.apply(function, arguments.to_vec(), Bounds::fixed(interval))
    }
}
