//! Formulas: comparisons of integers with zero, joined by `and` and `not`.
//!
//! The constructors keep meaning exactly, and fold what intervals decide. `4 * x < 4 * y + 3` becomes `y - x >= 0`, and
//! `a and not a` becomes `FALSE`.

use super::numbers::{Numbers, ShortHash};
use super::{Atom, Int, Interval, Logic, Polynomial};
use crate::arithmetic::gcd;
use crate::ids;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::rc::Rc;

const FEW_PARTS: usize = 16;

ids! {
    /// Equal formulas have equal numbers.
    Formula;
}

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    NotNegative(Int),
    Zero(Int),
    Not(Formula),
    /// With no parts, it is true.
    All(Rc<[Formula]>),
}

#[derive(Clone)]
pub(super) struct Formulas {
    nodes: Vec<Node>,
    numbers: Numbers<Formula>,
}

impl Default for Formulas {
    fn default() -> Self {
        let mut formulas = Self { nodes: Vec::new(), numbers: Numbers::default() };
        formulas.intern(Node::All(Rc::new([])));
        formulas.intern(Node::Not(Formula::TRUE));
        formulas
    }
}

impl Formulas {
    fn intern(&mut self, node: Node) -> Formula {
        let hash = ShortHash::of(&node);
        self.numbers.find(hash, |known| self.nodes[known.index()] == node).unwrap_or_else(|| {
            let formula = Formula::new(self.nodes.len());
            self.nodes.push(node);
            self.numbers.insert(hash, formula);
            formula
        })
    }
}

/// The parts of a conjunction, each once. Most have so few that a set would cost more than it saves.
#[derive(Default)]
struct Parts {
    in_order: SmallVec<[Formula; FEW_PARTS]>,
    after_first_few: FxHashSet<Formula>,
}

impl Parts {
    fn contains(&self, part: Formula) -> bool {
        self.in_order.iter().take(FEW_PARTS).any(|known| *known == part) || self.after_first_few.contains(&part)
    }

    fn add(&mut self, part: Formula) {
        if !self.contains(part) {
            self.after_first_few.extend((self.in_order.len() >= FEW_PARTS).then_some(part));
            self.in_order.push(part);
        }
    }
}

impl Logic {
    pub(super) fn node(&self, formula: Formula) -> Node {
        self.formulas.nodes[formula.index()].clone()
    }

    pub fn not_negative(&mut self, integer: Int) -> Formula {
        let interval = self.interval(integer);
        if interval.least >= 0 || interval.greatest < 0 {
            return if interval.least >= 0 { Formula::TRUE } else { Formula::FALSE };
        }
        self.comparison_with_zero(integer)
    }

    /// `integer >= 0`, kept even if intervals decide it, since the solver does not know every interval.
    pub(super) fn comparison_with_zero(&mut self, integer: Int) -> Formula {
        let polynomial = self.polynomial(integer);
        let reduced = self.without_factor(integer, polynomial.content());
        self.formulas.intern(Node::NotNegative(reduced))
    }

    fn without_factor(&mut self, integer: Int, factor: i128) -> Int {
        if factor > 1 {
            return self.integer(self.polynomial(integer).floor_divided(factor));
        }
        self.work += 1;
        integer
    }

    pub fn is_zero(&mut self, integer: Int) -> Formula {
        let polynomial = self.polynomial(integer);
        let content = polynomial.content().max(1);
        if !self.interval(integer).contains(0) || polynomial.constant_part() % content != 0 {
            return Formula::FALSE;
        }
        let Some((_, first)) = polynomial.variable_terms().first() else { return Formula::TRUE };
        let reduced = self.without_factor(integer, content);
        let positive = self.scale(reduced, first.signum());
        self.formulas.intern(Node::Zero(positive))
    }

    /// As [`Self::is_zero`], but digit by digit where intervals allow: with `|t| < 256`, the sum `256 * b + t` is zero
    /// exactly if `b` and `t` are.
    pub fn has_only_zero_digits(&mut self, integer: Int) -> Formula {
        let polynomial = self.polynomial(integer);
        let mut weights: Vec<_> = polynomial.variable_terms().iter().map(|(_, weight)| weight.abs()).collect();
        weights.sort_unstable_by(|a, b| b.cmp(a));
        let mut radix = 0;
        for weight in weights {
            radix = gcd(radix, weight);
            let (high, low) = polynomial.split(&[], radix);
            let [high, low] = [high, low].map(|part| self.integer(part));
            if low != Int::ZERO && self.interval(low).is_within(Interval::new(1 - radix, radix - 1)) {
                let digits = [high, low].map(|digit| self.has_only_zero_digits(digit));
                return self.all(digits);
            }
        }
        self.is_zero(integer)
    }

    pub fn equal(&mut self, a: Int, b: Int) -> Formula {
        if a == b || self.interval(a).meet(self.interval(b)).is_empty() {
            return if a == b { Formula::TRUE } else { Formula::FALSE };
        }
        let difference = self.subtract(a, b);
        self.is_zero(difference)
    }

