//! Builds a [`Program`] by running the IR on terms: calls are inlined, branches merged, and each loop is run once.
//!
//! Every access of device memory and every barrier becomes an event under its path condition. Whatever is not modelled
//! becomes a *gap* or an escape, which keeps every proof that it may affect open. Nothing is dropped in silence.
//!
//! `if (i < n) out[i] = f(in[i])` gives a read and a write under `i < n`. If `f` has no body, it also gives a gap.

mod algorithms;
mod assembly;
mod calls;
mod closures;
mod containers;
mod contracts;
mod device;
mod elements;
mod exposure;
mod flow;
mod globals;
mod groups;
mod hidden;
mod host;
mod inert;
mod instructions;
mod lookups;
mod loops;
mod matrices;
mod memory;
mod ownership;
mod pipelines;
mod preconditions;
mod reciprocals;
mod searches;
mod signals;
mod surfaces;
mod tensors;
mod volumes;

pub(super) use loops::UNSETTLED_LOOP;

use super::program::{
    Action, Event, EventId, Expr, FrameId, Influence, Launch, LoopId, Name, Object, ObjectId, ObjectKind, PathId,
    Program, Site, State, Term, Usage, Use,
};
use super::verdict::Assumption;
use crate::ir::{BinaryOp, BlockId, Sort};
use crate::syntax::ast::{Decl, Node};
use crate::syntax::gpu::{Builtin, ThreadIndex};
use memory::Cell;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most instructions that are run for one kernel, and for one host function, calls included.
const MAX_KERNEL_STEPS: usize = 1_500_000;
const MAX_HOST_STEPS: usize = 2_000_000;
/// Lowering and running an instruction costs about as much as evaluating this many terms.
const EFFORT_OF_STEP: usize = 10;

