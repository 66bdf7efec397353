//! The obligation that no two threads touch one byte unordered, unless both only read it or both are atomic.
//!
//! Two symbolic threads stand for all: a race among many threads is one between some two of them. For each pair of
//! accesses to one buffer, the violation is that the threads differ, both get there, the bytes overlap, and neither
//! access happens before the other. Two stores of a value that is the same in all threads are no race, since every order
//! gives the same result.
//!
//! For `out[blockIdx.x % 700 * 32 + threadIdx.x] = blockIdx.x`, the solver finds thread 0 of blocks 0 and 700.

use super::Prover;
use super::barriers::Absentees;
use super::ordering::{Ordering, Point};
use super::overlap::Span;
use super::strides::NeededStrides;
use crate::analysis::encode::{Target, ThreadId};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, AccessKind, Action, EventId, Influence, Term};
use crate::analysis::verdict::{Assumption, Fault, Reason};
use gpu_model::logic::{Formula, Int};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ops::Range;

/// The memory that a question about races is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// That of one block.
    Shared,
    /// That of the whole grid.
    Global,
}

/// One instance of an access, to one buffer.
#[derive(Clone, Copy)]
struct Touch {
    point: Point,
    target: Target,
    bytes: Int,
}

/// An access, as each of the two threads makes it.
struct Party {
    event: EventId,
    access: Access,
    touches: [Vec<Touch>; 2],
    /// The events that its own thread may make while it lasts, if it is asynchronous.
    lifetime: Range<usize>,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    /// Whether a buffer is in some memory. A pointer that is not followed may be in any.
    fn may_be_in(&self, root: Term, memory: Memory) -> bool {
        let program = self.program;
        match memory {
            _ if program.terms.value(root) == Some(0) => false,
            Memory::Global => program.is_global_memory(root),
            Memory::Shared if program.terms.varies(root) => self.shared_objects().next().is_some(),
            Memory::Shared => program.object_at(root).is_some_and(|object| program.object(object).kind.is_shared()),
        }
    }

    pub(in crate::analysis) fn prove_no_race(&self, prover: &mut Prover<'_, 'p, 'u>, memory: Memory) {
        let buffers = self.written_buffers(prover, memory);
        let (ordering, mut strides, mut has_pairs) = (Ordering::new(self), NeededStrides::default(), false);
        let second = if memory == Memory::Shared { ThreadId::NEIGHBOUR } else { ThreadId::OTHER };
        for (root, accesses) in buffers {
            let mut parties = Vec::new();
            for (event, access) in accesses {
                let node = self.program.event(event).site.node;
                if self.gives_up_at(prover, node) {
                    return;
                }
                match [ThreadId::FIRST, second].map(|thread| self.touches(prover, event, &access, root, thread)) {
                    [Some(first), Some(second)] => {
                        let lifetime = self.lifetime_of_copy(event).unwrap_or_default();
                        parties.push(Party { event, access, touches: [first, second], lifetime })
                    }
                    _ => prover.leave_open(Reason::UnknownPointer, node),
                }
            }
            for touch in
                parties.iter().filter_map(|party| party.touches[0].first()).filter(|_| memory == Memory::Global)
            {
                strides.assume(prover, self, touch.target.offset, touch.bytes, touch.point.instance.reached);
            }
            for (position, later) in parties.iter().enumerate() {
                for earlier in parties[..=position].iter().filter(|earlier| self.may_conflict(earlier, later, memory)) {
                    let node = self.program.event(later.event).site.node;
                    if self.gives_up_at(prover, node) {
                        return;
                    }
                    has_pairs = true;
                    self.prove_pair(prover, &ordering, earlier, later);
                }
            }
        }
        let needs_barriers = has_pairs && ordering.has_block_barrier() && !prover.has_open();
        if needs_barriers && !self.all_come(prover.obligations.fault, Absentees::Working) {
            prover.leave_open(Reason::MayDiverge, self.kernel.node());
        }
    }

    pub(in crate::analysis) fn barriers_converge(&self) -> bool {
        self.all_come(Fault::DivergentBarrier, Absentees::StillRunning)
    }

    /// Whether it is proved, for the question about a fault, that no barrier has some absentees.
    fn all_come(&self, fault: Fault, absentees: Absentees) -> bool {
        let mut prover = self.prover(fault);
        self.prove_all_come(&mut prover, absentees);
        !prover.has_open()
    }

