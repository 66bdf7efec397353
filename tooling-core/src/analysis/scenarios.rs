//! The runs that a kernel gets when some obligation of it is open, before any counterexample is replayed.
//!
//! They look for faults where the solver cannot, and prove nothing. The first run has all sizes equal, which keeps the
//! relations that callers keep in silence. Later ones are aimed at the branches and iterations that no run has reached:
//! for `if (mode == 3) { ... }`, the solver changes `mode` and leaves the other inputs alone.

use super::kernel::KernelModel;
use super::program::{AccessKind, Action, EventId, Expr, Influence, Term};
use super::search::{Evaluation, Goal, Inputs};
use super::shapes::MAX_SHAPES_RUN;
use super::simulate::{Origin, Plan, Run, Scenario, may_be_shared, simulate};
use crate::ir::{BinaryOp, Sort};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::rc::Rc;

/// The most further runs that are made to reach what the first ones did not, and the most searches for one.
const MAX_EXTRA_RUNS: usize = 4;
const MAX_EXTRA_SEARCHES: usize = 12;
const MAX_REPEATED_LOOPS: usize = 2;
const MAX_BLOCKS_WITH_JOBS: i64 = 10;
/// Every other run that is aimed at a test of data has loaded numbers up to this, as a test of a loaded count needs.
const LARGE_DATA: i64 = 200;

pub(super) struct Runs {
    pub(super) plan: Plan,
    /// What holds in every run: the launch happens and succeeds.
    pub(super) launch: Vec<Goal>,
    /// The sizes that were chosen for the block, where the host leaves them open, and for unused axes of the grid.
    pub(super) shape: Vec<Goal>,
    /// The sizes that were chosen for the other open axes of the grid.
    grid: Vec<Goal>,
    /// The inputs that runs start from.
    pub(super) start: Inputs,
    pub(super) all: Vec<Run>,
    /// The block's shape was chosen here, and not by the host.
    pub(super) is_shape_chosen: bool,
    pub(super) is_out_of_reach: bool,
    /// Some of the host's tests were left out to get to the launch.
    pub(super) is_relaxed: bool,
    variants: RefCell<Vec<Rc<Run>>>,
}

impl Runs {
    pub(super) fn goals(&self) -> Vec<Goal> {
        [&self.shape[..], &self.grid, &self.launch].concat()
    }
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(super) fn runs(&self) -> &Runs {
        self.runs.get_or_init(|| self.make_runs())
    }

    pub(super) fn was_out_of_reach(&self) -> bool {
        self.runs.get().is_some_and(|runs| runs.is_out_of_reach)
    }

    /// Whether a run can show anything about an event.
    fn is_worth_reaching(&self, plan: &Plan, id: EventId) -> bool {
        match &self.program.event(id).action {
            Action::Access(access) => {
                plan.watches(id)
                    || access.alignment > 4
                    || self.program.may_have_size(access.address)
                    || may_be_shared(self.program, access.address)
            }
            Action::Barrier { .. } | Action::Collective(_) | Action::Signal(_) | Action::WholeWarp => true,
            Action::Exchange(exchange) => exchange.mask.is_some(),
            _ => false,
        }
    }

    /// The buffers in global memory that a kernel writes, and not only atomically. What a device function is given may
    /// be anything of its caller's.
    fn written_global_buffers(&self) -> FxHashSet<Term> {
        let program = self.program;
        let buffers = self.accesses().filter_map(|(.., access)| {
            Some((
                program.buffer(access.address)?,
                if access.is_for_block_only { AccessKind::Update } else { access.kind },
            ))
        });
        let is_global = |buffer| program.roots(buffer).into_iter().all(|root| program.is_global_memory(root));
        let kernels = buffers.filter(|(buffer, _)| self.is_entry() && is_global(*buffer));
        let of_kind = |wanted: fn(AccessKind) -> bool| -> FxHashSet<_> {
            kernels.clone().filter(|(_, kind)| wanted(*kind)).map(|(buffer, _)| buffer).collect()
        };
        &of_kind(AccessKind::writes) & &of_kind(|kind| kind != AccessKind::Atomic)
    }

