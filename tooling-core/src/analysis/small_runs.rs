//! Runs in which all sizes are small.
//!
//! They finish every loop, and have all coordinates of a tensor in one block. They also keep the arithmetic on large loaded
//! lengths defined, so a pipeline over a long sequence starts from one.

use super::kernel::KernelModel;
use super::program::{Expr, Influence, LoopId, Term};
use super::scenarios::Runs;
use super::search::{Evaluation, Goal, Inputs};
use super::simulate::{Plan, Scenario, simulate};
use crate::ir::BinaryOp;

/// The iteration in which a pipeline has come round, and the most pipelines that are run up to it.
const FULL_PIPELINE: i64 = 3;
const MAX_FILLED_PIPELINES: usize = 3;
const SMALL_SIZE: i64 = 4;

impl KernelModel<'_, '_> {
    /// Adds a run for each loop with asynchronous copies that only long loaded lengths repeat, and puts those into memory.
    pub(super) fn fill_pipelines(&self, runs: &mut Runs) {
        let program = self.program;
        let copies = self.accesses().filter(|(.., access)| access.completion.is_some());
        let mut loops: Vec<_> = copies
            .filter_map(|(_, site, _)| {
                let by_data = |id: &LoopId| {
                    let mut tests = program.tests_to_repeat(*id);
                    id.index() >= self.start.loops && tests.any(|path| self.influence(path.test).has(Influence::DATA))
                };
                program.loops_around(site).find(by_data)
            })
            .collect();
        loops.dedup();
        for id in loops.into_iter().take(MAX_FILLED_PIPELINES) {
            if runs.all.iter().all(|run| !run.repeated.contains(&id))
                && let Some(scenario) = self.small_scenario(runs).and_then(|small| self.with_lengths_for(id, small))
            {
                runs.all.push(simulate(program, &runs.plan, scenario));
            }
        }
    }

    /// A scenario whose memory holds integers with which the first thread repeats a loop.
    fn with_lengths_for(&self, id: LoopId, scenario: Scenario) -> Option<Scenario> {
        let goals = Goal::of_path(self.program, self.program.loop_at(id).repeats?);
        let mut evaluation = Evaluation::new(self.program, scenario.inputs.clone());
        evaluation.set_iteration(id, FULL_PIPELINE);
        Some(Scenario { contents: self.contents_for(&goals, evaluation)?, ..scenario })
    }

    /// The sizes that an index is divided by on the way to some addresses.
    pub(super) fn divisors_of(&self, addresses: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let terms = &self.program.terms;
        let divisor = |term| match terms.expr(term) {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, index, size) if terms.varies(index) => Some(size),
            _ => None,
        };
        let all = self.program.below(addresses, |term| !terms.varies(term)).into_iter().filter_map(divisor);
        all.filter(|size| terms.sort(*size).is_integer() && self.influence(*size).has(Influence::INPUT)).collect()
    }

    pub(super) fn writes_at_coordinates(&self, plan: &Plan) -> bool {
        let stores = self.accesses().filter(|(id, _, access)| access.kind.writes() && plan.watches(*id));
        !self.divisors_of(stores.map(|(.., access)| access.address)).is_empty()
    }

    fn small_scenario(&self, runs: &Runs) -> Option<Scenario> {
        let start = Inputs { iterations: runs.start.iterations.clone(), ..Inputs::all(SMALL_SIZE) };
        let mut small = (!runs.is_out_of_reach).then(|| self.solved(start, &runs.goals()))??;
        Some(self.scenario_of(runs, &mut small, 0))
    }

    pub(super) fn run_small(&self, runs: &mut Runs) {
        if let Some(scenario) = self.small_scenario(runs).filter(|small| {
            runs.all.iter().all(|run| {
                (run.scenario.grid, &run.scenario.inputs, run.scenario.data_limit)
                    != (small.grid, &small.inputs, small.data_limit)
            })
        }) {
            runs.all.push(simulate(self.program, &runs.plan, scenario));
        }
    }
}
