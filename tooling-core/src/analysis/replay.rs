//! From an open obligation to a witness: the solver proposes inputs, and the simulator runs them.
//!
//! The solver's formulas over-approximate, so a solution alone is no finding. It is shrunk to small sizes, turned into a
//! scenario, and run for all threads of the blocks that it names. Only what that run observes is reported.
//!
//! For `if (i < (n % 97 == 43 ? n + 1 : n)) out[i] = 0` the solver gives `n = 43`, and the run sees thread 43 write past
//! the end.

use super::encode::{ThreadId, View};
use super::kernel::KernelModel;
use super::program::{LoopId, Term};
use super::prove::{Prover, Suspect};
use super::search::{Evaluation, Goal, Inputs};
use super::simulate::{Origin, Run, Scenario, Thread, simulate};
use super::verdict::Answer;
use super::witness::Witnessed;
use crate::base::confidence::Confidence;
use gpu_model::logic::{Formula, Int, Interval, Model};

/// Each variable of a counterexample is asked to be below `2^bits` for these, in this order.
const SIZE_BITS: [u32; 5] = [24, 16, 11, 8, 5];
/// Blocks and iterations are asked to be among the first few.
const FEW: i128 = 2;
/// A solution in a later iteration is not confirmed by evaluation.
const MAX_ITERATIONS: i64 = 4096;

