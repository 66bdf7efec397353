//! Asking z3, within a budget of steps.
//!
//! Each problem gets a context of its own and a limit in z3's own steps, so its answer depends on nothing but its text.
//! A solver pays once for each problem, what that first cost. Verdicts are therefore the same on a slow machine, with any number
//! of workers, and in any order of files.

use super::answers::{Reply, known_or};
use super::problem::{Details, Problem, TooLarge};
use super::z3::{Arithmetic, Satisfiability, Z3};
use super::{Atom, Formula, Int, Logic};
use crate::effort::Effort;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// The steps of one check at normal effort. A step takes z3 about a microsecond.
const STEPS_FOR_LINEAR: u64 = 60_000;
const STEPS_FOR_PRODUCTS: u64 = 25_000;
/// The engine for linear problems counts this many units in the time of one step.
const LINEAR_COUNTS_IN_STEP: u64 = 5;
/// Making a context takes as long as this many steps, and reading a problem takes a step for every few bytes.
const STEPS_OF_CONTEXT: u64 = 2_000;
const BYTES_READ_IN_STEP: u64 = 4;
/// Trying all values computes this many terms in the time of one step.
const OPERATIONS_IN_STEP: u64 = 300;
const MAX_PROBLEM_BYTES: u64 = 40_000;
/// Only a check that fails to count its steps gets near this.
const MILLISECONDS_FOR_CHECK: u64 = 10_000;
/// The most checks that look for a solution with more of the preferences.
const MAX_ROUNDS: usize = 24;

/// A value for each atom of a formula.
#[derive(Clone, Default)]
pub struct Model(FxHashMap<Atom, i128>);

impl Model {
    /// `None` if the formula did not depend on all of the integer's atoms.
    pub fn value(&self, logic: &Logic, integer: Int) -> Option<i128> {
        logic.polynomial(integer).terms().iter().try_fold(0i128, |sum, (atoms, coefficient)| {
            let product = atoms.iter().try_fold(*coefficient, |product, atom| product.checked_mul(*self.0.get(atom)?));
            sum.checked_add(product?)
        })
    }
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub enum Outcome<M = Model> {
    Impossible,
    Possible(M),
    /// The budget ran out, or the problem is beyond the solver.
    Unknown,
}

pub struct Solver<'a> {
    /// The time that z3 has taken, for `--profile`.
    time: &'a Cell<Duration>,
    effort: Effort,
    budget: u64,
    spent: u64,
    /// The problems that it has paid for.
    asked: FxHashSet<blake3::Hash>,
}

impl<'a> Solver<'a> {
    /// `budget` is the steps for all problems together, at normal effort.
    pub fn new(time: &'a Cell<Duration>, effort: Effort, budget: u64) -> Self {
        Self { time, effort, budget: effort.scale(budget), spent: 0, asked: FxHashSet::default() }
    }

    pub fn is_available() -> bool {
        Z3::is_loaded()
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent >= self.budget
    }

    /// Whether a goal can hold together with some premises. A solution meets the earlier preferences rather than the later.
    pub fn solve(
        &mut self,
        logic: &mut Logic,
        goal: Formula,
        premises: &[Formula],
        preferences: &[Formula],
    ) -> Outcome {
        if goal == Formula::FALSE {
            return Outcome::Impossible;
        }
        if self.is_exhausted() {
            return Outcome::Unknown;
        }
        if preferences.is_empty() {
            let (is_impossible, operations) = logic.fails_for_all_values(goal);
            self.spent += operations / OPERATIONS_IN_STEP;
            if is_impossible {
                return Outcome::Impossible;
            }
        }
        if !Self::is_available() {
            return Outcome::Unknown;
        }
        let is_open = |preference: &Formula| ![Formula::TRUE, Formula::FALSE].contains(preference);
        let preferences: Vec<_> = preferences.iter().copied().filter(is_open).collect();
        self.solve_in_stages(logic, goal, premises, &preferences).unwrap_or_else(|TooLarge { likely_bytes }| {
            self.spent += likely_bytes / BYTES_READ_IN_STEP;
            Outcome::Unknown
        })
    }