    pub fn at_most(&mut self, a: Int, b: Int) -> Formula {
        let difference = self.subtract(b, a);
        self.not_negative(difference)
    }

    pub fn less(&mut self, a: Int, b: Int) -> Formula {
        if let Some((a, b)) = self.value(a).zip(self.value(b)) {
            return if a < b { Formula::TRUE } else { Formula::FALSE };
        }
        let next = self.shift(a, 1);
        self.at_most(next, b)
    }

    pub fn is_within(&mut self, integer: Int, interval: Interval) -> Formula {
        if interval.least == interval.greatest {
            let only = self.constant(interval.least);
            return self.equal(integer, only);
        }
        let [least, greatest] = [interval.lower_end(), interval.upper_end()].map(|end| Some(self.constant(end?)));
        let above = least.map(|least| self.at_most(least, integer));
        let below = greatest.map(|greatest| self.at_most(integer, greatest));
        self.all(above.into_iter().chain(below))
    }

    pub fn not(&mut self, formula: Formula) -> Formula {
        match self.node(formula) {
            Node::Not(inner) => inner,
            Node::NotNegative(integer) => self.less(integer, Int::ZERO),
            _ => self.formulas.intern(Node::Not(formula)),
        }
    }

    /// Whether a formula is one inequality, with any of some atoms in it.
    pub fn compares_any(&self, formula: Formula, mut atoms: impl Iterator<Item = Atom>) -> bool {
        let Node::NotNegative(integer) = self.node(formula) else { return false };
        atoms.any(|atom| self.polynomial(integer).atoms().any(|own| own == atom))
    }

    /// The formulas that must all hold for one to hold.
    pub fn conjuncts(&self, formula: Formula) -> Rc<[Formula]> {
        if let Node::All(parts) = self.node(formula) { parts } else { Rc::new([formula]) }
    }

    fn conjuncts_of<'f>(&'f self, formula: &'f Formula) -> &'f [Formula] {
        if let Node::All(parts) = &self.formulas.nodes[formula.index()] { parts } else { std::slice::from_ref(formula) }
    }

    pub fn all(&mut self, formulas: impl IntoIterator<Item = Formula>) -> Formula {
        let mut parts = Parts::default();
        for formula in formulas {
            self.conjuncts_of(&formula).iter().for_each(|part| parts.add(*part));
        }
        self.work += parts.in_order.len() as u64 / 4;
        let is_denied = |part: &Formula| match &self.formulas.nodes[part.index()] {
            Node::Not(denied) => self.conjuncts_of(denied).iter().all(|other| parts.contains(*other)),
            _ => false,
        };
        match parts.in_order[..] {
            _ if parts.in_order.iter().any(is_denied) => Formula::FALSE,
            [only] => only,
            _ => self.formulas.intern(Node::All(parts.in_order[..].into())),
        }
    }

    pub fn any(&mut self, formulas: impl IntoIterator<Item = Formula>) -> Formula {
        let denied: SmallVec<[_; FEW_PARTS]> = formulas.into_iter().map(|formula| self.not(formula)).collect();
        let none = self.all(denied);
        self.not(none)
    }

    pub fn implies(&mut self, premise: Formula, conclusion: Formula) -> Formula {
        let denied = self.not(premise);
        self.any([denied, conclusion])
    }

    pub fn if_else(&mut self, test: Formula, then: Formula, otherwise: Formula) -> Formula {
        let (first, second) = (self.implies(test, then), self.any([test, otherwise]));
        self.all([first, second])
    }

    /// Whether any of some pairs of integers differ.
    pub fn differ(&mut self, pairs: impl IntoIterator<Item = (Int, Int)>) -> Formula {
        let equalities: Vec<_> = pairs.into_iter().map(|(a, b)| self.equal(a, b)).collect();
        let same = self.all(equalities);
        self.not(same)
    }

    /// Narrows the interval of each atom that a premise compares with a constant, and notes the divisions that leave nothing.
    pub fn narrow_by(&mut self, premise: Formula) {
        for part in self.conjuncts(premise).iter() {
            let node = self.node(*part);
            let (Node::NotNegative(integer) | Node::Zero(integer)) = node else { continue };
            let polynomial = self.polynomial(integer);
            let [(atoms, sign @ (1 | -1))] = polynomial.variable_terms() else { continue };
            let limit = -polynomial.constant_part() * sign;
            let interval = match node {
                Node::Zero(_) => Interval::point(limit),
                _ if *sign > 0 => Interval::at_least(limit),
                _ => Interval::at_most(limit),
            };
            let monomial = self.integer(Polynomial::monomial(atoms));
            self.narrow(monomial, interval);
            if interval == Interval::point(0) {
                self.note_exact_division(monomial);
            }
        }
    }
}
