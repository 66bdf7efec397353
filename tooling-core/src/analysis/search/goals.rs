//! Changing some inputs of an evaluation so that conditions hold.
//!
//! Only the failing conditions and their inputs are given to the solver. All other inputs keep their values and fold away, so the
//! problem stays small, and the solver is asked to change as little as it can. Its answer counts only if the evaluation
//! then agrees. Failing to find inputs proves nothing.
//!
//! With all inputs at 257, the goal `n % 128 == 0` makes `n` a multiple of 128 nearby, and leaves the others alone.

use super::evaluation::address_at;
use super::{Evaluation, Inputs};
use crate::analysis::encode::{Encoder, Pins, Setting, View};
use crate::analysis::program::{Expr, LoopId, PathId, Program, Property, Term, interval_of};
use crate::ir::{Sort, arithmetic};
use gpu_model::logic::{Formula, Int, Interval, Outcome};
use rustc_hash::FxHashSet;

/// The solver's steps for one search at normal effort.
const STEPS_FOR_SEARCH: u64 = 100_000;
/// How often the solver is asked again, with the goals that its last answer broke.
const MAX_ROUNDS: usize = 5;
/// The most earlier solutions that are tried first.
const MAX_REUSED: usize = 6;
pub(super) const MAX_FREE: usize = 16;

/// A term, and the values that it should have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    pub term: Term,
    pub wanted: Interval,
}

impl Goal {
    pub fn equal(term: Term, value: i64) -> Self {
        Self::between(term, value, value)
    }

    pub fn between(term: Term, least: i64, greatest: i64) -> Self {
        Self { term, wanted: Interval::new(least.into(), greatest.into()) }
    }

    pub fn at_least(term: Term, least: i64) -> Self {
        Self { term, wanted: Interval::at_least(least.into()) }
    }

    /// The goals that take a path, outermost first.
    pub fn of_path(program: &Program<'_>, path: PathId) -> Vec<Self> {
        program.terms.conjuncts(program.condition(path)).into_iter().map(|test| Self::equal(test, 1)).collect()
    }
}

/// An evaluation in which some variables are to be found.
struct Partial<'e, 'p, 'u> {
    evaluation: &'e mut Evaluation<'p, 'u>,
    free: &'e [Term],
    /// The terms that are computed from those.
    dependent: &'e FxHashSet<Term>,
}

impl Pins for Partial<'_, '_, '_> {
    fn value(&mut self, term: Term) -> Option<i64> {
        if self.dependent.contains(&term) {
            return None;
        }
        self.evaluation.refuel();
        self.evaluation.exact(term).map(|value| value as i64)
    }

    fn is_variable(&self, term: Term) -> bool {
        self.free.contains(&term)
    }

    fn iteration(&self, id: LoopId) -> i64 {
        self.evaluation.inputs().iterations.get(&id).copied().unwrap_or(0)
    }
}

impl<'p, 'u> Evaluation<'p, 'u> {
    /// An evaluation whose inputs are made smaller if some goals overflow with them.
    pub fn starting_for(program: &'p Program<'u>, inputs: Inputs, goals: &[Goal]) -> Self {
        let undefined = |evaluation: &mut Self| {
            let is_undefined = |goal: &&Goal| {
                evaluation.refuel();
                evaluation.exact(goal.term).is_none()
            };
            goals.iter().filter(is_undefined).count()
        };
        let mut best = Self::new(program, inputs.clone());
        let mut fewest = undefined(&mut best);
        for mut smaller in inputs.and_smaller().skip(1).map(|inputs| Self::new(program, inputs)) {
            if fewest > 0
                && let count = undefined(&mut smaller)
                && count < fewest
            {
                (best, fewest) = (smaller, count);
            }
        }
        best
    }

    pub fn meets(&mut self, goal: Goal) -> bool {
        self.refuel();
        self.exact(goal.term).is_some_and(|value| goal.wanted.contains(value))
    }