    /// Each problem holds the one before it, so none follows one that is too large.
    fn solve_in_stages(
        &mut self,
        logic: &mut Logic,
        goal: Formula,
        premises: &[Formula],
        preferences: &[Formula],
    ) -> Result<Outcome, TooLarge> {
        let limit = self.effort.scale(MAX_PROBLEM_BYTES);
        // A solution needs values for all atoms, so only a proof can do without the details.
        if preferences.is_empty() {
            if let Some(linear) = logic.problem_without_products(goal, premises, limit)?
                && matches!(self.answer(linear)?, Outcome::Impossible)
            {
                return Ok(Outcome::Impossible);
            }
            let outline = logic.problem(goal, premises, &[], Details::LeftOut, limit)?;
            let has_details = logic.has_details(&outline);
            let outcome = self.answer(outline)?;
            if !has_details || matches!(outcome, Outcome::Impossible) {
                return Ok(outcome);
            }
        }
        self.answer(logic.problem(goal, premises, preferences, Details::Included, limit)?)
    }

    fn answer(&mut self, problem: Problem) -> Result<Outcome, TooLarge> {
        let bytes = (problem.linear_text.len() + problem.products_text.len()) as u64;
        if bytes > self.effort.scale(MAX_PROBLEM_BYTES) {
            return Err(TooLarge { likely_bytes: bytes });
        }
        let key = blake3::Hasher::new()
            .update(problem.linear_text.as_bytes())
            .update(problem.products_text.as_bytes())
            .finalize();
        let (outcome, steps) = known_or((key.into(), self.effort), || self.ask(&problem));
        if self.asked.insert(key) {
            self.spent += bytes / BYTES_READ_IN_STEP + STEPS_OF_CONTEXT + steps;
        }
        Ok(match outcome {
            Outcome::Impossible => Outcome::Impossible,
            Outcome::Possible(values) => Outcome::Possible(Model(problem.atoms.into_iter().zip(values).collect())),
            Outcome::Unknown => Outcome::Unknown,
        })
    }

    fn ask(&self, problem: &Problem) -> Reply {
        let started = Instant::now();
        let answer = Z3::new().map_or((Outcome::Unknown, 0), |mut z3| self.decide(&mut z3, problem));
        self.time.set(self.time.get() + started.elapsed());
        answer
    }

    fn decide(&self, z3: &mut Z3, problem: &Problem) -> Reply {
        let set = |z3: &mut Z3, text: &str, engine, counts| {
            let milliseconds = self.effort.scale(MILLISECONDS_FOR_CHECK);
            z3.set_problem(text, engine, self.effort.scale(counts) as u32, milliseconds as u32)
        };
        if !set(z3, &problem.linear_text, Arithmetic::OldSimplex, STEPS_FOR_LINEAR * LINEAR_COUNTS_IN_STEP) {
            return (Outcome::Unknown, 0);
        }
        if problem.products_text.is_empty() {
            return (Self::search(z3, problem), z3.steps() / LINEAR_COUNTS_IN_STEP);
        }
        // Whoever has preferences expects a solution, and has no use for the quick way to show that there is none.
        let without_products = problem.preferences.is_empty().then(|| z3.check(&[]));
        let linear_counts = z3.steps();
        let whole = format!("{}{}", problem.linear_text, problem.products_text);
        let outcome = match without_products {
            Some(Satisfiability::Unsatisfiable) => Outcome::Impossible,
            Some(Satisfiability::Unknown) => Outcome::Unknown,
            _ if set(z3, &whole, Arithmetic::Default, STEPS_FOR_PRODUCTS) => Self::search(z3, problem),
            _ => Outcome::Unknown,
        };
        (outcome, linear_counts / LINEAR_COUNTS_IN_STEP + z3.steps().saturating_sub(linear_counts))
    }

    /// Solves the problem that z3 has, with as many of its preferences as can be met.
    fn search(z3: &mut Z3, problem: &Problem) -> Outcome<Vec<i128>> {
        let mut preferred = problem.preferences.clone();
        let mut has_failed = false;
        for round in 1.. {
            match z3.check(&preferred) {
                Satisfiability::Satisfiable => {
                    let names = (0..problem.atoms.len()).map(|number| format!("a{number}"));
                    return z3.integers(names).map_or(Outcome::Unknown, Outcome::Possible);
                }
                Satisfiability::Unsatisfiable => match z3.conflicting(&preferred).pop() {
                    Some(least_wanted) => _ = preferred.remove(least_wanted),
                    None => return Outcome::Impossible,
                },
                Satisfiability::Unknown if has_failed || preferred.is_empty() => break,
                Satisfiability::Unknown => {
                    has_failed = true;
                    preferred.truncate(preferred.len() / 2);
                }
            }
            if round >= MAX_ROUNDS {
                preferred.truncate(preferred.len() / 2);
            }
        }
        Outcome::Unknown
    }
}
