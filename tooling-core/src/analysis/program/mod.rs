//! What a function does, with its calls inlined: a list of events over terms, each under a path condition.
//!
//! A [`Program`] holds one host function. While a launch is examined, it also holds the kernel, whose terms refer to
//! the host's.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

mod events;
mod influence;
mod linear;
mod paths;
mod pointers;
mod print;
mod ranges;
mod state;
mod tensors;

pub use events::*;
pub use gpu_model::terms::{EventId, Expr, LoopId, ObjectId, Property, Term, Terms};
pub use influence::{Influence, Influences};
pub use linear::Linear;
pub use paths::{Decision, Path, PathId};
pub use ranges::{Ranges, interval_of};
pub(super) use state::State;
pub(super) use tensors::ELEMENT_TYPE;
pub use tensors::{Density, Tensor};

use super::verdict::Assumption;
use crate::ir::Body;
use crate::syntax::ast::{Decl, Kind, Node, Unit};
use gpu_model::effects::api::Allocator;
use gpu_model::ids;
use gpu_model::terms::TermSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// The bytes from one row of a pitched allocation to the next, and those that were asked for.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub(super) pitch: Term,
    pub(super) width: Term,
}

ids! {
    /// One call of a function.
    FrameId;
}

pub struct Program<'u> {
    /// Whether each integer that is computed is listed among the uses.
    pub(super) notes_values: bool,
    pub unit: &'u Unit<'u>,
    pub terms: Terms,
    pub(super) objects: Vec<Object<'u>>,
    pub(super) paths: Vec<Path<'u>>,
    pub(super) frames: Vec<Frame<'u>>,
    pub(super) loops: Vec<Loop<'u>>,
    pub(super) events: Vec<Event<'u>>,
    pub(super) uses: Vec<Use<'u>>,
    /// Where each unknown value first stands in the source.
    pub(super) names: FxHashMap<Term, Name<'u>>,
    /// The dimensions of each tensor that the code asks for.
    pub(super) dimensions: FxHashMap<Term, Vec<Term>>,
    pub(super) tensors: FxHashMap<Term, Tensor<'u>>,
    /// The properties that the code asks of each tensor.
    pub(super) asked: FxHashSet<(Property, Term)>,
    /// The answers to questions about the device.
    pub(super) of_hardware: FxHashSet<Term>,
    /// The inputs that are a device's number of multiprocessors.
    pub(super) unit_counts: FxHashSet<Term>,
    /// The inputs that are elements of an array or a vector which the host function made and filled itself.
    pub(super) own_elements: FxHashSet<Term>,
    /// For each closure, the variables that it captures by value, with its copies of them.
    pub(super) copied_captures: FxHashMap<ObjectId, Vec<(Decl<'u>, ObjectId)>>,
    /// The objects that code which is not followed may know of, each with the number of events before that.
    pub(super) handed_over: FxHashMap<ObjectId, usize>,
    pub(super) pitches: FxHashMap<ObjectId, Rows>,
    /// The blocks of the kernel's clusters along each axis, where its definition fixes them.
    pub(super) cluster: Option<[i64; 3]>,
    /// The terms that are a block's rank in its cluster.
    pub(super) ranks_in_cluster: FxHashSet<Term>,
    /// The offsets of zero that mark an address as one in another block, each with that block's rank.
    pub(super) peers: FxHashMap<Term, Term>,
    /// What building took for granted, which each proof then lists.
    pub(super) assumptions: Vec<Assumption>,
    /// What could not be followed, and where.
    pub(super) gaps: Vec<(String, Option<Node<'u>>)>,
    /// The preconditions from the settings that were assumed.
    pub(super) requirements: Vec<Requirement<'u>>,
    pub(super) stated_sizes: Vec<StatedSize>,
    /// The inputs that the solver last chose, newest first.
    pub(super) solutions: RefCell<Vec<Vec<(Term, i64)>>>,
    /// The conditions that are too large to give to the solver in a search.
    pub(super) too_hard: RefCell<FxHashSet<Term>>,
    /// The sets of conditions that the solver has given up on in a search. Other values of the fixed inputs seldom help it.
    pub(super) unsolved: RefCell<FxHashSet<Vec<Term>>>,
    /// The variables that each goal of a search has been found to depend on.
    pub(super) variables: RefCell<FxHashMap<Term, Rc<[Term]>>>,
    /// What the host's loops have been found to end with.
    pub(super) loop_results: RefCell<FxHashMap<Term, LoopResults>>,
    /// The steps that building and asking have taken. Budgets count these and not time, so that results repeat.
    effort: Cell<u64>,
}

/// How much a program held at some moment.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) terms: usize,
    pub(super) objects: usize,
    paths: usize,
    pub(super) frames: usize,
    pub(super) loops: usize,
    pub(super) events: usize,
    pub(super) uses: usize,
    pub(super) gaps: usize,
    pub(super) requirements: usize,
    stated_sizes: usize,
    assumptions: usize,
}

