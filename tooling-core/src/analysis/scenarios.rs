//! Chooses the inputs and the block shapes that a kernel is run with.

use super::kernel::KernelModel;
use super::program::{AccessKind, Action, EventId, Expr, Influence, Ranges, Term};
use super::search::{Doubts, Evaluation, Goal, Inputs};
use super::simulate::{Plan, Run, Scenario, may_be_shared, simulate};
use crate::ir::BinaryOp;
use crate::syntax::ast::Type;
use std::cell::RefCell;
use std::rc::Rc;

/// The value of all inputs, with smaller ones for where it is too large: one past a whole block, which leaves a tail;
/// a multiple of every tile, which gives loops several whole iterations; and less than a warp.
pub(super) const RAGGED: &[i64] = &[257, 33, 9, 3];
const ROUND: &[i64] = &[2048, 256, 32, 8];
const SMALL: &[i64] = &[5, 2];
/// The most further runs that are made to reach what the first ones did not, and the most searches for one.
const MAX_EXTRA_RUNS: usize = 4;
const MAX_EXTRA_SEARCHES: usize = 12;
const MAX_SHAPES_RUN: usize = 8;
const PLANES: [[i64; 2]; 13] = [
    [32, 8],
    [16, 16],
    [32, 4],
    [32, 32],
    [32, 16],
    [64, 4],
    [32, 2],
    [16, 8],
    [8, 8],
    [16, 4],
    [128, 2],
    [8, 4],
    [4, 4],
];
const CUBES: [[i64; 3]; 5] = [[8, 8, 4], [32, 4, 2], [16, 4, 4], [4, 4, 4], [32, 2, 2]];

