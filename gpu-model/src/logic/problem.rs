//! A formula with all that it depends on, written in SMT-LIB.
//!
//! Atoms and products are numbered as they are met, so problems that differ only in their atoms' names have one text,
//! and are asked once. Each product is a variable of its own. The lines that tie it to its factors are kept apart, and
//! leaving them out only adds solutions: a problem that is unsatisfiable without them is unsatisfiable.

use super::formula::Node;
use super::polynomial::Monomial;
use super::{Atom, Definition, Formula, Function, Int, Interval, Logic};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write;

/// Applications of one function are related pair by pair, up to this many of them.
const MAX_RELATED_APPLICATIONS: usize = 8;
/// How often premises are added that share an atom with what the problem has so far.
const PREMISE_ROUNDS: usize = 2;
/// Nearly every term of a sum is written in this many bytes.
const BYTES_OF_TERM: usize = 24;
/// The text of a large problem, for each of its comparisons.
const LEAST_BYTES_OF_COMPARISON: u64 = 80;
const USUAL_BYTES_OF_COMPARISON: u64 = 200;

/// Whether a problem has the facts of the atoms that are marked as details. Leaving them out only adds solutions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Details {
    #[default]
    Included,
    LeftOut,
}

/// What some formulas mention, through the facts of their atoms too.
#[derive(Default)]
struct Closure {
    details: Details,
    atoms: Vec<Atom>,
    facts: Vec<Formula>,
    compared: Vec<Int>,
    seen_atoms: FxHashSet<Atom>,
    seen_formulas: FxHashSet<Formula>,
}

impl Closure {
    fn add(&mut self, logic: &Logic, formula: Formula) {
        let mut open = std::collections::VecDeque::from([formula]);
        while let Some(formula) = open.pop_front() {
            match logic.node(formula) {
                _ if !self.seen_formulas.insert(formula) => {}
                Node::Not(inner) => open.push_front(inner),
                Node::All(parts) => parts.iter().rev().for_each(|part| open.push_front(*part)),
                Node::NotNegative(integer) | Node::Zero(integer) => {
                    self.compared.push(integer);
                    for atom in logic.polynomial(integer).atoms().filter(|atom| self.seen_atoms.insert(*atom)) {
                        self.atoms.push(atom);
                        let entry = &logic.atoms[atom.index()];
                        if !entry.is_detail || self.details == Details::Included {
                            self.facts.extend(&entry.facts);
                            open.extend(&entry.facts);
                        }
                    }
                }
            }
        }
    }

    fn assert(&mut self, logic: &Logic, formula: Formula) {
        self.facts.push(formula);
        self.add(logic, formula);
    }

    /// Writing a problem takes far longer than counting its comparisons.
    fn check_size(&self, limit: u64) -> Result<(), TooLarge> {
        let comparisons = self.compared.len() as u64;
        if comparisons * LEAST_BYTES_OF_COMPARISON > limit {
            return Err(TooLarge { likely_bytes: comparisons * USUAL_BYTES_OF_COMPARISON });
        }
        Ok(())
    }
}

/// A problem that was not written, since its text would pass a limit.
pub(super) struct TooLarge {
    pub(super) likely_bytes: u64,
}

pub(super) struct Problem {
    /// The atom that each variable `a0`, `a1` and so on stands for.
    pub(super) atoms: Vec<Atom>,
    pub(super) linear_text: String,
    /// Empty if the problem is linear.
    pub(super) products_text: String,
    /// The Boolean constants that stand for the preferences.
    pub(super) preferences: Vec<String>,
}

impl Logic {
    /// The atoms that a formula depends on.
    pub fn atoms_of(&self, formula: Formula) -> Vec<Atom> {
        self.atoms_below(formula, Details::Included)
    }

    fn atoms_below(&self, formula: Formula, details: Details) -> Vec<Atom> {
        let mut closure = Closure { details, ..Closure::default() };
        closure.add(self, formula);
        closure.atoms
    }

    pub(super) fn has_details(&self, problem: &Problem) -> bool {
        problem.atoms.iter().any(|atom| self.atoms[atom.index()].is_detail)
    }

    pub fn atoms_of_integer(&mut self, integer: Int) -> Vec<Atom> {
        let mention = self.comparison_with_zero(integer);
        self.atoms_of(mention)
    }

