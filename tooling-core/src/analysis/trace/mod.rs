//! One symbolic run of a device function with its calls inlined: its shared accesses and barriers, their indices and
//! conditions, and the control flow between them.

mod calls;
mod expressions;
mod library;
mod memory;
mod statements;
pub(super) mod terms;

pub use terms::Term;

use super::Summary;
use crate::syntax::ast::{Decl, Node};
use crate::syntax::gpu::{Builtin, ThreadIndex};
use memory::{Cells, Place, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use terms::{Expr, Op, Terms, ZERO};

/// The most nodes that one run visits, calls included.
const MAX_STEPS: u32 = 500_000;
/// A collective whose storage is no larger exchanges nothing, and has no barrier.
pub(super) const EMPTY_STORAGE_BYTES: u64 = 4;

/// Why code runs only under a [`Condition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is in an arm of a branch.
    Branch,
    /// It is in an arm of a branch whose other way has a barrier too.
    BalancedBranch,
    /// It is in a loop.
    Loop,
    /// It follows a conditional `break` or `continue`, or is in a loop with a conditional `break`.
    Jump,
    /// It follows a conditional `return`.
    Return,
}

/// A condition under which something runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Condition<'u> {
    /// The condition in the source.
    pub node: Node<'u>,
    /// How it applies.
    pub reason: Reason,
    /// What must be nonzero.
    pub term: Term,
    pub(super) outer: Option<usize>,
    /// The number of inlined calls around it.
    frames: usize,
}

/// A point of the run: a node, and the calls, conditions and loops around it.
#[derive(Clone, Copy, Debug)]
pub struct Site<'u> {
    /// The node.
    pub node: Node<'u>,
    caller: Option<usize>,
    pub(super) guard: Option<usize>,
    pub(super) within: Option<usize>,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// It reads.
    Read,
    /// It writes.
    Write,
    /// It writes what it computed from the old value, as `+=` does.
    Update,
    /// It is an atomic operation.
    Atomic,
    /// A collective of the block uses it as temporary storage.
    Collective,
}

/// An access of shared memory, by any name or pointer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access<'u> {
    /// Where it is.
    pub site: Site<'u>,
    /// The `__shared__` variable. All `extern` ones are the same memory, and go by the first.
    pub object: Decl<'u>,
    /// Bytes from the start of the variable.
    pub offset: Term,
    /// Bytes accessed.
    pub size: u64,
    /// What it does.
    pub kind: AccessKind,
    pub(super) is_volatile: bool,
    /// What a write stores.
    pub(super) value: Term,
    pub(super) event: usize,
}

/// A barrier of the block, or a warp operation with a mask.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Barrier<'u> {
    /// Where it is.
    pub site: Site<'u>,
    /// The mask of a warp operation; `None` for a barrier of the block.
    pub mask: Option<Term>,
}

/// A term as a constant plus multiples of the thread index plus multiples of other terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Affine {
    /// The constant part.
    pub constant: i64,
    /// The factors of `threadIdx.x`, `.y` and `.z`.
    pub thread: [i64; 3],
    /// Each other part with its factor.
    pub rest: std::collections::BTreeMap<Term, i64>,
}

/// How far a synchronisation reaches. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    #[default]
    Nothing,
    Warp,
    /// A collective, which has barriers inside but none at its ends.
    Inner,
    Block,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Pass,
    Access(usize),
    Sync(Reach),
    /// Taken if the term is nonzero. A bypass is the way round an arm that synchronises.
    Branch {
        term: Term,
        bypasses: Reach,
    },
    /// From one arm to the other: other threads run it at the same time, if the term varies.
    OtherArm(Term),
    Repeat(usize),
}

pub(super) struct LoopInfo {
    pub(super) outer: Option<usize>,
    pub(super) guard: Option<usize>,
    pub(super) reach: Reach,
    /// Conditions of `break` and `return`, which also decide who runs the next iteration.
    exits: Vec<usize>,
}

/// What a kernel or device function does with shared memory and barriers, with the functions it calls.
///
/// Loops are run once, with their variables as recurrences. A run stops after 500,000 nodes.
pub struct Trace<'u> {
    pub(super) function: Decl<'u>,
    pub(super) terms: Terms,
    pub(super) accesses: Vec<Access<'u>>,
    barriers: Vec<Barrier<'u>>,
    pub(super) guards: Vec<Condition<'u>>,
    pub(super) loops: Vec<LoopInfo>,
    /// Each with its successors.
    pub(super) events: Vec<(Event, Vec<usize>)>,
    calls: Vec<(Node<'u>, Option<usize>)>,
    /// Which components of `threadIdx` are read.
    pub(super) axes: [bool; 3],
}