    fn make_runs(&self) -> Runs {
        let watched = self.written_global_buffers();
        let (shape, grid) = self.grid_goals().into_iter().partition(|goal| goal.wanted.greatest == 1);
        let mut runs = Runs {
            plan: Plan::new(self.program, self.start, &self.influences, |root| watched.contains(&root)),
            launch: self.launch_goals(),
            shape,
            grid,
            start: Inputs::ordinary(),
            all: Vec::new(),
            is_shape_chosen: false,
            is_out_of_reach: false,
            is_relaxed: false,
            variants: RefCell::default(),
        };
        let targets: Vec<_> =
            self.events().map(|(id, _)| id).filter(|id| self.is_worth_reaching(&runs.plan, *id)).collect();
        if targets.is_empty() || self.is_for_proofs_only {
            return runs;
        }
        let tries_sizes = self.launch.block.iter().any(|extent| self.program.terms.within(*extent).is_some());
        match if tries_sizes { None } else { self.solved(Inputs::ordinary(), &runs.goals()) } {
            Some(launched) => runs.start = launched.inputs().clone(),
            None if self.site.is_none() => {}
            None => {
                (runs.launch, runs.start.iterations) = self.relaxed(&runs.launch);
                runs.is_relaxed = true;
            }
        }
        self.choose_shape(&mut runs);
        runs.is_out_of_reach = runs.all.is_empty();
        // Equal inputs leave one item of a range such as `end - begin`, and one thread cannot race.
        if runs.plan.watches_global
            && self.program.terms.value(self.launch.grid[0]).is_none()
            && runs.all.first().is_some_and(|run| run.scenario.grid[0] == 1)
        {
            let goals = [runs.goals(), vec![Goal::at_least(self.launch.grid[0], 2)]].concat();
            let scenario = self.scenario(&runs, &goals, Origin::Ordinary);
            runs.all.extend(scenario.map(|scenario| simulate(self.program, &runs.plan, scenario)));
        }
        self.reach_the_rest(&mut runs, &targets);
        self.repeat_loops(&mut runs);
        self.fill_pipelines(&mut runs);
        let has_shared = self.shared_objects().next().is_some();
        // The last iteration of a loop races with what follows, and all coordinates of a small tensor are in the first block.
        if has_shared && runs.all.iter().any(|run| run.has_abandoned_loop) || self.writes_at_coordinates(&runs.plan) {
            self.run_small(&mut runs);
        }
        if has_shared {
            self.run_detached(&mut runs);
        }
        runs
    }

    /// Makes the first run. Where the shape is open, it takes the first in which the kernel stays within its arrays
    /// and its threads write different elements, since that is what its author had in mind.
    fn choose_shape(&self, runs: &mut Runs) {
        let mut best: Option<([usize; 3], Vec<Goal>, Run)> = None;
        for shape in self.shapes().into_iter().take(MAX_SHAPES_RUN) {
            let Some(scenario) = self.scenario(runs, &[&shape[..], &runs.goals()].concat(), Origin::Ordinary) else {
                continue;
            };
            let run = simulate(self.program, &runs.plan, scenario);
            let misfit = self.misfit(&run);
            if best.as_ref().is_none_or(|(least, ..)| misfit < *least) {
                best = Some((misfit, shape, run));
            }
            if misfit == [0; 3] {
                break;
            }
        }
        let run = match best {
            Some((_, shape, run)) => {
                runs.shape.extend(shape);
                runs.is_shape_chosen = true;
                run
            }
            None if let Some(scenario) = self.scenario(runs, &runs.goals(), Origin::Ordinary) => {
                simulate(self.program, &runs.plan, scenario)
            }
            None => return,
        };
        runs.start = run.scenario.inputs.clone();
        runs.all.push(run);
    }

    fn scenario(&self, runs: &Runs, goals: &[Goal], origin: Origin) -> Option<Scenario> {
        let mut evaluation = self.solved(runs.start.clone(), goals)?;
        Some(Scenario { origin, ..self.scenario_of(runs, &mut evaluation, runs.all.len() as i64) })
    }