pub(super) struct Runs {
    plan: Plan,
    /// What holds in all of them: the launch succeeds, with the chosen shape.
    goals: Vec<Goal>,
    pub(super) all: Vec<Run>,
    /// How many of them have inputs that are all alike. Those that follow were aimed at one branch.
    pub(super) plain: usize,
    /// The block's shape was chosen here, and not by the host.
    pub(super) is_shape_chosen: bool,
    pub(super) is_out_of_reach: bool,
    variants: RefCell<Vec<Rc<Run>>>,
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
                let has_size = |root| {
                    self.program.object_at(root).is_some_and(|object| self.program.object(object).bytes.is_some())
                };
                plan.watches(id)
                    || self.program.roots(access.address).into_iter().any(has_size)
                    || may_be_shared(self.program, access.address)
            }
            Action::Barrier { .. } | Action::Collective(_) => true,
            Action::Exchange(exchange) => exchange.mask.is_some(),
            _ => false,
        }
    }

    fn make_runs(&self) -> Runs {
        let watched = self.global_roots_that_may_race();
        let plan = Plan::new(self.program, self.start, &self.influences, |root| watched.contains(&root));
        let goals = [self.launch_goals(), self.grid_goals()].concat();
        let mut runs = Runs {
            plan,
            goals,
            all: Vec::new(),
            plain: 0,
            is_shape_chosen: false,
            is_out_of_reach: false,
            variants: RefCell::default(),
        };
        let targets: Vec<_> =
            self.events().map(|(id, _)| id).filter(|id| self.is_worth_reaching(&runs.plan, *id)).collect();
        if targets.is_empty() {
            return runs;
        }
        self.choose_shape(&mut runs);
        let is_open = runs.all.first().is_none_or(|run| run.doubts.has(Doubts::CHOSEN | Doubts::LOADED));
        let cooperates =
            self.events().any(|(_, event)| matches!(event.action, Action::Barrier { .. } | Action::Collective(_)))
                || runs.plan.has_shared();
        for (usuals, flag, is_needed) in
            [(ROUND, false, cooperates), (SMALL, true, cooperates || runs.plan.watches_global)]
        {
            if is_open && (is_needed || runs.all.is_empty()) {
                let mut scenario = self.scenario(&runs, usuals, flag, &runs.goals);
                scenario.iter_mut().filter(|_| usuals == ROUND).for_each(|scenario| scenario.blocks.truncate(1));
                runs.all.extend(scenario.map(|scenario| simulate(self.program, &runs.plan, scenario)));
            }
        }
        (runs.plain, runs.is_out_of_reach) = (runs.all.len(), runs.all.is_empty());
        self.reach_the_rest(&mut runs, &targets);
        runs
    }

    /// A grid that the host leaves wholly open has several blocks along the axes that the kernel reads, and no others.
    fn grid_goals(&self) -> Vec<Goal> {
        let terms = &self.program.terms;
        let open = (0..3).filter(|axis| terms.is_input(terms.bare(self.launch.grid[*axis])));
        let goal = |axis: usize| match self.is_axis_used(axis, Influence::block) {
            false => Some(Goal::equal(self.launch.grid[axis], 1)),
            true => self.site.is_none().then(|| Goal::equal(self.launch.grid[axis], 3)),
        };
        open.filter_map(goal).collect()
    }

    /// Whether an axis decides any address. Ranks in groups hold all three axes, though the source names none.
    fn is_axis_used(&self, axis: usize, of_axis: fn(usize) -> Influence) -> bool {
        let addresses =
            self.accesses().fold(Influence::default(), |all, (_, _, access)| all | self.influence(access.address));
        let any_axis = of_axis(0) | of_axis(1) | of_axis(2);
        let conditions = || self.events().fold(Influence::default(), |all, (_, event)| all | self.control(event.site));
        let used = if addresses.has(any_axis) { addresses } else { conditions() };
        used.has(of_axis(axis)) && (self.named_axes.has(of_axis(axis)) || axis == 0)
    }

    /// Whether the host leaves a size of the block to its caller, or to a value that is not followed.
    fn is_extent_open(&self, axis: usize) -> bool {
        let (extent, terms) = (self.launch.block[axis], &self.program.terms);
        let is_unlimited =
            || Ranges::new(self.program, &[self.host_path()]).of(extent).greatest > self.max_threads.into();
        terms.value(extent).is_none()
            && (self.program.inputs_of([extent]).iter().any(|input| !terms.is_given(*input)) || is_unlimited())
    }

    /// The goals of a launch that succeeds with a likely shape, and with one block along each axis that nothing uses.
    pub(super) fn likely_launch(&self) -> Vec<Goal> {
        let goals = || {
            let unused = self.grid_goals().into_iter().filter(|goal| goal.wanted.greatest == 1);
            let others: Vec<_> = self.launch_goals().into_iter().chain(unused).collect();
            let mut shaped =
                self.shapes().into_iter().take(MAX_SHAPES_RUN).map(|shape| [shape, others.clone()].concat());
            shaped.find(|goals| self.solved(&RAGGED[..2], true, goals).is_some()).unwrap_or_else(|| others.clone())
        };
        self.likely_launch.get_or_init(goals).clone()
    }

    /// The goals of each shape that the block may have, likeliest first.
    fn shapes(&self) -> Vec<Vec<Goal>> {
        let open: Vec<_> = (0..3).filter(|axis| self.is_extent_open(*axis)).collect();
        if open.is_empty() {
            return Vec::new();
        }
        let is_used = [0, 1, 2].map(|axis| self.is_axis_used(axis, Influence::thread));
        let arrays: Vec<Vec<i64>> = self
            .shared_objects()
            .filter_map(|object| Some(dimensions(self.program.object(object).kind.variable()?.ty())))
            .collect();
        let candidates: Vec<[i64; 3]> = match is_used {
            [true, true, true] => CUBES.to_vec(),
            [true, true, false] | [true, false, true] | [false, true, true] => {
                // A tile's rows are often padded by an element or two.
                let tiles =
                    arrays.iter().filter_map(|lengths| Some([*lengths.last()? / 4 * 4, *lengths.iter().nth_back(1)?]));
                let [first, second] = [usize::from(!is_used[0]), 1 + usize::from(is_used[2])];
                let place = |plane: [i64; 2]| {
                    std::array::from_fn(|axis| {
                        if axis == first {
                            plane[0]
                        } else if axis == second {
                            plane[1]
                        } else {
                            1
                        }
                    })
                };
                tiles.chain(PLANES).map(place).collect()
            }
            _ => self
                .widths(&arrays)
                .into_iter()
                .map(|width| {
                    std::array::from_fn(
                        |axis| if is_used[axis] || axis == 0 && is_used == [false; 3] { width } else { 1 },
                    )
                })
                .collect(),
        };
        let mut shapes: Vec<[i64; 3]> = Vec::new();
        for candidate in candidates {
            let shape =
                [0, 1, 2].map(|axis| self.program.terms.value(self.launch.block[axis]).unwrap_or(candidate[axis]));
            if (2..=self.max_threads).contains(&shape.iter().fold(1, |all, extent| extent.saturating_mul(all)))
                && !shapes.contains(&shape)
            {
                shapes.push(shape);
            }
        }
        shapes
            .iter()
            .map(|shape| open.iter().map(|axis| Goal::equal(self.launch.block[*axis], shape[*axis])).collect())
            .collect()
    }

    fn shared_objects(&self) -> impl Iterator<Item = super::program::ObjectId> {
        (self.start.objects..self.program.objects.len())
            .map(super::program::ObjectId::new)
            .filter(|object| self.program.object(*object).kind.is_shared())
    }

    /// The sizes that a block of one axis may have, from the largest that its arrays and its tests suggest.
    fn widths(&self, arrays: &[Vec<i64>]) -> Vec<i64> {
        let terms = &self.program.terms;
        let lengths = || arrays.iter().map(|lengths| lengths.iter().product::<i64>());
        let compared = (self.start.terms..terms.len()).map(Term::new).filter_map(|term| match terms.expr(term) {
            Expr::Binary(BinaryOp::Less | BinaryOp::Equal, a, b)
                if matches!(terms.expr(terms.bare(a)), Expr::Thread(_)) =>
            {
                terms.value(b)
            }
            _ => None,
        });
        let suggested = compared
            .filter(|bound| (0..1024).contains(bound))
            .map(|bound| (bound as u64 + 1).next_power_of_two() as i64);
        let bound = (self.max_threads < crate::effects::limits::MAX_THREADS).then(|| self.max_threads);
        let widest = bound.or(lengths().chain(suggested).max()).unwrap_or(0).max(256);
        let mut widths: Vec<_> = (1..=10)
            .map(|bits| 1 << bits)
            .chain(lengths().filter(|length| length % 32 == 0))
            .chain(bound)
            .filter(|width| *width <= widest)
            .collect();
        widths.sort_by_key(|width| -width);
        widths
    }

    /// Makes the first run. Where the shape is open, it takes the first in which the kernel stays within its arrays
    /// and its threads write different elements, since that is what its author had in mind.
    fn choose_shape(&self, runs: &mut Runs) {
        let mut best: Option<([usize; 3], Vec<Goal>, Run)> = None;
        let scenarios = self.shapes().into_iter().filter_map(|shape| {
            let goals = [&shape[..], &runs.goals].concat();
            Some((self.scenario(runs, RAGGED, true, &goals)?, goals))
        });
        for (scenario, goals) in scenarios.take(MAX_SHAPES_RUN) {
            let run = simulate(self.program, &runs.plan, scenario);
            let misfit = self.misfit(&run);
            if best.as_ref().is_none_or(|(least, ..)| misfit < *least) {
                best = Some((misfit, goals, run));
            }
            if misfit == [0; 3] {
                break;
            }
        }
        match best {
            Some((_, goals, run)) => (runs.goals, runs.all, runs.is_shape_chosen) = (goals, vec![run], true),
            None => runs.all.extend(
                self.scenario(runs, RAGGED, true, &runs.goals)
                    .map(|scenario| simulate(self.program, &runs.plan, scenario)),
            ),
        }
    }

    /// The signs that a kernel was not written for a shape, worst first.
    fn misfit(&self, run: &Run) -> [usize; 3] {
        let is_exact = |doubts: Doubts| !doubts.has(Doubts::LOADED | Doubts::UNDEFINED);
        let overruns = run
            .overruns
            .iter()
            .filter(|overrun| is_exact(overrun.address_doubts) && self.program.object(overrun.object).kind.is_shared());
        let collectives = self.events().filter(|(_, event)| match &event.action {
            Action::Collective(collective) => {
                collective.is_for_block
                    && collective.threads.is_some_and(|threads| threads != run.scenario.block.iter().product::<i64>())
            }
            _ => false,
        });
        let is_write =
            |id| self.access(id).is_some_and(|access| matches!(access.kind, AccessKind::Write | AccessKind::Update));
        let collisions = run.conflicts.iter().filter(|conflict| {
            conflict.shared.is_some()
                && is_exact(conflict.second.address_doubts)
                && is_write(conflict.first.event)
                && is_write(conflict.second.event)
                && !conflict.is_across_iterations
        });
        let (own, others): (Vec<_>, Vec<_>) =
            collisions.partition(|conflict| conflict.first.event == conflict.second.event);
        [overruns.count() + collectives.count() + usize::from(run.has_failed_assertion), own.len(), others.len()]
    }

    /// Inputs that meet some goals, starting from the first of the usual values that will do.
    pub(super) fn solved(&self, usuals: &[i64], flag: bool, goals: &[Goal]) -> Option<Evaluation<'p, 'u>> {
        usuals.iter().find_map(|usual| {
            let mut evaluation = Evaluation::new(self.program, Inputs { flag, ..Inputs::all(*usual) });
            (evaluation.solve(goals, &|term| self.program.terms.is_input(term)) && self.fits_block(&mut evaluation))
                .then_some(evaluation)
        })
    }

    fn fits_block(&self, evaluation: &mut Evaluation<'p, 'u>) -> bool {
        self.launch.block.iter().map(|extent| evaluation.number(*extent)).product::<i64>() <= self.max_threads
    }

    fn scenario(&self, runs: &Runs, usuals: &[i64], flag: bool, goals: &[Goal]) -> Option<Scenario> {
        Some(self.scenario_of(runs, self.solved(usuals, flag, goals)?, runs.all.len() as i64))
    }

    /// The first block and the last are run, and for races between blocks the first one's neighbours too.
    fn scenario_of(&self, runs: &Runs, mut evaluation: Evaluation<'p, 'u>, seed: i64) -> Scenario {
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
        Scenario { inputs: evaluation.inputs().clone(), grid, block, blocks, seed, data_limit: 8 }
    }

    /// Adds runs whose inputs are aimed at events that no run has reached.
    fn reach_the_rest(&self, runs: &mut Runs, targets: &[EventId]) {
        let mut tried: Vec<Vec<Term>> = Vec::new();
        for &target in targets {
            if runs.is_out_of_reach
                || runs.all.len() >= runs.plain + MAX_EXTRA_RUNS
                || tried.len() >= MAX_EXTRA_SEARCHES
            {
                return;
            }
            if runs.all.iter().any(|run| run.reaches(target)) {
                continue;
            }
            let all_tests = self.program.terms.conjuncts(self.program.condition(self.program.event(target).site.path));
            let is_steerable = |test: &Term| {
                self.influence(*test).has(Influence::INPUT)
                    && !self.influence(*test).has(Influence::DATA | Influence::LOST)
            };
            let is_by_data = all_tests.iter().any(|test| self.influence(*test).has(Influence::DATA));
            let tests: Vec<_> = all_tests.into_iter().filter(is_steerable).collect();
            if tried.contains(&tests) {
                continue;
            }
            let goals: Vec<_> =
                runs.goals.iter().copied().chain(tests.iter().map(|test| Goal::equal(*test, 1))).collect();
            tried.push(tests);
            let scenario =
                self.scenario(runs, if tried.len() % 2 == 0 { &RAGGED[..2] } else { &ROUND[..2] }, true, &goals);
            // The same inputs are worth another run only with other data.
            if let Some(scenario) = scenario
                .filter(|scenario| is_by_data || runs.all.iter().all(|run| run.scenario.inputs != scenario.inputs))
            {
                runs.all.push(simulate(self.program, &runs.plan, scenario));
            }
        }
    }

    /// A run like another, but for a change. `None` if the launch cannot happen with the changed values.
    pub(super) fn variant(&self, run: &Run, changed: &[(Term, i64)], data_limit: i64) -> Option<Rc<Run>> {
        let runs = self.runs();
        let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
        changed.iter().for_each(|(input, value)| evaluation.set(*input, Some(*value)));
        let may_change = |term| self.program.terms.is_input(term) && changed.iter().all(|(fixed, _)| *fixed != term);
        if !evaluation.solve(&runs.goals, &may_change) || !self.fits_block(&mut evaluation) {
            return None;
        }
        let seed = run.scenario.seed + i64::from(data_limit != run.scenario.data_limit);
        let scenario = Scenario { data_limit, ..self.scenario_of(runs, evaluation, seed) };
        let mut variants = runs.variants.borrow_mut();
        if let Some(known) = variants.iter().find(|known| known.scenario == scenario) {
            return Some(known.clone());
        }
        variants.push(Rc::new(simulate(self.program, &runs.plan, scenario)));
        variants.last().cloned()
    }

    /// Why the runs prove nothing about some events, or `None` if they covered all that those can do.
    pub(super) fn why_unproved(&self, fault: &str, events: impl Iterator<Item = EventId>) -> Option<String> {
        let runs = self.runs();
        let influence = events.fold(Influence::default(), |all, id| {
            self.terms_of(id)
                .into_iter()
                .fold(all | self.control(self.program.event(id).site), |all, term| all | self.influence(term))
        });
        let any = |holds: fn(&Run) -> bool| runs.all.iter().any(holds);
        let has_open_shape = self.launch.block.iter().any(|extent| self.program.terms.value(*extent).is_none());
        let runs_all_blocks = any(|run| {
            run.scenario.blocks.len() as i128
                == run.scenario.grid.iter().map(|extent| i128::from(*extent)).product::<i128>()
        });
        let has_fixed_grid = self.launch.grid.iter().all(|extent| self.program.terms.value(*extent).is_some());
        let reason = if runs.is_out_of_reach {
            return Some("no input was found that makes its launch happen and succeed".to_owned());
        } else if any(|run| run.is_over_budget) {
            return Some("it is too long to run to its end".to_owned());
        } else if influence.has(Influence::LOST) {
            "an index or a condition is not followed"
        } else if any(|run| run.has_partial_barrier) {
            "it has a barrier whose threads are not followed"
        } else if influence.has(Influence::DATA) {
            "that depends on the data"
        } else if has_open_shape {
            "the block's shape is not fixed"
        } else if influence.has(Influence::INPUT)
            || influence.has(Influence::BLOCK) && !(has_fixed_grid && runs_all_blocks)
        {
            "only some inputs and blocks were tried"
        } else if any(|run| run.is_shortened) {
            "only some iterations of its loops were tried"
        } else {
            return self.gap();
        };
        Some(self.gap().unwrap_or_else(|| format!("no {fault} was found, but {reason}")))
    }
}

/// The lengths of an array's dimensions, outermost first.
fn dimensions(ty: Type<'_>) -> Vec<i64> {
    std::iter::successors(Some(ty), |ty| ty.element()).filter_map(Type::length).map(|length| length as i64).collect()
}