    /// Changes the values that `may_change` until all goals are met, and says whether they are.
    pub fn solve(&mut self, goals: &[Goal], may_change: &dyn Fn(Term) -> bool) -> bool {
        self.adjust(goals, may_change);
        let (mut free, mut given): (Vec<Term>, Vec<Goal>) = Default::default();
        for round in 0..=MAX_ROUNDS {
            let failing: Vec<_> = goals.iter().copied().filter(|goal| !self.meets(*goal)).collect();
            self.refuel();
            if failing.is_empty() || round == MAX_ROUNDS {
                return failing.is_empty();
            }
            let known = (free.len(), given.len());
            if failing.iter().any(|goal| self.program.too_hard.borrow().contains(&goal.term)) {
                return false;
            }
            for goal in failing {
                let variables = self.variables_of(goal.term, may_change);
                if variables.is_empty() {
                    return false;
                }
                let listed: FxHashSet<_> = free.iter().copied().collect();
                free.extend(variables.into_iter().filter(|variable| !listed.contains(variable)));
                given.extend(Some(goal).filter(|goal| !given.contains(goal)));
            }
            if round == 0 && self.reuse_solution(goals, &free) {
                return true;
            }
            free.truncate(MAX_FREE);
            let dependent = self.dependent_terms(&given, &free);
            let values = (known != (free.len(), given.len())).then(|| self.ask_solver(&given, &free, &dependent));
            let Some(values) = values.flatten() else { return false };
            values.iter().for_each(|(variable, value)| self.set(*variable, Some(*value)));
            if goals.iter().all(|goal| self.meets(*goal)) {
                let mut solutions = self.program.solutions.borrow_mut();
                solutions.truncate(MAX_REUSED - 1);
                solutions.insert(0, values);
            }
        }
        false
    }

    pub(in crate::analysis) fn sizes_of(&self, term: Term) -> &[Term] {
        match self.program.terms.expr(term) {
            Expr::Property(Property::Length, tensor, _) => {
                self.program.dimensions.get(&tensor).map_or(&[], Vec::as_slice)
            }
            _ => &[],
        }
    }

    /// A tensor's length is no variable where the code asks for its sizes, since it is their product.
    pub(super) fn is_variable(&self, term: Term) -> bool {
        let terms = &self.program.terms;
        let is_leaf = matches!(
            terms.expr(term),
            Expr::Thread(_) | Expr::Block(_) | Expr::Outcome(_) | Expr::Opaque(..) | Expr::Part { .. }
        );
        (terms.is_input(term) || is_leaf) && terms.sort(term) != Sort::Bytes && self.sizes_of(term).is_empty()
    }

    pub(super) fn variables_of(&self, term: Term, may_change: &dyn Fn(Term) -> bool) -> Vec<Term> {
        let find = || {
            let below = self.program.below([term], |term| self.is_variable(term) || !self.sizes_of(term).is_empty());
            let with_sizes = below.iter().flat_map(|term| self.sizes_of(*term).iter().chain([term])).copied();
            with_sizes.filter(|term| self.is_variable(*term)).collect()
        };
        let variables = self.program.variables.borrow_mut().entry(term).or_insert_with(find).clone();
        variables.iter().copied().filter(|variable| may_change(*variable)).collect()
    }

    fn dependent_terms(&self, goals: &[Goal], free: &[Term]) -> FxHashSet<Term> {
        let program = self.program;
        let mut all = program.below(goals.iter().map(|goal| goal.term), |term| self.is_variable(term));
        all.retain(|term| !self.is_variable(*term));
        all.sort();
        program.spend(all.len());
        let mut dependent: FxHashSet<_> = free.iter().copied().collect();
        // Operands come before their users, so only what a loop carries needs another round.
        loop {
            let count = dependent.len();
            for &term in &all {
                let sizes = self.sizes_of(term).iter().copied();
                if program.sources(term).chain(sizes).any(|source| dependent.contains(&source)) {
                    dependent.insert(term);
                }
            }
            if dependent.len() == count {
                return dependent;
            }
        }
    }

