//! The variables of a loop in a given iteration, and the iteration that ends it.

use super::{Evaluation, Known, Memo, Taint, Value, mix};
use crate::analysis::program::{Expr, LoopId, LoopResults, Term};
use std::rc::Rc;

/// The most iterations that are stepped through one by one. A counter that moves steadily needs no stepping.
const MAX_STEPPED: i64 = 34;

#[derive(Clone, Default)]
pub(super) struct Iteration {
    number: i64,
    /// The values of the variables that do not move steadily, where they have been stepped to here.
    stepped: Rc<[(Term, Known<Value>)]>,
}

impl Evaluation<'_, '_> {
    pub(super) fn carried(&mut self, id: LoopId, index: u32) -> Value {
        let variable = self.program.carried(id, index);
        let (initial, number) = (self.value(variable.initial), self.inputs.iterations.get(&id).copied().unwrap_or(0));
        if number == 0 {
            return initial;
        }
        if let Some(step) = self.program.steady_step(id, variable.term) {
            let (amount, sort) = (self.value(step.amount), self.program.terms.sort(variable.term));
            let moved = i128::from(amount.number) * i128::from(if step.is_subtracted { -number } else { number });
            let exact = sort.exact(initial.number) + moved;
            return Value {
                number: sort.wrap(exact as i64),
                taint: initial.taint | amount.taint | Taint::UNDEFINED.when(!sort.holds(exact)),
            };
        }
        if number > MAX_STEPPED {
            return Value { taint: Taint::UNDEFINED, ..initial };
        }
        let iteration = (0..number).fold(Iteration::default(), |iteration, _| self.after(id, &iteration));
        let level = self.level(Some(id));
        self.memos[level].values.extend(iteration.stepped.iter().copied());
        self.value(variable.term)
    }

    /// The iteration that follows another. The variables of a loop read each other, so they are stepped together.
    fn after(&mut self, id: LoopId, iteration: &Iteration) -> Iteration {
        let program = self.program;
        let unsteady =
            program.loop_at(id).carried.iter().filter(|variable| program.steady_step(id, variable.term).is_none());
        let step = |now: &mut Self| {
            unsteady.map(|variable| (variable.term, now.tracked(|now| now.value(variable.next)))).collect()
        };
        Iteration { number: iteration.number + 1, stepped: self.within(id, iteration, step) }
    }

    /// Asks about another iteration of a loop.
    pub(super) fn within<T>(&mut self, id: LoopId, iteration: &Iteration, ask: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.inputs.iterations.insert(id, iteration.number);
        let mut memo = Memo { of_loop: Some(id), ..self.spare.pop().unwrap_or_default() };
        memo.values.extend(iteration.stepped.iter().copied());
        self.memos.push(memo);
        let answer = ask(self);
        if let Some(mut memo) = self.memos.pop() {
            memo.values.clear();
            memo.ends.clear();
            self.spare.push(memo);
        }
        match before {
            Some(before) => self.inputs.iterations.insert(id, before),
            None => self.inputs.iterations.remove(&id),
        };
        answer
    }

    /// What `inner` is as its loop ends. Searches ask this again and again for the same entering values.
    pub(super) fn after_loop(&mut self, term: Term, id: LoopId, inner: Term) -> Value {
        let Some(entering) = self.entering(term, id) else { return self.run_for(id, inner) };
        let (mut key, mut taint) = (0, Taint::NONE);
        for value in entering.iter().map(|term| self.value(*term)).collect::<Vec<_>>() {
            (key, taint) = (mix(key, value.number), taint | value.taint);
        }
        if taint.has(Taint::UNDEFINED) {
            return self.run_for(id, inner);
        }
        let cache = &self.program.loop_results;
        let known = cache.borrow().get(&term).and_then(|known| known.results.get(&key).copied());
        let result = known.unwrap_or_else(|| {
            let value = self.run_for(id, inner);
            let result = (!value.taint.has(Taint::UNDEFINED)).then_some(value.number);
            if let Some(known) = cache.borrow_mut().get_mut(&term)
                && !self.is_exhausted()
            {
                known.results.insert(key, result);
            }
            result
        });
        Value { number: result.unwrap_or(0), taint: taint | Taint::UNDEFINED.when(result.is_none()) }
    }

