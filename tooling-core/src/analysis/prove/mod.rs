//! Discharging obligations for all inputs, all threads and any number of iterations.
//!
//! Each obligation is a formula for its violation. If intervals, elimination or z3 show that the formula has no solution,
//! the obligation is discharged. Otherwise it stays open, and the formula is kept so that a solution can be replayed.
//!
//! For `if (i < n) v[i] = 0` with a buffer of `n` elements, the violation is `i < n and (i < 0 or i >= n)`. Without the
//! guard it is `i >= n`, which has the solution `n = 1`, `i = 1`.

mod barriers;
mod bounds;
mod cases;
mod claims;
mod copies;
mod host;
mod initialisation;
mod launch;
mod names;
mod ordering;
mod overlap;
mod races;
mod reach;
mod sizes;
mod strides;

pub(super) use barriers::Absentees;
pub(super) use launch::Premises;
pub use races::Memory;

use super::encode::{Encoder, Setting, View};
use super::program::{Program, Term};
use super::verdict::{Answer, Assumption, Fault, Obligations, Open, Reason};
use crate::syntax::ast::Node;
use gpu_model::effort::Effort;
use gpu_model::logic::{Atom, Formula, Int, Model, Outcome, Solver};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The solver's steps for one question, and for the counterexamples to it, at normal effort.
const STEPS_FOR_PROOF: u64 = 400_000;
const STEPS_FOR_COUNTEREXAMPLES: u64 = 120_000;
/// A question with this many open obligations at normal effort is undecided anyway, and the rest are not tried.
const MAX_OPEN: u64 = 3;

/// An open obligation that a solution of its formula would refute.
#[derive(Clone)]
pub(super) struct Suspect {
    pub(super) violation: Formula,
    /// The threads that take part, in their iterations.
    pub(super) views: Vec<View>,
}

pub(super) struct Prover<'s, 'p, 'u> {
    pub(super) encoder: Encoder<'s, 'p, 'u>,
    solver: Solver<'u>,
    counterexamples: Solver<'u>,
    /// What holds in every execution.
    premises: Vec<Formula>,
    has_premises: bool,
    obligations: Obligations<'u>,
    asked: FxHashSet<Formula>,
    /// Whether a span is proved to lie within a row of some length.
    rows: FxHashMap<(overlap::Span, Int), bool>,
    /// The strides that are taken to keep rows apart, with their names.
    separating_strides: BTreeMap<Atom, String>,
    pub(super) suspects: Vec<Suspect>,
    /// The question is undecided whatever else is proved, and not worth more of the solver's time.
    is_hopeless: bool,
}

impl<'s, 'p, 'u> Prover<'s, 'p, 'u> {
    /// Starts with an open obligation for each part of the program that is not modelled.
    pub(super) fn new(program: &'p Program<'u>, setting: &'s Setting, fault: Fault) -> Self {
        let mut obligations = Obligations::new(fault);
        for (what, node) in &program.gaps {
            obligations.leave_open(Reason::Unmodelled(what.clone()), *node);
        }
        Self {
            encoder: Encoder::new(program, setting, None),
            solver: program.unit.solver(STEPS_FOR_PROOF),
            counterexamples: program.unit.solver(STEPS_FOR_COUNTEREXAMPLES),
            premises: Vec::new(),
            has_premises: false,
            obligations,
            asked: FxHashSet::default(),
            rows: FxHashMap::default(),
            separating_strides: BTreeMap::new(),
            suspects: Vec::new(),
            is_hopeless: false,
        }
    }

    pub(super) fn add_premise(&mut self, premise: Formula) {
        self.premises.extend(self.encoder.logic.conjuncts(premise).iter());
        self.encoder.logic.narrow_by(premise);
    }

    pub(super) fn leave_open(&mut self, reason: Reason, place: Node<'u>) {
        // An encoder that is over its budget follows nothing more.
        let is_over_budget =
            self.encoder.is_exhausted() && matches!(reason, Reason::UnknownPointer | Reason::UnknownSize);
        self.obligations.leave_open(if is_over_budget { Reason::Budget } else { reason }, place);
    }