    /// The first block and the last are run, and for races between blocks the first one's neighbours too.
    pub(super) fn scenario_of(&self, runs: &Runs, evaluation: &mut Evaluation<'p, 'u>, seed: i64) -> Scenario {
        let [grid, block] =
            [self.launch.grid, self.launch.block].map(|axes| axes.map(|extent| evaluation.number(extent)));
        let neighbours = (0..3)
            .filter(|axis| runs.plan.watches_global && grid[*axis] > 1)
            .map(|axis| std::array::from_fn(|other| (other == axis).into()));
        let mut blocks: Vec<[i64; 3]> = std::iter::once([0; 3]).chain(neighbours).collect();
        let last = grid.map(|extent| extent - 1);
        if !blocks.contains(&last)
            && self
                .events()
                .any(|(id, _)| self.terms_of(id).into_iter().any(|term| self.influence(term).has(Influence::BLOCK)))
        {
            blocks.push(last);
        }
        // A few blocks may each have a job of their own.
        let has_job = |test: Term| matches!(self.program.terms.expr(test), Expr::Binary(BinaryOp::Equal, a, _) if self.program.terms.expr(self.program.terms.bare(a)) == Expr::Block(0));
        if (3..=MAX_BLOCKS_WITH_JOBS).contains(&grid[0])
            && self.events().any(|(_, event)| self.program.tests(event.site.path).any(|path| has_job(path.test)))
        {
            let others: Vec<_> = (1..grid[0]).map(|x| [x, 0, 0]).filter(|block| !blocks.contains(block)).collect();
            blocks.extend(others);
        }
        let (inputs, contents, focus) = (evaluation.inputs().clone(), Vec::new(), Vec::new());
        Scenario { inputs, grid, block, blocks, seed, data_limit: 8, origin: Origin::Aimed, contents, focus }
    }

    /// Adds runs whose inputs are aimed at events that no run has reached.
    fn reach_the_rest(&self, runs: &mut Runs, targets: &[EventId]) {
        let mut tried: Vec<Vec<Term>> = Vec::new();
        for &target in targets {
            if runs.is_out_of_reach || runs.all.len() > MAX_EXTRA_RUNS || tried.len() >= MAX_EXTRA_SEARCHES {
                return;
            }
            if runs.all.iter().any(|run| run.reaches(target)) {
                continue;
            }
            let all_tests = self.program.terms.conjuncts(self.program.condition(self.program.event(target).site.path));
            let is_decided_by_inputs = |test: &Term| {
                self.influence(*test).has(Influence::INPUT)
                    && !self.influence(*test).has(Influence::DATA | Influence::LOST)
            };
            let is_by_data = all_tests.iter().any(|test| self.influence(*test).has(Influence::DATA));
            let flags: Vec<_> = all_tests.iter().filter_map(|test| self.flag_in(*test)).collect();
            let switches = all_tests.iter().filter(|test| self.tests_switch_in_memory(**test));
            let switches: Vec<_> = switches.map(|test| Goal::equal(*test, 1)).collect();
            let tests: Vec<_> = all_tests.into_iter().filter(is_decided_by_inputs).collect();
            if tried.contains(&tests) {
                continue;
            }
            let wanted = tests.iter().chain(&flags).map(|test| Goal::equal(*test, 1));
            let goals: Vec<_> = runs.goals().into_iter().chain(wanted).collect();
            tried.push(tests);
            let scenario = self.scenario(runs, &goals, Origin::Aimed);
            // The same inputs are worth another run only with other data.
            if let Some(scenario) = scenario
                .filter(|scenario| is_by_data || runs.all.iter().all(|run| run.scenario.inputs != scenario.inputs))
            {
                let data_limit = if is_by_data && runs.all.len() % 2 == 1 { LARGE_DATA } else { scenario.data_limit };
                let evaluation = Evaluation::new(self.program, scenario.inputs.clone());
                let contents = self.contents_for(&switches, evaluation).unwrap_or_default();
                runs.all.push(simulate(self.program, &runs.plan, Scenario { data_limit, contents, ..scenario }));
            }
        }
    }

