//! The grid and the block that a kernel is taken to have, where its launch leaves them open.

use super::kernel::KernelModel;
use super::program::{AccessKind, Action, Expr, Influence, Linear, Ranges, Term};
use super::search::{Goal, Inputs, Taint};
use super::simulate::{Overrun, Run};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Type;

pub(super) const MAX_SHAPES_RUN: usize = 8;

/// The blocks whose sizes along two or three axes are powers of two. Those with 256 threads and rows of a warp come first.
fn boxes(axes: usize) -> Vec<[i64; 3]> {
    let sides = |is_used: bool| if is_used { 1..=7 } else { 0..=0 };
    let exponents = (2..=7i32).flat_map(|x| sides(true).flat_map(move |y| sides(axes == 3).map(move |z| [x, y, z])));
    let mut exponents: Vec<_> = exponents.filter(|[x, y, z]| x >= y && y >= z && x + y + z <= 10).collect();
    exponents.sort_by_key(|[x, y, z]| {
        (x + y + z - 8).abs() + if x == y { 0 } else { 2 * (x - 5).abs() } + i32::from(*x != 5)
    });
    exponents.into_iter().map(|exponents| exponents.map(|exponent| 1 << exponent)).collect()
}

impl KernelModel<'_, '_> {
    /// A grid that the host leaves wholly open has several blocks along the axes that the kernel reads, and no others.
    pub(super) fn grid_goals(&self) -> Vec<Goal> {
        let terms = &self.program.terms;
        let open = (0..3).filter(|axis| terms.is_input(terms.bare(self.launch.grid[*axis])));
        let goal = |axis: usize| match self.is_axis_used(axis, Influence::block) {
            false => Some(Goal::equal(self.launch.grid[axis], 1)),
            true => self.site.is_none().then(|| Goal::equal(self.launch.grid[axis], 3)),
        };
        open.filter_map(goal).collect()
    }

    /// Whether an axis decides any address. Ranks in groups hold all three axes, though the source names none.
    pub(super) fn is_axis_used(&self, axis: usize, of_axis: fn(usize) -> Influence) -> bool {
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
            shaped.find(|goals| self.solved(Inputs::ordinary(), goals).is_some()).unwrap_or_else(|| others.clone())
        };
        self.likely_launch.get_or_init(goals).clone()
    }

    /// As [`Self::likely_launch`], but a block that the host keeps within the limits may follow the inputs.
    pub(super) fn any_launch(&self) -> Vec<Goal> {
        let mut ranges = Ranges::new(self.program, &[self.host_path()]);
        if self.launch.block.iter().all(|extent| ranges.of(*extent).greatest <= self.max_threads.into()) {
            let unused = self.grid_goals().into_iter().filter(|goal| goal.wanted.greatest == 1);
            return self.launch_goals().into_iter().chain(unused).collect();
        }
        self.likely_launch()
    }

    /// The goals of each shape that the block may have, likeliest first.
    pub(super) fn shapes(&self) -> Vec<Vec<Goal>> {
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
            [true, true, true] => boxes(3),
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
                tiles.chain(boxes(2).into_iter().map(|[x, y, _]| [x, y])).map(place).collect()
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

    pub(super) fn shared_objects(&self) -> impl Iterator<Item = super::program::ObjectId> {
        (self.start.objects..self.program.objects.len())
            .map(super::program::ObjectId::new)
            .filter(|object| self.program.object(*object).kind.is_shared())
    }

    /// The sizes that a block of one axis may have, from the largest that its arrays and its tests suggest.
    fn widths(&self, arrays: &[Vec<i64>]) -> Vec<i64> {
        let terms = &self.program.terms;
        let lengths = || arrays.iter().map(|lengths| lengths.iter().product::<i64>());
        let compared = (self.start.terms..terms.count()).map(Term::new).filter_map(|term| match terms.expr(term) {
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
        let bound = (self.max_threads < gpu_model::effects::limits::MAX_THREADS).then_some(self.max_threads);
        let widest = bound.or(lengths().chain(suggested).max()).unwrap_or(0).max(256);
        let items =
            self.items_per_block().into_iter().chain(self.constant_stride()).min().filter(|items| *items <= widest);
        let widest = items.unwrap_or(widest);
        let mut widths: Vec<_> = (1..=10)
            .map(|bits| 1 << bits)
            .chain(lengths().filter(|length| length % 32 == 0))
            .chain(bound)
            .chain(items)
            .filter(|width| *width <= widest)
            .collect();
        widths.sort_by_key(|width| -width);
        widths
    }

    /// The least `k` for which all threads write an element `k * blockIdx.x + threadIdx.x`. A wider block would run
    /// into the next one's elements.
    fn items_per_block(&self) -> Option<i64> {
        let program = self.program;
        let thread = program.terms.find(Expr::Thread(0), Sort::UNSIGNED)?;
        let block = program.terms.find(Expr::Block(0), Sort::UNSIGNED)?;
        let picks_threads =
            |test| self.influence(test).has(Influence::THREAD) && !self.influence(test).has(Influence::BLOCK);
        let writes = self.accesses().filter(|(_, site, access)| {
            matches!(access.kind, AccessKind::Write | AccessKind::Update)
                && !program.tests(site.path).any(|path| picks_threads(path.test))
        });
        let ratios = writes.filter_map(|(.., access)| {
            let address = Linear::of(program, access.address);
            address.0.get(&vec![block])?.checked_div(*address.0.get(&vec![thread])?)
        });
        ratios.filter(|items| *items > 1).min()
    }

    /// The least constant, of a warp or more, by which a loop moves on from `threadIdx.x`. It stands for the block's size.
    fn constant_stride(&self) -> Option<i64> {
        let (program, terms) = (self.program, &self.program.terms);
        let counters = self.loops().flat_map(|id| &program.loop_at(id).carried);
        let from_thread = counters.filter(|counter| terms.expr(terms.bare(counter.initial)) == Expr::Thread(0));
        let strides = from_thread.filter_map(|counter| match terms.expr(terms.bare(counter.next)) {
            Expr::Binary(BinaryOp::Add, old, stride) if terms.bare(old) == counter.term => terms.value(stride),
            _ => None,
        });
        strides.filter(|stride| *stride >= 32).min()
    }

    /// Whether an overrun is of shared memory, at an index that the block's shape and the inputs decide.
    pub(super) fn is_of_shape(&self, overrun: &Overrun) -> bool {
        !overrun.address_taint.has(Taint::LOADED | Taint::UNDEFINED)
            && self.program.object(overrun.object).kind.is_shared()
    }

    /// The signs that a kernel was not written for a shape, worst first.
    pub(super) fn misfit(&self, run: &Run) -> [usize; 3] {
        let is_exact = |taint: Taint| !taint.has(Taint::LOADED | Taint::UNDEFINED);
        let overruns = run.overruns.iter().filter(|overrun| self.is_of_shape(overrun));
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
                && is_exact(conflict.second.address_taint)
                && is_write(conflict.first.event)
                && is_write(conflict.second.event)
                && !conflict.is_across_iterations
        });
        let (own, others): (Vec<_>, Vec<_>) =
            collisions.partition(|conflict| conflict.first.event == conflict.second.event);
        [overruns.count() + collectives.count() + usize::from(run.has_failed_assertion), own.len(), others.len()]
    }
}

/// The lengths of an array's dimensions, outermost first.
fn dimensions(ty: Type<'_>) -> Vec<i64> {
    std::iter::successors(Some(ty), |ty| ty.element()).filter_map(Type::length).map(|length| length as i64).collect()
}