/// The state of a run.
struct Run<'u> {
    trace: Trace<'u>,
    cells: Cells<'u>,
    variables: FxHashMap<Decl<'u>, Place<'u>>,
    constants: FxHashMap<Decl<'u>, Value<'u>>,
    frames: Vec<calls::Frame<'u>>,
    open_loops: Vec<statements::OpenLoop<'u>>,
    dynamic_shared: Option<Decl<'u>>,
    guard: Option<usize>,
    caller: Option<usize>,
    /// The last event, unless this point cannot be reached.
    at: Option<usize>,
    steps: u32,
}

impl<'u> Trace<'u> {
    /// The trace of a function that is not a template, if it has shared memory or any synchronisation.
    pub fn of(function: Decl<'u>) -> Option<Rc<Self>> {
        function.unit().analyses().last_trace.get_only(function, || {
            let effects = Some(function).filter(|function| !function.is_templated()).map(Summary::effects)?;
            let definition =
                Summary::of(function).filter(|_| effects.synchronizes || effects.uses_shared)?.definition();
            let (accesses, barriers, guards, loops, calls) = Default::default();
            let trace = Self {
                function,
                terms: Terms::new(),
                accesses,
                barriers,
                guards,
                loops,
                events: vec![(Event::Pass, Vec::new())],
                calls,
                axes: [false; 3],
            };
            let (cells, variables, constants, frames, open_loops) = Default::default();
            let mut run = Run {
                trace,
                cells,
                variables,
                constants,
                frames,
                open_loops,
                dynamic_shared: None,
                guard: None,
                caller: None,
                at: Some(0),
                steps: 0,
            };
            run.enter_root(definition);
            if run.steps > MAX_STEPS {
                function.unit().give_up_on(function, "it has more than 500,000 nodes with its calls inlined");
                return None;
            }
            Some(Rc::new(run.trace.settled()))
        })
    }

    fn settled(mut self) -> Self {
        let new = self.terms.settle();
        let events = self.events.iter_mut().filter_map(|(event, _)| {
            if let Event::Branch { term, .. } | Event::OtherArm(term) = event { Some(term) } else { None }
        });
        let accesses = self.accesses.iter_mut().flat_map(|access| [&mut access.offset, &mut access.value]);
        let masks = self.barriers.iter_mut().filter_map(|barrier| barrier.mask.as_mut());
        for term in events.chain(accesses).chain(masks).chain(self.guards.iter_mut().map(|guard| &mut guard.term)) {
            *term = new[term.0 as usize];
        }
        self
    }

