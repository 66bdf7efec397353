//! Accesses of shared memory: what they store and load, and whether what they read was ever written.

use super::conflicts::{Element, Shadow, Stamp};
use super::mask::Mask;
use super::values::Lanes;
use super::{Active, Simulation, Source};
use crate::analysis::program::{Access, AccessKind, Action, EventId, ObjectId};
use crate::analysis::search::{Taint, mix};

/// No GPU has more shared memory for a block.
pub(super) const MAX_SHARED_BYTES: i64 = 256 << 10;

#[derive(Clone, Copy, Default)]
struct Cell {
    shadow: Shadow,
    /// The position among the run's sources of garbage, counted from 1, if the cell holds some.
    garbage: u32,
}

#[derive(Default)]
pub(super) struct Shared {
    cells: Vec<Cell>,
    /// Something may have written any of it, unseen.
    pub(super) may_be_written: bool,
    is_touched: bool,
    /// Whether a value that depends on the order of threads has been stored.
    stored_taint: Taint,
    /// Changes with every write, so that what is loaded after one differs from what was loaded before.
    version: i64,
}

impl Simulation<'_, '_> {
    pub(super) fn access_shared(
        &mut self,
        id: EventId,
        access: &Access,
        object: ObjectId,
        offsets: Lanes,
        bytes: i64,
        active: &Active,
    ) {
        let mut shared = self.memory.shared.remove(&object).unwrap_or_default();
        if offsets.taint.has(Taint::UNDEFINED) {
            shared.may_be_written |= access.kind.writes();
            self.trace
                .iter_mut()
                .for_each(|trace| trace.is_unusable |= access.completion.is_some_and(|end| end.barrier().is_some()));
            self.memory.shared.insert(object, shared);
            return;
        }
        let value = self.stored(access, active);
        let execution = self.begin(id, access, offsets, value, active);
        self.trace_access(id, access, object, execution, active);
        let unit_bits = self.plan.unit.trailing_zeros();
        let count = (bytes >> unit_bits).max(1) as usize;
        let furthest = self.vectors.bounds(offsets.numbers).1.clamp(0, MAX_SHARED_BYTES.into()) as usize;
        shared.cells.resize(shared.cells.len().max((furthest >> unit_bits) + count), Cell::default());

        let may_hit_written = offsets.taint.has(Taint::LOADED) && shared.is_touched;
        let is_certain = !(shared.may_be_written || self.memory.is_uncertain || may_hit_written);
        let (spoiling, mut spoiled) = (self.values.garbage_lanes(value.and_then(|value| value.garbage)), Mask::NONE);
        let mut source = None;
        for lane in active.mask.lanes() {
            let (stamp, offset) = (Stamp { execution, lane: lane as u16 }, self.vectors.get(offsets.numbers, lane));
            if !(0..=MAX_SHARED_BYTES).contains(&offset) {
                continue;
            }
            let (first, element) = ((offset >> unit_bits) as usize, Element { shared: Some(object), offset });
            let cell = shared.cells[first];
            let mut garbage = 0;
            if !access.replaces
                && access.kind != AccessKind::Update
                && is_certain
                && (cell.garbage != 0 || cell.shadow.write.execution == 0)
            {
                garbage = *source.get_or_insert_with(|| {
                    self.garbage_source(id, cell, lane, offset, !shared.is_touched, offsets.taint | active.taint)
                });
                spoiled.insert(lane);
            }
            if !access.kind.writes() {
                for cell in &mut shared.cells[first..first + count] {
                    if self.history.read(&mut cell.shadow, stamp) {
                        self.compare(cell.shadow.write, stamp, element);
                    }
                }
                continue;
            }
            if let Some(stored) = value.and_then(|value| value.garbage)
                && spoiling.contains(lane)
            {
                garbage = stored.source + 1;
            }
            let written = self.written(access, value, stamp);
            for cell in &mut shared.cells[first..first + count] {
                *cell = Cell { shadow: self.write(cell.shadow, stamp, written, element), garbage };
            }
        }
        if access.kind.writes() {
            shared.version = mix(shared.version, execution.into());
            shared.is_touched |= access.replaces;
            shared.may_be_written |= access.kind == AccessKind::Collective;
        }
        let position = id.index() - self.plan.start.events;
        let mut loaded = self.values.outcomes[position];
        if access.kind == AccessKind::Read {
            let hashed = Lanes {
                numbers: offsets.numbers.with_offset(offsets.numbers.offset.wrapping_add(shared.version)),
                ..loaded
            };
            loaded = if self.plan.events[position].is_relevant {
                self.gather(&shared, offsets, bytes, &active.mask).unwrap_or(hashed)
            } else {
                hashed
            };
            loaded.taint = loaded.taint | shared.stored_taint.when(loaded.is_hash);
        } else if let Some(value) = value {
            shared.stored_taint = shared.stored_taint | Taint::SCHEDULE.when(value.taint.has(Taint::SCHEDULE));
        }
        loaded.garbage = source.and_then(|source| self.values.garbage(spoiled, source - 1));
        self.set_outcome(id, loaded);
        self.memory.shared.insert(object, shared);
    }

    /// The number of the source of a cell's garbage, counted from 1. A cell that was never written is a new source.
    fn garbage_source(
        &mut self,
        event: EventId,
        cell: Cell,
        lane: usize,
        offset: i64,
        is_untouched: bool,
        taint: Taint,
    ) -> u32 {
        if cell.garbage == 0 {
            self.values.sources.push(Source { event, thread: self.thread(lane), offset, is_untouched, taint });
            return self.values.sources.len() as u32;
        }
        cell.garbage
    }

    /// The numbers that earlier writes left where some lanes read, if all of them are known.
    fn gather(&mut self, shared: &Shared, offsets: Lanes, bytes: i64, reading: &Mask) -> Option<Lanes> {
        let (mut taint, mut values) = (offsets.taint, vec![0; self.vectors.lanes]);
        let mut last_seen = 0;
        for lane in reading.lanes() {
            let shadow = shared
                .cells
                .get(usize::try_from(self.vectors.get(offsets.numbers, lane) / self.plan.unit).ok()?)?
                .shadow;
            if shadow.write.execution != last_seen || last_seen == 0 {
                last_seen = std::num::NonZero::new(shadow.write.execution)?.get();
                let write = self.history.execution(last_seen);
                let Action::Access(stored) = self.program.event(write.event).action else { return None };
                let value = write.value.filter(|value| !value.is_hash && write.kind != AccessKind::Atomic)?;
                if self.program.terms.value(stored.bytes) != Some(bytes) {
                    return None;
                }
                taint = taint | value.taint | write.condition_taint | write.address.taint;
            }
            values[lane] = shadow.value;
        }
        // Lanes that do not read get a reader's value, so that one which is the same for all readers stays uniform.
        let usual = values[reading.lanes().next()?];
        let numbers = self.vectors.make(|_, lane| if reading.contains(lane) { values[lane] } else { usual });
        Some(Lanes::exactly(numbers).tainted(taint | Taint::LOADED.when(shared.may_be_written)))
    }
}
