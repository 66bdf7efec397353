//! Does the grid have a thread for every item that the kernel's guard admits?
//!
//! `if (i < n) out[i] = x` says that the items below `n` are meant. If the first thread beyond the grid would pass that guard
//! too, some of them are never written. The grid must follow from the guard's own sizes, or else nothing relates the two.

use super::{buffer_name, integer_inputs};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, Action, Expr, Influence, Linear, Site, Term};
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::Thread;
use crate::analysis::witness::Witness;
use crate::ir::{BinaryOp, Sort};

/// The value of a guard's size where another size decides the grid, which keeps its ordinary value.
const LARGER_SIZE: i64 = 1000;

pub struct Uncovered<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub axis: usize,
    /// The items that have a thread, and those that the guard admits.
    pub covered: i64,
    pub admitted: i64,
    /// Otherwise the items are those of a row, whose length the kernel is given.
    pub is_guarded: bool,
    /// The axis of the grid that was computed from the guard's size, if that is another.
    pub swapped_with: Option<usize>,
    /// It has no extents if the grid is empty.
    pub witness: Witness<'u>,
}

/// A test `index < bound` whose index is a thread's position along one axis.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub(super) test: Term,
    pub(super) index: Term,
    pub(super) bound: Term,
    pub(super) axis: usize,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub fn uncovered(&self) -> Option<Uncovered<'u>> {
        let program = self.program;
        // A loop may give each of its launches a part of the items, unless they are all the same.
        let is_always_same =
            self.arguments.iter().chain(&self.launch.grid).all(|given| program.terms.within(*given).is_none());
        let launch =
            self.site.filter(|site| (site.within.is_none() || is_always_same) && self.launch.functor.is_none())?;
        // Several launches may share the items.
        let is_sibling = |event: &&crate::analysis::program::Event<'u>| {
            matches!(&event.action, Action::Launch(other) if other.kernel == self.launch.kernel && other.grid != self.launch.grid)
                && !program.exclude_each_other(event.site.path, launch.path)
        };
        let mut writes = self.accesses().filter(|(.., access)| access.kind.writes() && self.is_only_write(access));
        let found = writes.find_map(|(_, site, access)| {
            let mut guards =
                program.terms.conjuncts(program.condition(site.path)).into_iter().filter_map(|test| self.guard(test));
            let gap = guards.find_map(|guard| self.gap_behind(site, guard));
            gap.or_else(|| (0..3).find_map(|axis| self.cut_row(site, access, axis)))
        });
        found.filter(|_| !program.events[..self.start.events].iter().any(|event| is_sibling(&event)))
    }

    /// Whether an access is of global memory, and no other write or iteration may cover what it leaves out.
    fn is_only_write(&self, access: &Access) -> bool {
        let program = self.program;
        let Some(root) = program.root(access.address).filter(|root| program.is_global_memory(*root)) else {
            return false;
        };
        let strides = |term: Term| {
            matches!(program.terms.expr(term), Expr::Carried(..)) && self.influence(term).has(Influence::BLOCK)
        };
        let mut others =
            self.accesses().filter(|(.., other)| other.kind.writes() && program.roots(other.address).contains(&root));
        self.influence(access.address).has(Influence::BLOCK)
            && !program.has_below(access.address, strides)
            && others.all(|(.., other)| other.address == access.address)
    }

    pub(super) fn guard(&self, test: Term) -> Option<Guard> {
        let terms = &self.program.terms;
        let Expr::Binary(BinaryOp::Less, index, bound) = terms.expr(test) else { return None };
        let axes: Vec<_> = (0..3).filter(|axis| self.influence(index).has(Influence::block(*axis))).collect();
        let is_index = |factor: &Term| matches!(terms.expr(*factor), Expr::Thread(_) | Expr::Block(_));
        // A range may start at an offset, as `begin + i < end` does.
        let is_position = Linear::of(self.program, index).0.keys().all(|product| {
            !product.is_empty() && product.iter().all(|factor| is_index(factor) || !terms.varies(*factor))
        });
        (axes.len() == 1 && is_position && !terms.varies(bound)).then(|| Guard { test, index, bound, axis: axes[0] })
    }

    fn gap_behind(&self, site: Site<'u>, guard: Guard) -> Option<Uncovered<'u>> {
        let (program, axis) = (self.program, guard.axis);
        let sizes_of = |terms: &[Term]| {
            let of_block = integer_inputs(program, self.launch.block);
            let mut inputs: Vec<_> = integer_inputs(program, terms.iter().copied())
                .into_iter()
                .filter(|input| !of_block.contains(input))
                .collect();
            inputs.sort();
            inputs
        };
        let (of_bound, of_grid) =
            (sizes_of(&[guard.bound, guard.index]), self.launch.grid.map(|extent| sizes_of(&[extent])));
        let is_apart = !of_bound.is_empty()
            && !of_grid[axis].is_empty()
            && of_grid[axis].iter().all(|input| !of_bound.contains(input));
        let swapped_with = (0..3).find(|other| is_apart && of_grid[*other] == of_bound);
        if swapped_with.is_none() && of_grid[axis] != of_bound {
            return None;
        }
        let larger = of_bound.iter().filter(|_| swapped_with.is_some()).map(|input| Goal::equal(*input, LARGER_SIZE));
        // Equal inputs leave no item between an offset and its bound.
        let several = (!sizes_of(&[guard.index]).is_empty()).then(|| Goal::at_least(self.launch.grid[axis], 3));
        let goals: Vec<_> = self.likely_launch().into_iter().chain(larger).chain(several).collect();
        let mut first = self.solved(Inputs::ordinary(), &goals)?;
        // A grid that rounds down covers a whole number of blocks, so one more item is tried too.
        let one_more = [goals, vec![Goal::equal(guard.bound, first.number(guard.bound).saturating_add(1))]].concat();
        let launches =
            std::iter::once(first).chain(std::iter::once_with(|| self.solved(Inputs::ordinary(), &one_more)).flatten());
        let is_settled = !self.influence(program.condition(site.path)).has(Influence::DATA | Influence::LOST);
        let (mut evaluation, mut view) = launches.filter(|_| is_settled).find_map(|mut evaluation| {
            let blocks = evaluation.number(self.launch.grid[axis]);
            let beyond =
                Thread { block: std::array::from_fn(|other| if other == axis { blocks } else { 0 }), index: [0; 3] };
            let mut view = self.as_thread(evaluation.inputs().clone(), beyond);
            view.holds(program.condition(site.path)).then_some((evaluation, view))
        })?;
        let mut found = Uncovered {
            site,
            name: buffer_name(site.node)?,
            axis,
            covered: view.number(guard.index),
            admitted: view.number(guard.bound),
            is_guarded: true,
            swapped_with,
            witness: self.witness(&mut evaluation, &[guard.bound]),
        };
        if let Some(mut empty) = self.empty_grid(guard).filter(|_| swapped_with.is_none()) {
            (found.covered, found.admitted) = (0, empty.number(guard.bound));
            found.witness = Witness::of_inputs(&mut empty, &[guard.bound], &[program.condition(self.host_path())]);
        }
        Some(found)
    }

    /// With constant sizes no guard is needed to say what is meant. A row of 500 elements, or a buffer of that many, is
    /// cut short by `500 / 16` blocks of 16 threads that write one element each.
    fn cut_row(&self, site: Site<'u>, access: &Access, axis: usize) -> Option<Uncovered<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let (blocks, threads) = (terms.value(self.launch.grid[axis])?, terms.value(self.launch.block[axis])?);
        let (element, object) = (terms.value(access.bytes)?, program.object_of(access.address)?);
        let block_bytes = threads.checked_mul(element).filter(|bytes| *bytes > 0)?;
        let address = Linear::of(program, access.address);
        let step = |index: Expr| address.coefficient(terms.find(index, Sort::UNSIGNED)?).as_constant();
        let is_in_order = step(Expr::Thread(axis as u8))? == element && step(Expr::Block(axis as u8))? == block_bytes;
        if !is_in_order
            || address.constant_part() != 0
            || site.within.is_some()
            || program.condition(site.path) != Term::TRUE
        {
            return None;
        }
        let whole = program.object(object).bytes.and_then(|bytes| terms.value(bytes));
        let row = address.0.values().map(|step| step / element).chain(whole.map(|bytes| bytes / element));
        let is_given = |length: &i64| self.arguments.iter().any(|argument| terms.value(*argument) == Some(*length));
        let admitted =
            row.filter(is_given).find(|length| blocks > 2 && length / threads == blocks && length % threads != 0)?;
        // Another kernel may see to the rest.
        let is_given_to = |event: &&crate::analysis::program::Event<'u>| matches!(&event.action, Action::Launch(other) if other.arguments.iter().any(|given| program.object_of(*given) == Some(object)));
        (program.events[..self.start.events].iter().filter(is_given_to).count() == 1).then_some(())?;
        let witness = self.witness(&mut self.solved(Inputs::ordinary(), &self.likely_launch())?, &[]);
        let (name, covered) = (buffer_name(site.node)?, blocks * threads);
        Some(Uncovered { site, name, axis, covered, admitted, is_guarded: false, swapped_with: None, witness })
    }

    /// Inputs that leave the grid empty, though there are items.
    fn empty_grid(&self, guard: Guard) -> Option<Evaluation<'p, 'u>> {
        let wanted = [Goal::equal(self.launch.grid[guard.axis], 0), Goal::equal(guard.test, 1)];
        self.solved(Inputs::ordinary(), &[&Goal::of_path(self.program, self.host_path())[..], &wanted].concat())
    }
}