    /// The accesses of shared memory, in the order of the run.
    pub fn accesses(&self) -> impl Iterator<Item = &Access<'u>> {
        self.accesses.iter().filter(|access| self.is_live(access.site))
    }

    /// The barriers and masked warp operations, in the order of the run.
    pub fn barriers(&self) -> impl Iterator<Item = &Barrier<'u>> {
        self.barriers.iter().filter(|barrier| self.is_live(barrier.site))
    }

    pub(super) fn is_live(&self, site: Site<'u>) -> bool {
        self.guards_from(site.guard).all(|guard| guard.term != ZERO)
    }

    pub(super) fn guards_from(&self, innermost: Option<usize>) -> impl Iterator<Item = &Condition<'u>> {
        std::iter::successors(innermost.map(|index| &self.guards[index]), |guard| {
            guard.outer.map(|index| &self.guards[index])
        })
    }

    /// The loops around a site, outermost first.
    pub(super) fn loops_around(&self, site: Site<'u>) -> Vec<usize> {
        let mut loops: Vec<_> = std::iter::successors(site.within, |&index| self.loops[index].outer).collect();
        loops.reverse();
        loops
    }

    /// The conditions that a thread must meet to reach a site, innermost first.
    pub fn conditions(&self, site: Site<'u>) -> Vec<Condition<'u>> {
        let exits = self
            .loops_around(site)
            .into_iter()
            .flat_map(|index| &self.loops[index].exits)
            .map(|&index| &self.guards[index]);
        self.guards_from(site.guard)
            .chain(exits)
            .filter(|guard| self.terms.value(guard.term).is_none())
            .copied()
            .collect()
    }

    /// The calls that lead to a site, outermost first, and then its own node.
    pub fn path(&self, site: Site<'u>) -> Vec<Node<'u>> {
        let mut path: Vec<_> = std::iter::once(site.node)
            .chain(std::iter::successors(site.caller, |&index| self.calls[index].1).map(|index| self.calls[index].0))
            .collect();
        path.reverse();
        path
    }

    /// The part of [`Trace::path`] from the function that holds a condition of the site.
    pub fn path_from(&self, condition: &Condition<'u>, site: Site<'u>) -> Vec<Node<'u>> {
        let mut path = self.path(site);
        path.split_off(condition.frames.min(path.len() - 1))
    }

    /// Whether a term may differ between the threads of a block.
    pub fn depends_on_thread(&self, term: Term) -> bool {
        self.terms.traits(term).varies
    }

    /// A term in affine form. What is not affine in the thread index is one of its other parts.
    pub fn affine(&self, term: Term) -> Affine {
        let mut affine = Affine::default();
        let mut open = vec![(term, 1i64)];
        let mut steps_left = 10_000u32;
        while let Some((term, factor)) = open.pop() {
            steps_left = steps_left.saturating_sub(1);
            let scaled = |by: Term| self.terms.value(by).map(|by| factor.wrapping_mul(by));
            match self.terms.expr(term) {
                Expr::Constant(value) => affine.constant = affine.constant.wrapping_add(factor.wrapping_mul(value)),
                Expr::Thread(axis) => affine.thread[axis] = affine.thread[axis].wrapping_add(factor),
                Expr::Binary(Op::Add, a, b) if steps_left > 0 => open.extend([(a, factor), (b, factor)]),
                Expr::Binary(Op::Sub, a, b) if steps_left > 0 => open.extend([(a, factor), (b, factor.wrapping_neg())]),
                Expr::Binary(Op::Mul, a, b) if scaled(a).or(scaled(b)).is_some() => {
                    open.extend(scaled(b).map(|by| (a, by)).or(scaled(a).map(|by| (b, by))))
                }
                _ => {
                    let total = affine.rest.entry(term).or_default();
                    *total = total.wrapping_add(factor);
                }
            }
        }
        affine.rest.retain(|_, factor| *factor != 0);
        affine
    }
}

impl<'u> Run<'u> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.trace.terms
    }

    /// Counts a step, and says whether the budget allows it.
    fn step(&mut self) -> bool {
        self.steps = self.steps.saturating_add(1);
        self.steps <= MAX_STEPS
    }

    fn site(&self, node: Node<'u>) -> Site<'u> {
        Site { node, caller: self.caller, guard: self.guard, within: self.open_loops.last().map(|open| open.index) }
    }

    /// Adds an event after all of `before`, if there are any.
    fn event_after(&mut self, before: impl IntoIterator<Item = usize>, event: Event) -> Option<usize> {
        let index = self.trace.events.len();
        let count = before.into_iter().map(|earlier| self.trace.events[earlier].1.push(index)).count();
        self.at = (count > 0).then_some(index);
        self.trace.events.extend(self.at.map(|_| (event, Vec::new())));
        self.at
    }

    fn event(&mut self, event: Event) -> Option<usize> {
        self.event_after(self.at, event)
    }

    /// The widest synchronisation among the events from `first` on.
    fn reach_since(&self, first: usize) -> Reach {
        let reaches = self
            .trace
            .events
            .iter()
            .skip(first)
            .filter_map(|(event, _)| if let Event::Sync(reach) = event { Some(*reach) } else { None });
        reaches.max().unwrap_or_default()
    }

    fn thread_index(&mut self, ThreadIndex { builtin, axis }: ThreadIndex) -> Term {
        self.trace.axes[axis] |= builtin == Builtin::ThreadIdx;
        self.terms().intern(match builtin {
            Builtin::ThreadIdx => Expr::Thread(axis),
            Builtin::BlockDim => Expr::BlockDim(axis),
            Builtin::BlockIdx => Expr::Block(axis),
            Builtin::GridDim => Expr::Unknown { id: u32::MAX - axis as u32, source: terms::Source::Input, from: ZERO },
        })
    }
}
