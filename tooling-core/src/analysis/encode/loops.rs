//! Loops, with no invariants from the user.
//!
//! A variable in iteration `k` is the first of these that applies:
//!
//! - `start + k * step`, if it moves by the same amount each time;
//! - its value after `k` steps, if `k` is a constant;
//! - a choice among its values, if the loop is short enough to enumerate, as one that halves a stride is;
//! - a choice by `k % p`, if it repeats with a short period, as two buffers that are swapped do;
//! - an unknown function of `k`, with what its direction and the loop's [`invariants`](super::invariants) say of its bounds.
//!
//! Iteration `k` starts only if all earlier ones repeated. That is a statement about all `j < k`, and the encoding keeps
//! the few instances of it that matter. Leaving out the others only adds solutions.

use super::invariants::Invariants;
use super::{Encoder, Unknown, View};
use crate::analysis::program::{Carried, Expr, Influence, LoopId, Term, interval_of};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::{Bounds, Formula, Int, Interval};
use rustc_hash::FxHashMap;

/// The most iterations that are enumerated of a loop with a geometric variable, and of any other loop.
const MAX_GEOMETRIC_ITERATIONS: i128 = 34;
const MAX_OTHER_ITERATIONS: i128 = 17;
const MAX_PERIOD: i128 = 8;

#[derive(Clone, Default)]
pub(super) struct Loops {
    counts: FxHashMap<(LoopId, View), Option<usize>>,
    pub(super) invariants: Invariants,
}

impl<'u> Encoder<'_, '_, 'u> {
    /// That a view's iteration of a loop is followed by another.
    pub fn repeats(&mut self, id: LoopId, view: View) -> Formula {
        let the_loop = self.program.loop_at(id);
        the_loop.repeats.map_or(Formula::FALSE, |path| self.path_below(path, the_loop.site.path, view))
    }

    fn at_number(&mut self, view: View, id: LoopId, number: i128) -> View {
        let iteration = self.logic.constant(number);
        self.in_iteration(view, id, iteration)
    }

    /// What a variable adds in each iteration, if that is always the same.
    pub(super) fn step_of(&mut self, id: LoopId, variable: Term, view: View) -> Option<Int> {
        let step = self.program.steady_step(id, variable)?;
        if !self.program.terms.sort(step.amount).is_integer() {
            return None;
        }
        let amount = self.ideal(step.amount, view);
        Some(if step.is_subtracted { self.logic.scale(amount, -1) } else { amount })
    }

    pub(super) fn carried(&mut self, id: LoopId, index: u32, view: View) -> Int {
        let variable = self.program.carried(id, index);
        let iteration = self.iteration(id, view);
        if variable.next == variable.term || iteration == Int::ZERO {
            return self.ideal(variable.initial, view);
        }
        if let Some(step) = self.step_of(id, variable.term, view) {
            let (start, moved) = (self.ideal(variable.initial, view), self.logic.multiply(iteration, step));
            let value = self.logic.add(start, moved);
            self.unchecked.push((variable.term, value));
            return value;
        }
        if let Some(before) = self.previous_view(id, view) {
            return self.ideal(variable.next, before);
        }
        if let Some(cases) = self.iteration_cases(id, variable.term, view) {
            return self.choose_by_view(&cases, variable.term);
        }
        let value = self.bounded_unknown(variable, view);
        // The variables of an invariant ask for each other.
        self.integers.insert((variable.term, view), value);
        self.add_invariant(id, variable.term, value, view);
        value
    }

    /// The iteration before a view's, if that is a small constant other than the first.
    pub(super) fn previous_view(&mut self, id: LoopId, view: View) -> Option<View> {
        let iteration = self.iteration(id, view);
        let number = self.logic.value(iteration).filter(|number| (1..=MAX_GEOMETRIC_ITERATIONS).contains(number))?;
        Some(self.at_number(view, id, number - 1))
    }