    /// The accesses to each buffer that is written. What has no model in a race is left open.
    fn written_buffers(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        memory: Memory,
    ) -> BTreeMap<Term, Vec<(EventId, Access)>> {
        let program = self.program;
        let roots_of = |address| program.roots(address).into_iter().filter(|root| self.may_be_in(*root, memory));
        let mut buffers: BTreeMap<Term, Vec<_>> = BTreeMap::new();
        // For each use that no pair of accesses describes: its buffer, whether it writes, and why it is open.
        let mut unmodelled = Vec::new();
        // Accesses that are alike, with nothing between them that orders threads, have the same obligations.
        let mut alike = FxHashSet::default();
        let has_copies = self.accesses().any(|(.., access)| access.completion.is_some());
        for (id, event) in self.events() {
            let mut leave = |address, writes, reason: Reason| {
                unmodelled.extend(roots_of(address).map(|root| (root, writes, reason.clone(), event.site.node)));
            };
            let access = match event.action {
                Action::Access(access) => access,
                Action::Collective(collective) if let Some(storage) = collective.storage => {
                    if !collective.is_for_block && self.lanes_of_collective(id).is_none() {
                        leave(storage, true, Reason::PartlyModelled("the storage of a warp's collective"));
                    }
                    Access { bytes: collective.storage_bytes, ..Access::of_storage(storage) }
                }
                Action::Escape { address, may_write } => {
                    leave(address, may_write, Reason::Escapes);
                    continue;
                }
                Action::Barrier { .. } => {
                    alike.clear();
                    continue;
                }
                _ => continue,
            };
            // The pointer is null or was never set, as far as the host was followed.
            if (memory == Memory::Global || self.shared_objects().next().is_some())
                && program.roots(access.address).iter().all(|root| program.terms.value(*root) == Some(0))
            {
                prover.leave_open(Reason::UnknownPointer, event.site.node);
            }
            if program.peer_of(access.address).is_some() {
                leave(access.address, true, Reason::PartlyModelled("another block's shared memory"));
            }
            if access.completion.is_some() && self.lifetime_of_copy(id).is_none() {
                leave(access.address, access.kind.writes(), Reason::PartlyModelled("an asynchronous copy"));
            }
            let value = access.value.filter(|value| self.is_same_everywhere(*value, memory));
            let is_new =
                alike.insert((access.address, access.bytes, access.kind, value, event.site.path, event.site.within));
            for root in roots_of(access.address) {
                if program.terms.varies(root) {
                    unmodelled.push((root, access.kind.writes(), Reason::UnknownPointer, event.site.node));
                } else if is_new || access.kind == AccessKind::Collective || access.is_for_block_only || has_copies {
                    buffers.entry(root).or_default().push((id, access));
                }
            }
        }
        let has_several =
            buffers.keys().filter(|root| program.object_at(**root).is_none()).count() > 0 && buffers.len() > 1;
        buffers.retain(|_, accesses| accesses.iter().any(|(_, access)| access.kind.writes()));
        for (root, writes, reason, node) in unmodelled {
            if writes || buffers.contains_key(&root) || program.terms.varies(root) && !buffers.is_empty() {
                prover.leave_open(reason, node);
            }
        }
        if has_several && !buffers.is_empty() {
            prover.assume(Assumption::DistinctBuffers);
        }
        buffers
    }

    /// The lanes that share the storage of a warp's collective. `None` for any other event, or if they are not aligned.
    fn lanes_of_collective(&self, id: EventId) -> Option<u32> {
        let Action::Collective(collective) = self.program.event(id).action else { return None };
        let lanes = u32::try_from(collective.threads?).ok()?;
        (!collective.is_for_block && lanes.is_power_of_two()).then_some(lanes)
    }

    fn is_same_everywhere(&self, value: Term, memory: Memory) -> bool {
        let differing = Influence::DIVERGENT | Influence::DATA | Influence::SCHEDULE;
        let differing = if memory == Memory::Global { differing | Influence::BLOCK } else { differing };
        let is_in_kernels_loop = self.program.terms.within(value).is_some_and(|id| id.index() >= self.start.loops);
        !is_in_kernels_loop && !self.influence(value).has(differing)
    }

    fn may_conflict(&self, a: &Party, b: &Party, memory: Memory) -> bool {
        match (a.access.kind, b.access.kind) {
            (AccessKind::Read, AccessKind::Read) => false,
            (AccessKind::Atomic, AccessKind::Atomic) => {
                memory == Memory::Global && (a.access.is_for_block_only || b.access.is_for_block_only)
            }
            _ => true,
        }
    }

    /// `None` if the address is not followed.
    fn touches(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        event: EventId,
        access: &Access,
        root: Term,
        thread: ThreadId,
    ) -> Option<Vec<Touch>> {
        let mut touches = Vec::new();
        for instance in prover.encoder.instances(self.program.event(event).site, thread) {
            let bytes = prover.encoder.value(access.bytes, instance.view);
            let targets = prover.encoder.targets(access.address, instance.view)?.into_iter();
            let point = Point { event, instance };
            touches.extend(targets.filter(|target| target.root == root).map(|target| Touch { point, target, bytes }));
        }
        Some(touches)
    }

    fn prove_pair(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        ordering: &Ordering<'_, 'p, 'u>,
        earlier: &Party,
        later: &Party,
    ) {
        let (node, open_before) = (self.program.event(later.event).site.node, prover.suspects.len());
        for first in &earlier.touches[0] {
            for second in &later.touches[1] {
                let violation = self.race_between(prover, ordering, [earlier, later], [first, second]);
                let views = [first, second].map(|touch| touch.point.instance.view);
                if violation != Formula::FALSE {
                    prover.rule_out(violation, &views, self.blame(&[earlier.event, later.event]), node);
                }
                if prover.suspects.len() > open_before || self.gives_up_at(prover, node) {
                    return;
                }
            }
        }
    }

