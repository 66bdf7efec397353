//! Integers as sums of products, which shows what cancels and what multiplies the thread's index.

use super::{Expr, Program, Term};
use crate::ir::{BinaryOp, Sort};
use std::collections::BTreeMap;

const MAX_PRODUCTS: usize = 48;
const MAX_STEPS: u32 = 400;

/// A polynomial, as if nothing wrapped. Each product is its sorted factors; the empty one is the constant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear(pub BTreeMap<Vec<Term>, i64>);

impl Linear {
    pub fn of(program: &Program<'_>, term: Term) -> Self {
        Self::within(program, term, &mut { MAX_STEPS })
    }

    pub fn number(value: i64) -> Self {
        Self::default().plus(&Self([(Vec::new(), 1)].into()), value)
    }

    fn within(program: &Program<'_>, term: Term, steps_left: &mut u32) -> Self {
        let terms = &program.terms;
        let atom = || Self([(vec![term], 1)].into());
        if *steps_left == 0 || terms.sort(term) == Sort::Float {
            return atom();
        }
        *steps_left -= 1;
        let mut of = |operand| Self::within(program, operand, steps_left);
        let sum = match terms.expr(term) {
            // `x + 4294967295u` is how `x - 1` may look.
            Expr::Constant(value) if terms.sort(term) == Sort::UNSIGNED => Self::number(Sort::INT.wrap(value)),
            Expr::Constant(value) => Self::number(value),
            Expr::Convert(inner) if terms.sort(term).bits() >= 32 && terms.sort(inner) != Sort::Float => of(inner),
            Expr::Binary(BinaryOp::Add | BinaryOp::Offset, a, b) => of(a).plus(&of(b), 1),
            Expr::Binary(BinaryOp::Sub, a, b) => of(a).plus(&of(b), -1),
            Expr::Binary(BinaryOp::Mul, a, b) => of(a).times(&of(b)),
            Expr::Binary(BinaryOp::Shl, a, b) if let Some(bits @ 0..32) = terms.value(b) => {
                Self::default().plus(&of(a), 1 << bits)
            }
            _ => atom(),
        };
        if sum.0.len() > MAX_PRODUCTS { atom() } else { sum }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, other: &Self, factor: i64) -> Self {
        for (product, coefficient) in &other.0 {
            let sum = self.0.entry(product.clone()).or_default();
            *sum = sum.wrapping_add(coefficient.wrapping_mul(factor));
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut result = Self::default();
        for (product, coefficient) in &self.0 {
            let extended = other.0.iter().map(|(factors, amount)| {
                let mut factors = [&factors[..], product].concat();
                factors.sort();
                (factors, *amount)
            });
            result = result.plus(&Self(extended.collect()), *coefficient);
        }
        result
    }

    /// What multiplies a factor.
    pub fn coefficient(&self, factor: Term) -> Self {
        let with_factor = self.0.iter().filter_map(|(product, coefficient)| {
            let mut rest = product.clone();
            rest.remove(product.iter().position(|other| *other == factor)?);
            Some((rest, *coefficient))
        });
        Self(with_factor.collect())
    }

    pub fn constant_part(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.factors().next().is_none().then(|| self.constant_part())
    }

    pub fn factors(&self) -> impl Iterator<Item = Term> {
        self.0.keys().flatten().copied()
    }
}
