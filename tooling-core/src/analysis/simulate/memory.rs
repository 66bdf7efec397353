//! Accesses: their bounds and their memory, and what those of global and local memory store and load.

use super::conflicts::{Element, Execution, Shadow, Stamp};
use super::mask::Mask;
use super::shared::{MAX_SHARED_BYTES, Shared};
use super::values::Lanes;
use super::vectors::Numbers;
use super::{Active, GarbageUse, Misaligned, Overrun, Simulation};
use crate::analysis::program::{Access, AccessKind, Action, Batches, EventId, Expr, ObjectId, ObjectKind, Term};
use crate::analysis::search::{SHARED_SPACING_BITS, Taint, mix};
use crate::ir::Sort;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most elements of global memory that a run remembers.
const MAX_GLOBAL_ELEMENTS: usize = 20_000;
/// The most elements that one access of global memory is split into.
const MAX_GLOBAL_PARTS: i64 = 16;

/// An asynchronous copy that is not known to be done.
struct Copy {
    event: EventId,
    access: Access,
    address: Lanes,
    active: Active,
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) shared: FxHashMap<ObjectId, Shared>,
    /// Any shared object may have been written unseen.
    pub(super) is_uncertain: bool,
    /// What each thread's own arrays hold at offsets that are the same in all threads.
    local: FxHashMap<ObjectId, FxHashMap<i64, (i64, Lanes)>>,
    global: FxHashMap<i64, Shadow>,
    /// How often the running block has stored to each address of global memory, by the address as the source computes it.
    stores: FxHashMap<Term, i64>,
    open_batch: Vec<Copy>,
    batches: Vec<Vec<Copy>>,
}

impl Memory {
    pub(super) fn start_block(&mut self) {
        *self = Self { global: std::mem::take(&mut self.global), ..Self::default() };
    }

    pub(super) fn commit_copies(&mut self) {
        self.batches.push(std::mem::take(&mut self.open_batch));
    }

    pub(super) fn forget_copies(&mut self) {
        self.batches.iter_mut().for_each(Vec::clear);
    }
}

impl Simulation<'_, '_> {
    /// Notes the writes among some events that may happen unseen: those that data decides, or with `all` every one.
    pub(super) fn pass_over(&mut self, events: Range<usize>, all: bool) {
        for index in events {
            let plan = self.plan.events[index - self.plan.start.events];
            let is_write =
                || matches!(self.program.events[index].action, Action::Access(Access { replaces: true, .. }));
            if plan.is_uncertain || all && is_write() {
                match plan.object {
                    Some(object) if self.program.object(object).kind.is_shared() => {
                        self.memory.shared.entry(object).or_default().may_be_written = true
                    }
                    Some(object) => _ = self.memory.local.remove(&object),
                    None => self.memory.is_uncertain |= plan.is_uncertain || self.plan.has_unknown_shared,
                }
            } else if let (Action::Escape { .. }, Some(object)) = (&self.program.events[index].action, plan.object) {
                self.memory.local.remove(&object);
            }
        }
    }

    pub(super) fn finish_copies(&mut self, batches: Batches) {
        let pending = self.memory.batches.len();
        let done = match batches {
            Batches::All => {
                self.memory.commit_copies();
                pending + 1
            }
            Batches::AllButLast(count) => pending.saturating_sub(count),
            Batches::Oldest => pending.min(1),
        };
        for copy in self.memory.batches.drain(..done).flatten().collect::<Vec<_>>() {
            self.access_at(copy.event, &copy.access, copy.address, &copy.active);
        }
    }

    pub(super) fn access(&mut self, id: EventId, access: &Access, active: &Active) {
        let address = self.value(access.address);
        self.run.taint = self.run.taint | address.taint;
        self.check_alignment(id, access, address, active);
        if access.completion.is_some() && access.kind.writes() && self.trace.is_none() {
            self.memory.open_batch.push(Copy { event: id, access: *access, address, active: *active });
        }
        self.note_garbage(id, address, active);
        self.access_at(id, access, address, active);
    }

    fn check_alignment(&mut self, id: EventId, access: &Access, address: Lanes, active: &Active) {
        let alignment = access.alignment as i64;
        if alignment < 2 || address.is_hash || self.run.misaligned.iter().any(|known| known.event == id) {
            return;
        }
        let (bytes, vectors) = (self.value(access.bytes).numbers, &self.vectors);
        let remainder = |lane: usize| vectors.get(address.numbers, lane) & (alignment - 1);
        if let Some(lane) = active.mask.lanes().find(|lane| remainder(*lane) != 0 && vectors.get(bytes, *lane) != 0) {
            let seen = Misaligned {
                event: id,
                thread: self.thread(lane),
                remainder: remainder(lane),
                taint: address.taint | active.taint,
            };
            self.run.misaligned.push(seen);
        }
    }

