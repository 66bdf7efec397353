//! The search for the smallest launch in which a kernel's value wraps.

use super::{Fate, Overflow, Product, smallest, unwrapped};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Expr, Influence, LoopId, ObjectKind, PathId, Site, Term, Usage, Use};
use crate::analysis::questions::integer_inputs;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::Thread;
use crate::analysis::witness::Witness;
use crate::base::confidence::Confidence;
use crate::ir::{BinaryOp, Sort};
use gpu_model::logic::Interval;
use rustc_hash::FxHashMap;

/// The most products of one kernel that a witness is sought for.
const MAX_SEARCHES: usize = 40;
/// The steps after which no further product is taken up.
const MAX_STEPS: u64 = 600_000;
const MAX_SHRUNK_INPUTS: usize = 12;
const MAX_GPU_BYTES: i128 = 80 << 30;

/// What a search found: the inputs, and the value that does not fit.
type Wrap<'p, 'u> = (Evaluation<'p, 'u>, i128);

pub(super) struct Search<'s, 'p, 'u> {
    model: &'s KernelModel<'p, 'u>,
    effort_limit: u64,
    goals: Option<Vec<Goal>>,
    /// A launch with ordinary sizes, from which larger ones take the inputs that cannot grow.
    ordinary: Option<Option<Evaluation<'p, 'u>>>,
    /// The inputs of a launch at each scale, for its last block.
    launches: FxHashMap<i64, Option<Inputs>>,
    /// Those inputs, moved to a path within a loop. Many products share both.
    arrivals: FxHashMap<(i64, PathId, Option<LoopId>), Option<Inputs>>,
    results: FxHashMap<(Term, i128), Option<Wrap<'p, 'u>>>,
}

impl<'s, 'p, 'u> Search<'s, 'p, 'u> {
    pub(super) fn new(model: &'s KernelModel<'p, 'u>) -> Self {
        Self {
            model,
            effort_limit: model.program.effort() + model.program.unit.effort().scale(MAX_STEPS),
            goals: None,
            ordinary: None,
            launches: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            results: FxHashMap::default(),
        }
    }

    fn launch_at(&mut self, scale: i64) -> Option<Evaluation<'p, 'u>> {
        let model = self.model;
        let goals = self.goals.get_or_insert_with(|| model.any_launch());
        let ordinary = self.ordinary.get_or_insert_with(|| model.solved(Inputs::ordinary(), goals));
        let inputs =
            self.launches.entry(scale).or_insert_with(|| {
                let mut launch = Evaluation::new(model.program, Inputs::all(scale));
                let is_launched = match ordinary {
                    Some(ordinary) => launch.fall_back_on(ordinary, goals),
                    None => goals.iter().all(|goal| launch.meets(*goal)),
                };
                if !is_launched || !model.fits_block(&mut launch) {
                    return None;
                }
                // If the host's own arithmetic fails first, that is the fault to mend.
                if model.arguments.iter().any(|argument| {
                    model.program.terms.sort(*argument).is_integer() && launch.exact(*argument).is_none()
                }) {
                    return None;
                }
                let last = Thread { block: model.launch.grid.map(|extent| launch.number(extent) - 1), index: [0; 3] };
                Some(Inputs { loaded: Some(scale), ..model.as_thread(launch.inputs().clone(), last).inputs().clone() })
            });
        Some(Evaluation::new(model.program, inputs.clone()?))
    }

    /// Moves to the last block, and the last iteration of each loop, that get to a site.
    fn go_to(&self, evaluation: &mut Evaluation<'p, 'u>, site: Site<'u>) -> Option<()> {
        let (program, model) = (self.model.program, self.model);
        let blocks = (0..3).filter_map(|axis| {
            Some((
                program.terms.find(Expr::Block(axis as u8), Sort::UNSIGNED)?,
                evaluation.number(model.launch.grid[axis]),
            ))
        });
        let threads = (0..3).filter_map(|axis| program.terms.find(Expr::Thread(axis), Sort::UNSIGNED));
        let (blocks, threads): (Vec<_>, Vec<_>) = (blocks.collect(), threads.collect());
        let goals: Vec<_> = Goal::of_path(program, site.path)
            .into_iter()
            .chain(blocks.iter().map(|(index, count)| Goal::between(*index, 0, count - 1)))
            .collect();
        if !evaluation.solve(&goals, &|term| program.terms.varies(term) && !threads.contains(&term)) {
            return None;
        }
        let mut loops: Vec<_> = program.loops_around(site).filter(|id| program.loop_at(*id).is_counted).collect();
        loops.reverse();
        for id in loops {
            let last = evaluation.last_iteration(id).unwrap_or(0);
            evaluation.set_iteration(id, (last - 1).max(0));
            if !evaluation.holds(program.condition(site.path)) {
                evaluation.set_iteration(id, 0);
            }
        }
        Some(())
    }

