//! A kernel under one launch: the part of a program that questions about kernels are asked of.
//!
//! Its terms refer to the host's, so what the host tests or computes is known in the kernel. After `if (n % 128) return;`
//! and `k<<<n / 128, 128>>>(v)`, the grid is exactly `n / 128`. A kernel with no launch gets one whose sizes are all inputs.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

use super::build::UNSETTLED_LOOP;
use super::encode::Simplification;
use super::launchable::PastSearch;
use super::program::{
    Access, Action, Event, EventId, Expr, Influence, Influences, Launch, LoopId, Mark, PathId, Program, Ranges, Site,
    Term, Usage, Use,
};
use super::prove::Premises;
use super::scenarios::Runs;
use super::search::{Evaluation, Goal};
use super::simulate::{Origin, Run, may_be_shared};
use super::witness::Witness;
use crate::base::confidence::Confidence;
use crate::ir::BinaryOp;
use crate::syntax::ast::{Decl, Node};
use crate::syntax::gpu::{ExecutionSpace, Kernel};
use gpu_model::effects::limits::{MAX_THREADS, USUAL_GRID};
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// A kernel that has been added to a program.
pub(super) struct Appended<'u> {
    kernel: Decl<'u>,
    launch: Launch<'u>,
    site: Option<Site<'u>>,
    arguments: Vec<Term>,
    start: Mark,
    /// The most threads that a block of it may have.
    max_threads: i64,
    /// The axes of `threadIdx` and `blockIdx` that the source names.
    named_axes: Influence,
    /// The kernel and all that it calls, each once.
    pub(super) functions: Vec<Decl<'u>>,
}

impl<'u> Appended<'u> {
    pub(super) fn new(program: &mut Program<'u>, kernel: Decl<'u>, launch: Launch<'u>, site: Option<Site<'u>>) -> Self {
        let start = program.mark();
        let (arguments, named_axes) = program.add_kernel(kernel, &launch);
        let bound = Kernel::cast(kernel).and_then(Kernel::max_threads).map_or(MAX_THREADS, |bound| bound as i64);
        let mut seen = rustc_hash::FxHashSet::default();
        let functions = program.frames[start.frames..]
            .iter()
            .map(|frame| frame.function)
            .filter(|function| seen.insert(*function))
            .collect();
        Self { kernel, launch, site, arguments, start, max_threads: bound.min(MAX_THREADS), named_axes, functions }
    }

    /// The places in the source that have events, and the block's size where that is a constant.
    pub(super) fn places(&self, program: &Program<'u>) -> Vec<u64> {
        let place = |event: &Event<'u>| rustc_hash::FxBuildHasher.hash_one(event.site.node.position().id());
        let block = rustc_hash::FxBuildHasher.hash_one(self.launch.block.map(|extent| program.terms.value(extent)));
        program.events[self.start.events..].iter().map(place).chain([block]).collect()
    }

    /// Equal for instantiations and launches that give the same model, which are then asked once.
    pub(super) fn fingerprint(&self, program: &Program<'u>) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        (self.kernel.pattern(), self.launch.grid, self.launch.block, self.launch.shared_bytes, &self.arguments)
            .hash(&mut hasher);
        (self.max_threads, self.launch.is_cooperative, program.cluster).hash(&mut hasher);
        program.terms.hash_from(self.start.terms, &mut hasher);
        program.objects[self.start.objects..].iter().for_each(|object| object.bytes.hash(&mut hasher));
        for event in &program.events[self.start.events..] {
            (event.site.node.position().id(), program.condition(event.site.path)).hash(&mut hasher);
            match &event.action {
                Action::Access(access) => access.hash(&mut hasher),
                Action::Exchange(exchange) => exchange.hash(&mut hasher),
                Action::Collective(collective) => collective.hash(&mut hasher),
                Action::Signal(signal) => signal.hash(&mut hasher),
                Action::ProxyFence => true.hash(&mut hasher),
                Action::WaitForCopies(queue, batches) => (queue, batches).hash(&mut hasher),
                Action::Escape { address, may_write } => (address, may_write).hash(&mut hasher),
                Action::Barrier { reach, mask } => (reach, mask).hash(&mut hasher),
                Action::Loop(id) => program
                    .loop_at(*id)
                    .carried
                    .iter()
                    .for_each(|carried| (carried.initial, carried.next).hash(&mut hasher)),
                _ => {}
            }
        }
        program.uses[self.start.uses..]
            .iter()
            .filter(|used| matches!(used.usage, Usage::HostMemory | Usage::Claim { .. }))
            .for_each(|used| used.term.hash(&mut hasher));
        program.requirements[self.start.requirements..]
            .iter()
            .for_each(|requirement| requirement.holds.hash(&mut hasher));
        program.gaps[self.start.gaps..].iter().for_each(|(what, _)| what.hash(&mut hasher));
        hasher.finish()
    }
}

