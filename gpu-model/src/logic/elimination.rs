//! Symbolic upper bounds, by eliminating one atom at a time.
//!
//! If `g >= 0` is known and `m >= 0`, then `p <= p + m * g`. Choosing `m` so that an atom cancels removes that atom from
//! the bound. This proves most guarded accesses without the solver, and it is how the sizes that a kernel needs are
//! worked out.
//!
//! For `p = y * w + x` with `x < w` and `y < h`: adding `1 * (w - 1 - x)` gives `y * w + w - 1`, and adding
//! `w * (h - 1 - y)` gives `h * w - 1`.

use super::formula::Node;
use super::polynomial::Monomial;
use super::{Atom, Definition, Formula, Function, Int, Logic};
use crate::arithmetic::gcd;

/// The most steps in a row.
const MAX_DEPTH: u32 = 16;
/// How far a sign is followed through a chain of divisions. The work doubles with each.
const MAX_DIGIT_DEPTH: u32 = 8;
/// The end of an interval is no useful bound on a size if it is further from zero than this.
const MAX_USEFUL_END: i128 = 1 << 24;

/// The most steps that one search takes.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Enough to apply one guard.
    Little = 2,
    Full = 120,
}

/// When a bound is good enough.
#[derive(Clone, Copy)]
enum Aim<'a> {
    NotPositive,
    /// It has only atoms that pass the test.
    Over(&'a dyn Fn(&Logic, Atom) -> bool),
}

struct Search<'a> {
    logic: &'a mut Logic,
    aim: Aim<'a>,
    /// Integers that are known not to be negative.
    known: Vec<Int>,
    steps_left: u32,
}

impl Logic {
    /// Whether an integer is surely at most zero where a formula holds. `false` proves nothing.
    pub fn is_never_positive(&mut self, integer: Int, given: Formula) -> bool {
        Search::new(self, Aim::NotPositive, given, Patience::Full).bound(integer, 1, 0).is_some()
    }

    /// Integers over the atoms that `stays` accepts, of which the greatest is at least `integer` where `given` holds.
    pub fn upper_bounds(
        &mut self,
        integer: Int,
        given: Formula,
        stays: &dyn Fn(&Self, Atom) -> bool,
        patience: Patience,
    ) -> Option<Vec<Int>> {
        Search::new(self, Aim::Over(stays), given, patience).bound(integer, 1, 0)
    }

    /// An integer with a value for an atom, unless it has a power of that atom.
    pub fn substitute(&mut self, integer: Int, atom: Atom, value: Int) -> Option<Int> {
        let (coefficient, rest) = self.polynomial(integer).split(&[atom], 1);
        if coefficient.atoms().any(|other| other == atom) {
            return None;
        }
        let (coefficient, rest) = (self.integer(coefficient), self.integer(rest));
        let product = self.multiply(coefficient, value);
        Some(self.add(product, rest))
    }

    /// The integers that a formula plainly says are not negative.
    fn inequalities(&mut self, formula: Formula) -> Vec<Int> {
        let mut found = Vec::new();
        for part in self.conjuncts(formula).iter() {
            match self.node(*part) {
                Node::NotNegative(integer) => found.push(integer),
                Node::Zero(integer) => found.extend([integer, self.scale(integer, -1)]),
                Node::Not(inner)
                    if let Node::Zero(integer) = self.node(inner)
                        && self.interval(integer).least >= 0 =>
                {
                    found.push(self.shift(integer, -1));
                }
                _ => {}
            }
        }
        found
    }
}

impl<'a> Search<'a> {
    fn new(logic: &'a mut Logic, aim: Aim<'a>, given: Formula, patience: Patience) -> Self {
        let known = logic.inequalities(given);
        Self { logic, aim, known, steps_left: patience as u32 }
    }

