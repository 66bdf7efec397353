//! Formulas over unbounded integers, and the provers that decide them. Nothing here knows about programs.
//!
//! An integer is a polynomial over *atoms*. An atom is a variable, or stands for something that is no polynomial, such
//! as a quotient or a choice; its *facts* then define it. Facts hold for every value of the other atoms, so adding them
//! to a formula never excludes a solution. Every integer also has an interval, which settles most comparisons as they
//! are built.
//!
//! For example, with `t` in `[0, 255]` and `b >= 0`, the integer `(256 * b + t) / 32` becomes `8 * b + q`. The atom `q`
//! has the interval `[0, 7]` and the fact `t = 32 * q + r`, and `8 * b + q >= 0` is `TRUE` at once.

mod answers;
mod bits;
mod division;
mod elimination;
mod enumeration;
mod formula;
mod interval;
mod lemmas;
mod numbers;
mod polynomial;
mod problem;
mod recombination;
mod solver;
mod z3;

pub use answers::{Answer, MAX_ANSWERS, learn_answers, take_new_answers};
pub use elimination::Patience;
pub use formula::Formula;
pub use interval::{Bounds, Interval};
pub use polynomial::Polynomial;
pub use solver::{Model, Outcome, Solver};
pub use z3::load as load_solver;

use crate::ids;
use numbers::{Numbers, ShortHash};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A choice whose values lie further apart than this is no choice among a few block sizes or modes.
const MAX_SPREAD_OF_CASES: i128 = 4096;

ids! {
    /// A factor of polynomials.
    Atom;
    /// An integer. Equal polynomials are equal integers.
    Int;
}

impl Int {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

/// A function of which nothing is known, but that equal arguments give equal results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// The caller of [`Logic::apply`] numbers these.
    Numbered(u32),
    /// As `Numbered`, but it has one argument, and never falls as that grows.
    Rising(u32),
    /// A sum or a product that is too large for a polynomial.
    Sum,
    Product,
    /// A bitwise `&` of two wide values.
    Conjunction,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// With no arguments, it is a variable.
    Application(Function, Vec<Int>),
    /// Both round down, and are unconstrained unless the divisor is positive.
    Quotient(Int, Int),
    Remainder(Int, Int),
    Choice(Formula, Int, Int),
}

#[derive(Clone)]
struct AtomEntry {
    definition: Definition,
    bounds: Bounds,
    facts: Vec<Formula>,
    /// Its facts rarely matter, so a proof is first tried without them.
    is_detail: bool,
    /// It is a size, as opposed to an index, and so is the last to be eliminated from a bound.
    is_size: bool,
    /// It belongs to the second of the two threads that a formula is about.
    is_of_second: bool,
    /// It is a choice of the greater of its arms.
    is_maximum: bool,
    /// A constant that the premises say it is a multiple of, and its quotient by that.
    exact_division: Option<(i128, Int)>,
}

#[derive(Clone)]
pub struct Logic {
    atoms: Vec<AtomEntry>,
    atom_numbers: Numbers<Atom>,
    integers: Vec<(Rc<Polynomial>, Bounds)>,
    integer_numbers: Numbers<Int>,
    /// Most integers that are asked for are constants, and this finds them without making a polynomial.
    constants: FxHashMap<i128, Int>,
    formulas: formula::Formulas,
    /// By the two factors that each is about. The problems of one question share most.
    lemmas: FxHashMap<(Int, Int), Formula>,
    /// The operations so far, for budgets.
    work: u64,
}

impl Default for Logic {
    fn default() -> Self {
        let (atoms, atom_numbers, integers, integer_numbers, constants, formulas, lemmas) = Default::default();
        let mut logic = Self { atoms, atom_numbers, integers, integer_numbers, constants, formulas, lemmas, work: 0 };
        logic.constant(0);
        logic.constant(1);
        logic
    }
}

impl Logic {
    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn polynomial(&self, integer: Int) -> Rc<Polynomial> {
        self.integers[integer.index()].0.clone()
    }

    pub fn bounds(&self, integer: Int) -> Bounds {
        self.integers[integer.index()].1
    }

    pub fn interval(&self, integer: Int) -> Interval {
        self.bounds(integer).always
    }

    pub fn value(&self, integer: Int) -> Option<i128> {
        self.integers[integer.index()].0.as_constant()
    }

    pub fn definition(&self, atom: Atom) -> &Definition {
        &self.atoms[atom.index()].definition
    }

    pub fn as_atom(&self, integer: Int) -> Option<Atom> {
        match self.integers[integer.index()].0.terms() {
            [(atoms, 1)] if atoms.len() == 1 => Some(atoms[0]),
            _ => None,
        }
    }

    fn bounds_of_monomial(&self, atoms: &[Atom]) -> Bounds {
        let factors = atoms.iter().map(|atom| self.atoms[atom.index()].bounds);
        factors.reduce(|all, factor| all.combine(factor, Interval::times)).unwrap_or(Bounds::fixed(Interval::point(1)))
    }

