//! Path conditions, as a tree: each is its parent and one more test.
//!
//! An event happens exactly when all tests from the root to its path hold. After `if (a) {...} else {...}` the two paths
//! join to their parent again, and after `if (a) return;` the rest of the function has the path `!a`.

use super::{FrameId, LoopId, Program, Site, Term};
use crate::syntax::ast::Node;
use gpu_model::ids;

/// How far up a path a repeated test is looked for.
const MAX_LOOKBACK: usize = 48;

ids! {
    /// The condition under which something runs.
    PathId;
}

#[derive(Clone, Copy)]
pub struct Path<'u> {
    pub parent: PathId,
    pub test: Term,
    /// All the tests from the root to here.
    condition: Term,
    depth: u32,
    pub decision: Option<Decision<'u>>,
}

/// The branch in the source that a test comes from.
#[derive(Clone, Copy)]
pub struct Decision<'u> {
    pub statement: Node<'u>,
    pub condition: Node<'u>,
    pub frame: FrameId,
}

impl PathId {
    pub const ALWAYS: Self = Self(0);
}

impl Path<'_> {
    pub(super) const ALWAYS: Self =
        Self { parent: PathId::ALWAYS, test: Term::TRUE, condition: Term::TRUE, depth: 0, decision: None };
}

impl<'u> Program<'u> {
    pub fn path(&self, id: PathId) -> Path<'u> {
        self.paths[id.index()]
    }

    pub fn condition(&self, id: PathId) -> Term {
        self.path(id).condition
    }

    pub(in crate::analysis) fn depth(&self, id: PathId) -> u32 {
        self.path(id).depth
    }

    /// Each test that a branch of one call makes.
    pub fn decisions_in(&self, frame: FrameId) -> impl Iterator<Item = (Term, Decision<'u>)> {
        let decisions = self.paths.iter().filter_map(|path| Some((path.test, path.decision?)));
        decisions.filter(move |(_, decision)| decision.frame == frame)
    }

    /// The tests of a path, innermost first.
    pub fn tests(&self, id: PathId) -> impl Iterator<Item = Path<'u>> {
        self.tests_below(id, PathId::ALWAYS)
    }

    /// The tests that a path adds to an ancestor, innermost first.
    pub fn tests_below(&self, id: PathId, ancestor: PathId) -> impl Iterator<Item = Path<'u>> {
        self.steps_below(id, ancestor).map(|step| self.path(step))
    }

    /// The tests that an iteration of a loop must pass for another to follow, innermost first.
    pub fn tests_to_repeat(&self, id: LoopId) -> impl Iterator<Item = Path<'u>> {
        let the_loop = self.loop_at(id);
        the_loop.repeats.into_iter().flat_map(|path| self.tests_below(path, the_loop.site.path))
    }

    /// A path and its ancestors, without the root.
    pub fn steps(&self, id: PathId) -> impl Iterator<Item = PathId> {
        self.steps_below(id, PathId::ALWAYS)
    }

    pub fn steps_below(&self, id: PathId, ancestor: PathId) -> impl Iterator<Item = PathId> {
        let count = self.depth(id).saturating_sub(self.depth(ancestor));
        std::iter::successors(Some(id), |step| Some(self.path(*step).parent)).take(count as usize)
    }

    pub(in crate::analysis) fn extend(&mut self, parent: PathId, test: Term, decision: Option<Decision<'u>>) -> PathId {
        if test == Term::TRUE {
            return parent;
        }
        let condition = self.terms.and(self.condition(parent), test);
        self.paths.push(Path { parent, test, condition, depth: self.depth(parent) + 1, decision });
        PathId::new(self.paths.len() - 1)
    }

    /// Whether a test holds on a path, if the path has made it already.
    pub fn decided(&self, path: PathId, test: Term) -> Option<bool> {
        if let Some(value) = self.terms.value(test) {
            return Some(value != 0);
        }
        self.tests(path).take(MAX_LOOKBACK).find_map(|made| {
            if self.terms.are_opposite(made.test, test) { Some(false) } else { (made.test == test).then_some(true) }
        })
    }

    /// Whether no run takes both of two paths in one iteration.
    pub fn exclude_each_other(&self, a: PathId, b: PathId) -> bool {
        let ancestor = self.common_ancestor(a, b);
        self.tests_below(a, ancestor).take(MAX_LOOKBACK).any(|own| self.decided(b, own.test) == Some(false))
            || matches!([a, b].map(|path| self.tests_below(path, ancestor).last()), [Some(a), Some(b)] if self.terms.are_opposite(a.test, b.test))
    }

    /// Whether one site can run after another. `is_later` says whether it comes later in the list of events.
    pub fn may_follow(&self, first: Site<'u>, second: Site<'u>, is_later: bool) -> bool {
        is_later && !self.exclude_each_other(first.path, second.path)
            || self.loops_around(first).any(|id| self.loops_around(second).any(|other| other == id))
    }

    pub fn common_ancestor(&self, mut a: PathId, mut b: PathId) -> PathId {
        while a != b {
            let deeper = if self.depth(a) >= self.depth(b) { &mut a } else { &mut b };
            *deeper = self.path(*deeper).parent;
        }
        a
    }

    /// The condition that a path adds to an ancestor.
    pub(in crate::analysis) fn condition_below(&mut self, id: PathId, ancestor: PathId) -> Term {
        let tests: Vec<_> = self.tests_below(id, ancestor).collect();
        self.all_of(&tests)
    }

    fn all_of(&mut self, tests: &[Path<'u>]) -> Term {
        tests.iter().rev().fold(Term::TRUE, |all, path| self.terms.and(all, path.test))
    }

    /// The path on which either of two holds, and the condition that tells the first from the second there.
    pub(in crate::analysis) fn join(&mut self, a: PathId, b: PathId) -> (PathId, Term) {
        let ancestor = self.common_ancestor(a, b);
        let [mut left, mut right] = [a, b].map(|path| self.tests_below(path, ancestor).collect::<Vec<_>>());
        let (is_left, either) = match (left.last(), right.last()) {
            (Some(first), Some(other)) if self.terms.are_opposite(first.test, other.test) => {
                let fork = first.test;
                left.pop();
                right.pop();
                let (rest_of_left, rest_of_right) = (self.all_of(&left), self.all_of(&right));
                (fork, self.terms.select(fork, rest_of_left, rest_of_right))
            }
            _ => {
                let (is_left, is_right) = (self.all_of(&left), self.all_of(&right));
                (is_left, self.terms.or(is_left, is_right))
            }
        };
        if self.terms.is_always_true(either) {
            return (ancestor, is_left);
        }
        let decision = left.first().or(right.first()).and_then(|path| path.decision);
        (self.extend(ancestor, either, decision), is_left)
    }
}
