//! The way to a launch whose whole path no search takes.
//!
//! A launch in `main` stands behind every earlier test of the program, and often in a loop that picks its kernel. Most
//! of those tests say nothing about the launch.

use super::kernel::KernelModel;
use super::program::{Expr, LoopId, Term};
use super::scenarios::Runs;
use super::search::{Evaluation, Goal, Inputs};
use super::simulate::{Origin, Scenario, simulate};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// The most iterations of a host loop that are tried.
const MAX_ITERATIONS: i64 = 12;
/// A multiple of every usual tile, since the host may have tested that.
const DETACHED_SIZE: i64 = 1024;

impl<'p, 'u> KernelModel<'p, 'u> {
    /// Adds a run for a launch whose block is constant, and whose other sizes the search could not make the host compute.
    /// How a block uses its shared memory seldom depends on them. Any other fault that it shows has low confidence.
    pub(super) fn run_detached(&self, runs: &mut Runs) {
        let mut evaluation = Evaluation::new(self.program, runs.start.clone());
        let is_covered = !runs.all.is_empty() && self.open_sizes().all(|size| evaluation.exact(size).is_some());
        // The layout of dynamic shared memory does depend on the sizes.
        if is_covered || self.program.terms.value(self.launch.shared_bytes).is_none() {
            return;
        }
        if let Some(mut evaluation) = self.detached(runs.start.clone()) {
            let scenario = Scenario { origin: Origin::Detached, ..self.scenario_of(runs, &mut evaluation, 0) };
            runs.is_relaxed = true;
            runs.all.push(simulate(self.program, &runs.plan, scenario));
        }
    }

    /// The integer arguments that are no constants.
    fn open_sizes(&self) -> impl Iterator<Item = Term> {
        let terms = &self.program.terms;
        self.arguments.iter().copied().filter(|size| terms.sort(*size).is_integer() && terms.value(*size).is_none())
    }

    /// A launch with a constant block, whose other sizes are given round values whatever the host computes.
    pub(super) fn detached(&self, mut inputs: Inputs) -> Option<Evaluation<'p, 'u>> {
        let terms = &self.program.terms;
        let blocks = self.launch.grid.into_iter().zip([2, 1, 1]).filter(|(extent, _)| terms.value(*extent).is_none());
        for (term, value) in self.open_sizes().map(|size| (size, DETACHED_SIZE)).chain(blocks) {
            if terms.is_input(term) { &mut inputs.values } else { &mut inputs.overrides }.insert(term, value);
        }
        let mut evaluation = Evaluation::new(self.program, inputs);
        let is_valid = self.launch.block.iter().all(|extent| terms.value(*extent).is_some_and(|threads| threads >= 1))
            && self.launch.grid.iter().all(|extent| evaluation.number(*extent) >= 1);
        (is_valid && self.fits_block(&mut evaluation)).then_some(evaluation)
    }

    /// The goals that bear on the launch, and the iteration of each host loop in which most of them hold.
    /// Of a loop that tries several block sizes, an iteration with more than one warp is taken.
    pub(super) fn relaxed(&self, goals: &[Goal]) -> (Vec<Goal>, FxHashMap<LoopId, i64>) {
        let program = self.program;
        let tests: FxHashSet<Term> = Goal::of_path(program, self.host_path()).iter().map(|goal| goal.term).collect();
        let mut evaluation = Evaluation::new(program, Inputs::ordinary());
        let mut loops: Vec<_> = self.site.into_iter().flat_map(|site| program.loops_around(site)).collect();
        loops.reverse();
        for id in loops {
            let holding = |iteration: &i64| {
                evaluation.set_iteration(id, *iteration);
                let threads =
                    self.launch.block.iter().fold(1, |all, extent| evaluation.number(*extent).saturating_mul(all));
                let has_several_warps = (64..=self.max_threads).contains(&threads);
                (tests.iter().filter(|test| evaluation.holds(**test)).count(), has_several_warps)
            };
            let best = (0..MAX_ITERATIONS).rev().max_by_key(holding).unwrap_or(0);
            evaluation.set_iteration(id, best);
        }
        let settings = self.launch.grid.into_iter().chain(self.launch.block).chain([self.launch.shared_bytes]);
        let sizes = self.arguments.iter().copied().filter(|argument| program.terms.sort(*argument).is_integer());
        let known_options = RefCell::default();
        let own_sources: FxHashSet<_> = self.sources_of(settings.chain(sizes), &known_options).into_iter().collect();
        let bears_on_launch = |goal: &&Goal| {
            if !tests.contains(&goal.term) {
                return true;
            }
            let sources = self.sources_of([goal.term], &known_options);
            evaluation.refuel();
            evaluation.exact(goal.term).is_some() && sources.iter().all(|source| own_sources.contains(source))
        };
        (goals.iter().filter(bears_on_launch).copied().collect(), evaluation.inputs().iterations.clone())
    }

    /// The inputs that some terms come from. Each variable that a loop over options sets counts as one of its own.
    fn sources_of(&self, roots: impl IntoIterator<Item = Term>, known: &RefCell<FxHashMap<Term, bool>>) -> Vec<Term> {
        let (program, terms) = (self.program, &self.program.terms);
        let is_option = |id: LoopId, variable| {
            let is_outside = |term| terms.within(term) < Some(id);
            let is_unknown_of_loop = |term| terms.is_input(term) && !is_outside(term);
            let is_leaf = |term| terms.is_input(term) || is_outside(term);
            !program.loop_at(id).is_counted && program.below([variable], is_leaf).into_iter().any(is_unknown_of_loop)
        };
        let is_source = |term| match terms.expr(term) {
            Expr::Final(id, inner) => *known.borrow_mut().entry(term).or_insert_with(|| is_option(id, inner)),
            _ => terms.is_input(term),
        };
        program.below(roots, is_source).into_iter().filter(|term| is_source(*term)).collect()
    }
}