    fn race_between(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        ordering: &Ordering<'_, 'p, 'u>,
        [earlier, later]: [&Party; 2],
        [first, second]: [&Touch; 2],
    ) -> Formula {
        let (a, b) = (earlier.access, later.access);
        let threads = [first, second].map(|touch| prover.encoder.thread_of(touch.point.instance.view));
        let mut orders = vec![ordering.unordered(prover, first.point, second.point)];
        // The two threads are interchangeable, so an access and itself need only one order.
        if earlier.event != later.event {
            orders.push(ordering.unordered(prover, second.point, first.point));
        }
        let unordered = prover.encoder.logic.any(orders);
        if unordered == Formula::FALSE {
            return unordered;
        }
        let spans = [first, second].map(|touch| {
            let given = prover.encoder.logic.all([touch.target.when, touch.point.instance.reached]);
            Span { start: prover.encoder.logic.recombined(touch.target.offset), length: touch.bytes, given }
        });
        let mut conditions = Vec::new();
        // A block's collective is taken to use all of the variable that its storage is in.
        let is_bounded = |party: &&Party| {
            party.access.kind != AccessKind::Collective || self.lanes_of_collective(party.event).is_some()
        };
        if [earlier, later].iter().all(is_bounded) {
            conditions.push(prover.overlap(spans));
        }
        let logic = &mut prover.encoder.logic;
        let memory = if threads[1] == ThreadId::OTHER { Memory::Global } else { Memory::Shared };
        let stores_same = [a.kind, b.kind] == [AccessKind::Write; 2]
            && a.completion.or(b.completion).is_none()
            && (a.bytes, a.value) == (b.bytes, b.value)
            && a.value.is_some_and(|value| self.is_same_everywhere(value, memory));
        if stores_same {
            let distance = logic.subtract(first.target.offset, second.target.offset);
            // Stores that are aligned to their size overlap wholly or not at all.
            let is_aligned = logic
                .value(first.bytes)
                .is_some_and(|bytes| bytes > 0 && logic.polynomial(distance).split(&[], bytes).1.terms().is_empty());
            conditions.push(if is_aligned { Formula::FALSE } else { logic.differ([(distance, Int::ZERO)]) });
        }
        conditions.extend(spans.map(|span| span.given));
        let meet = logic.all(conditions);
        if meet == Formula::FALSE {
            return meet;
        }
        let rivals = self.are_rivals(prover, [earlier, later], [first, second], threads);
        prover.encoder.logic.all([meet, rivals, unordered])
    }

    /// That two threads are such that their accesses can conflict at all.
    fn are_rivals(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        parties: [&Party; 2],
        touches: [&Touch; 2],
        threads: [ThreadId; 2],
    ) -> Formula {
        let limits = self.program.unit.limits();
        let mut at_once = if parties[0].event == parties[1].event { Formula::TRUE } else { Formula::FALSE };
        let [first, second] = touches.map(|touch| prover.encoder.iterations_of(touch.point.instance.view).to_vec());
        for ((_, a), (_, b)) in first.into_iter().zip(second) {
            let is_same = prover.encoder.logic.equal(a, b);
            at_once = prover.encoder.logic.all([at_once, is_same]);
        }
        let paths = parties.map(|party| self.program.event(party.event).site.path);
        let together = match parties.map(|party| party.access.kind) {
            [AccessKind::Atomic, AccessKind::Atomic] => prover.in_same_block(threads),
            [AccessKind::Collective, AccessKind::Collective] => {
                let members =
                    self.lanes_of_collective(parties[0].event).map(|lanes| prover.in_same_tile(threads, lanes));
                prover.encoder.logic.all(members.into_iter().chain([at_once]))
            }
            // The arms of a branch run in either order.
            _ if limits.is_lockstep && !self.program.exclude_each_other(paths[0], paths[1]) => {
                prover.assume(Assumption::Lockstep);
                let parts = [prover.in_same_tile(threads, limits.warp_size as u32), prover.encoder.logic.not(at_once)];
                prover.encoder.logic.all(parts)
            }
            _ => Formula::FALSE,
        };
        let parts =
            [prover.are_different(threads), prover.encoder.logic.not(together), self.have_one_winner(prover, threads)];
        let of_two_threads = prover.encoder.logic.all(parts);
        let lasts_until = |copy: &Party, other: &Party| copy.lifetime.contains(&other.event.index());
        if lasts_until(parties[0], parties[1]) || lasts_until(parties[1], parties[0]) {
            let is_another_access = prover.encoder.logic.not(at_once);
            let different = prover.are_different(threads);
            return prover.encoder.logic.any([different, is_another_access]);
        }
        of_two_threads
    }
}
