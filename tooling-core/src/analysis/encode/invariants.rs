//! Bounds on the variables that a loop chooses by data, as a binary search does its two ends.
//!
//! Many bounds are guessed, all of a form that holds in the first iteration. The solver looks for an iteration that starts
//! with all of them and breaks some. Those are dropped, until there is none. What is left holds by induction.
//!
//! In `while (low < high) { mid = (low + high) / 2; if (v[mid] < key) low = mid + 1; else high = mid; }` that leaves: `low`
//! never falls, `high` never rises, and `low` does not pass `high`. So `mid` lies between their first values.
//!
//! Every bound also holds if the chosen variables keep their first values. Iterations that never happen therefore have a
//! solution, and the bounds rule out no execution.

use super::{Encoder, Unknown, View};
use crate::analysis::program::{Expr, Influence, LoopId, Term, interval_of};
use crate::ir::BinaryOp;
use gpu_model::logic::{Bounds, Formula, Int, Interval, Outcome};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most chosen variables of a loop that get bounds, and the most counters and limits that they are compared with.
const MAX_VARIABLES: usize = 4;
const MAX_COMPARED: usize = 3;
/// The most loops of one question that get bounds. A loop counts once for each thread and each unrolled loop around it.
const MAX_INDUCTIONS: usize = 12;
/// The solver's steps for one loop at normal effort.
const STEPS_FOR_INDUCTION: u64 = 100_000;

/// That `high - low` never exceeds its first value, or else `limit` if that is greater. A side that is `None` is zero.
#[derive(Clone, Copy)]
struct Bound {
    high: Option<Term>,
    low: Option<Term>,
    limit: Option<i128>,
}

#[derive(Default)]
struct Invariant {
    variables: Vec<Term>,
    bounds: Vec<Bound>,
}

/// By the loop and the view of its first iteration. It is empty while its own induction runs.
#[derive(Clone, Default)]
pub(super) struct Invariants(FxHashMap<(LoopId, View), Rc<Invariant>>);