    fn note_garbage(&mut self, id: EventId, used: Lanes, active: &Active) {
        let (Some(garbage), Some(lane)) =
            (used.garbage, self.values.garbage_lanes(used.garbage).and(&active.mask).lanes().next())
        else {
            return;
        };
        let source = self.values.sources[garbage.source as usize];
        if !self.run.garbage_uses.iter().any(|known| known.source.event == source.event) {
            self.run.garbage_uses.push(GarbageUse {
                source,
                event: id,
                thread: self.thread(lane),
                taint: active.taint,
            });
        }
    }

    fn start_of(&mut self, object: ObjectId) -> i64 {
        self.program.terms.find(Expr::Address(object), Sort::Pointer).map_or(0, |address| self.fixed.number(address))
    }

    fn access_at(&mut self, id: EventId, access: &Access, address: Lanes, active: &Active) {
        // What is not followed is loaded as a value that depends only on the address.
        let ticket = Taint::SCHEDULE.when(access.is_volatile || access.kind == AccessKind::Atomic);
        let loaded = Lanes { is_hash: true, garbage: None, ..address.tainted(ticket | Taint::LOADED) };
        self.set_outcome(id, loaded);
        if access.kind == AccessKind::Atomic {
            let tickets = self.vectors.lane_numbers().with_offset(mix(self.work as i64, self.block as i64));
            let result = self.draw_ticket(id, active).unwrap_or(Lanes { numbers: tickets, ..loaded });
            self.set_outcome(id, result);
        }
        if let Some(object) = self.plan.events[id.index() - self.plan.start.events].object {
            return self.access_object(id, access, object, address, active);
        }
        let mut remaining = active.mask;
        for &object in &self.plan.shared_objects {
            let start = self.start_of(object);
            let is_near = |lane: &usize| {
                self.vectors.get(address.numbers, *lane).wrapping_sub(start).unsigned_abs()
                    < 1 << (SHARED_SPACING_BITS - 1)
            };
            let (least, greatest) = self.vectors.bounds(address.numbers);
            let may_be_near = least < 1 << 32 && greatest > 0;
            let mask: Mask = if may_be_near { remaining.lanes().filter(is_near).collect() } else { Mask::NONE };
            if !mask.is_empty() {
                remaining = remaining.without(&mask);
                self.access_object(id, access, object, address, &Active { mask, ..*active });
            }
        }
        if !remaining.is_empty() {
            self.access_global(id, access, address, &Active { mask: remaining, ..*active });
        }
    }

    fn access_object(&mut self, id: EventId, access: &Access, object: ObjectId, address: Lanes, active: &Active) {
        let offsets = address.numbers.with_offset(address.numbers.offset.wrapping_sub(self.start_of(object)));
        let bytes = self.value(access.bytes).numbers.offset.clamp(0, MAX_SHARED_BYTES);
        let mut active = *active;
        let overrun = Overrun {
            event: id,
            thread: self.thread(0),
            object,
            offset: 0,
            bytes,
            size: 0,
            is_of_field: false,
            address_taint: address.taint,
            condition_taint: active.taint,
        };
        if let Some((index, length)) = access.field {
            let (index, scale) = (self.value(index).numbers, Numbers::uniform(bytes));
            let offsets = self.vectors.binary(crate::ir::BinaryOp::Mul, Sort::LONG, index, scale).0;
            active.mask = self.within_bounds(
                offsets,
                &active.mask,
                Overrun { size: length as i64 * bytes, is_of_field: true, ..overrun },
            );
        }
        let kind = self.program.object(object).kind;
        if let Some(size) = self.program.object(object).bytes.and_then(|size| self.fixed.exact(size)) {
            let inside = self.within_bounds(
                offsets,
                &active.mask,
                Overrun { size: size.min(i64::MAX.into()) as i64, ..overrun },
            );
            // The size of dynamic shared memory may rest on inputs that were chosen too small.
            if !matches!(kind, ObjectKind::DynamicShared(_)) {
                active.mask = inside;
            }
        }
        match kind {
            _ if kind.is_shared() => {
                self.access_shared(id, access, object, Lanes { numbers: offsets, ..address }, bytes, &active)
            }
            ObjectKind::LocalArray(_) => self.access_local(id, access, object, offsets, bytes, &active),
            _ => self.access_global(id, access, address, &active),
        }
    }

    /// The lanes whose access is within the size. The first of the others is recorded.
    fn within_bounds(&mut self, offsets: Numbers, lanes: &Mask, overrun: Overrun) -> Mask {
        let (least, greatest) = self.vectors.bounds(offsets);
        if least >= 0 && greatest + i128::from(overrun.bytes) <= overrun.size.into() {
            return *lanes;
        }
        let inside: Mask = lanes
            .lanes()
            .filter(|lane| (0..=overrun.size - overrun.bytes).contains(&self.vectors.get(offsets, *lane)))
            .collect();
        if let Some(lane) = lanes.without(&inside).lanes().next()
            && !self.run.overruns.iter().any(|known| known.event == overrun.event)
        {
            self.run.overruns.push(Overrun {
                thread: self.thread(lane),
                offset: self.vectors.get(offsets, lane),
                ..overrun
            });
        }
        inside
    }