    pub fn atoms_with_premises(&self, goal: Formula, premises: &[Formula]) -> Vec<Atom> {
        self.closure(goal, premises, Details::Included).atoms
    }

    /// A premise that shares no atom with the goal is left out, which only adds solutions.
    fn closure(&self, goal: Formula, premises: &[Formula], details: Details) -> Closure {
        let mut closure = Closure { details, ..Closure::default() };
        closure.assert(self, goal);
        let mut unused: Vec<_> =
            premises.iter().map(|premise| (*premise, self.atoms_below(*premise, details))).collect();
        for _ in 0..PREMISE_ROUNDS {
            let is_related = |(_, atoms): &mut (Formula, Vec<Atom>)| {
                atoms.is_empty() || atoms.iter().any(|atom| closure.seen_atoms.contains(atom))
            };
            for (premise, _) in unused.extract_if(.., is_related).collect::<Vec<_>>() {
                closure.assert(self, premise);
            }
        }
        closure
    }

    fn closure_with_relations(
        &mut self,
        goal: Formula,
        premises: &[Formula],
        details: Details,
        limit: u64,
    ) -> Result<Closure, TooLarge> {
        let mut closure = self.closure(goal, premises, details);
        closure.check_size(limit)?;
        for relation in
            [self.congruences(&closure.atoms), self.quotient_lemmas(&closure.atoms), self.digit_lemmas(&closure.atoms)]
                .concat()
        {
            closure.assert(self, relation);
        }
        closure.check_size(limit)?;
        Ok(closure)
    }

    /// The problem with each product as a free variable, if it has products. Many proofs need no more, and it is far shorter.
    pub(super) fn problem_without_products(
        &mut self,
        goal: Formula,
        premises: &[Formula],
        limit: u64,
    ) -> Result<Option<Problem>, TooLarge> {
        let has_product = |logic: &Self, compared: &[Int]| {
            compared.iter().any(|integer| logic.polynomial(*integer).terms().iter().any(|(atoms, _)| atoms.len() > 1))
        };
        let is_about_products = match self.conjuncts(goal).first().map(|first| self.node(*first)) {
            Some(Node::NotNegative(integer) | Node::Zero(integer)) => has_product(self, &[integer]),
            first => first.is_none(),
        };
        if is_about_products {
            return Ok(None);
        }
        let closure = self.closure_with_relations(goal, premises, Details::LeftOut, limit)?;
        if !has_product(self, &closure.compared) {
            return Ok(None);
        }
        self.work += closure.seen_formulas.len() as u64;
        let problem = Printer::new(self, &closure.atoms).print(&closure.facts, &[]);
        Ok(Some(Problem { products_text: String::new(), ..problem }))
    }

    /// `limit` is the most bytes that the caller has a use for.
    pub(super) fn problem(
        &mut self,
        goal: Formula,
        premises: &[Formula],
        preferences: &[Formula],
        details: Details,
        limit: u64,
    ) -> Result<Problem, TooLarge> {
        let mut closure = self.closure_with_relations(goal, premises, details, limit)?;
        for lemma in self.product_lemmas(&closure.compared) {
            closure.assert(self, lemma);
        }
        preferences.iter().for_each(|preference| closure.add(self, *preference));
        self.work += closure.seen_formulas.len() as u64;
        closure.check_size(limit)?;
        Ok(Printer::new(self, &closure.atoms).print(&closure.facts, preferences))
    }

    /// That equal arguments give equal results, for each pair of applications of one function.
    fn congruences(&mut self, atoms: &[Atom]) -> Vec<Formula> {
        let mut earlier: FxHashMap<Function, Vec<(Int, Vec<Int>)>> = FxHashMap::default();
        let mut congruences = Vec::new();
        for &atom in atoms {
            let Definition::Application(function, arguments) = self.definition(atom).clone() else { continue };
            let (result, others) = (self.of_atom(atom), earlier.entry(function).or_default());
            for (other, others_arguments) in others.iter().filter(|(_, theirs)| theirs.len() == arguments.len()) {
                let differ = self.differ(arguments.iter().copied().zip(others_arguments.iter().copied()));
                let same = self.equal(result, *other);
                congruences.push(self.any([differ, same]));
            }
            if others.len() < MAX_RELATED_APPLICATIONS {
                others.push((result, arguments));
            }
        }
        congruences
    }
}