    pub(super) fn product(
        &mut self,
        product: Product,
        site: Site<'u>,
        used: &Use<'u>,
        fate: Fate,
    ) -> Option<Overflow<'u>> {
        let model = self.model;
        let has_stride = model.scales_with_grid(product.term)?;
        // `blockIdx.x * blockDim.x` is everywhere. It counts where it is widened at once, or a real launch makes it wrap.
        let is_direct = used.site.node.contains(site.node);
        let is_callers = |extent: &Term| matches!(model.program.terms.expr(*extent), Expr::Part { .. });
        let has_real_grid = model.site.is_some() && !model.launch.grid.iter().all(is_callers);
        if !(has_stride || fate == Fate::Widened && (is_direct || has_real_grid)) {
            return None;
        }
        let key = (product.term, product.limit);
        if !self.results.contains_key(&key) {
            let fits = model
                .ranges(site.path)
                .unwrapped(product.term)
                .is_some_and(|range| range.is_within(Interval::at_most(product.limit)));
            let may_search = !fits && self.results.len() < MAX_SEARCHES && model.program.effort() < self.effort_limit;
            let wrap = if may_search { smallest(|scale| self.wrap_at(scale, product, site)) } else { None };
            let wrap = wrap.map(|wrap| self.with_small_others(wrap, product, site));
            self.results.insert(key, wrap);
        }
        let (mut evaluation, value) = self.results[&key].clone()?;
        // A later test of the index may keep the threads whose product wraps from using it.
        let program = model.program;
        let mut later_tests = program
            .tests_below(used.site.path, program.common_ancestor(used.site.path, site.path))
            .map(|path| path.test);
        if later_tests.any(|test| {
            !model.influence(test).has(Influence::DATA)
                && model.influence(test).has(Influence::BLOCK)
                && evaluation.exact(test) == Some(0)
        }) {
            return None;
        }
        Some(self.overflow(&mut evaluation, site, used, fate, product, value))
    }

    fn wrap_at(&mut self, scale: i64, product: Product, site: Site<'u>) -> Option<Wrap<'p, 'u>> {
        let (program, mut evaluation) = (self.model.program, self.launch_at(scale)?);
        // The way to a site only leads to earlier blocks, so what fits in the last one needs no search for it.
        let is_last =
            program.terms.within(product.term).is_none() && !self.model.influence(product.term).has(Influence::DATA);
        if is_last && unwrapped(&mut evaluation, product.term).is_some_and(|value| value <= product.limit) {
            return None;
        }
        let key = (scale, site.path, site.within);
        if !self.arrivals.contains_key(&key) {
            let arrival = self.go_to(&mut evaluation, site).map(|()| evaluation.inputs().clone());
            self.arrivals.insert(key, arrival);
        }
        let mut evaluation = Evaluation::new(program, self.arrivals[&key].clone()?);
        let value = unwrapped(&mut evaluation, product.term).filter(|value| *value > product.limit)?;
        Some((evaluation, value))
    }

    /// Makes the sizes that the product does not need as small as the launch allows, so that the input fits a GPU.
    fn with_small_others(&self, mut wrap: Wrap<'p, 'u>, product: Product, site: Site<'u>) -> Wrap<'p, 'u> {
        let (model, program) = (self.model, self.model.program);
        let goals = [self.goals.clone().unwrap_or_default(), Goal::of_path(program, site.path)].concat();
        for input in model.sizes().into_iter().take(MAX_SHRUNK_INPUTS) {
            let before = wrap.0.inputs().values.get(&input).copied();
            wrap.0.set(input, Some(1));
            wrap.0.refuel();
            let is_same = unwrapped(&mut wrap.0, product.term) == Some(wrap.1)
                && goals.iter().all(|goal| wrap.0.meets(*goal))
                && model.has_block_of(&mut wrap.0);
            if !is_same {
                wrap.0.set(input, before);
            }
        }
        wrap.0.refuel();
        wrap
    }

    /// A 32-bit counter over a grid's items that is compared with a 64-bit bound.
    pub(super) fn counter(&mut self, used: &Use<'u>) -> Option<Overflow<'u>> {
        let (model, program) = (self.model, self.model.program);
        let terms = &program.terms;
        let Expr::Carried(id, index) = terms.expr(used.term) else { return None };
        let repeat = program.loop_at(id);
        let test = program.tests_below(repeat.repeats?, repeat.site.path).last()?.test;
        let Expr::Binary(BinaryOp::Less, wide, bound) = terms.expr(test) else { return None };
        let limit = terms.sort(used.term).greatest();
        let is_over_grid = model.influence(program.carried(id, index).initial).has(Influence::BLOCK);
        if terms.expr(wide) != Expr::Convert(used.term)
            || !is_over_grid
            || terms.varies(bound)
            || model.ranges(repeat.site.path).of(bound).greatest <= limit
        {
            return None;
        }
        let (mut evaluation, value) = smallest(|scale| {
            let mut evaluation = self.launch_at(scale)?;
            let value = evaluation.exact(bound).filter(|value| *value > limit)?;
            Some((evaluation, value))
        })?;
        let overflow =
            self.overflow(&mut evaluation, used.site, used, Fate::Counter, Product { term: test, limit }, value);
        Some(Overflow { element_bytes: model.element_bytes(used.term), thread: None, ..overflow })
    }

    fn overflow(
        &self,
        evaluation: &mut Evaluation<'p, 'u>,
        site: Site<'u>,
        used: &Use<'u>,
        fate: Fate,
        product: Product,
        value: i128,
    ) -> Overflow<'u> {
        let (model, terms) = (self.model, &self.model.program.terms);
        let block = [0, 1, 2]
            .map(|axis| terms.find(Expr::Block(axis), Sort::UNSIGNED).map_or(0, |index| evaluation.number(index)));
        let axes = (0..3).map(Influence::block).filter(|axis| model.influence(product.term).has(*axis));
        Overflow {
            site,
            fate,
            used: used.site,
            to_widen: Vec::new(),
            cause: axes.fold(Influence::default(), |all, axis| all | axis),
            value,
            limit: product.limit,
            element_bytes: model.element_bytes(product.term),
            thread: Some(Thread { block, index: [0; 3] }),
            witness: model.witness_at_scale(evaluation, product.term),
        }
    }
}

