//! What is worked out once about a kernel, before any of its runs.

use super::tickets::Counter;
use crate::analysis::program::{
    Access, Action, Event, EventId, Expr, Influence, Influences, Linear, LoopId, Mark, ObjectId, ObjectKind, Program,
    Term,
};
use gpu_model::arithmetic::gcd;
use rustc_hash::{FxHashMap, FxHashSet};

pub(in crate::analysis) struct Plan {
    /// Where the kernel starts in the program.
    pub(super) start: Mark,
    pub(super) events: Vec<EventPlan>,
    /// Whether each term can decide an address or a condition. Only those need real numbers; for the others it is
    /// enough to know which threads have equal values.
    is_relevant: Vec<bool>,
    /// The bytes of the smallest access of shared memory.
    pub(super) unit: i64,
    pub(super) shared_objects: Vec<ObjectId>,
    /// Some access is of one of several shared objects.
    pub(super) has_unknown_shared: bool,
    pub(in crate::analysis) watches_global: bool,
    /// It has barrier objects, or reaches into other blocks' shared memory.
    pub(super) has_signals: bool,
    /// It has those or asynchronous copies, so that only a replay shows what is ordered.
    pub(in crate::analysis) has_waits: bool,
    /// The loops over a tile in such a kernel, which have a constant count. To cut one short would lose its copies, and
    /// the swizzled offsets that it carries.
    pub(super) tile_loops: FxHashSet<LoopId>,
    /// Code that is not modelled is given a barrier, and may arrive at it.
    pub(super) lets_barrier_escape: bool,
    pub(super) counter: Option<Counter>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct EventPlan {
    /// The object of an access, where it is always the same.
    pub(super) object: Option<ObjectId>,
    /// It is an access of global memory that could race.
    pub(super) is_watched: bool,
    /// The bytes that the lengths and the constant strides of all accesses to its buffer are multiples of.
    pub(super) global_unit: i64,
    /// It is a write of which data decides where or whether it happens.
    pub(super) is_uncertain: bool,
    pub(super) is_relevant: bool,
}

impl Plan {
    /// `is_watched` says whether the global memory behind a pointer could race.
    pub(in crate::analysis) fn new(
        program: &Program<'_>,
        start: Mark,
        influences: &Influences,
        is_watched: impl Fn(Term) -> bool,
    ) -> Self {
        let mut plan = Self {
            start,
            events: Vec::new(),
            is_relevant: vec![false; program.terms.count() - start.terms],
            unit: 4,
            shared_objects: (start.objects..program.objects.len())
                .map(ObjectId::new)
                .filter(|object| program.object(*object).kind.is_shared())
                .collect(),
            has_unknown_shared: false,
            watches_global: false,
            has_signals: false,
            has_waits: false,
            tile_loops: FxHashSet::default(),
            lets_barrier_escape: false,
            counter: Counter::find(program, start, influences),
        };
        for event in &program.events[start.events..] {
            let mut own = EventPlan::default();
            if let Action::Escape { address, may_write: true } = event.action {
                own = EventPlan {
                    object: program.object_of(address),
                    is_uncertain: may_be_shared(program, address),
                    ..own
                };
            } else if let Action::Access(access) = event.action {
                let root = program.root(access.address);
                own.object = root.and_then(|root| program.object_at(root));
                own.is_watched = program.buffer(access.address).is_some_and(&is_watched);
                plan.watches_global |= own.is_watched;
                if may_be_shared(program, access.address) {
                    plan.has_unknown_shared |= own.object.is_none();
                    let deciding = influences.of(program, access.address)
                        | influences.of(program, program.condition(event.site.path));
                    own.is_uncertain = access.replaces && deciding.has(Influence::DATA | Influence::LOST);
                    let bytes = program.terms.value(access.bytes).unwrap_or(plan.unit);
                    plan.unit = plan.unit.min(1 << bytes.max(1).trailing_zeros().min(2));
                }
            }
            plan.events.push(own);
        }
        plan.find_waits(program);
        if plan.has_waits {
            plan.find_tile_loops(program, influences);
        }
        plan.find_global_units(program);
        plan.mark_relevant(program);
        plan
    }

    fn find_tile_loops(&mut self, program: &Program<'_>, influences: &Influences) {
        let is_tile_loop = |id: &LoopId| {
            let repeat = program.loop_at(*id);
            let is_constant = |path| {
                let mut tests = program.tests_below(path, repeat.site.path);
                tests.all(|path| {
                    !influences.of(program, path.test).has(Influence::INPUT | Influence::DATA | Influence::LOST)
                })
            };
            let is_of_shared = |event: &Event<'_>| matches!(event.action, Action::Access(access) if may_be_shared(program, access.address));
            repeat.repeats.is_some_and(is_constant) && program.events[repeat.events.clone()].iter().any(is_of_shared)
        };
        self.tile_loops = (self.start.loops..program.loops.len()).map(LoopId::new).filter(is_tile_loop).collect();
    }