    pub fn integer(&mut self, polynomial: Polynomial) -> Int {
        self.work += 1;
        let hash = ShortHash::of(&polynomial);
        if let Some(known) = self.integer_numbers.find(hash, |known| *self.integers[known.index()].0 == polynomial) {
            return known;
        }
        let mut bounds = Bounds::fixed(Interval::point(0));
        for (atoms, coefficient) in polynomial.terms() {
            let mut term = self.bounds_of_monomial(atoms);
            if *coefficient != 1 {
                term = term.combine(Bounds::fixed(Interval::point(*coefficient)), Interval::times);
            }
            bounds = bounds.combine(term, Interval::plus);
        }
        let integer = Int::new(self.integers.len());
        self.integers.push((Rc::new(polynomial.compact()), bounds));
        self.integer_numbers.insert(hash, integer);
        integer
    }

    pub fn constant(&mut self, value: i128) -> Int {
        if let Some(known) = self.constants.get(&value) {
            self.work += 1;
            return *known;
        }
        let integer = self.integer(Polynomial::constant(value));
        self.constants.insert(value, integer);
        integer
    }

    pub fn of_atom(&mut self, atom: Atom) -> Int {
        self.integer(Polynomial::monomial(&[atom]))
    }

    /// The atom of a definition, and whether it is new. One that can have only one value is that constant.
    fn define(&mut self, definition: Definition, bounds: Bounds) -> (Int, bool) {
        let hash = ShortHash::of(&definition);
        if let Some(known) = self.atom_numbers.find(hash, |known| *self.definition(known) == definition) {
            let interval = self.atoms[known.index()].bounds.always;
            let is_fixed = interval.least == interval.greatest;
            return (if is_fixed { self.constant(interval.least) } else { self.of_atom(known) }, false);
        }
        if bounds.always.least == bounds.always.greatest {
            return (self.constant(bounds.always.least), false);
        }
        let atom = Atom::new(self.atoms.len());
        let operands = match &definition {
            Definition::Application(_, arguments) => arguments,
            Definition::Quotient(a, b) | Definition::Remainder(a, b) | Definition::Choice(_, a, b) => &[*a, *b][..],
        };
        let is_of_second =
            operands.iter().any(|operand| self.polynomial(*operand).atoms().any(|atom| self.is_of_second(atom)));
        self.atoms.push(AtomEntry {
            definition,
            bounds,
            facts: Vec::new(),
            is_detail: false,
            is_size: false,
            is_of_second,
            is_maximum: false,
            exact_division: None,
        });
        self.atom_numbers.insert(hash, atom);
        (self.of_atom(atom), true)
    }

    pub fn apply(&mut self, function: Function, arguments: Vec<Int>, bounds: Bounds) -> Int {
        self.define(Definition::Application(function, arguments), bounds).0
    }