    /// Views of constant iterations in which a variable has the value that it has in a symbolic one.
    pub(super) fn iteration_cases(&mut self, id: LoopId, variable: Term, view: View) -> Option<Vec<(Formula, View)>> {
        let iteration = self.iteration(id, view);
        let (count, selector) = match self.enumerated(id, view) {
            Some(count) => (count as i128, iteration),
            None => {
                let period = self.period(id, variable, view)?;
                (period, self.logic.floor_divide_by(iteration, period).1)
            }
        };
        let case = |number| (self.logic.is_within(selector, Interval::point(number)), self.at_number(view, id, number));
        Some((0..count).map(case).collect())
    }

    fn bounded_unknown(&mut self, variable: Carried<'u>, view: View) -> Int {
        let (terms, sort) = (&self.program.terms, self.program.terms.sort(variable.term));
        let value = self.unknown_value(variable.term, view, interval_of(sort));
        if !sort.is_integer()
            || sort.bits() < 32
            || self.setting.influence(self.program, variable.initial).has(Influence::LOST)
        {
            return value;
        }
        let start = self.value(variable.initial, view);
        let is_own = |term| terms.bare(term) == variable.term;
        let is_positive = |term| terms.value(term).is_some_and(|constant| constant > 0);
        let (is_not_negative, starts_well) = (self.logic.not_negative(value), self.logic.not_negative(start));
        if sort.is_signed() && self.only_grows(variable.term, view) {
            self.reliance.on_no_overflow = true;
            let (fits, has_grown) = (self.logic.is_within(start, interval_of(sort)), self.logic.at_most(start, value));
            let fact = self.logic.implies(fits, has_grown);
            self.logic.add_fact(value, fact);
            self.logic.narrow(value, Interval::at_least(self.logic.interval(start).least));
            return value;
        }
        let direction = match terms.expr(terms.bare(variable.next)) {
            Expr::Binary(BinaryOp::Div | BinaryOp::Shr, a, b) if is_own(a) && is_positive(b) => {
                let is_below = self.logic.at_most(value, start);
                self.logic.all([is_not_negative, is_below])
            }
            Expr::Binary(BinaryOp::Mul | BinaryOp::Shl, a, b) if is_own(a) && is_positive(b) && sort.is_signed() => {
                self.reliance.on_no_overflow = true;
                self.logic.at_most(start, value)
            }
            Expr::Binary(BinaryOp::And, _, mask) if is_positive(mask) && terms.sort(mask) == sort => {
                let mask = self.value(mask, view);
                let greatest = self.logic.maximum(start, mask);
                let is_below = self.logic.at_most(value, greatest);
                self.logic.all([is_not_negative, is_below])
            }
            _ => return value,
        };
        let fits = self.logic.is_within(start, interval_of(sort));
        let premise = self.logic.all([starts_well, fits]);
        let fact = self.logic.implies(premise, direction);
        self.logic.add_fact(value, fact);
        value
    }

    fn only_grows(&mut self, variable: Term, view: View) -> bool {
        self.program.increments(variable).is_some_and(|amounts| {
            amounts.into_iter().all(|amount| {
                let amount = self.ideal(amount, view);
                self.logic.interval(amount).least >= 0
            })
        })
    }

    /// The terms of a loop that some depend on, within one iteration and through its variables.
    fn terms_within(&self, id: LoopId, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let is_outside = |term| self.program.terms.within(term) < Some(id);
        let mut found = self.program.below(roots, is_outside);
        found.retain(|term| !is_outside(*term));
        found
    }

    /// After how many iterations a variable, and all that it is computed from, have their first values again.
    pub(super) fn period(&mut self, id: LoopId, variable: Term, view: View) -> Option<i128> {
        let (program, mut group) = (self.program, Vec::new());
        for term in self.terms_within(id, [variable]) {
            match program.terms.expr(term) {
                Expr::Carried(own, _) if own == id && program.terms.sort(term) != Sort::Float => group.push(term),
                Expr::Unary(..) | Expr::Binary(..) | Expr::Convert(_) | Expr::Select(..) => {}
                _ => return None,
            }
        }
        let mut state_at = |number| {
            let view = self.at_number(view, id, number);
            group.iter().map(|term| self.ideal(*term, view)).collect::<Vec<_>>()
        };
        let first = state_at(0);
        (1..=MAX_PERIOD).find(|number| state_at(*number) == first)
    }