/// What the solver is asked for. A kernel whose verdicts are not wanted is only searched for faults.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SolverUse {
    #[default]
    Proofs,
    /// For the faults that need particular inputs, which ordinary runs miss.
    Counterexamples,
    None,
}

pub struct KernelModel<'p, 'u> {
    pub program: &'p Program<'u>,
    /// The kernel, or a device function that nothing in the unit calls.
    pub kernel: Decl<'u>,
    pub launch: &'p Launch<'u>,
    /// Where it is launched; `None` if the launch is assumed.
    pub site: Option<Site<'u>>,
    pub(super) arguments: &'p [Term],
    pub(super) start: Mark,
    pub(super) max_threads: i64,
    pub(super) named_axes: Influence,
    functions: &'p [Decl<'u>],
    pub(super) influences: Rc<Influences>,
    pub(super) simplification: Simplification,
    /// Other launches have shown a fault, and have been searched enough. This one gets no runs.
    pub(super) is_for_proofs_only: bool,
    pub(super) premises: [OnceCell<Premises>; 2],
    pub(crate) solver_use: Cell<SolverUse>,
    pub(super) likely_launch: OnceCell<Vec<Goal>>,
    architecture: OnceCell<Vec<Goal>>,
    pub(super) past_searches: RefCell<Vec<PastSearch>>,
    pub(super) runs: OnceCell<Runs>,
    pub(super) traffic: OnceCell<Option<super::questions::Traffic>>,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(super) fn new(program: &'p Program<'u>, appended: &'p Appended<'u>) -> Self {
        let Appended { kernel, ref launch, site, ref arguments, start, max_threads, named_axes, ref functions } =
            *appended;
        let influences = Rc::new(Influences::new(program, start.terms));
        Self {
            program,
            kernel,
            launch,
            site,
            arguments,
            start,
            max_threads,
            named_axes,
            functions,
            influences,
            simplification: Simplification::default(),
            is_for_proofs_only: false,
            premises: Default::default(),
            solver_use: Default::default(),
            likely_launch: OnceCell::new(),
            architecture: OnceCell::new(),
            past_searches: RefCell::default(),
            runs: OnceCell::new(),
            traffic: OnceCell::new(),
        }
    }

    /// The same launch, for another try at a proof.
    pub(super) fn simplified(&self, simplification: Simplification) -> Self {
        Self {
            influences: self.influences.clone(),
            simplification,
            premises: Default::default(),
            solver_use: self.solver_use.clone(),
            likely_launch: OnceCell::new(),
            architecture: OnceCell::new(),
            past_searches: RefCell::default(),
            runs: OnceCell::new(),
            traffic: OnceCell::new(),
            ..*self
        }
    }

    pub fn events(&self) -> impl Iterator<Item = (EventId, &'p Event<'u>)> + Clone + use<'p, 'u> {
        (self.start.events..).map(EventId::new).zip(&self.program.events[self.start.events..])
    }

    /// Whether all threads of a grid start in it, as opposed to a device function with callers that are not seen.
    pub fn is_entry(&self) -> bool {
        self.launch.functor.is_some() || self.kernel.execution_space() == ExecutionSpace::Kernel
    }

    /// The bytes of the shared variables that the kernel uses under this launch.
    pub fn static_shared_bytes(&self) -> i64 {
        Kernel::cast(self.kernel).map_or(0, |kernel| kernel.static_shared_bytes() as i64)
    }

    /// Whether all threads of a block get to a statement together, given a site that lies in it.
    pub fn is_reached_together(&self, statement: Node<'u>, site: Site<'u>) -> bool {
        let program = self.program;
        let trail = program.trail(site);
        let Some(depth) = trail.iter().position(|step| statement.contains(step.node)) else { return false };
        let is_inside = |node: Node<'u>, frame| {
            statement.contains(node) || trail[depth + 1..].iter().any(|step| step.frame == frame)
        };
        let tests = program
            .tests(trail[depth].path)
            .filter(|path| !path.decision.is_some_and(|decision| is_inside(decision.condition, decision.frame)));
        let loops = program
            .loops_around(trail[depth])
            .map(|id| program.loop_at(id))
            .filter(|repeat| !is_inside(repeat.site.node, repeat.site.frame));
        let mut conditions = tests
            .map(|path| path.test)
            .chain(loops.filter_map(|repeat| repeat.repeats).map(|path| program.condition(path)));
        conditions.all(|condition| !self.influence(condition).has(Influence::DIVERGENT))
    }

    /// The kernel and all that it calls.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &'p Decl<'u>> + use<'p, 'u> {
        self.functions.iter()
    }

    pub fn accesses(&self) -> impl Iterator<Item = (EventId, Site<'u>, &'p Access)> + Clone + use<'p, 'u> {
        self.events().filter_map(|(id, event)| {
            if let Action::Access(access) = &event.action { Some((id, event.site, access)) } else { None }
        })
    }

    pub(super) fn access(&self, id: EventId) -> Option<&'p Access> {
        if let Action::Access(access) = &self.program.event(id).action { Some(access) } else { None }
    }

    pub(super) fn uses(&self) -> &'p [Use<'u>] {
        &self.program.uses[self.start.uses..]
    }

    pub(super) fn loops(&self) -> impl Iterator<Item = LoopId> + use<> {
        (self.start.loops..self.program.loops.len()).map(LoopId::new)
    }

    pub fn influence(&self, term: Term) -> Influence {
        self.influences.of(self.program, term)
    }

    /// What decides whether, and how often, a thread gets to a site.
    pub(super) fn control(&self, site: Site<'u>) -> Influence {
        let repeats = self.program.loops_around(site).filter_map(|id| self.program.loop_at(id).repeats);
        repeats
            .chain([site.path])
            .fold(Influence::default(), |all, path| all | self.influence(self.program.condition(path)))
    }

    /// The address of an event, if it has one, and its condition.
    pub(super) fn terms_of(&self, id: EventId) -> Vec<Term> {
        let condition = self.program.condition(self.program.event(id).site.path);
        self.access(id).map(|access| access.address).into_iter().chain([condition]).collect()
    }

    pub(super) fn host_path(&self) -> PathId {
        self.site.map_or(PathId::ALWAYS, |site| site.path)
    }

    pub(super) fn ranges(&self, path: PathId) -> Ranges<'p, 'u> {
        Ranges::new(self.program, &[self.host_path(), path]).in_kernel(self.launch.grid, self.launch.block)
    }

    /// What must hold for the launch to happen and to succeed.
    pub(super) fn callers_goals(&self) -> Vec<Goal> {
        let limits = self.program.unit.limits();
        let extents =
            self.launch.grid.into_iter().zip(USUAL_GRID).chain(self.launch.block.into_iter().zip(limits.block));
        let valid = extents.map(|(extent, limit)| Goal::between(extent, 1, limit));
        let architecture = self.architecture.get_or_init(|| self.architecture_goals().unwrap_or_default());
        [architecture.clone(), Goal::of_path(self.program, self.host_path()), valid.collect()].concat()
    }

    /// A device job's text runs only on its own architecture, so runs take that for the GPU's. The host's number for it
    /// is one that it looks up, and compares with the job's `__CUDA_ARCH__` or calls `cc`. Proofs assume no such thing.
    fn architecture_goals(&self) -> Option<Vec<Goal>> {
        let (program, terms) = (self.program, &self.program.terms);
        let own = 10 * i64::from(self.kernel.unit().arch()?.compute_capability()?);
        let chosen =
            self.launch.block.into_iter().chain([self.launch.shared_bytes, program.condition(self.host_path())]);
        let compared = program.below(chosen, |term| terms.is_input(term)).into_iter().filter_map(|term| {
            let Expr::Binary(BinaryOp::Less | BinaryOp::Equal, a, b) = terms.expr(term) else { return None };
            let (number, input) =
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some((terms.value(a)?, terms.bare(b))))?;
            let is_named_so =
                || program.name_of(input).is_some_and(|name| name.rsplit(['.', '>']).next() == Some("cc"));
            let is_looked_up = terms.is_input(input) && !terms.is_given(input);
            (is_looked_up && (number == own || number > own && is_named_so())).then_some(input)
        });
        Some(compared.map(|input| Goal::equal(input, own)).collect())
    }

    /// As [`Self::callers_goals`], and that no assertion stops the kernel.
    pub(super) fn launch_goals(&self) -> Vec<Goal> {
        let program = self.program;
        // The kernel's own assertions on its arguments say which ones its callers pass.
        let failures = self
            .events()
            .filter(|(_, event)| matches!(event.action, Action::Exit))
            .map(|(_, event)| program.condition(event.site.path));
        let assertions = failures
            .filter(|failure| !program.terms.varies(*failure) && program.terms.value(*failure).is_none())
            .map(|failure| Goal::equal(failure, 0));
        self.callers_goals().into_iter().chain(assertions).collect()
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = Decl<'u>> + use<'u> {
        self.kernel.definition().and_then(|definition| definition.decl()).unwrap_or(self.kernel).parameters()
    }

    pub(super) fn named_arguments(&self) -> impl Iterator<Item = (String, Term)> {
        let names = self.parameters().map(|parameter| parameter.name().to_owned());
        names.zip(self.arguments.iter().copied()).filter(|(name, _)| !name.is_empty())
    }

    /// What a reader of the kernel calls an input: the parameter that it is passed for, or else its name on the host.
    pub(super) fn name_of(&self, input: Term) -> Option<String> {
        let passed = self
            .named_arguments()
            .find(|(_, argument)| *argument == input || self.program.terms.bare(*argument) == input);
        passed.map(|(name, _)| name).or_else(|| self.program.name_of(input)).filter(|name| !name.is_empty())
    }

    /// The inputs that the launch and some terms depend on, as a reader is shown them.
    pub(super) fn witness(&self, evaluation: &mut Evaluation<'p, 'u>, terms: &[Term]) -> Witness<'u> {
        let extents = [self.launch.grid, self.launch.block];
        let shown = [terms, extents.as_flattened()].concat();
        let mut witness = Witness::of_inputs(evaluation, &shown, &[self.program.condition(self.host_path())]);
        let [grid, block] = extents.map(|axes| axes.map(|extent| evaluation.number(extent)));
        (witness.extents, witness.launch) = (Some((grid, block)), self.site);
        (witness.arguments, witness.shared_bytes) =
            (self.passed(evaluation), evaluation.number(self.launch.shared_bytes));
        if self.runs.get().is_some_and(|runs| runs.is_relaxed) {
            // A test that was left out may be the one that fits the kernel to its block, as `case 16:` does.
            let terms = &self.program.terms;
            let is_of_shape = |test: &Term| {
                terms.expr(*test).operands().into_iter().flatten().any(|side| {
                    terms.value(side).is_none()
                        && extents.as_flattened().iter().any(|extent| terms.bare(*extent) == terms.bare(side))
                })
            };
            let is_contrary = terms
                .conjuncts(self.program.condition(self.host_path()))
                .into_iter()
                .filter(is_of_shape)
                .any(|test| !evaluation.holds(test));
            witness.confidence = witness.confidence.min(if is_contrary { Confidence::Low } else { Confidence::Medium });
        }
        if self.site.is_none() {
            // The kernel has a bound that is not known, so the assumed shape may well pass it.
            let may_be_too_large = Kernel::cast(self.kernel).is_some_and(Kernel::has_unknown_bound);
            witness.confidence =
                witness.confidence.min(if may_be_too_large { Confidence::Low } else { Confidence::Medium });
        }
        witness.low_confidence_if(self.program.gaps[self.start.gaps..].iter().any(|(gap, _)| gap == UNSETTLED_LOOP))
    }

    pub(super) fn witness_of_run(&self, run: &Run, events: &[EventId]) -> Witness<'u> {
        let terms: Vec<_> = events.iter().flat_map(|id| self.terms_of(*id)).collect();
        let mut witness = self.witness(&mut Evaluation::new(self.program, run.scenario.inputs.clone()), &terms);
        // A collective is judged by its contract, and its own barriers may make up for a missing one.
        let has_collective = events.iter().any(|id| matches!(self.program.event(*id).action, Action::Collective(_)));
        if self.runs().is_shape_chosen || has_collective {
            witness.confidence = witness.confidence.min(Confidence::Medium);
        }
        let is_of_shared =
            events.iter().all(|id| self.access(*id).is_some_and(|access| may_be_shared(self.program, access.address)));
        let origin = run.scenario.origin;
        witness.is_ordinary &= origin == Origin::Ordinary;
        witness.low_confidence_if(
            origin == Origin::DegenerateCounterexample || origin == Origin::Detached && !is_of_shared,
        )
    }

    pub fn show(&self) -> String {
        self.program.show_events(self.start.events..self.program.events.len())
    }
}