    /// Adds a fact about an integer that is an atom. It must leave the atom some value whatever the others are.
    pub fn add_fact(&mut self, about: Int, fact: Formula) {
        if let Some(atom) = self.as_atom(about).filter(|_| fact != Formula::TRUE) {
            let facts = &mut self.atoms[atom.index()].facts;
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }

    /// Says that a choice equals one of its arms while all inputs are tiny. No proof rests on that.
    pub fn take_small_scale_from(&mut self, choice: Int, arm: Int) {
        let Some(atom) = self.as_atom(choice) else { return };
        let small = self.bounds(arm).at_small_scale;
        if matches!(self.definition(atom), Definition::Choice(..)) && small.greatest >= 0 {
            let bounds = Bounds { at_small_scale: small, ..self.bounds(choice) }.within(self.interval(choice));
            (self.atoms[atom.index()].bounds, self.integers[choice.index()].1) = (bounds, bounds);
        }
    }

    pub fn mark_as_size(&mut self, integer: Int) {
        self.polynomial(integer).atoms().for_each(|atom| self.atoms[atom.index()].is_size = true);
    }

    pub fn is_size(&self, atom: Atom) -> bool {
        self.atoms[atom.index()].is_size
    }

    /// Says that a variable belongs to the second of two threads. That only makes some proofs quicker.
    pub fn mark_as_of_second(&mut self, variable: Int) {
        self.as_atom(variable).into_iter().for_each(|atom| self.atoms[atom.index()].is_of_second = true);
    }

    fn is_of_second(&self, atom: Atom) -> bool {
        self.atoms[atom.index()].is_of_second
    }

    /// Says of a choice with many values that how it is made rarely matters, as for a size from the command line.
    pub fn mark_as_detail(&mut self, choice: Int) {
        let Interval { least, greatest } = self.interval(choice);
        if let Some(atom) = self.as_atom(choice).filter(|_| greatest - least > MAX_SPREAD_OF_CASES) {
            let entry = &mut self.atoms[atom.index()];
            entry.is_detail |= matches!(entry.definition, Definition::Choice(..));
        }
    }

    /// Records an interval that follows from premises which every later problem has.
    pub fn narrow(&mut self, integer: Int, known: Interval) {
        // Premises that contradict each other are left to the solver, so that no interval is ever empty.
        if self.interval(integer).meet(known).is_empty() {
            return;
        }
        let narrowed = self.bounds(integer).within(known);
        self.integers[integer.index()].1 = narrowed;
        if let Some(atom) = self.as_atom(integer) {
            self.atoms[atom.index()].bounds = narrowed;
        }
    }

    /// The result of an operation. The bounds from its operands may be tighter than those from its monomials.
    fn computed(&mut self, result: Option<Polynomial>, function: Function, [a, b]: [Int; 2], bounds: Bounds) -> Int {
        let Some(polynomial) = result else { return self.apply(function, vec![a, b], bounds) };
        let integer = self.integer(polynomial);
        if self.as_atom(integer).is_none() && !self.interval(integer).meet(bounds.always).is_empty() {
            self.integers[integer.index()].1 = self.bounds(integer).within(bounds.always);
        }
        integer
    }

    pub fn add(&mut self, a: Int, b: Int) -> Int {
        match (a, b) {
            (Int::ZERO, other) | (other, Int::ZERO) => other,
            _ => {
                let bounds = self.bounds(a).combine(self.bounds(b), Interval::plus);
                self.computed(self.polynomial(a).plus(&self.polynomial(b)), Function::Sum, [a, b], bounds)
            }
        }
    }

    pub fn multiply(&mut self, a: Int, b: Int) -> Int {
        match (a, b) {
            (Int::ONE, other) | (other, Int::ONE) => other,
            _ => {
                let bounds = self.bounds(a).combine(self.bounds(b), Interval::times);
                self.computed(self.polynomial(a).times(&self.polynomial(b)), Function::Product, [a, b], bounds)
            }
        }
    }

    pub fn scale(&mut self, integer: Int, factor: i128) -> Int {
        let factor = self.constant(factor);
        self.multiply(integer, factor)
    }

    pub fn shift(&mut self, integer: Int, amount: i128) -> Int {
        let amount = self.constant(amount);
        self.add(integer, amount)
    }

    pub fn subtract(&mut self, a: Int, b: Int) -> Int {
        let negated = self.scale(b, -1);
        self.add(a, negated)
    }

    pub fn choose(&mut self, test: Formula, then: Int, otherwise: Int) -> Int {
        let bounds = self.bounds(then).combine(self.bounds(otherwise), Interval::join);
        self.choose_within(test, then, otherwise, bounds)
    }

    /// A choice whose test keeps the result within some bounds.
    pub fn choose_within(&mut self, test: Formula, then: Int, otherwise: Int, bounds: Bounds) -> Int {
        match test {
            Formula::TRUE => return then,
            Formula::FALSE => return otherwise,
            _ if then == otherwise => return then,
            _ => {}
        }
        let (chosen, is_new) = self.define(Definition::Choice(test, then, otherwise), bounds);
        if is_new {
            let [is_then, is_otherwise] = [then, otherwise].map(|arm| self.equal(chosen, arm));
            let fact = self.if_else(test, is_then, is_otherwise);
            self.add_fact(chosen, fact);
        }
        chosen
    }

    /// The value of the first case whose condition holds, or of the last if none does.
    pub fn choose_among(&mut self, cases: &[(Formula, Int)]) -> Int {
        let Some(((_, last), others)) = cases.split_last() else { return Int::ZERO };
        others.iter().rev().fold(*last, |rest, (test, value)| self.choose(*test, *value, rest))
    }

    pub fn minimum(&mut self, a: Int, b: Int) -> Int {
        let bounds = self.bounds(a).combine(self.bounds(b), |a, b| a.at_corners(b, i128::min));
        let is_first = self.at_most(a, b);
        self.choose_within(is_first, a, b, bounds)
    }

    pub fn magnitude(&mut self, integer: Int) -> Int {
        let negated = self.scale(integer, -1);
        let magnitude = self.maximum(integer, negated);
        self.narrow(magnitude, Interval::at_least(0));
        magnitude
    }

    /// The two integers of which an atom is the greater.
    pub fn as_maximum(&self, atom: Atom) -> Option<[Int; 2]> {
        self.atoms[atom.index()].is_maximum.then_some(())?;
        let Definition::Choice(_, a, b) = *self.definition(atom) else { return None };
        Some([a, b])
    }

    pub fn maximum(&mut self, a: Int, b: Int) -> Int {
        let bounds = self.bounds(a).combine(self.bounds(b), |a, b| a.at_corners(b, i128::max));
        let is_first = self.at_most(b, a);
        let greater = self.choose_within(is_first, a, b, bounds);
        if let Some(atom) = self.as_atom(greater).filter(|_| greater != a && greater != b) {
            self.atoms[atom.index()].is_maximum = true;
        }
        greater
    }
}