impl<'p, 'u> KernelModel<'p, 'u> {
    /// The integer inputs of the launch and of its arguments.
    fn sizes(&self) -> Vec<Term> {
        let allocated = self.allocations().map(|(bytes, _)| bytes);
        integer_inputs(self.program, self.arguments.iter().copied().chain(self.launch.grid).chain(allocated))
    }

    /// Whether the grid has the block that an evaluation is for.
    fn has_block_of(&self, evaluation: &mut Evaluation<'p, 'u>) -> bool {
        (0..3).all(|axis| {
            let index = self.program.terms.find(Expr::Block(axis as u8), Sort::UNSIGNED);
            index.is_none_or(|index| evaluation.number(index) < evaluation.number(self.launch.grid[axis]))
        })
    }

    /// The bytes of each allocation that the host makes, and where.
    fn allocations(&self) -> impl Iterator<Item = (Term, Site<'u>)> {
        self.program.objects[..self.start.objects].iter().filter_map(|object| match object.kind {
            ObjectKind::Allocation(_, site) => Some((object.bytes?, site)),
            _ => None,
        })
    }

    /// Whether code that is not followed limits the sizes: a table that the program fills itself, or a launch through
    /// the kernel's address.
    fn has_unseen_limits(&self, product: Term) -> bool {
        let program = self.program;
        let is_from_table = program.inputs_of([product]).iter().any(|input| program.own_elements.contains(input));
        is_from_table || self.site.is_none() && program.unit.is_handed_out(self.kernel)
    }

    /// A witness has low confidence if the host could not allocate its buffers, or has overflowed in their sizes before.
    fn witness_at_scale(&self, evaluation: &mut Evaluation<'p, 'u>, product: Term) -> Witness<'u> {
        let mut witness = self.witness(evaluation, &[product]);
        let mut is_too_large = false;
        for (bytes, site) in self.allocations() {
            evaluation.refuel();
            if self.program.common_ancestor(site.path, self.host_path()) == site.path {
                is_too_large |= evaluation.exact(bytes).is_none_or(|bytes| bytes > MAX_GPU_BYTES);
            }
        }
        evaluation.refuel();
        // Buffers that are not seen may have the product of any of the sizes.
        let elements = witness.values.iter().fold(1, |all, (_, size)| i128::from(*size).max(1).saturating_mul(all));
        if elements > MAX_GPU_BYTES {
            witness.confidence = witness.confidence.min(Confidence::Medium);
        }
        witness.low_confidence_if(is_too_large || self.has_unseen_limits(product))
    }

    /// The size of the elements that a value indexes.
    fn element_bytes(&self, value: Term) -> Option<i64> {
        self.uses().iter().find_map(|used| match used.usage {
            Usage::Offset { scale, .. }
                if self
                    .program
                    .below([used.term], |term| matches!(self.program.terms.expr(term), Expr::Outcome(_)))
                    .contains(&value) =>
            {
                Some(scale.abs())
            }
            _ => None,
        })
    }
}