impl<'p, 'u> KernelModel<'p, 'u> {
    /// Ends a question. If any obligation is open, `judge` is shown runs, and adds the faults that they observed.
    pub(super) fn answer<T: Witnessed<'u>>(
        &self,
        mut prover: Prover<'_, 'p, 'u>,
        mut found: Vec<T>,
        mut judge: impl FnMut(&Run, &mut Vec<T>),
    ) -> Answer<'u, T> {
        if prover.has_open() {
            self.runs().all.iter().for_each(|run| judge(run, &mut found));
        }
        for suspect in std::mem::take(&mut prover.suspects) {
            if found.iter().all(|fault| fault.witness().confidence == Confidence::Low)
                && let Some(run) = self.replay(&mut prover, &suspect)
            {
                judge(&run, &mut found);
            }
        }
        self.conclude(prover, found)
    }

    pub(super) fn conclude<T: Witnessed<'u>>(&self, prover: Prover<'_, 'p, 'u>, found: Vec<T>) -> Answer<'u, T> {
        let place = found.first().map(Witnessed::place);
        let is_shown = found.iter().any(|fault| fault.witness().confidence > Confidence::Low);
        let answer = prover.conclude(found, place, |input| self.name_of(input));
        if let Some((fault, open)) = answer.conclusion.open() {
            let (analyses, question) = (self.program.unit.analyses(), (self.kernel.pattern(), fault));
            analyses.left_open.borrow_mut().entry(question).or_default().push(open);
            analyses.shown_faults.borrow_mut().extend(is_shown.then_some(question));
        }
        answer
    }

    fn replay(&self, prover: &mut Prover<'_, 'p, 'u>, suspect: &Suspect) -> Option<Run> {
        let runs = Some(self.runs()).filter(|runs| !runs.is_out_of_reach && !self.is_for_proofs_only)?;
        let model = self.small_solution(prover, suspect, &runs.shape)?;
        let mut evaluation =
            self.evaluation_of(prover, &model, runs.start.clone(), &[&runs.shape[..], &runs.launch].concat())?;
        let encoder = &mut prover.encoder;
        let mut scenario = Scenario {
            blocks: Vec::new(),
            origin: Origin::Counterexample,
            ..self.scenario_of(runs, &mut evaluation, 0)
        };
        for &view in &suspect.views {
            let indices = [0, 1, 2].map(|axis| encoder.block_index(encoder.thread_of(view), axis));
            let block = [0, 1, 2].map(|axis| {
                (model.value(&encoder.logic, indices[axis]).unwrap_or(0) as i64).clamp(0, scenario.grid[axis] - 1)
            });
            if !scenario.blocks.contains(&block) {
                scenario.blocks.push(block);
            }
            let number = |(id, iteration): &(LoopId, Int)| Some((*id, model.value(&encoder.logic, *iteration)? as i64));
            scenario.focus.extend(encoder.iterations_of(view).iter().filter_map(number));
        }
        for load in &encoder.loads {
            if let [Some(offset), Some(value)] =
                [load.offset, load.value].map(|integer| model.value(&encoder.logic, integer))
            {
                scenario.contents.push((evaluation.number(load.root).wrapping_add(offset as i64), value as i64));
            }
        }
        let is_empty = |(input, variable): &(Term, Int)| {
            self.is_size(*input) && model.value(&encoder.logic, *variable).is_some_and(|value| value < 1)
        };
        if encoder.inputs.iter().any(is_empty) {
            scenario.origin = Origin::DegenerateCounterexample;
        }
        Some(simulate(self.program, &runs.plan, scenario))
    }

    /// The thread that a solution names in a view, with an evaluation in its iterations. `None` if it never gets to them.
    pub(super) fn thread_of_solution(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        model: &Model,
        view: View,
        inputs: Inputs,
    ) -> Option<(Thread, Evaluation<'p, 'u>)> {
        let (program, encoder) = (self.program, &mut prover.encoder);
        let own = encoder.thread_of(view);
        let indices = [0, 1, 2].map(|axis| [encoder.block_index(own, axis), encoder.thread_index(own, axis)]);
        let chosen = |integer| model.value(&encoder.logic, integer).unwrap_or(0) as i64;
        let thread =
            Thread { block: indices.map(|[block, _]| chosen(block)), index: indices.map(|[_, own]| chosen(own)) };
        let mut evaluation = self.as_thread(inputs, thread);
        for (the_loop, iteration) in encoder.iterations_of(view) {
            // The solver was told of only some earlier iterations, so all are tried here.
            let (number, repeats) = (chosen(*iteration), program.loop_at(*the_loop).repeats);
            for earlier in 0..Some(number).filter(|number| *number <= MAX_ITERATIONS)? {
                evaluation.set_iteration(*the_loop, earlier);
                evaluation.holds(program.condition(repeats?)).then_some(())?;
            }
            evaluation.set_iteration(*the_loop, number);
        }
        Some((thread, evaluation))
    }

    fn is_size(&self, input: Term) -> bool {
        let sort = self.program.terms.sort(input);
        sort.is_integer() && sort.bits() > 8
    }

    /// A solution of a suspect's formula in which the launch has a given shape, and all numbers are as small as they can be.
    pub(super) fn small_solution(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        suspect: &Suspect,
        shape: &[Goal],
    ) -> Option<Model> {
        let mut conditions = vec![suspect.violation];
        for goal in shape {
            let value = prover.encoder.value(goal.term, View::FIRST);
            conditions.push(prover.encoder.logic.is_within(value, goal.wanted));
        }
        let formula = prover.encoder.logic.all(conditions);
        let mut positions = Vec::new();
        for &view in &suspect.views {
            let thread = prover.encoder.thread_of(view);
            positions.extend(
                (0..3).filter(|_| thread != ThreadId::NEIGHBOUR).map(|axis| prover.encoder.block_index(thread, axis)),
            );
            positions.extend(prover.encoder.iterations_of(view).iter().map(|(_, iteration)| *iteration));
        }
        let atoms = prover.atoms_of_problem(formula);
        let encoder = &mut prover.encoder;
        let is_used = |variable: &Int| encoder.logic.as_atom(*variable).is_some_and(|atom| atoms.contains(&atom));
        let sizes: Vec<_> = encoder
            .inputs
            .iter()
            .filter(|(input, _)| self.is_size(*input))
            .map(|(_, size)| *size)
            .filter(is_used)
            .collect();
        let loaded: Vec<_> = encoder.loads.iter().map(|load| load.value).filter(is_used).collect();
        positions.retain(is_used);
        let mut preferences: Vec<Formula> = Vec::new();
        let mut prefer = |variables: &[Int], interval| {
            preferences.extend(variables.iter().map(|variable| encoder.logic.is_within(*variable, interval)))
        };
        prefer(&sizes, Interval::at_least(1));
        prefer(&loaded, Interval::new(0, 1 << SIZE_BITS[2]));
        for bits in SIZE_BITS {
            prefer(&sizes, Interval::new(-(1 << bits), 1 << bits));
        }
        prefer(&positions, Interval::at_most(1 << SIZE_BITS[2]));
        prefer(&positions, Interval::at_most(FEW));
        prefer(&sizes, Interval::at_least(2));
        prover.counterexample(formula, &preferences)
    }

    /// The inputs of a solution, with the others chosen so that some goals hold.
    pub(super) fn evaluation_of(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        model: &Model,
        mut inputs: Inputs,
        goals: &[Goal],
    ) -> Option<Evaluation<'p, 'u>> {
        let (program, encoder) = (self.program, &mut prover.encoder);
        let chosen = |(input, variable): &(Term, Int)| {
            let value = model.value(&encoder.logic, *variable)?;
            (program.terms.sort(*input).is_integer() || value == 0).then_some((*input, value as i64))
        };
        let chosen: Vec<_> = encoder.inputs.iter().filter_map(chosen).collect();
        inputs.values.extend(chosen.iter().copied());
        for id in self.site.into_iter().flat_map(|site| program.loops_around(site)) {
            let iteration = encoder.iteration(id, View::FIRST);
            inputs.iterations.extend(model.value(&encoder.logic, iteration).map(|number| (id, number as i64)));
        }
        let mut evaluation = Evaluation::new(program, inputs);
        let may_change = |term| program.terms.is_input(term) && chosen.iter().all(|(input, _)| *input != term);
        (evaluation.solve(goals, &may_change) && self.fits_block(&mut evaluation)).then_some(evaluation)
    }
}
