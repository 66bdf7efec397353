//! Running the blocks of one call in order, and merging the paths that meet.

use super::{Activation, Builder};
use crate::analysis::program::{Action, Decision, Frame, FrameId, PathId, Site, State, Term};
use crate::ir::{BlockId, Body, Exit};
use crate::syntax::ast::Decl;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Paths arrive in source order, so the one that a path left last is among the few before it.
const MERGE_WINDOW: usize = 8;

/// One way into a block.
#[derive(Clone)]
pub(super) struct Edge {
    pub(super) path: PathId,
    pub(super) state: State,
}

/// The ways into the blocks that have not run yet.
pub(super) type Pending = BTreeMap<BlockId, Vec<Edge>>;

impl<'u> Builder<'_, 'u> {
    /// Runs a function's body, and returns its result.
    pub(super) fn inline(
        &mut self,
        function: Decl<'u>,
        body: Rc<Body<'u>>,
        call: Option<Site<'u>>,
        this: Option<Term>,
        arguments: Vec<Term>,
    ) -> Term {
        if let Some(why) = body.unsupported {
            self.gap(format!("in '{}', {why}", function.name()), function.node());
            return Term::UNSET;
        }
        let is_lambda = function.parent().is_some_and(Decl::is_lambda);
        let closure = if is_lambda { this.and_then(|this| self.closure_at(this)) } else { None };
        let this = closure.map_or(this, |closure| self.this_in(closure));
        let objects = vec![None; body.slots.len()];
        self.program.frames.push(Frame { function, call, body: body.clone(), objects, this, closure });
        let caller = std::mem::replace(&mut self.frame, FrameId::new(self.program.frames.len() - 1));

        if call.is_none() && function.kind().is_function() {
            self.require(function, &arguments, function.node());
        }
        let mut activation = Activation { arguments, values: vec![Term::UNSET; body.values.len()], has_closure: false };
        let mut pending = Pending::new();
        self.go_to(BlockId::new(0), &mut pending);
        self.run_blocks(&body, BlockId::new(body.blocks.len() - 1), None, &mut activation, &mut pending);

        if !activation.has_closure {
            self.program.frames[self.frame.index()]
                .objects
                .drain(..)
                .flatten()
                .for_each(|object| self.state.set(object, None));
        }
        self.frame = caller;
        body.result.map_or(Term::UNSET, |result| activation.values[result.index()])
    }

    /// Runs the pending blocks up to `last`. `header` is the first block of the loop that is being run, if any.
    pub(super) fn run_blocks(
        &mut self,
        body: &Body<'u>,
        last: BlockId,
        header: Option<BlockId>,
        call: &mut Activation,
        pending: &mut Pending,
    ) {
        let mut first = header.unwrap_or(BlockId::new(0));
        while first <= last
            && let Some((&block, _)) = pending.range(first..=last).next()
        {
            first = BlockId::new(block.index() + 1);
            let Some(entry) = self.merge(pending.remove(&block).unwrap_or_default()) else { continue };
            match body.blocks[block.index()].loop_end {
                Some(end) if header != Some(block) => self.run_loop(body, block..=end, entry, call, pending),
                _ => {
                    (self.path, self.state) = (Some(entry.path), entry.state);
                    first = BlockId::new(self.run_straight(body, block..=last, call, pending).index() + 1);
                }
            }
        }
    }

    /// Runs the first of some blocks, and goes on while the next in turn has only this way into it. Returns the last
    /// that it ran. A table of settings has hundreds of such blocks.
    fn run_straight(
        &mut self,
        body: &Body<'u>,
        blocks: RangeInclusive<BlockId>,
        call: &mut Activation,
        pending: &mut Pending,
    ) -> BlockId {
        let (mut block, last) = blocks.into_inner();
        while let Some(next) = self.run_block(body, block, call, pending) {
            let is_next_in_turn = block < next && next <= last && pending.range(block..=next).next().is_none();
            if !is_next_in_turn || body.blocks[next.index()].loop_end.is_some() {
                self.go_to(next, pending);
                break;
            }
            block = next;
        }
        block
    }

    /// Returns the block that the current path goes on to, if it goes on.
    fn run_block(
        &mut self,
        body: &Body<'u>,
        block: BlockId,
        call: &mut Activation,
        pending: &mut Pending,
    ) -> Option<BlockId> {
        for id in body.values_of(block) {
            self.steps_left = self.steps_left.saturating_sub(1);
            call.values[id.index()] = self.instruction(body.value(id), call);
            self.path?;
        }
        match body.blocks[block.index()].exit {
            Exit::Jump(target) => Some(target),
            Exit::Branch { condition, then, otherwise, statement } => {
                let (test, path) = (call.values[condition.index()], self.path?);
                self.inertness.note_branch(body.value(condition).node);
                if let Some(holds) = self.program.decided(path, test) {
                    return Some(if holds { then } else { otherwise });
                }
                let decision = Some(Decision { statement, condition: body.value(condition).node, frame: self.frame });
                let opposite = self.program.terms.not(test);
                let edge = Edge { path: self.program.extend(path, opposite, decision), state: self.state.clone() };
                pending.entry(otherwise).or_default().push(edge);
                self.path = Some(self.program.extend(path, test, decision));
                Some(then)
            }
            Exit::Abort(node) => {
                self.record(Action::Exit, node);
                self.path = None;
                None
            }
            Exit::Return => None,
        }
    }

    fn go_to(&mut self, target: BlockId, pending: &mut Pending) {
        if let Some(path) = self.path.take() {
            pending.entry(target).or_default().push(Edge { path, state: std::mem::take(&mut self.state) });
        }
    }

    /// One edge that stands for several. Those that parted last are merged first, so that their tests cancel.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Option<Edge> {
        edges.sort_by_key(|edge| self.program.depth(edge.path));
        let mut deepest = edges.pop()?;
        while !edges.is_empty() {
            let closeness =
                |index: &usize| self.program.depth(self.program.common_ancestor(edges[*index].path, deepest.path));
            let partner = edges.remove((edges.len().saturating_sub(MERGE_WINDOW)..edges.len()).max_by_key(closeness)?);
            let merged = self.merge_two(deepest, partner);
            let position =
                edges.partition_point(|edge| self.program.depth(edge.path) <= self.program.depth(merged.path));
            edges.insert(position, merged);
            deepest = edges.pop()?;
        }
        Some(deepest)
    }

    fn merge_two(&mut self, first: Edge, second: Edge) -> Edge {
        let (path, is_first) = self.program.join(first.path, second.path);
        let mut state = first.state;
        for object in state.differences(&second.state) {
            let [a, b] = [&state, &second.state].map(|side| side.get(object).unwrap_or_else(|| self.initial(object)));
            state.set(object, Some(self.program.terms.select(is_first, a, b)));
        }
        Edge { path, state }
    }
}