impl Encoder<'_, '_, '_> {
    /// Adds what is known of a variable whose value in an iteration is an unknown.
    pub(super) fn add_invariant(&mut self, id: LoopId, variable: Term, value: Int, view: View) {
        if self.pins.is_some() || self.sources_of_choice(id, variable).is_none() {
            return;
        }
        let first = self.in_iteration(view, id, Int::ZERO);
        let invariant = self.invariant(id, first);
        if !invariant.variables.contains(&variable) {
            return;
        }
        let iteration = self.iteration(id, view);
        let conditions = [self.logic.not_negative(iteration), self.start_fits(&invariant.variables, first)];
        let applies = self.logic.all(conditions);
        for &bound in invariant.bounds.iter().filter(|bound| [bound.high, bound.low].contains(&Some(variable))) {
            let difference = self.difference(bound, |encoder, side| encoder.side_in(side, view));
            let excess = self.excess(bound, difference, first);
            let holds = self.logic.at_most(excess, Int::ZERO);
            let fact = self.logic.implies(applies, holds);
            self.logic.add_fact(value, fact);
        }
    }

    /// Whether data may set a loop's variable to a minimum or a maximum with a limit. Its bounds then say more to the
    /// solver than a long chain of its choices.
    pub(super) fn is_clamped(&self, id: LoopId, variable: Term) -> bool {
        let terms = &self.program.terms;
        let is_clamp = |term: &Term| match terms.expr(*term) {
            Expr::Binary(BinaryOp::Min | BinaryOp::Max, a, b) => {
                (terms.within(a) < Some(id)) != (terms.within(b) < Some(id))
            }
            _ => false,
        };
        self.pins.is_none()
            && self.setting.influence(self.program, variable).has(Influence::DATA)
            && self.sources_of_choice(id, variable).is_some_and(|sources| sources.iter().any(is_clamp))
    }

    /// The terms that a kernel's variable gets its next value from, if that is a choice among sums and fractions of the
    /// loop's variables and of limits. The tests of the choices are not among them.
    fn sources_of_choice(&self, id: LoopId, variable: Term) -> Option<Vec<Term>> {
        use BinaryOp::{Add, Div, Max, Min, Shr, Sub};
        let terms = &self.program.terms;
        let Expr::Carried(_, index) = terms.expr(variable) else { return None };
        let is_wide = terms.sort(variable).is_integer() && terms.sort(variable).bits() >= 32;
        (is_wide && terms.varies(variable)).then_some(())?;
        let (mut sources, mut open) = (Vec::new(), vec![self.program.carried(id, index).next]);
        let mut has_choice = false;
        while let Some(term) = open.pop() {
            if sources.contains(&term) {
                continue;
            }
            terms.sort(term).is_integer().then_some(())?;
            sources.push(term);
            match terms.expr(term) {
                _ if terms.within(term) < Some(id) => {}
                Expr::Carried(own, _) if own == id => {}
                Expr::Convert(truth) if terms.sort(truth).bits() == 1 => has_choice = true,
                Expr::Convert(inner) => open.push(inner),
                Expr::Binary(Add | Sub, a, b) => open.extend([a, b]),
                Expr::Binary(Div | Shr, a, b) if terms.value(b).is_some() => open.push(a),
                Expr::Select(_, a, b) | Expr::Binary(Min | Max, a, b) => {
                    has_choice = true;
                    open.extend([a, b]);
                }
                _ => return None,
            }
        }
        has_choice.then_some(sources)
    }

    fn invariant(&mut self, id: LoopId, first: View) -> Rc<Invariant> {
        if let Some(known) = self.loops.invariants.0.get(&(id, first)) {
            return known.clone();
        }
        if self.loops.invariants.0.len() >= MAX_INDUCTIONS {
            return Rc::default();
        }
        self.loops.invariants.0.insert((id, first), Rc::default());
        let guessed = self.guess(id, first);
        let invariant = Rc::new(self.inductive_part(id, guessed, first).unwrap_or_default());
        self.loops.invariants.0.insert((id, first), invariant.clone());
        invariant
    }

    fn guess(&mut self, id: LoopId, first: View) -> Invariant {
        let (program, setting, the_loop) = (self.program, self.setting, self.program.loop_at(id));
        let is_divergent = |term: &Term| setting.influence(program, *term).has(Influence::DIVERGENT);
        let tests: Vec<_> = program.tests_to_repeat(id).map(|path| path.test).collect();
        let all = the_loop.carried.iter().map(|variable| variable.term);
        let mut variables: Vec<_> = all.clone().filter(|term| self.sources_of_choice(id, *term).is_some()).collect();
        // One that repeats is encoded exactly, and so does not keep its first value in iterations that never happen.
        variables.retain(|variable| self.period(id, *variable, first).is_none());
        // One unknown stands for a uniform variable in all threads, so it can have no bound that only some of them keep.
        let is_uniform = !variables.iter().chain(&tests).any(is_divergent);
        variables.retain(|variable| is_uniform || is_divergent(variable));
        variables.truncate(MAX_VARIABLES);
        let may_compare = |term: &Term| program.terms.sort(*term).is_integer() && !(is_uniform && is_divergent(term));

        let mut pairs = Vec::new();
        for &variable in &variables {
            let others = variables.iter().copied().filter(|other| *other != variable);
            pairs.extend(others.map(|other| (variable, other)));
            for limit in self.limits_of(id, variable, &tests).into_iter().filter(may_compare).take(MAX_COMPARED) {
                pairs.extend([(variable, limit), (limit, variable)]);
            }
            let counters = all.clone().filter(may_compare).filter(|term| program.steady_step(id, *term).is_some());
            for counter in counters.take(MAX_COMPARED) {
                let Some(step) = self.step_of(id, counter, first).map(|step| self.logic.interval(step)) else {
                    continue;
                };
                pairs.extend((step.least >= 0).then_some((variable, counter)));
                pairs.extend((step.greatest <= 0).then_some((counter, variable)));
            }
        }
        let mut bounds = Vec::new();
        for variable in variables.iter().copied().map(Some) {
            bounds.extend([(variable, None), (None, variable)].map(|(high, low)| Bound { high, low, limit: None }));
        }
        for (high, low) in pairs {
            bounds.extend([-1, 0, 1].map(|limit| Bound { high: Some(high), low: Some(low), limit: Some(limit) }));
        }
        Invariant { variables, bounds }
    }

    /// What stays the same in a loop, and is compared with something that is computed from a variable.
    fn limits_of(&self, id: LoopId, variable: Term, tests: &[Term]) -> Vec<Term> {
        use BinaryOp::{Equal, Less, Max, Min};
        let (program, terms) = (self.program, &self.program.terms);
        let is_steady = |term| terms.within(term) < Some(id);
        let is_leaf = |term| is_steady(term) || matches!(terms.expr(term), Expr::Carried(..) | Expr::Outcome(_));
        let has_variable = |term| program.below([term], is_leaf).contains(&variable);
        let mut limits = Vec::new();
        for term in program.below(tests.iter().copied().chain([self.next_of(variable)]), is_leaf) {
            let Expr::Binary(Less | Equal | Min | Max, a, b) = terms.expr(term) else { continue };
            for (limit, compared) in [(a, b), (b, a)] {
                if is_steady(limit) && has_variable(compared) && !limits.contains(&limit) {
                    limits.push(limit);
                }
            }
        }
        limits
    }

    /// What a term is in the next iteration. Only a loop's variable changes.
    fn next_of(&self, term: Term) -> Term {
        match self.program.terms.expr(term) {
            Expr::Carried(id, index) => self.program.carried(id, index).next,
            _ => term,
        }
    }

    /// The guessed bounds that each iteration hands on to the next. `None` if the solver cannot tell.
    fn inductive_part(&mut self, id: LoopId, guessed: Invariant, first: View) -> Option<Invariant> {
        let Invariant { variables, bounds } = guessed;
        variables.first()?;
        let iteration = self.unknown(Unknown::Induction(id), Vec::new(), Bounds::growing(Interval::at_least(0)));
        let following = self.logic.shift(iteration, 1);
        let [now, next] = [iteration, following].map(|number| self.in_iteration(first, id, number));
        let goes_on = [self.repeats(id, now), self.start_fits(&variables, first)];

        let mut standing = Vec::new();
        for bound in bounds {
            let before = self.difference(bound, |encoder, side| encoder.side_in(side, now));
            let after = self.difference(bound, |encoder, side| match variables.contains(&side) {
                true => encoder.value(encoder.next_of(side), now),
                false => encoder.side_in(side, next),
            });
            standing.push((bound, self.excess(bound, before, first), self.excess(bound, after, first)));
        }
        let mut solver = self.program.unit.solver(STEPS_FOR_INDUCTION);
        let is_inductive = loop {
            let logic = &mut self.logic;
            let held: Vec<_> = standing.iter().map(|(_, before, _)| logic.at_most(*before, Int::ZERO)).collect();
            let broken: Vec<_> = standing.iter().map(|(.., after)| logic.less(Int::ZERO, *after)).collect();
            let breaks_any = logic.any(broken);
            let step = logic.all(goes_on.into_iter().chain(held).chain([breaks_any]));
            let count = standing.len();
            match solver.solve(logic, step, &[], &[]) {
                Outcome::Impossible => break true,
                Outcome::Possible(model) => {
                    standing.retain(|(.., after)| model.value(logic, *after).is_none_or(|excess| excess <= 0))
                }
                Outcome::Unknown => {}
            }
            if standing.len() == count {
                break false;
            }
        };
        self.program.spend_on_proof(solver.spent());
        let mut bounds: Vec<_> = standing.into_iter().map(|(bound, ..)| bound).collect();
        // Of the bounds on one difference, the first is the tightest.
        bounds.dedup_by_key(|bound| (bound.high, bound.low));
        is_inductive.then_some(Invariant { variables, bounds })
    }

    /// That the first values of some variables are within their types, as they are if nothing has overflowed.
    fn start_fits(&mut self, variables: &[Term], first: View) -> Formula {
        let mut conditions = Vec::new();
        for &variable in variables {
            let start = self.value(variable, first);
            conditions.push(self.logic.is_within(start, interval_of(self.program.terms.sort(variable))));
        }
        self.logic.all(conditions)
    }

    /// A counter is taken without wrapping, so that it moves in one direction for ever.
    fn side_in(&mut self, side: Term, view: View) -> Int {
        match self.program.terms.expr(side) {
            Expr::Carried(id, _) if self.program.steady_step(id, side).is_some() => self.ideal(side, view),
            _ => self.value(side, view),
        }
    }

    fn difference(&mut self, bound: Bound, mut value_of: impl FnMut(&mut Self, Term) -> Int) -> Int {
        let [high, low] = [bound.high, bound.low].map(|side| side.map_or(Int::ZERO, |side| value_of(self, side)));
        self.logic.subtract(high, low)
    }

    /// By how much a difference passes its bound.
    fn excess(&mut self, bound: Bound, difference: Int, first: View) -> Int {
        let mut greatest = self.difference(bound, |encoder, side| encoder.side_in(side, first));
        if let Some(limit) = bound.limit {
            let limit = self.logic.constant(limit);
            greatest = self.logic.maximum(greatest, limit);
        }
        self.logic.subtract(difference, greatest)
    }
}