    /// What an access stores. A write under a condition that is garbage stores garbage.
    pub(super) fn stored(&mut self, access: &Access, active: &Active) -> Option<Lanes> {
        let value = self.value(access.value?);
        Some(Lanes { garbage: self.values.either(value.garbage, active.condition.garbage), ..value })
    }

    pub(super) fn begin(
        &mut self,
        id: EventId,
        access: &Access,
        address: Lanes,
        value: Option<Lanes>,
        active: &Active,
    ) -> u32 {
        let (phase, iteration) = (self.history.phase, self.history.iteration);
        let (mask, condition_taint) = (active.mask, active.taint);
        self.history.add(Execution {
            event: id,
            kind: access.kind,
            address,
            value,
            mask,
            condition_taint,
            block: self.block,
            phase,
            cluster: (self.history.cluster, self.history.cluster_phase),
            is_for_block_only: access.is_for_block_only,
            iteration,
        })
    }

    /// What a lane's write leaves in an element. That of an atomic update or an unknown value equals no other.
    pub(super) fn written(&self, access: &Access, value: Option<Lanes>, stamp: Stamp) -> i64 {
        match value {
            Some(value) if access.kind != AccessKind::Atomic || access.replaces => {
                self.vectors.get(value.numbers, stamp.lane.into())
            }
            _ => mix(stamp.execution.into(), stamp.lane.into()),
        }
    }

    fn access_global(&mut self, id: EventId, access: &Access, address: Lanes, active: &Active) {
        let is_watched =
            self.plan.events[id.index() - self.plan.start.events].is_watched && !address.taint.has(Taint::UNDEFINED);
        // A thread that loads again what it has overwritten gets another value.
        if access.kind.writes() {
            *self.memory.stores.entry(access.address).or_default() += 1;
        } else if let Some(&stores) = self
            .memory
            .stores
            .get(&access.address)
            .filter(|_| !self.plan.events[id.index() - self.plan.start.events].is_relevant)
        {
            let loaded = self.values.outcomes[id.index() - self.plan.start.events];
            self.set_outcome(
                id,
                Lanes {
                    numbers: loaded.numbers.with_offset(loaded.numbers.offset.wrapping_add(mix(stores, 0))),
                    ..loaded
                },
            );
        }
        let value = if is_watched || !self.values.sources.is_empty() { self.stored(access, active) } else { None };
        value.into_iter().for_each(|value| self.note_garbage(id, value, active));
        if !is_watched {
            return;
        }
        let execution = self.begin(id, access, address, value, active);
        let start = self.program.buffer(access.address).map_or(0, |start| self.value(start).numbers.offset);
        let unit = self.plan.events[id.index() - self.plan.start.events].global_unit;
        let bytes = self.value(access.bytes).numbers;
        for lane in active.mask.lanes() {
            let (stamp, first) = (Stamp { execution, lane: lane as u16 }, self.vectors.get(address.numbers, lane));
            for part in 0..(self.vectors.get(bytes, lane) / unit).min(MAX_GLOBAL_PARTS) {
                let at = first.wrapping_add(part * unit);
                let known = self.memory.global.get(&at).copied();
                if known.is_none() && self.memory.global.len() >= MAX_GLOBAL_ELEMENTS * (self.block + 1) {
                    continue;
                }
                let (mut shadow, element) =
                    (known.unwrap_or_default(), Element { shared: None, offset: first.wrapping_sub(start) });
                if access.kind.writes() {
                    shadow = self.write(shadow, stamp, self.written(access, value, stamp), element);
                } else if self.history.read(&mut shadow, stamp) {
                    self.compare(shadow.write, stamp, element);
                } else if shadow.overwritten.execution != 0 && self.ticket_orders(shadow.overwritten) == Some(false) {
                    self.compare(shadow.overwritten, stamp, element);
                }
                self.memory.global.insert(at, shadow);
            }
        }
    }

    fn access_local(
        &mut self,
        id: EventId,
        access: &Access,
        object: ObjectId,
        offsets: Numbers,
        bytes: i64,
        active: &Active,
    ) {
        let known = self
            .memory
            .local
            .get(&object)
            .and_then(|cells| cells.get(&offsets.offset))
            .filter(|(size, _)| *size == bytes && offsets.is_uniform());
        let known = known.map(|(_, value)| *value);
        if !access.kind.writes() {
            let own = self.vectors.lane_numbers().with_offset(mix(self.work as i64, 0));
            return self.set_outcome(
                id,
                known.unwrap_or(Lanes { numbers: own, is_hash: true, taint: Taint::UNDEFINED, garbage: None }),
            );
        }
        let (Some(mut value), true) = (self.stored(access, active), offsets.is_uniform()) else {
            self.memory.local.remove(&object);
            return;
        };
        if !active.condition.numbers.is_uniform()
            && let Some(old) = known
        {
            value = self.choose(active.condition, value, old);
        }
        let cells = self.memory.local.entry(object).or_default();
        if known.is_none() {
            cells.retain(|start, (size, _)| start + *size <= offsets.offset || offsets.offset + bytes <= *start);
        }
        cells.insert(offsets.offset, (bytes, value));
    }
}