    fn find_waits(&mut self, program: &Program<'_>) {
        let actions = || program.events[self.start.events..].iter().map(|event| &event.action);
        let barriers: Vec<_> = actions()
            .filter_map(|action| if let Action::Signal(signal) = action { Some(signal.barrier) } else { None })
            .collect();
        self.has_signals = !barriers.is_empty() || !program.peers.is_empty();
        self.has_waits = self.has_signals
            || actions().any(|action| matches!(action, Action::Access(access) if access.completion.is_some()));
        // Barriers and tiles often lie in one pool, where only a tile that is also copied to is known for one.
        let tiles: FxHashSet<_> = actions()
            .filter_map(|action| {
                if let Action::Access(access) = action { access.completion.map(|_| access.address) } else { None }
            })
            .collect();
        let objects: FxHashSet<_> = barriers.iter().filter_map(|barrier| program.object_of(*barrier)).collect();
        let may_be_barrier = |address: &Term| {
            !tiles.contains(address) && program.object_of(*address).is_some_and(|object| objects.contains(&object))
        };
        self.lets_barrier_escape =
            actions().any(|action| matches!(action, Action::Escape { address, .. } if may_be_barrier(address)));
    }

    /// Accesses of different sizes, or at a stride below their size, overlap in parts.
    fn find_global_units(&mut self, program: &Program<'_>) {
        let watched =
            program.events[self.start.events..].iter().zip(&mut self.events).filter(|(_, own)| own.is_watched);
        let mut by_buffer: FxHashMap<_, (i128, Vec<&mut EventPlan>)> = FxHashMap::default();
        for (event, own) in watched {
            let Action::Access(access) = event.action else { continue };
            let (unit, plans) = by_buffer.entry(program.buffer(access.address)).or_default();
            let address = Linear::of(program, access.address);
            let is_thread = |factor: &Term| matches!(program.terms.expr(*factor), Expr::Thread(_));
            let strides = address.0.iter().filter(|(factors, _)| matches!(&factors[..], [only] if is_thread(only)));
            let lengths = strides.map(|(_, stride)| *stride).chain([program.terms.value(access.bytes).unwrap_or(4)]);
            *unit = lengths.fold(*unit, |unit, length| gcd(unit, length.into()));
            plans.push(own);
        }
        for (unit, plans) in by_buffer.into_values() {
            plans.into_iter().for_each(|own| own.global_unit = unit.max(1) as i64);
        }
    }

    pub(in crate::analysis) fn watches(&self, event: EventId) -> bool {
        self.events[event.index() - self.start.events].is_watched
    }

    pub(super) fn is_relevant(&self, term: Term) -> bool {
        term.index().checked_sub(self.start.terms).is_none_or(|index| self.is_relevant[index])
    }

    fn mark_relevant(&mut self, program: &Program<'_>) {
        let mut open = Vec::new();
        let mut stored: FxHashMap<ObjectId, Vec<Term>> = FxHashMap::default();
        for (event, own) in program.events[self.start.events..].iter().zip(&self.events) {
            open.push(program.condition(event.site.path));
            match &event.action {
                Action::Access(Access { address, bytes, value, field, .. }) => {
                    open.extend([*address, *bytes].into_iter().chain(field.map(|(index, _)| index)));
                    if let (Some(object), Some(value)) = (own.object, value)
                        && is_modelled(program.object(object).kind)
                    {
                        stored.entry(object).or_default().push(*value);
                    }
                }
                Action::Barrier { mask, .. } => open.extend(*mask),
                Action::Signal(signal) => open.extend([signal.barrier, signal.count, signal.bytes]),
                Action::Exchange(exchange) => {
                    open.extend([Some(exchange.lane), exchange.width, exchange.mask].into_iter().flatten())
                }
                Action::Loop(id) => open.extend(program.loop_at(*id).repeats.map(|path| program.condition(path))),
                _ => {}
            }
        }
        let mut read_objects = FxHashSet::default();
        while let Some(term) = open.pop() {
            let Some(index) = term.index().checked_sub(self.start.terms) else { continue };
            if std::mem::replace(&mut self.is_relevant[index], true) {
                continue;
            }
            open.extend(program.sources(term));
            if let Expr::Outcome(event) = program.terms.expr(term) {
                let own = &mut self.events[event.index() - self.start.events];
                own.is_relevant = true;
                if let Some(object) = own.object.filter(|object| read_objects.insert(*object)) {
                    open.extend(stored.remove(&object).unwrap_or_default());
                }
            }
        }
    }
}

/// Whether a run keeps what is stored in an object.
fn is_modelled(kind: ObjectKind<'_>) -> bool {
    kind.is_shared() || matches!(kind, ObjectKind::LocalArray(_))
}

pub(in crate::analysis) fn may_be_shared(program: &Program<'_>, address: Term) -> bool {
    program
        .roots(address)
        .into_iter()
        .any(|root| program.object_at(root).is_some_and(|object| program.object(object).kind.is_shared()))
}
