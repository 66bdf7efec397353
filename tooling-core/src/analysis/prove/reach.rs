//! Bounds on an offset in terms of a kernel's arguments, from the shape that the source gives it.
//!
//! Elimination on a whole offset loses its way among many coordinates. But `a * s + b * t` is at most the sum of the bounds
//! on its parts, and each of `a` and `b` usually has a guard or a divisor of its own.

use crate::analysis::encode::{Encoder, View};
use crate::analysis::program::{Expr, Term};
use crate::ir::BinaryOp;
use gpu_model::logic::{Atom, Formula, Int, Logic, Patience};

/// The most integers of which the greatest may stand for one bound. More are written as one, with `max`.
pub(super) const MAX_ALTERNATIVES: usize = 2;

pub(super) struct Reach<'a, 's, 'p, 'u> {
    pub(super) encoder: &'a mut Encoder<'s, 'p, 'u>,
    pub(super) view: View,
    /// What holds at the access.
    pub(super) given: Formula,
    /// The atoms that a bound may have.
    pub(super) is_named: &'a dyn Fn(&Logic, Atom) -> bool,
}

impl Reach<'_, '_, '_, '_> {
    /// Integers of which the greatest is at least `whole`. That has the offsets within an address, times `sign`, as summands.
    pub(super) fn of_address(&mut self, mut address: Term, sign: i128, whole: Int) -> Option<Vec<Int>> {
        let (mut bounds, mut rest) = (vec![Int::ZERO], whole);
        while let Expr::Binary(BinaryOp::Offset, base, bytes) = self.encoder.program.terms.expr(address)
            && self.encoder.program.terms.varies(address)
        {
            let (factor, value) = (self.encoder.logic.constant(sign), self.encoder.value(bytes, self.view));
            let (part, of_part) = (self.encoder.logic.multiply(value, factor), self.of_value(bytes, factor)?);
            (bounds, rest) = (self.sums(&bounds, &of_part), self.encoder.logic.subtract(rest, part));
            address = base;
        }
        let of_rest = self.eliminated(rest, Patience::Full)?;
        Some(self.sums(&bounds, &of_rest))
    }

    /// Bounds on a term's value times a factor that has only named atoms.
    fn of_value(&mut self, term: Term, factor: Int) -> Option<Vec<Int>> {
        let value = self.encoder.value(term, self.view);
        if value == self.encoder.ideal(term, self.view) {
            self.of_ideal(term, factor)
        } else {
            self.of_leaf(value, factor)
        }
    }

    fn of_ideal(&mut self, term: Term, factor: Int) -> Option<Vec<Int>> {
        let (terms, ideal) = (&self.encoder.program.terms, self.encoder.ideal(term, self.view));
        match terms.expr(term) {
            _ if !terms.varies(term) || self.encoder.is_exhausted() => self.of_leaf(ideal, factor),
            Expr::Convert(inner) if terms.sort(inner).is_integer() => {
                if self.encoder.ideal(inner, self.view) == ideal {
                    self.of_ideal(inner, factor)
                } else {
                    self.of_leaf(ideal, factor)
                }
            }
            // A sum may have a guard of its own, as `row + pad - shift` has.
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                self.scaled(ideal, factor, Patience::Little).or_else(|| {
                    let second_factor = self.encoder.logic.scale(factor, if op == BinaryOp::Sub { -1 } else { 1 });
                    let (first, second) = (self.of_ideal(a, factor)?, self.of_ideal(b, second_factor)?);
                    Some(self.sums(&first, &second))
                })
            }
            Expr::Binary(BinaryOp::Mul, a, b) if !terms.varies(a) || !terms.varies(b) => {
                let (index, stride) = if terms.varies(a) { (a, b) } else { (b, a) };
                let stride = self.encoder.ideal(stride, self.view);
                let logic = &mut self.encoder.logic;
                logic.polynomial(stride).atoms().all(|atom| (self.is_named)(logic, atom)).then_some(())?;
                let factor = logic.multiply(factor, stride);
                self.of_ideal(index, factor)
            }
            _ => self.of_leaf(ideal, factor),
        }
    }

    fn of_leaf(&mut self, integer: Int, factor: Int) -> Option<Vec<Int>> {
        self.scaled(integer, factor, Patience::Full)
    }

    /// Bounds on `integer * factor`. A factor of either sign needs both ends of the integer.
    fn scaled(&mut self, integer: Int, factor: Int, patience: Patience) -> Option<Vec<Int>> {
        let signs: &[i128] = match self.encoder.logic.interval(factor) {
            interval if interval.least >= 0 => &[1],
            interval if interval.greatest <= 0 => &[-1],
            _ => &[1, -1],
        };
        let mut products = Vec::new();
        for sign in signs {
            let [integer, magnitude] = [integer, factor].map(|operand| self.encoder.logic.scale(operand, *sign));
            let bounds = self.eliminated(integer, patience)?;
            products.extend(bounds.into_iter().map(|bound| self.encoder.logic.multiply(bound, magnitude)));
        }
        Some(products)
    }

    fn eliminated(&mut self, integer: Int, patience: Patience) -> Option<Vec<Int>> {
        self.encoder.logic.upper_bounds(integer, self.given, self.is_named, patience)
    }

    /// Bounds on a sum, from those on its two parts.
    fn sums(&mut self, first: &[Int], second: &[Int]) -> Vec<Int> {
        let mut sums = Vec::new();
        for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (*a, *b))) {
            let logic = &mut self.encoder.logic;
            let sum = logic.add(a, b);
            if sums.iter().all(|kept| logic.at_most(sum, *kept) != Formula::TRUE) {
                sums.retain(|kept| logic.at_most(*kept, sum) != Formula::TRUE);
                sums.push(sum);
            }
        }
        if sums.len() <= MAX_ALTERNATIVES {
            return sums;
        }
        let [first, second] = [first, second]
            .map(|bounds| bounds.iter().copied().reduce(|a, b| self.encoder.logic.maximum(a, b)).unwrap_or(Int::ZERO));
        vec![self.encoder.logic.add(first, second)]
    }
}
