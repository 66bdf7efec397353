//! Meeting goals without the solver, where one input at a time is enough.
//!
//! A host's path to a launch has dozens of tests such as `a.rows == b.rows` and `n % 8 == 0`, and a file may have hundreds
//! of launches. A solver's call for each would take longer than the parse. Every step here is checked by evaluation, and
//! what is left goes to the solver.

use super::goals::MAX_FREE;
use super::{Evaluation, Goal};
use crate::analysis::program::{Expr, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::Interval;
use rustc_hash::FxHashSet;

/// A change for one goal may break an earlier one, which the next pass mends.
const PASSES: usize = 3;
/// The most inputs of one goal that are rescaled, and how often one is doubled.
const MAX_RESCALED: usize = 6;
const MAX_DOUBLINGS: u32 = 5;
/// The steps of evaluation for all trials together. One trial may have to run a long loop of the host.
const MAX_STEPS: u64 = 30_000;

impl Evaluation<'_, '_> {
    /// Changes one input for each failing goal, where that meets it.
    pub(super) fn adjust(&mut self, goals: &[Goal], may_change: &dyn Fn(Term) -> bool) {
        let limit = self.program.effort() + self.program.unit.effort().scale(MAX_STEPS);
        for _ in 0..PASSES {
            let mut has_changed = false;
            for (position, &goal) in goals.iter().enumerate() {
                if !self.meets(goal) {
                    has_changed |=
                        self.assign(goal, may_change) || self.rescale(goal, &goals[..position], may_change, limit);
                }
            }
            if !has_changed {
                return;
            }
        }
    }

    /// Sets the variable that a goal simply gives a value or a range, as `flag` and `rows == 2 * n` do.
    fn assign(&mut self, goal: Goal, may_change: &dyn Fn(Term) -> bool) -> bool {
        let (terms, Interval { least, greatest }) = (&self.program.terms, goal.wanted);
        let equal_to = |this: &mut Self, variable: Term, other: Term| {
            this.exact(other)
                .is_some_and(|value| this.assign(Goal { term: variable, wanted: Interval::point(value) }, may_change))
        };
        match terms.expr(goal.term) {
            _ if terms.sort(goal.term) == Sort::Float => false,
            _ if self.is_variable(goal.term) => {
                let value = self.exact(goal.term).unwrap_or(0).min(greatest).max(least);
                may_change(goal.term) && self.try_value(goal.term, value as i64, goal, &[])
            }
            Expr::Convert(inner) => self.assign(Goal { term: inner, ..goal }, may_change),
            Expr::Select(test, then, otherwise) => {
                let term = if self.holds(test) { then } else { otherwise };
                self.assign(Goal { term, ..goal }, may_change)
            }
            _ if least != greatest => false,
            Expr::Unary(UnaryOp::Not, inner) => self.assign(Goal::equal(inner, 1 - least as i64), may_change),
            Expr::Binary(BinaryOp::Equal, a, b) if least == 1 => equal_to(self, a, b) || equal_to(self, b, a),
            _ => false,
        }
    }

    /// Moves one input to the nearest power of two that meets a goal and breaks none of some others. It stops at a limit on effort.
    fn rescale(&mut self, goal: Goal, others: &[Goal], may_change: &dyn Fn(Term) -> bool, limit: u64) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        if program.effort() >= limit {
            return false;
        }
        let kept: Vec<_> = others.iter().copied().filter(|other| self.meets(*other)).collect();
        let mut variables = self.variables_of(goal.term, may_change);
        variables.retain(|variable| terms.sort(*variable).is_integer() && terms.is_input(*variable));
        variables.into_iter().take(MAX_RESCALED).any(|variable| {
            let (bits, sort) = (self.number(variable).max(1).ilog2(), terms.sort(variable));
            let exponents = (0..=bits).rev().chain(bits + 1..=(bits + MAX_DOUBLINGS).min(62));
            exponents
                .map(|bits| 1i64 << bits)
                .filter(|value| sort.holds((*value).into()))
                .take_while(|_| program.effort() < limit)
                .any(|value| self.try_value(variable, value, goal, &kept))
        })
    }

    /// Keeps a new value if a goal and some others are met with it.
    fn try_value(&mut self, variable: Term, value: i64, goal: Goal, others: &[Goal]) -> bool {
        let before = self.inputs().values.get(&variable).copied();
        self.set(variable, Some(value));
        let is_met = self.meets(goal) && others.iter().all(|other| self.meets(*other));
        if !is_met {
            self.set(variable, before);
        }
        is_met
    }

    /// The launches of one function have much of their paths in common, so what met earlier goals often meets these.
    pub(super) fn reuse_solution(&mut self, goals: &[Goal], free: &[Term]) -> bool {
        let program = self.program;
        for solution in program.solutions.borrow().iter() {
            let mut changes = solution.iter().filter(|(variable, _)| free.contains(variable)).peekable();
            if changes.peek().is_some() {
                let mut trial = self.clone();
                changes.for_each(|(variable, value)| trial.set(*variable, Some(*value)));
                if goals.iter().all(|goal| trial.meets(*goal)) {
                    *self = trial;
                    self.refuel();
                    return true;
                }
            }
        }
        false
    }

    /// Meets some goals without the solver, by giving inputs back the values of an evaluation that meets them all.
    pub fn fall_back_on(&mut self, known: &mut Self, goals: &[Goal]) -> bool {
        let (program, mut restored) = (self.program, FxHashSet::default());
        self.adjust(goals, &|term| program.terms.is_input(term));
        while let Some(goal) = goals.iter().find(|goal| !self.meets(**goal)) {
            let mut inputs =
                self.variables_of(goal.term, &|term| program.terms.is_input(term) && !restored.contains(&term));
            // One that is enough on its own leaves the others as they are.
            let is_enough = |input: &Term| {
                let mut trial = self.clone();
                trial.set(*input, Some(known.number(*input)));
                trial.meets(*goal)
            };
            let enough = inputs.iter().copied().take(MAX_FREE).find(is_enough);
            let Some(input) = enough.or(inputs.pop()) else { return false };
            self.set(input, Some(known.number(input)));
            restored.insert(input);
        }
        true
    }
}
