//! Running a loop once, with what it changes standing for any iteration.
//!
//! Each variable that the loop assigns becomes a carried term with a first and a next value, so the body's events hold for
//! every iteration. `for (i = t; i < n; i += 32) v[i] = 0` has one write, at `v + 4 * i`, with `i` from `t` by `i + 32`.
//! The body is run again until no pass finds another variable that it changes.

use super::flow::{Edge, Pending};
use super::memory::Cell;
use super::{Activation, Builder};
use crate::analysis::program::{Action, Carried, Expr, Loop, LoopId, ObjectKind, PathId, State, Term};
use crate::analysis::search::{Evaluation, Inputs};
use crate::ir::{BlockId, Body, Exit, Instruction, Sort};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// Each pass finds more of what the loop changes. Two nearly always find all.
const MAX_PASSES: usize = 6;
const MAX_UNROLLED: i64 = 6;
/// A loop that only computes may be longer, as one over the bits of a number is.
const MAX_COMPUTED: i64 = 64;

/// The gap of a loop in whose model some variable wrongly keeps its first value.
pub(in crate::analysis) const UNSETTLED_LOOP: &str = "a loop changes more than can be followed";

impl<'u> Builder<'_, 'u> {
    pub(super) fn run_loop(
        &mut self,
        body: &Body<'u>,
        blocks: RangeInclusive<BlockId>,
        entry: Edge,
        call: &mut Activation,
        pending: &mut Pending,
    ) {
        let (header, last) = (*blocks.start(), *blocks.end());
        let key = (self.program.frame(self.frame).function, header);
        let mut cells = self.stored_slots(body, &blocks);
        cells.extend(self.carried_before.remove(&key).unwrap_or_default());
        cells.retain(|cell| self.outlives_loop(*cell, &entry.state));

        let (mark, first_store, outer) = (self.program.mark(), self.stores.len(), self.within);
        let id = LoopId::new(self.program.loops.len());
        for pass in 1.. {
            // A field is set after the record that holds it.
            cells.sort_by_key(|cell| (cell.object, std::cmp::Reverse(cell.bytes), cell.offset));
            cells.dedup_by_key(|cell| (cell.object, cell.bytes, cell.offset));
            self.begin_iteration(id, body, &blocks, &entry, &cells);
            let start = Edge { path: entry.path, state: std::mem::take(&mut self.state) };
            let mut exits = Pending::from([(header, vec![start])]);
            self.stores.truncate(first_store);
            self.run_blocks(body, last, Some(header), call, &mut exits);
            self.within = outer;

            let repeat = self.merge(exits.remove(&header).unwrap_or_default());
            let is_new = |cell: &Cell| {
                // Each pass creates its own streams, events and closures, as each iteration does.
                let kind = &self.program.object(cell.object).kind;
                let is_per_iteration = cell.object.index() >= mark.objects
                    && matches!(kind, ObjectKind::Handle { .. } | ObjectKind::Closure(..));
                !is_per_iteration
                    && !cells.iter().any(|known| known.is_same_place(*cell))
                    && self.outlives_loop(*cell, &entry.state)
            };
            let missed: Vec<_> = self.stores[first_store..].iter().map(|(cell, _)| *cell).filter(is_new).collect();
            let is_settled = missed.is_empty() || repeat.is_none();
            if is_settled || pass == MAX_PASSES || self.steps_left == 0 {
                if !is_settled {
                    self.gap(UNSETTLED_LOOP.to_owned(), self.program.loop_at(id).site.node);
                }
                self.end_iteration(id, repeat, &cells, first_store);
                if let Some(last_iteration) = self.last_to_unroll(id) {
                    self.program.forget_events(mark);
                    self.stores.truncate(first_store);
                    return self.unroll(body, blocks, last_iteration, entry, call, pending);
                }
                self.leave_loop(id, &entry, exits, BlockId::new(body.blocks.len() - 1), pending);
                break;
            }
            cells.extend(missed);
            self.program.forget_events(mark);
        }
        self.carried_before.insert(key, cells);
        self.path = None;
    }

    /// The number of the last iteration, if a loop of the host is worth unrolling. A short one often fills an array of
    /// sizes, buffers or streams, whose elements then stay known. One that only computes from constants gives a constant.
    fn last_to_unroll(&mut self, id: LoopId) -> Option<i64> {
        let repeat = self.program.loop_at(id);
        if self.is_device() || repeat.end != id.index() + 1 || self.steps_left == 0 {
            return None;
        }
        let (repeats, entry, has_events) = (repeat.repeats?, repeat.site.path, !repeat.events.is_empty());
        let first_test = self.program.tests_below(repeats, entry).last()?.test;
        self.first_failure(id, first_test, MAX_UNROLLED).or_else(|| {
            let all_tests = (!has_events).then(|| self.program.condition_below(repeats, entry))?;
            self.first_failure(id, all_tests, MAX_COMPUTED)
        })
    }

    /// The first iteration in which a test fails that depends on nothing but constants and its own loop.
    fn first_failure(&self, id: LoopId, test: Term, last: i64) -> Option<i64> {
        let program = &*self.program;
        let is_foreign = |term| program.terms.is_input(term) || program.terms.within(term).is_some_and(|it| it != id);
        if program.has_below(test, is_foreign) {
            return None;
        }
        let mut evaluation = Evaluation::new(program, Inputs::default());
        (0..=last).find(|iteration| {
            evaluation.set_iteration(id, *iteration);
            evaluation.exact(test) == Some(0)
        })
    }

    fn unroll(
        &mut self,
        body: &Body<'u>,
        blocks: RangeInclusive<BlockId>,
        last_iteration: i64,
        entry: Edge,
        call: &mut Activation,
        pending: &mut Pending,
    ) {
        let mut exits = Pending::from([(*blocks.start(), vec![entry])]);
        for _ in 0..=last_iteration {
            self.run_blocks(body, *blocks.end(), Some(*blocks.start()), call, &mut exits);
        }
        exits.remove(blocks.start());
        exits.into_iter().for_each(|(target, edges)| pending.entry(target).or_default().extend(edges));
        self.path = None;
    }

    /// The variables that the loop's own statements assign.
    fn stored_slots(&mut self, body: &Body<'u>, blocks: &RangeInclusive<BlockId>) -> Vec<Cell> {
        let values = body.blocks[blocks.start().index()].values.start..body.blocks[blocks.end().index()].values.end;
        let stored = |index: u32| {
            let Instruction::Store { target, value, .. } = body.values[index as usize].instruction else { return None };
            let Instruction::Slot(slot) = body.value(target.address).instruction else { return None };
            let object = self.program.frame(self.frame).objects[slot.index()]?;
            let sort = body.value(value).sort;
            (sort != Sort::Bytes).then_some(Cell { object, offset: 0, bytes: target.bytes as u32, sort })
        };
        values.filter_map(stored).collect()
    }

    fn outlives_loop(&self, cell: Cell, at_entry: &State) -> bool {
        match self.program.object(cell.object).kind {
            ObjectKind::Local(_) => at_entry.get(cell.object).is_some(),
            // What the loop allocates is new in each iteration, and in each pass.
            ObjectKind::Allocation(_, site) => at_entry.get(cell.object).is_some() || site.within <= self.within,
            ObjectKind::Behind(pointer) | ObjectKind::Vector { handle: pointer, .. } => {
                self.program.terms.within(pointer) <= self.within
            }
            ObjectKind::LocalArray(_) => false,
            _ => true,
        }
    }

    fn begin_iteration(
        &mut self,
        id: LoopId,
        body: &Body<'u>,
        blocks: &RangeInclusive<BlockId>,
        entry: &Edge,
        cells: &[Cell],
    ) {
        (self.path, self.state) = (Some(entry.path), entry.state.clone());
        let statements =
            body.blocks[blocks.start().index()..=blocks.end().index()].iter().filter_map(|block| match block.exit {
                Exit::Branch { statement, .. } => Some(statement),
                _ => None,
            });
        let node = statements.into_iter().next().unwrap_or_else(|| self.program.frame(self.frame).function.node());
        self.record(Action::Loop(id), node);
        let initials: Vec<_> = cells.iter().map(|cell| self.read_cell(*cell)).collect();
        let mut carried = Vec::new();
        for (index, (cell, initial)) in cells.iter().zip(initials).enumerate() {
            let term = self.program.terms.fresh(Expr::Carried(id, index as u32), cell.sort, Some(id), self.is_device());
            self.set_cell(*cell, term);
            carried.push(Carried { term, initial, next: initial, node: None });
        }
        let first_event = self.program.events.len();
        self.program.loops.push(Loop {
            site: self.site(node),
            carried,
            repeats: None,
            is_counted: false,
            events: first_event..first_event,
            end: 0,
            returns: Vec::new(),
            shift_amounts: Vec::new(),
        });
        self.within = Some(id);
    }

    fn end_iteration(&mut self, id: LoopId, repeat: Option<Edge>, cells: &[Cell], first_store: usize) {
        let (events, loops) = (self.program.events.len(), self.program.loops.len());
        let finished = &mut self.program.loops[id.index()];
        (finished.events.end, finished.end) = (events, loops);
        let Some(repeat) = repeat else { return };
        finished.repeats = Some(repeat.path);
        self.state = repeat.state;
        for (index, cell) in cells.iter().enumerate() {
            let next = self.read_cell(*cell);
            let node = self.stores[first_store..]
                .iter()
                .find(|(stored, _)| stored.is_same_place(*cell))
                .map(|(_, node)| *node);
            let carried = &mut self.program.loops[id.index()].carried[index];
            (carried.next, carried.node) = (next, node);
        }
        // While the body ran, a pointer was known only by its first target, so stores to any other variable were lost.
        let program = &*self.program;
        let is_variable = |root: &Term| {
            program.object_at(*root).is_some_and(|object| matches!(program.object(object).kind, ObjectKind::Local(_)))
        };
        let changes_variable = |carried: &Carried<'u>| {
            program.terms.sort(carried.term) == Sort::Pointer && {
                let first = program.roots(carried.initial);
                program.roots(carried.term).iter().any(|root| is_variable(root) && !first.contains(root))
            }
        };
        if program.loop_at(id).carried.iter().any(changes_variable) {
            self.gap("a loop moves a pointer from one variable to another".to_owned(), program.loop_at(id).site.node);
        }
        self.program.loops[id.index()].is_counted = self.program.is_counted(id);
    }

    /// Hands on the ways out of a loop, with their values and conditions as they are when it has ended.
    fn leave_loop(&mut self, id: LoopId, entry: &Edge, exits: Pending, return_block: BlockId, pending: &mut Pending) {
        let returns = exits.get(&return_block).into_iter().flatten().map(|edge| edge.path);
        self.program.loops[id.index()].returns = returns.collect();
        let exits: Vec<_> =
            exits.into_iter().filter_map(|(target, edges)| Some((target, self.merge(edges)?))).collect();
        // Every loop is taken to end, so the first way out is taken unless another is.
        let mut remaining = entry.path;
        for (position, (target, edge)) in exits.into_iter().enumerate().rev() {
            let path =
                if position == 0 { remaining } else { self.split_off(id, &mut remaining, edge.path, entry.path) };
            let mut state = edge.state;
            let mut hits = FxHashMap::default();
            for object in state.differences(&entry.state) {
                let result = state.get(object).map(|contents| {
                    self.search_result(id, object, contents, &mut hits)
                        .unwrap_or_else(|| self.program.terms.after_loop(id, contents))
                });
                state.set(object, result);
            }
            pending.entry(target).or_default().push(Edge { path, state });
        }
    }

    /// Divides `remaining` into the part that leaves a loop by one way, which is returned, and the rest.
    fn split_off(&mut self, id: LoopId, remaining: &mut PathId, way_out: PathId, entry: PathId) -> PathId {
        let inside = self.program.condition_below(way_out, entry);
        let test = self.program.terms.after_loop(id, inside);
        let (opposite, decision) = (self.program.terms.not(test), self.program.path(way_out).decision);
        let taken = self.program.extend(*remaining, test, decision);
        *remaining = self.program.extend(*remaining, opposite, decision);
        taken
    }
}