struct Printer<'l> {
    logic: &'l Logic,
    atoms: &'l [Atom],
    variables: FxHashMap<Monomial, String>,
    formulas: FxHashMap<Formula, String>,
    text: String,
    products_text: String,
}

fn numeral(value: i128) -> impl std::fmt::Display {
    std::fmt::from_fn(move |text| if value < 0 { write!(text, "(- {})", -value) } else { write!(text, "{value}") })
}

impl<'l> Printer<'l> {
    fn new(logic: &'l Logic, atoms: &'l [Atom]) -> Self {
        let (variables, formulas, text, products_text) = Default::default();
        Self { logic, atoms, variables, formulas, text, products_text }
    }

    fn print(mut self, facts: &[Formula], preferences: &[Formula]) -> Problem {
        for (number, atom) in self.atoms.iter().enumerate() {
            self.declare(Monomial::from_slice(&[*atom]), format!("a{number}"));
        }
        let mut asserted = FxHashSet::default();
        for fact in facts.iter().filter(|fact| asserted.insert(**fact)) {
            let fact = self.formula(*fact);
            let _ = writeln!(self.text, "(assert {fact})");
        }
        let mut names = Vec::new();
        for preference in preferences {
            let (name, preference) = (format!("p{}", names.len()), self.formula(*preference));
            let _ = writeln!(self.text, "(declare-const {name} Bool)(assert (=> {name} {preference}))");
            names.push(name);
        }
        Problem {
            atoms: self.atoms.to_vec(),
            linear_text: self.text,
            products_text: self.products_text,
            preferences: names,
        }
    }

    fn declare(&mut self, monomial: Monomial, name: String) {
        let _ = write!(self.text, "(declare-const {name} Int)");
        let interval: Interval = self.logic.bounds_of_monomial(&monomial).always;
        // The far ends of a product decide nothing, and make z3 compute with long numbers.
        let is_useful = |end: &i128| monomial.len() == 1 || end.abs() <= 1 << 32;
        for (relation, end) in [(">=", interval.lower_end()), ("<=", interval.upper_end())] {
            if let Some(end) = end.filter(is_useful) {
                let _ = write!(self.text, "(assert ({relation} {name} {}))", numeral(end));
            }
        }
        self.variables.insert(monomial, name);
    }

    fn variable(&mut self, monomial: &Monomial) -> &str {
        if !self.variables.contains_key(monomial) {
            let name = format!("m{}", self.variables.len());
            let factors: Vec<_> = monomial.iter().map(|atom| self.variables[&[*atom][..]].as_str()).collect();
            let _ = writeln!(self.products_text, "(assert (= {name} (* {})))", factors.join(" "));
            self.declare(monomial.clone(), name);
        }
        &self.variables[monomial]
    }

    fn comparison(&mut self, relation: &str, integer: Int) -> String {
        let polynomial = self.logic.polynomial(integer);
        let mut text = String::with_capacity(BYTES_OF_TERM * (1 + polynomial.terms().len()));
        text.extend(["(", relation, " (+ 0"]);
        for (monomial, coefficient) in polynomial.variable_terms() {
            let _ = write!(text, " (* {} {})", numeral(*coefficient), self.variable(monomial));
        }
        let _ = write!(text, ") {})", numeral(-polynomial.constant_part()));
        text
    }

    /// The text of a formula. A conjunction gets a name, since formulas share their parts.
    fn formula(&mut self, formula: Formula) -> String {
        match self.logic.node(formula) {
            _ if let Some(name) = self.formulas.get(&formula) => name.clone(),
            Node::NotNegative(integer) => self.comparison(">=", integer),
            Node::Zero(integer) => self.comparison("=", integer),
            Node::Not(inner) => format!("(not {})", self.formula(inner)),
            Node::All(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.formula(*part)).collect();
                let name = format!("f{}", self.formulas.len());
                let _ = writeln!(self.text, "(define-fun {name} () Bool (and true {}))", parts.join(" "));
                self.formulas.insert(formula, name.clone());
                name
            }
        }
    }
}