    /// Whether a test is of integers that all threads load from one place in global memory, as `if (!*done)` is.
    fn tests_switch_in_memory(&self, test: Term) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let is_leaf = |term| !terms.varies(term) || terms.expr(term).operands().iter().all(Option::is_none);
        let is_switch = |address| !terms.varies(address) && !may_be_shared(program, address);
        let mut leaves = program.below([test], is_leaf).into_iter().filter(|term| is_leaf(*term));
        terms.varies(test)
            && leaves.all(|leaf| !terms.varies(leaf) || self.source_of_integer(leaf).is_some_and(is_switch))
    }

    /// The address that an integer is loaded from.
    fn source_of_integer(&self, term: Term) -> Option<Term> {
        match self.program.terms.expr(term) {
            Expr::Outcome(event) if self.program.terms.sort(term).is_integer() => Some(self.access(event)?.address),
            _ => None,
        }
    }

    /// Integers for memory to hold, by their addresses, with which some goals are met.
    pub(super) fn contents_for(&self, goals: &[Goal], mut evaluation: Evaluation<'_, '_>) -> Option<Vec<(i64, i64)>> {
        evaluation.solve(goals, &|term| self.source_of_integer(term).is_some()).then_some(())?;
        let used = self.program.below(goals.iter().map(|goal| goal.term), |term| !self.program.terms.varies(term));
        let loaded = |term| Some((evaluation.number(self.source_of_integer(term)?), evaluation.number(term)));
        Some(used.into_iter().filter_map(loaded).collect())
    }

    /// The input that a test compares with a truth about data, as `(a > b) == direction` does.
    fn flag_in(&self, test: Term) -> Option<Term> {
        let terms = &self.program.terms;
        let Expr::Binary(BinaryOp::Equal, a, b) = terms.expr(test) else { return None };
        let is_truth = |term| matches!(terms.expr(term), Expr::Convert(inner) if terms.sort(inner) == Sort::BOOL);
        let is_flag = |(truth, flag): &(Term, Term)| is_truth(*truth) && terms.is_input(terms.bare(*flag));
        [(a, b), (b, a)].into_iter().find(is_flag).map(|(_, flag)| flag)
    }

    /// Adds a run for each loop around a barrier or a shared store that no run has repeated, since iterations race.
    fn repeat_loops(&self, runs: &mut Runs) {
        let program = self.program;
        let barriers = self.events().filter(|(_, event)| matches!(event.action, Action::Barrier { .. }));
        let stores = self.events().filter(|(_, event)| matches!(event.action, Action::Access(access) if access.kind.writes() && may_be_shared(program, access.address)));
        let mut tried = Vec::new();
        for (target, event) in barriers.chain(stores) {
            let Some(id) = program.loops_around(event.site).last() else { continue };
            let is_repeated = runs.all.iter().any(|run| run.repeated.contains(&id));
            if is_repeated
                || tried.contains(&id)
                || tried.len() == MAX_REPEATED_LOOPS
                || !runs.all.iter().any(|run| run.reaches(target))
            {
                continue;
            }
            tried.push(id);
            let is_decided_by_inputs = |goal: &Goal| !self.influence(goal.term).has(Influence::DATA | Influence::LOST);
            let on_the_way = Goal::of_path(program, event.site.path).into_iter().filter(is_decided_by_inputs);
            let goals: Vec<_> = runs.goals().into_iter().chain(on_the_way).collect();
            let mut evaluation = Evaluation::new(program, runs.start.clone());
            evaluation.set_iteration(id, 2);
            if evaluation.solve(&goals, &|term| program.terms.is_input(term)) && self.fits_block(&mut evaluation) {
                let inputs = Inputs { iterations: runs.start.iterations.clone(), ..evaluation.inputs().clone() };
                let scenario = self.scenario_of(runs, &mut Evaluation::new(program, inputs), 1);
                runs.all.push(simulate(program, &runs.plan, scenario));
            }
        }
    }

    /// A run like another, but for a change. `None` if the launch cannot happen with the changed values.
    pub(super) fn variant(&self, run: &Run, changed: &[(Term, i64)], data_limit: i64) -> Option<Rc<Run>> {
        let runs = self.runs();
        let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
        changed.iter().for_each(|(input, value)| evaluation.set(*input, Some(*value)));
        let may_change = |term| self.program.terms.is_input(term) && changed.iter().all(|(fixed, _)| *fixed != term);
        if !evaluation.solve(&[&runs.shape[..], &runs.launch].concat(), &may_change)
            || !self.fits_block(&mut evaluation)
        {
            return None;
        }
        let seed = run.scenario.seed + i64::from(data_limit != run.scenario.data_limit);
        let Scenario { origin, ref contents, ref focus, .. } = run.scenario;
        let (contents, focus) = (contents.clone(), focus.clone());
        let mut scenario =
            Scenario { data_limit, origin, contents, focus, ..self.scenario_of(runs, &mut evaluation, seed) };
        let is_in_grid = |block: &&[i64; 3]| {
            (0..3).all(|axis| block[axis] < scenario.grid[axis]) && !scenario.blocks.contains(block)
        };
        scenario.blocks.extend(run.scenario.blocks.iter().filter(is_in_grid).copied().collect::<Vec<_>>());
        let mut variants = runs.variants.borrow_mut();
        if let Some(known) = variants.iter().find(|known| known.scenario == scenario) {
            return Some(known.clone());
        }
        variants.push(Rc::new(simulate(self.program, &runs.plan, scenario)));
        variants.last().cloned()
    }
}