    fn ask_solver(&mut self, goals: &[Goal], free: &[Term], dependent: &FxHashSet<Term>) -> Option<Vec<(Term, i64)>> {
        let (program, setting) = (self.program, Setting::default());
        let asked: Vec<_> = goals.iter().map(|goal| goal.term).collect();
        (!program.unsolved.borrow().contains(&asked)).then_some(())?;
        let before: Vec<_> = free.iter().map(|variable| self.number(*variable)).collect();
        let mut partial = Partial { evaluation: self, free, dependent };
        let mut encoder = Encoder::new(program, &setting, Some(&mut partial));
        let mut conditions = Vec::new();
        for goal in goals {
            let value = encoder.value(goal.term, View::FIRST);
            if encoder.is_exhausted() {
                program.too_hard.borrow_mut().insert(goal.term);
                program.spend(encoder.logic.work() as usize);
                return None;
            }
            conditions.push(if program.terms.sort(goal.term) == Sort::BOOL && goal.wanted == Interval::point(1) {
                encoder.truth(goal.term, View::FIRST)
            } else {
                encoder.logic.is_within(value, goal.wanted)
            });
        }
        let mut preferences: [Vec<Formula>; 7] = Default::default();
        for (term, ideal) in encoder.unchecked.clone() {
            let sort = program.terms.sort(term);
            let fits = encoder.logic.is_within(ideal, interval_of(sort));
            if sort.is_signed() {
                preferences[0].push(fits);
            }
        }
        preferences[0] = vec![encoder.logic.all(preferences[0].clone())];
        let variables: Vec<(Term, Int, i64)> = (free.iter().zip(before))
            .filter_map(|(term, old)| Some((*term, encoder.inputs.iter().find(|(input, _)| input == term)?.1, old)))
            .collect();
        for (position, &(term, variable, old)) in variables.iter().enumerate() {
            // A pointer keeps its address unless it becomes null. With a stand-in, other files ask the same problem.
            if program.terms.sort(term) == Sort::Pointer && old >= address_at(0) {
                preferences[1].push(encoder.logic.is_within(variable, Interval::at_least(1)));
                preferences[2].push(encoder.logic.is_within(variable, Interval::point(address_at(position).into())));
                continue;
            }
            let old = match program.terms.sort(term) {
                Sort::Float => arithmetic::to_float(old) as i128,
                sort => sort.exact(old),
            };
            let near = Interval::new(old / 2, old.saturating_mul(2).max(2));
            let wishes = [
                Interval::at_least(old.min(1)),
                Interval::point(old),
                Interval::at_most(near.greatest << 8),
                Interval::at_least(old >> 12),
                Interval::at_least(old >> 5),
                near,
            ];
            for (rank, wish) in wishes.into_iter().enumerate() {
                preferences[rank + 1].push(encoder.logic.is_within(variable, wish));
            }
        }
        let (goal, mut solver) = (encoder.logic.all(conditions), program.unit.solver(STEPS_FOR_SEARCH));
        let outcome = solver.solve(&mut encoder.logic, goal, &[], &preferences.concat());
        program.spend((solver.spent() + encoder.logic.work()) as usize);
        if matches!(outcome, Outcome::Unknown) {
            program.unsolved.borrow_mut().insert(asked);
        }
        let Outcome::Possible(model) = outcome else { return None };
        let value_of = |(term, variable, old): (Term, Int, i64)| {
            let value = model.value(&encoder.logic, variable)? as i64;
            Some(match program.terms.sort(term) {
                Sort::Float => (term, arithmetic::from_float(value as f64)),
                Sort::Pointer if value != 0 && old != 0 => (term, old),
                _ => (term, value),
            })
        };
        Some(variables.into_iter().filter_map(value_of).collect())
    }
}