    /// The number of iterations that can start, for a short loop with a variable that has no closed form.
    pub(super) fn enumerated(&mut self, id: LoopId, view: View) -> Option<usize> {
        let first = self.at_number(view, id, 0);
        if let Some(known) = self.loops.counts.get(&(id, first)) {
            return *known;
        }
        let count = self.count_iterations(id, first);
        self.loops.counts.insert((id, first), count);
        count
    }

    fn count_iterations(&mut self, id: LoopId, view: View) -> Option<usize> {
        let (program, terms) = (self.program, &self.program.terms);
        let is_irregular = |variable: &&Carried<'u>| {
            let sort = terms.sort(variable.term);
            (sort.is_integer() || sort == Sort::Pointer)
                && variable.next != variable.term
                && program.steady_step(id, variable.term).is_none()
                && !self.setting.influence(program, variable.term).has(Influence::DATA | Influence::LOST)
        };
        let irregular: Vec<_> = program.loop_at(id).carried.iter().filter(is_irregular).collect();
        let is_geometric = |variable: &Carried<'u>| {
            use BinaryOp::{Div, Mul, Shl, Shr};
            let next = terms.expr(terms.bare(variable.next));
            matches!(next, Expr::Binary(Div | Shr | Mul | Shl, ..)) || program.doubles(variable.term)
        };
        let has_geometric = irregular.iter().any(|variable| is_geometric(variable));
        if irregular.is_empty() && !program.shifts_by_counter(id) {
            return None;
        }
        let has_clamped = program.loop_at(id).carried.iter().any(|variable| self.is_clamped(id, variable.term));
        for number in 0..if has_geometric && !has_clamped { MAX_GEOMETRIC_ITERATIONS } else { MAX_OTHER_ITERATIONS } {
            let view = self.at_number(view, id, number);
            for variable in irregular.iter().filter(|variable| is_geometric(variable)) {
                let (value, sort) = (self.ideal(variable.term, view), terms.sort(variable.term));
                let is_below_size = |(low, high, _): &(Term, Term, i128)| {
                    terms.within(*high) < Some(id) && self.terms_within(id, [*low]).contains(&variable.term)
                };
                if sort.bits() >= 32
                    && self.logic.interval(value).least > sort.greatest()
                    && self.comparisons(id).iter().any(is_below_size)
                {
                    // A stride that doubles until it passes a size overflows only if that size is huge.
                    self.reliance.on_no_overflow = true;
                    return Some(number as usize).filter(|_| number >= 20);
                }
            }
            if self.repeats(id, view) == Formula::FALSE {
                return Some(number as usize + 1);
            }
        }
        None
    }

    /// The sides of each `<` that must hold for a loop to repeat. A test of `a <= b` gives `a` and `b`, with a slack of 1.
    fn comparisons(&self, id: LoopId) -> Vec<(Term, Term, i128)> {
        let (terms, tests) = (&self.program.terms, self.program.tests_to_repeat(id));
        let comparison = |test| match terms.expr(test) {
            Expr::Binary(BinaryOp::Less, a, b) => Some((a, b, 0)),
            Expr::Unary(UnaryOp::Not, inner) if let Expr::Binary(BinaryOp::Less, b, a) = terms.expr(inner) => {
                Some((a, b, 1))
            }
            _ => None,
        };
        tests.flat_map(|path| terms.conjuncts(path.test)).filter_map(comparison).collect()
    }

    /// The steady counter that a term is, under conversions that keep 32 bits or more.
    fn as_counter(&self, id: LoopId, mut term: Term) -> Option<Term> {
        let terms = &self.program.terms;
        let is_wide = |term| terms.sort(term).is_integer() && terms.sort(term).bits() >= 32;
        while let (Expr::Convert(inner), true) = (terms.expr(term), is_wide(term)) {
            term = inner;
        }
        let is_own = matches!(terms.expr(term), Expr::Carried(own, _) if own == id);
        (is_own && is_wide(term) && self.program.steady_step(id, term).is_some()).then_some(term)
    }

    /// The numbers that an iteration of a loop can have.
    pub(super) fn most_repeats(&mut self, id: LoopId, view: View) -> Interval {
        let (terms, mut numbers) = (&self.program.terms, Interval::at_least(0));
        if self.program.loop_at(id).repeats.is_none() {
            return Interval::point(0);
        }
        if let Some(count) = self.enumerated(id, view) {
            return Interval::new(0, count as i128 - 1);
        }
        let first = self.at_number(view, id, 0);
        for (low, high, slack) in self.comparisons(id) {
            let is_steady = |term| terms.within(term) < Some(id);
            let (counter, sign) = match (self.as_counter(id, low), self.as_counter(id, high)) {
                (Some(counter), _) if is_steady(high) => (counter, 1),
                // An unsigned counter that falls past zero starts again at the top.
                (_, Some(counter))
                    if is_steady(low) && terms.sort(counter).is_signed() && terms.sort(high).is_signed() =>
                {
                    (counter, -1)
                }
                _ => continue,
            };
            let Some(step) = self.step_of(id, counter, first) else { continue };
            let progress = self.logic.scale(step, sign);
            let (start, end) = (self.ideal(low, first), self.value(high, first));
            let start = if sign > 0 { start } else { self.value(low, first) };
            let room = self.logic.subtract(end, start);
            if let (least @ 1.., Some(room)) =
                (self.logic.interval(progress).least, self.logic.interval(room).upper_end())
            {
                numbers = numbers.meet(Interval::at_most((room + slack + least - 1).max(0) / least));
            }
        }
        numbers
    }

    /// Whether the tests of a loop, once they fail, fail for all later iterations. The first and the last of some
    /// iterations then stand for all of them.
    pub fn is_monotonic(&mut self, id: LoopId, view: View) -> bool {
        let (program, tests) = (self.program, self.program.tests_to_repeat(id));
        let count = tests.flat_map(|path| program.terms.conjuncts(path.test)).count();
        let comparisons = self.comparisons(id);
        comparisons.len() == count
            && comparisons.into_iter().all(|(low, high, _)| {
                [low, high].into_iter().all(|side| {
                    program.terms.within(side) < Some(id)
                        || self.as_counter(id, side).and_then(|counter| self.step_of(id, counter, view)).is_some_and(
                            |step| program.terms.sort(side).is_signed() || self.logic.interval(step).least >= 0,
                        )
                })
            })
    }

    /// A condition that holds whenever an iteration of a loop starts, given that the loop is entered.
    pub fn has_started(&mut self, id: LoopId, iteration: Int, outer: View) -> Formula {
        let mut earlier = Vec::new();
        match (self.enumerated(id, outer), self.logic.value(iteration)) {
            (_, Some(0)) => return Formula::TRUE,
            (Some(count), _) => earlier.extend((0..count as i128).map(|number| self.logic.constant(number))),
            _ => {
                earlier.extend([Int::ZERO, self.logic.shift(iteration, -1)]);
                if !self.is_monotonic(id, outer) {
                    earlier.extend(self.turning_points(id, outer));
                }
            }
        }
        let mut conditions = Vec::new();
        for number in earlier {
            let bounds = [self.logic.not_negative(number), self.logic.less(number, iteration)];
            let is_earlier = self.logic.all(bounds);
            if is_earlier != Formula::FALSE {
                let view = self.in_iteration(outer, id, number);
                let repeats = self.repeats(id, view);
                conditions.push(self.logic.implies(is_earlier, repeats));
            }
        }
        self.logic.all(conditions)
    }

    /// The iterations in which a loop ends though its test holds again later: where a counter meets the bound of a
    /// `!=`, and where an unsigned one passes zero.
    fn turning_points(&mut self, id: LoopId, outer: View) -> Vec<Int> {
        let (program, terms) = (self.program, &self.program.terms);
        let [first, second] = [0, 1].map(|number| self.at_number(outer, id, number));
        let tested = program.loop_at(id).repeats.map(|path| program.condition(path));
        let mut points = Vec::new();
        for term in self.terms_within(id, tested).into_iter().filter(|_| program.loop_at(id).is_counted) {
            let mut distance_in = |view| match terms.expr(term) {
                Expr::Binary(BinaryOp::Equal, a, b) if terms.sort(a) != Sort::Float => {
                    let (a, b) = (self.ideal(a, view), self.ideal(b, view));
                    Some(self.logic.subtract(a, b))
                }
                Expr::Carried(own, _) if own == id && !terms.sort(term).is_signed() => Some(self.ideal(term, view)),
                _ => None,
            };
            let Some((start, next)) = distance_in(first).zip(distance_in(second)) else { continue };
            let change = self.logic.subtract(next, start);
            let Some(change) = self.logic.value(change).filter(|change| *change != 0) else { continue };
            let remaining = self.logic.scale(start, -change.signum());
            let (point, _) = self.logic.floor_divide_by(remaining, change.abs());
            points.extend([point, self.logic.shift(point, 1)]);
        }
        points
    }

    /// How often a loop repeats whose only test is that of a counter which goes up by one.
    fn trip_count(&mut self, id: LoopId, view: View) -> Option<Int> {
        let [(counter, end, 0)] = self.comparisons(id)[..] else { return None };
        let first = self.at_number(view, id, 0);
        let is_plain = self.as_counter(id, counter) == Some(counter) && self.program.terms.within(end) < Some(id);
        if !is_plain || !self.is_monotonic(id, first) || self.step_of(id, counter, first) != Some(Int::ONE) {
            return None;
        }
        let (start, end) = (self.value(counter, first), self.value(end, first));
        let distance = self.logic.subtract(end, start);
        Some(self.logic.maximum(distance, Int::ZERO))
    }

    /// The views of the iteration that leaves a loop, each with the condition that it does unless an earlier one has.
    pub(super) fn endings(&mut self, id: LoopId, view: View) -> Option<Vec<(Formula, View)>> {
        let (program, the_loop) = (self.program, self.program.loop_at(id));
        if let Some(count) = self.enumerated(id, view) {
            let ending = |number| {
                let view = self.at_number(view, id, number);
                let repeats = self.repeats(id, view);
                (self.logic.not(repeats), view)
            };
            return Some((0..count as i128).map(ending).collect());
        }
        let tested = the_loop.repeats.map_or(Term::TRUE, |path| program.condition(path));
        // Parsing a command line has many loops, and says nothing about sizes.
        if !program.terms.varies(tested) && !the_loop.is_counted {
            return None;
        }
        if let Some(count) = self.trip_count(id, view) {
            return Some(vec![(Formula::TRUE, self.in_iteration(view, id, count))]);
        }
        let arguments = self.coordinates(view, self.setting.influence(program, tested), the_loop.site.within);
        let bounds = Bounds::growing(self.most_repeats(id, view));
        let last = self.unknown(Unknown::LastIteration(id), arguments, bounds);
        let last_view = self.in_iteration(view, id, last);
        // Every loop that is entered is taken to end.
        let (repeats, started) = (self.repeats(id, last_view), self.has_started(id, last, view));
        let stops = self.logic.not(repeats);
        let (is_entered, ends) = (self.path(the_loop.site.path, view), self.logic.all([stops, started]));
        let fact = self.logic.implies(is_entered, ends);
        self.logic.add_fact(last, fact);
        Some(vec![(Formula::TRUE, last_view)])
    }
}