    /// Leaves the question open without asking the solver.
    pub(super) fn give_up(&mut self, open: Open<'u>) {
        self.obligations.leave_open(open.reason, open.place);
        self.is_hopeless = true;
    }

    /// Leaves the first obligation open, if the question has any.
    pub(super) fn do_without_solver(&mut self) {
        self.is_hopeless = true;
    }

    pub(super) fn assume(&mut self, assumption: Assumption) {
        self.obligations.assume(assumption);
    }

    pub(super) fn open_count(&self) -> usize {
        self.obligations.open_count()
    }

    pub(super) fn has_open(&self) -> bool {
        self.open_count() > 0
    }

    /// Whether to stop before the next obligation, which is then open with all that follow it.
    pub(super) fn gives_up_at(&mut self, place: Node<'u>) -> bool {
        let has_enough = self.suspects.len() as u64 >= self.encoder.program.unit.effort().scale(MAX_OPEN);
        let gives_up = self.is_hopeless || has_enough || self.solver.is_exhausted() || self.encoder.is_exhausted();
        if gives_up {
            self.leave_open(Reason::Budget, place);
        }
        gives_up
    }

    /// Whether a formula is shown to have no solution. It leaves no obligation.
    pub(super) fn is_impossible(&mut self, formula: Formula) -> bool {
        matches!(self.solver.solve(&mut self.encoder.logic, formula, &self.premises, &[]), Outcome::Impossible)
    }

    /// The obligation that a violation never happens. `blame` is the reason if the solver finds one.
    pub(super) fn rule_out(&mut self, violation: Formula, views: &[View], blame: Reason, place: Node<'u>) {
        if !self.asked.insert(violation) {
            return;
        }
        let reason = match self.solver.solve(&mut self.encoder.logic, violation, &self.premises, &[]) {
            Outcome::Impossible => return,
            _ if !Solver::is_available() => return self.leave_open(Reason::NoSolver, place),
            Outcome::Possible(_) if !self.encoder.is_exhausted() => blame,
            _ => Reason::Budget,
        };
        self.is_hopeless |= reason == Reason::Budget && self.encoder.program.unit.effort() != Effort::Deep;
        self.leave_open(reason, place);
        self.suspects.push(Suspect { violation, views: views.to_vec() });
    }

    /// The atoms that a solution of a formula gives values to.
    pub(super) fn atoms_of_problem(&mut self, formula: Formula) -> Vec<Atom> {
        self.encoder.logic.atoms_with_premises(formula, &self.premises)
    }

    /// A solution of a formula that meets as many of the preferences as it can.
    pub(super) fn counterexample(&mut self, formula: Formula, preferences: &[Formula]) -> Option<Model> {
        match self.counterexamples.solve(&mut self.encoder.logic, formula, &self.premises, preferences) {
            Outcome::Possible(model) => Some(model),
            _ => None,
        }
    }

    /// Joins the obligations. `name_of` gives the name that a reader knows an input by.
    pub(super) fn conclude<T>(
        mut self,
        faults: Vec<T>,
        first_place: Option<Node<'u>>,
        name_of: impl Fn(Term) -> Option<String>,
    ) -> Answer<'u, T> {
        let (program, reliance) = (self.encoder.program, std::mem::take(&mut self.encoder.reliance));
        program.spend_on_proof(self.solver.spent() + self.counterexamples.spent() + self.encoder.logic.work());
        if !self.separating_strides.is_empty() {
            let names = std::mem::take(&mut self.separating_strides).into_values().collect();
            self.assume(Assumption::SeparateRows(names));
        }
        if reliance.on_no_overflow {
            self.assume(Assumption::NoOverflow);
        }
        if reliance.on_exact_floats {
            self.assume(Assumption::ExactFloats);
        }
        for (input, least) in reliance.on_signs {
            self.assume(Assumption::AtLeast(name_of(input).unwrap_or_else(|| program.show(input)), least));
        }
        self.obligations.conclude(faults, first_place)
    }
}
