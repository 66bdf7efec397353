//! Linear consequences of the products in a problem.
//!
//! z3 decides linear problems quickly and reliably, and nonlinear ones only sometimes. So it is first given each product
//! as a variable of its own, with lemmas that relate those variables. All lemmas are instances of one law: a multiple
//! `d * q` of a positive `d` is zero or at least `d` away from zero, as `q` is.
//!
//! Two threads collide at `y * w + x` if `w * (y1 - y2) + (x1 - x2) = 0`. The lemma for `d = w` and `q = y1 - y2`
//! says that the product is zero or at least `w` in size. With `0 <= x < w`, linear reasoning then gives `y1 = y2`.

use super::{Atom, Formula, Int, Logic, Polynomial};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

const MAX_LEMMAS: usize = 48;
/// The most cofactors of one atom that are compared with each other.
const MAX_COMPARED: usize = 4;

impl Logic {
    /// Lemmas for the integers that a problem compares with zero. Those of the first integers come first.
    pub(super) fn product_lemmas(&mut self, compared: &[Int]) -> Vec<Formula> {
        let mut cofactors: BTreeMap<Int, Vec<Int>> = BTreeMap::new();
        let (mut lemmas, mut seen) = (Vec::new(), FxHashSet::default());
        let mut level = compared.to_vec();
        while !level.is_empty() {
            let mut found = Vec::new();
            for (factor, cofactor) in level.into_iter().flat_map(|integer| self.factorings(integer)).collect::<Vec<_>>()
            {
                let others = cofactors.entry(factor).or_default();
                if others.contains(&cofactor) {
                    continue;
                }
                found.push((factor, cofactor));
                // `y * w` and `h * w` may stand in different comparisons, and what counts is their difference.
                if others.len() < MAX_COMPARED {
                    for other in others.clone() {
                        let difference = self.subtract(cofactor, other);
                        found.extend(self.primitive(difference).map(|difference| (factor, difference)));
                    }
                }
                others.push(cofactor);
            }
            found.retain(|pair| seen.insert(*pair));
            found.truncate(MAX_LEMMAS - lemmas.len());
            lemmas.extend(found.iter().map(|(factor, cofactor)| self.lemma(*factor, *cofactor)).collect::<Vec<_>>());
            level = found.into_iter().map(|(_, cofactor)| cofactor).collect();
        }
        lemmas
    }

    /// Each atom that stands in a product of an integer, with what it is multiplied by. Atoms that always stand
    /// together there, as `h * w` does, are one factor too.
    fn factorings(&mut self, integer: Int) -> Vec<(Int, Int)> {
        let polynomial = self.polynomial(integer);
        let products = || polynomial.terms().iter().map(|(atoms, _)| atoms).filter(|atoms| atoms.len() > 1);
        let mut factors = BTreeSet::new();
        for &atom in products().flatten() {
            let mut common: Vec<Atom> =
                products().find(|atoms| atoms.contains(&atom)).map(|atoms| atoms.to_vec()).unwrap_or_default();
            common.dedup();
            common.retain(|other| products().filter(|atoms| atoms.contains(&atom)).all(|atoms| atoms.contains(other)));
            factors.extend([vec![atom], common]);
        }
        let mut factorings = Vec::new();
        for factor in factors {
            let cofactor = self.integer(polynomial.split(&factor, 1).0);
            let factor = self.integer(Polynomial::monomial(&factor));
            factorings.extend(self.primitive(cofactor).map(|cofactor| (factor, cofactor)));
        }
        factorings
    }

    /// An integer without its common factor and its sign, or `None` for a constant. A constant part that is no
    /// multiple of the factor is rounded.
    fn primitive(&mut self, integer: Int) -> Option<Int> {
        let sign = self.polynomial(integer).variable_terms().first()?.1.signum();
        let positive = self.scale(integer, sign);
        let polynomial = self.polynomial(positive);
        Some(self.integer(polynomial.floor_divided(polynomial.content())))
    }

    fn lemma(&mut self, factor: Int, cofactor: Int) -> Formula {
        let known = self.lemmas.get(&(factor, cofactor)).copied();
        let lemma = known.unwrap_or_else(|| self.new_lemma(factor, cofactor));
        self.lemmas.insert((factor, cofactor), lemma);
        lemma
    }

    fn new_lemma(&mut self, factor: Int, cofactor: Int) -> Formula {
        let product = self.multiply(factor, cofactor);
        let zeros = [factor, cofactor].map(|operand| self.is_zero(operand));
        let (has_zero, is_zero) = (self.any(zeros), self.is_zero(product));
        let mut cases = vec![self.implies(has_zero, is_zero)];
        for (left_sign, right_sign) in [(1, 1), (1, -1), (-1, 1), (-1, -1)] {
            // With `a, b >= 1`, the product `(a - 1) * (b - 1)` is not negative. It is zero if either is 1.
            let [left, right] = [(factor, left_sign), (cofactor, right_sign)].map(|(operand, sign)| {
                let magnitude = self.scale(operand, sign);
                self.shift(magnitude, -1)
            });
            let signs = [left, right].map(|excess| self.not_negative(excess));
            let applies = self.all(signs);
            if applies != Formula::FALSE {
                let excess = self.multiply(left, right);
                let ones = [left, right].map(|excess| self.is_zero(excess));
                let (holds, has_one) = (self.comparison_with_zero(excess), self.any(ones));
                let is_tight = self.is_zero(excess);
                cases.extend([self.implies(applies, holds), self.implies(has_one, is_tight)]);
            }
        }
        self.all(cases)
    }
}