struct Builder<'p, 'u> {
    program: &'p mut Program<'u>,
    /// The grid and the block, in device code.
    extents: Option<([Term; 3], [Term; 3])>,
    shared_bytes: Option<Term>,
    named_axes: Influence,
    state: State,
    /// `None` where no path leads.
    path: Option<PathId>,
    frame: FrameId,
    within: Option<LoopId>,
    /// The stores so far, from which a loop learns what it carries.
    stores: Vec<(Cell, Node<'u>)>,
    /// What each loop carried when it last ran, which saves a pass when it runs again.
    carried_before: FxHashMap<(Decl<'u>, BlockId), Vec<Cell>>,
    globals: FxHashMap<Decl<'u>, ObjectId>,
    /// The contents of constants, and of other objects that do not start unknown.
    initial_contents: FxHashMap<ObjectId, Term>,
    /// The memory behind each unknown pointer, vector or tensor.
    behind: FxHashMap<Term, ObjectId>,
    vector_sizes: FxHashMap<Term, containers::VectorSize>,
    /// The sizes of cuFFT's plans, by their handles.
    plans: FxHashMap<Term, contracts::Plan>,
    /// The functor that transform iterators hold, by its class. `None` if several of one class differ.
    transforms: FxHashMap<Decl<'u>, Option<Term>>,
    /// The objects before this one are the host's, while a kernel is built.
    first_own_object: usize,
    /// The host's variables that a kernel's lambda names. It has a copy of each.
    captured_objects: FxHashSet<ObjectId>,
    /// The variables that lambdas may change which code that is not followed has been given.
    changed_by_closures: BTreeSet<ObjectId>,
    /// For a pointer that a kernel loads, the value that the host copied there.
    uploaded: FxHashMap<Term, Term>,
    dynamic_shared: Option<ObjectId>,
    /// For addresses within a field that is an array, the index and the length.
    fields: FxHashMap<Term, (Term, u64)>,
    /// The divisor that each stands for, if any.
    reciprocals: FxHashMap<reciprocals::Reciprocal, Option<Term>>,
    inertness: inert::Inertness<'u>,
    lookups: lookups::Lookups<'u>,
    steps_left: usize,
}

/// The values of one running call.
struct Activation {
    arguments: Vec<Term>,
    values: Vec<Term>,
    has_closure: bool,
}

impl<'u> Program<'u> {
    /// What a host function does for unknown arguments.
    pub(super) fn of_host(function: Decl<'u>) -> Self {
        let mut program = Self::new(function.unit());
        program.add_host(function);
        program.terms.forget_parts();
        program
    }

    pub(super) fn add_host(&mut self, function: Decl<'u>) {
        Builder::new(self, MAX_HOST_STEPS).start(function, None, &[]);
    }

    /// Appends what a kernel does under a launch. Returns its arguments, and the axes that its source names.
    pub(super) fn add_kernel(&mut self, kernel: Decl<'u>, launch: &Launch<'u>) -> (Vec<Term>, Influence) {
        self.cluster = crate::syntax::gpu::Kernel::cast(kernel).and_then(|kernel| kernel.cluster());
        let mut builder = Builder::new(self, MAX_KERNEL_STEPS);
        builder.extents = Some((launch.grid, launch.block));
        // A size that is left wholly to the caller is taken to be large enough.
        let (program, bytes) = (&*builder.program, builder.program.terms.bare(launch.shared_bytes));
        let is_open = program.terms.is_input(bytes) && !program.inputs_of(launch.block).contains(&bytes);
        builder.shared_bytes = (!is_open).then_some(launch.shared_bytes);
        builder.state = launch.state.clone();
        let arguments = match &launch.functor {
            Some(functor) => {
                let (this, items) = builder.enter_functor(kernel, functor);
                builder.start(kernel, Some(this), &items)
            }
            None => builder.start(kernel, None, &launch.arguments),
        };
        builder.program.spend(EFFORT_OF_STEP * (MAX_KERNEL_STEPS - builder.steps_left));
        (arguments, builder.named_axes)
    }

    /// A launch of which nothing is known.
    pub(super) fn unknown_launch(&mut self, kernel: Decl<'u>) -> Launch<'u> {
        let mut unknown = |sort| self.terms.fresh(Expr::Unknown(0), sort, None, false);
        Launch {
            kernel: Some(kernel),
            grid: [(); 3].map(|()| unknown(Sort::UNSIGNED)),
            block: [(); 3].map(|()| unknown(Sort::UNSIGNED)),
            shared_bytes: unknown(Sort::SIZE),
            stream: unknown(Sort::Pointer),
            arguments: Vec::new(),
            functor: None,
            is_cooperative: None,
            state: State::default(),
        }
    }
}

impl<'p, 'u> Builder<'p, 'u> {
    fn new(program: &'p mut Program<'u>, steps_left: usize) -> Self {
        Self {
            frame: FrameId::new(program.frames.len()),
            first_own_object: program.objects.len(),
            program,
            vector_sizes: FxHashMap::default(),
            plans: FxHashMap::default(),
            transforms: FxHashMap::default(),
            captured_objects: FxHashSet::default(),
            changed_by_closures: BTreeSet::new(),
            uploaded: FxHashMap::default(),
            extents: None,
            shared_bytes: None,
            named_axes: Influence::default(),
            state: State::default(),
            path: Some(PathId::ALWAYS),
            within: None,
            stores: Vec::new(),
            carried_before: FxHashMap::default(),
            globals: FxHashMap::default(),
            initial_contents: FxHashMap::default(),
            behind: FxHashMap::default(),
            dynamic_shared: None,
            fields: FxHashMap::default(),
            reciprocals: FxHashMap::default(),
            inertness: inert::Inertness::default(),
            lookups: lookups::Lookups::default(),
            steps_left,
        }
    }

    /// Runs a function. The parameters that have no argument are the witness's to choose.
    fn start(&mut self, function: Decl<'u>, this: Option<Term>, given: &[Term]) -> Vec<Term> {
        let Some(body) = self.program.unit.body(function) else {
            self.gap("it has a compile error".to_owned(), None);
            return Vec::new();
        };
        let function = function.definition().and_then(Node::decl).unwrap_or(function);
        let mut arguments = Vec::new();
        for (index, parameter) in function.parameters().enumerate() {
            let sort = self.program.unit.layouts().of(parameter.ty()).parameter_sort();
            // A variable that seems never to be set was set in a way that is not followed.
            let is_set =
                |argument: &&Term| sort == Sort::Bytes || self.program.terms.expr(**argument) != Expr::Undefined;
            arguments.push(match given.get(index).filter(is_set) {
                Some(argument) => self.program.terms.convert(*argument, sort),
                None => {
                    let expr = if given.is_empty() { Expr::Parameter(index as u32) } else { Expr::Unknown(0) };
                    let term = self.program.terms.fresh(expr, sort, None, false);
                    self.program.names.insert(term, Name::Variable(parameter));
                    term
                }
            });
        }
        let this = this.unwrap_or_else(|| self.program.terms.fresh(Expr::Unknown(0), Sort::Pointer, None, false));
        let result = self.inline(function, body, None, Some(this), arguments.clone());
        self.hand_over(result);
        arguments
    }

    fn is_device(&self) -> bool {
        self.extents.is_some()
    }

    fn site(&self, node: Node<'u>) -> Site<'u> {
        Site { node, frame: self.frame, path: self.path.unwrap_or(PathId::ALWAYS), within: self.within }
    }

    fn record(&mut self, action: Action<'u>, node: Node<'u>) -> EventId {
        self.program.events.push(Event { site: self.site(node), action });
        EventId::new(self.program.events.len() - 1)
    }

    /// Records an event, and returns the value that it gives.
    fn outcome(&mut self, action: Action<'u>, sort: Sort, node: Node<'u>) -> Term {
        let event = self.record(action, node);
        self.program.terms.fresh(Expr::Outcome(event), sort, self.within, true)
    }

    fn note_use(&mut self, term: Term, usage: Usage, node: Node<'u>) {
        if self.program.terms.value(term).is_none() {
            self.program.uses.push(Use { site: self.site(node), term, usage });
        }
    }

    /// Notes that something was not followed.
    fn gap(&mut self, reason: String, place: impl Into<Option<Node<'u>>>) {
        if self.program.gaps.iter().all(|(known, _)| *known != reason) {
            self.program.gaps.push((reason, place.into()));
        }
    }

    fn unmodelled_call(&mut self, callee: Decl<'u>, node: Node<'u>) {
        self.gap(format!("it calls '{}', whose use of memory is not modelled", callee.name()), node);
    }

    fn take_for_granted(&mut self, assumption: Assumption) {
        if !self.program.assumptions.contains(&assumption) {
            self.program.assumptions.push(assumption);
        }
    }

    /// Hands memory to code whose use of it is not modelled.
    fn escape(&mut self, address: Term, may_write: bool, node: Node<'u>) {
        self.record(Action::Escape { address, may_write }, node);
    }

    fn number(&mut self, value: i64) -> Term {
        self.program.terms.constant(value, Sort::LONG)
    }

    /// A value that the source does not give.
    fn unknown(&mut self, sort: Sort, node: Node<'u>) -> Term {
        let expr = if self.is_device() { Expr::Lost(0) } else { Expr::Unknown(0) };
        let term = self.program.terms.fresh(expr, sort, self.within, self.is_device());
        self.named(term, node)
    }

    /// Remembers how the source writes a term, if a witness may have to show its value.
    fn named(&mut self, term: Term, node: Node<'u>) -> Term {
        if self.program.terms.is_input(term) {
            self.program.names.entry(term).or_insert(Name::Expression(node));
        }
        term
    }

    fn new_object(&mut self, kind: ObjectKind<'u>, bytes: Option<Term>) -> ObjectId {
        self.program.objects.push(Object { kind, bytes });
        ObjectId::new(self.program.objects.len() - 1)
    }

    fn address(&mut self, object: ObjectId) -> Term {
        self.program.terms.intern(Expr::Address(object), Sort::Pointer)
    }

    fn offset(&mut self, base: Term, bytes: i64) -> Term {
        let bytes = self.number(bytes);
        self.program.terms.binary(BinaryOp::Offset, base, bytes)
    }

    fn index(&mut self, index: ThreadIndex, node: Node<'u>) -> Term {
        let Some((grid, block)) = self.extents else { return self.unknown(Sort::UNSIGNED, node) };
        let (extent, position) = match index.builtin {
            Builtin::GridDim => return grid[index.axis],
            Builtin::BlockDim => return block[index.axis],
            Builtin::BlockIdx => (grid[index.axis], Expr::Block(index.axis as u8)),
            Builtin::ThreadIdx => (block[index.axis], Expr::Thread(index.axis as u8)),
        };
        let terms = &mut self.program.terms;
        if terms.value(extent) == Some(1) {
            terms.constant(0, Sort::UNSIGNED)
        } else {
            terms.intern(position, Sort::UNSIGNED)
        }
    }

    /// A value without the choices that the current path has already made.
    fn on_this_path(&self, mut term: Term) -> Term {
        while let Expr::Select(test, then, otherwise) = self.program.terms.expr(term)
            && let Some(holds) = self.path.and_then(|path| self.program.decided(path, test))
        {
            term = if holds { then } else { otherwise };
        }
        term
    }

    /// Runs a step that only records events, under one more condition.
    fn under<T>(&mut self, test: Term, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path;
        self.path = outer.map(|path| self.program.extend(path, test, None));
        let result = step(self);
        self.path = outer;
        result
    }
}