impl Mark {
    /// The counts of all that a run of code may add and a question may ask about.
    pub(super) fn records(self) -> [usize; 8] {
        let Self { paths, loops, events, uses, gaps, requirements, stated_sizes, assumptions, .. } = self;
        [paths, loops, events, uses, gaps, requirements, stated_sizes, assumptions]
    }
}

/// The values of one [`Expr::Final`], by a hash of the values that enter its loop.
pub(super) struct LoopResults {
    /// `None` if the loop has unknown values of its own, so that these do not decide the result.
    pub(super) entering: Option<Rc<[Term]>>,
    /// `None` stands for a result that is not defined.
    pub(super) results: FxHashMap<i64, Option<i64>>,
}

#[derive(Clone, Copy)]
pub enum Name<'u> {
    Variable(Decl<'u>),
    Expression(Node<'u>),
}

pub struct Object<'u> {
    pub kind: ObjectKind<'u>,
    pub bytes: Option<Term>,
}

#[derive(Clone, Copy)]
pub enum ObjectKind<'u> {
    /// A variable or a temporary, whose contents are followed as terms.
    Local(Option<Decl<'u>>),
    /// An array of device code. Each thread has its own, and reaches it through events.
    LocalArray(Decl<'u>),
    Shared(Decl<'u>),
    /// All `extern __shared__` arrays are the same memory, and go by the first.
    DynamicShared(Decl<'u>),
    Global(Decl<'u>),
    Allocation(Allocator, Site<'u>),
    /// The elements of a `std::vector` that has the default allocator.
    Vector {
        handle: Term,
        length: Term,
        node: Node<'u>,
    },
    /// The elements of the tensor with this handle.
    TensorData {
        tensor: Term,
        /// The size of the type that they are taken as, or 0 if none is named.
        element_bytes: u64,
        node: Node<'u>,
    },
    /// What an unknown pointer of the host points to.
    Behind(Term),
    Function(Decl<'u>),
    /// A lambda, with the call that made it.
    Closure(FrameId, Node<'u>),
    /// A stream or an event, with the flags that it was created with.
    Handle {
        flags: Term,
        node: Node<'u>,
    },
}

pub struct Frame<'u> {
    pub function: Decl<'u>,
    /// Where it is called; `None` for the function that the program or the kernel starts in.
    pub call: Option<Site<'u>>,
    pub(super) body: Rc<Body<'u>>,
    pub(super) objects: Vec<Option<ObjectId>>,
    pub(super) this: Option<Term>,
    /// For a lambda, the closure that is called.
    pub(super) closure: Option<ObjectId>,
}

/// A loop whose body is in the list once. [`Expr::Carried`] stands for what an iteration starts with.
pub struct Loop<'u> {
    pub site: Site<'u>,
    pub carried: Vec<Carried<'u>>,
    /// The condition under which another iteration follows, if one can.
    pub repeats: Option<PathId>,
    /// Only counters that move steadily decide when it ends.
    pub is_counted: bool,
    pub events: Range<usize>,
    /// The loops inside it are numbered below this.
    pub end: usize,
    /// The conditions, within an iteration, under which the function returns from inside the loop.
    pub returns: Vec<PathId>,
    /// The amounts of the shifts in it that change with its iterations.
    pub(super) shift_amounts: Vec<Term>,
}

#[derive(Clone, Copy)]
pub struct Carried<'u> {
    pub term: Term,
    pub initial: Term,
    pub next: Term,
    /// The first assignment in the loop.
    pub node: Option<Node<'u>>,
}

impl<'u> Program<'u> {
    pub(super) fn new(unit: &'u Unit<'u>) -> Self {
        Self {
            unit: unit.gpu_unit(),
            terms: Terms::default(),
            objects: Vec::new(),
            paths: vec![Path::ALWAYS],
            frames: Vec::new(),
            loops: Vec::new(),
            events: Vec::new(),
            uses: Vec::new(),
            names: FxHashMap::default(),
            dimensions: FxHashMap::default(),
            tensors: FxHashMap::default(),
            asked: FxHashSet::default(),
            of_hardware: FxHashSet::default(),
            unit_counts: FxHashSet::default(),
            own_elements: FxHashSet::default(),
            copied_captures: FxHashMap::default(),
            handed_over: FxHashMap::default(),
            pitches: FxHashMap::default(),
            cluster: None,
            ranks_in_cluster: FxHashSet::default(),
            peers: FxHashMap::default(),
            assumptions: Vec::new(),
            gaps: Vec::new(),
            requirements: Vec::new(),
            stated_sizes: Vec::new(),
            notes_values: false,
            solutions: RefCell::default(),
            too_hard: RefCell::default(),
            unsolved: RefCell::default(),
            variables: RefCell::default(),
            loop_results: RefCell::default(),
            effort: Cell::new(0),
        }
    }

    pub(super) fn effort(&self) -> u64 {
        self.effort.get()
    }

    pub(super) fn spend(&self, steps: usize) {
        self.effort.set(self.effort.get() + steps as u64);
    }

    /// Only a part of a proof's steps counts towards the budget of all launches, since each launch needs its own.
    pub(super) fn spend_on_proof(&self, steps: u64) {
        const STEPS_IN_EFFORT: u64 = 4;
        self.spend((steps / STEPS_IN_EFFORT) as usize);
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            terms: self.terms.count(),
            objects: self.objects.len(),
            paths: self.paths.len(),
            frames: self.frames.len(),
            loops: self.loops.len(),
            events: self.events.len(),
            uses: self.uses.len(),
            gaps: self.gaps.len(),
            requirements: self.requirements.len(),
            stated_sizes: self.stated_sizes.len(),
            assumptions: self.assumptions.len(),
        }
    }

    /// Forgets the events since a mark. Terms, objects and calls stay, since caches may name them.
    pub(super) fn forget_events(&mut self, mark: Mark) {
        // An allocation's size may name the variables of a loop that is forgotten with it.
        let allocations = self.objects[mark.objects..]
            .iter_mut()
            .filter(|object| object.bytes.is_some_and(|bytes| self.terms.within(bytes).is_some()));
        allocations.for_each(|object| object.bytes = None);
        self.handed_over.values_mut().for_each(|since| *since = mark.events.min(*since));
        self.loops.truncate(mark.loops);
        self.events.truncate(mark.events);
        self.uses.truncate(mark.uses);
        self.requirements.truncate(mark.requirements);
        self.stated_sizes.truncate(mark.stated_sizes);
    }

    /// Forgets everything since a mark.
    pub(super) fn reset(&mut self, mark: Mark) {
        self.forget_events(mark);
        for index in mark.terms..self.terms.count() {
            self.names.remove(&Term::new(index));
        }
        self.loop_results.get_mut().retain(|term, _| term.index() < mark.terms);
        self.solutions.get_mut().iter_mut().for_each(|values| values.retain(|(term, _)| term.index() < mark.terms));
        self.too_hard.get_mut().retain(|term| term.index() < mark.terms);
        self.unsolved.get_mut().retain(|terms| terms.iter().all(|term| term.index() < mark.terms));
        self.variables.get_mut().retain(|term, _| term.index() < mark.terms);
        self.peers.clear();
        self.ranks_in_cluster.clear();
        self.terms.truncate(mark.terms);
        self.objects.truncate(mark.objects);
        self.paths.truncate(mark.paths);
        self.frames.truncate(mark.frames);
        self.gaps.truncate(mark.gaps);
        self.assumptions.truncate(mark.assumptions);
    }

    pub fn object(&self, id: ObjectId) -> &Object<'u> {
        &self.objects[id.index()]
    }

    /// The pointer into a buffer for which the settings state a size on a path, and that size.
    pub(super) fn stated_size(&self, root: Term, path: PathId) -> Option<(Term, Term)> {
        let applies = |stated: &&StatedSize| {
            self.root(stated.pointer) == Some(root) && self.common_ancestor(stated.path, path) == stated.path
        };
        self.stated_sizes.iter().find(applies).map(|stated| (stated.pointer, stated.bytes))
    }

    pub fn frame(&self, id: FrameId) -> &Frame<'u> {
        &self.frames[id.index()]
    }

    pub fn event(&self, id: EventId) -> &Event<'u> {
        &self.events[id.index()]
    }

    /// Where a launch is decided: above the wrappers that are handed its kernel or its sizes.
    pub fn launch_place(&self, mut site: Site<'u>) -> Node<'u> {
        let is_setting = |parameter: Decl<'u>| {
            let ty = parameter.ty().canonical().to_string();
            ty.contains("dim3") || ty.contains("(*") || ty.contains("(&") || ty.contains("LaunchConfig")
        };
        while let frame = self.frame(site.frame)
            && let Some(call) = frame.call
            && (frame.function.is_library()
                || frame.function.is_system()
                || frame.function.parameters().any(is_setting))
        {
            site = call;
        }
        site.node
    }

    pub fn loop_at(&self, id: LoopId) -> &Loop<'u> {
        &self.loops[id.index()]
    }

    pub fn carried(&self, id: LoopId, index: u32) -> Carried<'u> {
        self.loop_at(id).carried[index as usize]
    }

    /// The loops around a site, innermost first.
    pub fn loops_around(&self, site: Site<'u>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(site.within, |id| self.loop_at(*id).site.within)
    }

    /// The calls that lead to a site, outermost first, and then the site itself.
    pub fn trail(&self, site: Site<'u>) -> Vec<Site<'u>> {
        let mut trail: Vec<_> = std::iter::successors(Some(site), |site| self.frame(site.frame).call).collect();
        trail.reverse();
        trail
    }

    /// The part of a site's trail from one call on. It is the site alone if that call is not on the way.
    pub fn trail_from(&self, frame: FrameId, site: Site<'u>) -> Vec<Site<'u>> {
        let mut trail = self.trail(site);
        trail.split_off(trail.iter().position(|step| step.frame == frame).unwrap_or(trail.len() - 1))
    }

    /// The terms that a term is computed from. For a loop's variable they are its first and next value, and for a
    /// load its address.
    pub fn sources(&self, term: Term) -> impl Iterator<Item = Term> + use<> {
        let sources = match self.terms.expr(term) {
            Expr::Carried(id, index) => {
                let carried = self.carried(id, index);
                [Some(carried.initial), Some(carried.next), None]
            }
            Expr::Final(id, value) => [Some(value), self.loop_at(id).repeats.map(|path| self.condition(path)), None],
            Expr::Outcome(event) => match &self.event(event).action {
                Action::Access(access) => [Some(access.address), None, None],
                Action::Exchange(exchange) => [Some(exchange.value), Some(exchange.lane), None],
                _ => [None; 3],
            },
            expr => expr.operands(),
        };
        sources.into_iter().flatten()
    }

    /// The terms that can be reached from some through [`Program::sources`], not going below those that `stops`.
    pub fn below(&self, terms: impl IntoIterator<Item = Term>, stops: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut seen = TermSet::default();
        let mut found: Vec<_> = terms.into_iter().filter(|term| seen.insert(*term)).collect();
        let mut next = 0;
        while let Some(&term) = found.get(next) {
            next += 1;
            if !stops(term) {
                found.extend(self.sources(term).filter(|source| seen.insert(*source)));
            }
        }
        found
    }

    /// Whether a term, or any that it is computed from, passes a test.
    pub(super) fn has_below(&self, term: Term, test: impl Fn(Term) -> bool) -> bool {
        let is_found = Cell::new(false);
        self.below([term], |term| is_found.replace(is_found.get() || test(term)));
        is_found.get()
    }

    /// The values that a witness may choose and that some terms are computed from.
    pub fn inputs_of(&self, terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut inputs = self.below(terms, |term| self.terms.is_input(term));
        inputs.retain(|term| self.terms.is_input(*term));
        inputs
    }

    /// Whether an input is a property of the device, and so does not grow with the problem.
    pub(super) fn is_of_hardware(&self, term: Term) -> bool {
        match self.terms.expr(term) {
            Expr::Part { whole, .. } | Expr::Pointee(whole) => self.is_of_hardware(whole),
            _ => self.of_hardware.contains(&term),
        }
    }

    /// What the source calls an unknown value.
    pub fn name_of(&self, term: Term) -> Option<String> {
        self.names.get(&term).map(|name| match name {
            Name::Variable(variable) => variable.name().to_owned(),
            Name::Expression(node) if node.kind() == Kind::Variable => node.name(),
            // The text of an expression in a macro's body is the macro's name, and says less than the variable that it sets.
            Name::Expression(node) if node.is_from_macro() => {
                node.ancestors().find(|above| above.kind() == Kind::Variable).map_or_else(|| node.text(), Node::name)
            }
            Name::Expression(node) => node.text(),
        })
    }
}

impl<'u> Carried<'u> {
    /// The first assignment in the loop, if it names a whole variable. A store to a part of one keeps the rest.
    pub fn plain_assignment(&self) -> Option<Node<'u>> {
        let node = self.node.filter(|node| node.kind() != Kind::Subscript)?;
        node.sides().map_or(node, |(target, _)| target).variable().map(|_| node)
    }
}

impl<'u> ObjectKind<'u> {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared(_) | Self::DynamicShared(_))
    }

    /// Whether it is memory of a host function's that no device can reach.
    pub(super) fn is_plain_host(self) -> bool {
        matches!(
            self,
            Self::Local(Some(_)) | Self::Vector { .. } | Self::Allocation(Allocator::Malloc | Allocator::New, _)
        )
    }

    pub fn variable(self) -> Option<Decl<'u>> {
        match self {
            Self::Local(variable) => variable,
            Self::LocalArray(variable)
            | Self::Shared(variable)
            | Self::DynamicShared(variable)
            | Self::Global(variable) => Some(variable),
            _ => None,
        }
    }

    /// Where it is declared or made.
    pub fn node(self) -> Option<Node<'u>> {
        match self {
            Self::Allocation(_, site) => Some(site.node),
            Self::Vector { node, .. } | Self::TensorData { node, .. } | Self::Handle { node, .. } => Some(node),
            _ => self.variable().map(Decl::node),
        }
    }
}