    fn run_for(&mut self, id: LoopId, inner: Term) -> Value {
        match self.end_of(id) {
            Some(iteration) => self.within(id, &iteration, |then| then.value(inner)),
            None => Value { number: 0, taint: Taint::UNDEFINED },
        }
    }

    /// The values from outside a loop that decide what it ends with.
    fn entering(&self, term: Term, id: LoopId) -> Option<Rc<[Term]>> {
        let (program, terms) = (self.program, &self.program.terms);
        let find = || {
            let Expr::Final(_, inner) = terms.expr(term) else { return None };
            let repeat = program.loop_at(id);
            let tests = program.tests_below(repeat.repeats?, repeat.site.path).map(|path| path.test);
            let enters = |term: Term| terms.within(term) < Some(id) || terms.is_input(term);
            let (entering, inside): (Vec<_>, Vec<_>) =
                program.below(tests.chain([inner]), enters).into_iter().partition(|term| enters(*term));
            let is_computed = |term: &Term| {
                use Expr::{Binary, Carried, Convert, Final, Select, Unary};
                matches!(terms.expr(*term), Unary(..) | Binary(..) | Convert(_) | Select(..) | Carried(..) | Final(..))
            };
            inside
                .iter()
                .all(is_computed)
                .then(|| entering.into_iter().filter(|term| terms.value(*term).is_none()).collect())
        };
        let mut cache = program.loop_results.borrow_mut();
        cache
            .entry(term)
            .or_insert_with(|| LoopResults { entering: find(), results: Default::default() })
            .entering
            .clone()
    }

    /// The number of the iteration that leaves a loop, which for a `for` or a `while` is the one that fails its test.
    pub fn last_iteration(&mut self, id: LoopId) -> Option<i64> {
        self.end_of(id).map(|iteration| iteration.number)
    }

    pub(super) fn end_of(&mut self, id: LoopId) -> Option<Iteration> {
        let level = self.level(Some(id));
        let known = self.memos[level]
            .ends
            .get(&id)
            .filter(|known| self.changes.leave_valid(known))
            .cloned()
            .unwrap_or_else(|| self.tracked(|evaluation| evaluation.run_to_end(id)));
        self.memos[level].ends.insert(id, known.clone());
        self.reads |= known.reads;
        known.answer
    }

    fn run_to_end(&mut self, id: LoopId) -> Option<Iteration> {
        let (program, repeat) = (self.program, self.program.loop_at(id));
        let Some(repeats) = repeat.repeats else { return Some(Iteration::default()) };
        let mut tests: Vec<_> = program.tests_below(repeats, repeat.site.path).map(|path| path.test).collect();
        tests.reverse();
        let goes_on = |evaluation: &mut Self, iteration: &Iteration| {
            evaluation.within(id, iteration, |then| tests.iter().all(|test| then.holds(*test)))
        };
        let mut iteration = Iteration::default();
        if repeat.is_counted {
            let number = first_false(|number| goes_on(self, &Iteration { number, ..iteration.clone() }))?;
            let stepped = if number > MAX_STEPPED { 0 } else { number };
            return Some(Iteration {
                number,
                ..(0..stepped).fold(iteration, |iteration, _| self.after(id, &iteration))
            });
        }
        while goes_on(self, &iteration) {
            if iteration.number == MAX_STEPPED {
                return None;
            }
            iteration = self.after(id, &iteration);
        }
        Some(iteration)
    }
}

/// The first number for which a test fails, given that it fails for all later ones.
pub(in crate::analysis) fn first_false(mut holds: impl FnMut(i64) -> bool) -> Option<i64> {
    let mut failing = (0..40).map(|bits| (1i64 << bits) - 1).find(|number| !holds(*number))?;
    let mut holding = (failing + 1) / 2 - 1;
    while failing - holding > 1 {
        let middle = holding + (failing - holding) / 2;
        *(if holds(middle) { &mut holding } else { &mut failing }) = middle;
    }
    Some(failing)
}