    /// Bounds on `scaled / scale`.
    fn bound(&mut self, scaled: Int, scale: i128, depth: u32) -> Option<Vec<Int>> {
        let atoms: Vec<_> = self.logic.polynomial(scaled).atoms().collect();
        // Indices go before sizes, and the newest atom first, since a quotient or a choice is newer than its operands.
        let urgency = |atom: &&Atom| (!self.logic.is_size(**atom), **atom);
        let next = match self.aim {
            Aim::NotPositive if self.logic.interval(scaled).greatest < scale => return Some(Vec::new()),
            Aim::NotPositive => atoms.iter().max_by_key(urgency)?,
            Aim::Over(stays) => match atoms.iter().filter(|atom| !stays(self.logic, **atom)).max_by_key(urgency) {
                Some(atom) => atom,
                None => return Some(vec![self.logic.floor_divide_by(scaled, scale).0]),
            },
        };
        if depth == MAX_DEPTH {
            return None;
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let mut guards = self.known.clone();
        let strangers = |guard: &Int| {
            self.logic.polynomial(*guard).atoms().filter(|atom| !atoms.contains(atom) && self.must_go(*atom)).count()
        };
        // The guard that has most of the indices is the one about this access, and gives the tightest bound.
        let shared = |guard: &Int| {
            self.logic.polynomial(*guard).atoms().filter(|atom| atoms.contains(atom) && self.must_go(*atom)).count()
        };
        guards.sort_by_key(|guard| (strangers(guard), std::cmp::Reverse(shared(guard))));
        let close = guards.partition_point(|guard| strangers(guard) == 0);
        self.by_any(&guards[..close], *next, scaled, scale, depth)
            .or_else(|| self.by_definition(*next, scaled, scale, depth))
            .or_else(|| self.by_any(&guards[close..], *next, scaled, scale, depth))
    }

    fn must_go(&self, atom: Atom) -> bool {
        matches!(self.aim, Aim::Over(stays) if !stays(self.logic, atom))
    }

    fn by_any(&mut self, guards: &[Int], atom: Atom, scaled: Int, scale: i128, depth: u32) -> Option<Vec<Int>> {
        guards.iter().find_map(|guard| {
            let (sum, factor) = self.cancel(atom, scaled, *guard)?;
            self.bound(sum, scale.checked_mul(factor)?, depth + 1)
        })
    }

    /// `factor * integer + multiplier * guard` without the atom, and that factor.
    fn cancel(&mut self, atom: Atom, integer: Int, guard: Int) -> Option<(Int, i128)> {
        let of_guard = self.logic.polynomial(guard).split(&[atom], -1).0;
        let of_integer = self.logic.polynomial(integer).split(&[atom], 1).0;
        if of_guard.terms().is_empty() || of_integer.atoms().chain(of_guard.atoms()).any(|other| other == atom) {
            return None;
        }
        let content = |terms: &[(Monomial, i128)]| terms.iter().fold(0, |all, (_, value)| gcd(all, *value));
        let factor = content(of_guard.terms()) / gcd(content(of_guard.terms()), content(of_integer.terms()));
        let coefficient = self.logic.integer(of_integer);
        let coefficient = self.logic.scale(coefficient, factor);
        let multiplier = self.logic.polynomial(coefficient).exactly_divided(&of_guard)?;
        let multiplier = self.logic.integer(multiplier);
        if !self.is_not_negative(multiplier) {
            return None;
        }
        let (scaled, added) = (self.logic.scale(integer, factor), self.logic.multiply(multiplier, guard));
        Some((self.logic.add(scaled, added), factor))
    }

    /// By its interval, or because it has only factors that a guard puts above an index, as `i < n` does with `n`.
    fn is_not_negative(&mut self, integer: Int) -> bool {
        if self.logic.interval(integer).least >= 0 {
            return true;
        }
        let polynomial = self.logic.polynomial(integer);
        polynomial.terms().iter().all(|(_, coefficient)| *coefficient > 0)
            && polynomial.atoms().all(|atom| {
                let own = self.logic.of_atom(atom);
                self.logic.interval(own).least >= 0
                    || self.known.iter().any(|guard| {
                        let excess = self.logic.subtract(own, *guard);
                        self.logic.interval(excess).least >= 0
                    })
            })
    }

    /// Whether an integer is plainly not negative, or is a digit of one that is within `depth` steps.
    fn has_known_sign(&self, integer: Int, depth: u32) -> bool {
        let is_digit = || match self.logic.as_atom(integer).map(|atom| self.logic.definition(atom)) {
            Some(Definition::Quotient(dividend, divisor)) => {
                self.logic.interval(*divisor).least >= 0 && self.has_known_sign(*dividend, depth - 1)
            }
            _ => self.chosen_arm(integer, depth - 1).is_some_and(|arm| self.has_known_sign(arm, depth - 1)),
        };
        self.logic.interval(integer).least >= 0 || self.known.contains(&integer) || depth > 0 && is_digit()
    }

    /// The arm that a choice takes, if it tests a sign that is known. Each signed division is such a choice.
    fn chosen_arm(&self, choice: Int, depth: u32) -> Option<Int> {
        let Definition::Choice(test, then, _) = *self.logic.definition(self.logic.as_atom(choice)?) else {
            return None;
        };
        matches!(self.logic.node(test), Node::NotNegative(tested) if self.has_known_sign(tested, depth)).then_some(then)
    }

    fn by_definition(&mut self, atom: Atom, scaled: Int, scale: i128, depth: u32) -> Option<Vec<Int>> {
        let own = self.logic.of_atom(atom);
        let facts = self.logic.atoms[atom.index()].facts.clone();
        let mut guards = Vec::new();
        match *self.logic.definition(atom) {
            _ if let Some(arm) = self.chosen_arm(own, MAX_DIGIT_DEPTH) => {
                guards.extend([self.logic.subtract(arm, own), self.logic.subtract(own, arm)]);
            }
            Definition::Choice(test, then, otherwise) => {
                if let Some(bounds) = self.by_cases(atom, [then, otherwise], test, scaled, scale, depth) {
                    return Some(bounds);
                }
            }
            // A division by zero has no result that a program could rely on.
            Definition::Quotient(dividend, divisor) if self.logic.interval(divisor).least >= 0 => {
                guards.extend(
                    self.limit_of_quotient(dividend, divisor, depth).map(|limit| self.logic.subtract(limit, own)),
                );
                let multiple = self.logic.multiply(own, divisor);
                guards.push(self.logic.subtract(dividend, multiple));
                guards.extend(self.has_known_sign(dividend, MAX_DIGIT_DEPTH).then_some(own));
            }
            Definition::Remainder(_, divisor) if self.logic.interval(divisor).least >= 0 => {
                let greatest = self.logic.shift(divisor, -1);
                guards.push(self.logic.subtract(greatest, own));
            }
            Definition::Application(function @ Function::Rising(_), ref arguments) => {
                let argument = arguments[0];
                if let Aim::Over(_) = self.aim
                    && let Some(&[limit]) = self.bound(argument, 1, depth + 1).as_deref()
                {
                    let greatest = self.logic.apply(function, vec![limit], self.logic.bounds(own));
                    guards.push(self.logic.subtract(greatest, own));
                }
            }
            _ => facts.into_iter().for_each(|fact| guards.extend(self.logic.inequalities(fact))),
        }
        let interval = self.logic.interval(own);
        for (end, sign) in [(interval.lower_end(), 1), (interval.upper_end(), -1)] {
            if let Some(end) = end.filter(|end| end.abs() <= MAX_USEFUL_END) {
                let distance = self.logic.shift(own, -end);
                guards.push(self.logic.scale(distance, sign));
            }
        }
        self.by_any(&guards, atom, scaled, scale, depth)
    }

    /// A bound on a quotient from one on its dividend. If `x < h * w`, then `x / w < h`.
    fn limit_of_quotient(&mut self, dividend: Int, divisor: Int, depth: u32) -> Option<Int> {
        let Aim::Over(_) = self.aim else {
            return self.known.clone().into_iter().find_map(|guard| {
                let limit = self.logic.add(dividend, guard);
                self.last_row(limit, divisor)
            });
        };
        let [limit] = self.bound(dividend, 1, depth + 1)?[..] else { return None };
        self.last_row(limit, divisor).or_else(|| Some(self.logic.floor_divide(limit, divisor).0))
    }

    /// `h - 1`, if `last` is `h * w - 1`.
    fn last_row(&mut self, last: Int, width: Int) -> Option<Int> {
        let end = self.logic.shift(last, 1);
        let rows = self.logic.polynomial(end).exactly_divided(&self.logic.polynomial(width))?;
        let rows = self.logic.integer(rows);
        Some(self.logic.shift(rows, -1))
    }

    /// Bounds each arm of a choice under its side of the test.
    fn by_cases(
        &mut self,
        atom: Atom,
        arms: [Int; 2],
        test: Formula,
        scaled: Int,
        scale: i128,
        depth: u32,
    ) -> Option<Vec<Int>> {
        let mut bounds = Vec::new();
        for (arm, side) in arms.into_iter().zip([test, self.logic.not(test)]) {
            let outer = self.known.clone();
            let substituted: Vec<_> =
                outer.iter().filter_map(|guard| self.logic.substitute(*guard, atom, arm)).collect();
            self.known = [self.logic.inequalities(side), substituted].concat();
            let of_arm = if self.is_contradictory() {
                Some(Vec::new())
            } else {
                self.logic.substitute(scaled, atom, arm).and_then(|integer| self.bound(integer, scale, depth + 1))
            };
            self.known = outer;
            bounds.extend(of_arm?);
        }
        Some(bounds)
    }

    /// Whether the newest known inequality cannot hold, alone or with one other.
    fn is_contradictory(&mut self) -> bool {
        let Some(&newest) = self.known.first() else { return false };
        self.known.clone().into_iter().any(|other| {
            let sum = self.logic.add(newest, other);
            self.logic.interval(sum).greatest < 0 || self.logic.interval(other).greatest < 0
        })
    }
}
