//! The accesses of a replay. Each is compared with the last write of its bytes, and a write also with the reads since.

use super::{End, Schedule};
use crate::analysis::program::{AccessKind, Completion, ObjectId};
use crate::analysis::simulate::Missing;
use crate::analysis::simulate::conflicts::{Element, Stamp};
use crate::analysis::simulate::mask::Mask;
use crate::analysis::simulate::trace::{Operation, Step};
use rustc_hash::FxHashMap;

/// No GPU has more shared memory for a block.
const MAX_SHARED_BYTES: i64 = 320 << 10;

#[derive(Clone, Copy)]
struct Touch {
    stamp: Stamp,
    party: usize,
    /// Its position among the schedule's ends.
    end: usize,
    kind: AccessKind,
    is_async: bool,
    needs_proxy_fence: bool,
}

#[derive(Clone, Default)]
struct Cell {
    write: Option<Touch>,
    /// The reads and the atomic operations since.
    others: Vec<Touch>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// By the block that has the object.
    cells: FxHashMap<(usize, ObjectId), Vec<Cell>>,
    /// The accesses of another block's memory, each with that block.
    of_peers: Vec<(Touch, usize)>,
    pub(super) touched: usize,
}

impl Schedule<'_, '_, '_> {
    /// Whether all threads of a party know that an access is over. `lane` is one that may know of its own.
    fn is_over(&self, earlier: Touch, party: usize, lane: Option<u16>) -> bool {
        let clock = &self.parties[party].clock;
        match self.ends[earlier.end] {
            End::At(position) => {
                clock.positions[earlier.party] >= position || (earlier.party, Some(earlier.stamp.lane)) == (party, lane)
            }
            End::Phases(barrier, count) => clock.ended(barrier) >= count,
            End::NotYet => false,
        }
    }

    /// Returns whether the party gets past the access. `None` if its barrier is not followed.
    pub(super) fn access(&mut self, party: usize, step: &Step, lanes: &Mask) -> Option<bool> {
        let Operation::Access { execution, object, bytes, peer, completion } = step.operation else { return None };
        let made = self.simulation.history.execution(execution);
        let (kind, offsets, unit) = (made.kind, made.address.numbers, self.simulation.plan.unit);
        let end = match completion {
            None => End::At(self.parties[party].position as u32 + 1),
            Some(Completion::InGroup(queue)) => {
                self.parties[party].pending.entry(queue).or_default().open.push(self.ends.len());
                End::NotYet
            }
            Some(Completion::AtBarrier(place, counting)) => {
                let Some(barrier) = self.ready_barrier(party, step, place, lanes.lanes().next()?)? else {
                    return Some(false);
                };
                let total = lanes.lanes().map(|lane| self.simulation.vectors.get(bytes, lane)).sum();
                // The barrier counts the bytes that a copy writes, and not those that it reads.
                self.attach_copy(
                    barrier,
                    if kind.writes() { counting } else { crate::analysis::program::Counting::Nothing },
                    total,
                )
            }
        };
        self.ends.push(end);
        for lane in lanes.lanes() {
            let [offset, length] = [offsets, bytes].map(|numbers| self.simulation.vectors.get(numbers, lane));
            let owner = peer.map_or(step.block, |rank| self.simulation.vectors.get(rank, lane) as usize);
            if !(0..=MAX_SHARED_BYTES).contains(&offset)
                || !(0..=MAX_SHARED_BYTES).contains(&length)
                || offset % unit != 0
            {
                self.result.is_exact = false;
                continue;
            }
            let stamp = Stamp { execution, lane: lane as u16 };
            let (is_async, needs_proxy_fence) =
                (completion.is_some(), completion.is_some_and(|end| end.needs_proxy_fence()));
            let touch = Touch { stamp, party, end: self.ends.len() - 1, kind, is_async, needs_proxy_fence };
            self.memory.of_peers.extend((owner != step.block).then_some((touch, owner)));
            let range = (offset / unit) as usize..((offset + length + unit - 1) / unit) as usize;
            let mut cells = self.memory.cells.remove(&(owner, object)).unwrap_or_default();
            cells.resize(cells.len().max(range.end), Cell::default());
            self.memory.touched += range.len();
            let mut compared = None;
            for index in range {
                self.touch(
                    &mut cells[index],
                    touch,
                    Element { shared: Some(object), offset: index as i64 * unit },
                    &mut compared,
                );
            }
            self.memory.cells.insert((owner, object), cells);
        }
        Some(true)
    }

    /// `compared` is the last access that this one was found to conflict with, since a wide one meets it again and again.
    fn touch(&mut self, cell: &mut Cell, touch: Touch, element: Element, compared: &mut Option<(u32, u16)>) {
        let is_plain_write = touch.kind.writes() && touch.kind != AccessKind::Atomic;
        let rivals = cell.others.iter().filter(|other| is_plain_write || other.kind != touch.kind);
        for &earlier in cell.write.iter().chain(rivals) {
            let key = Some((earlier.stamp.execution, earlier.stamp.lane));
            if !self.is_over(earlier, touch.party, Some(touch.stamp.lane)) && std::mem::replace(compared, key) != key {
                self.result.has_unordered_accesses = true;
                if !earlier.is_async && !touch.is_async && self.simulation.store_the_same([earlier.stamp, touch.stamp])
                {
                    continue;
                }
                // A reader finds the access that comes first in the source easier to take for the earlier one.
                let (first, second) =
                    if earlier.stamp.execution <= touch.stamp.execution { (earlier, touch) } else { (touch, earlier) };
                let is_unwaited = earlier.is_async && !matches!(self.ends[earlier.end], End::At(_));
                let missing = if is_unwaited { Missing::Wait } else { Missing::Barrier };
                self.simulation.record_conflict(first.stamp, second.stamp, element, missing);
            }
        }
        if let Some(write) = cell.write.filter(|write| touch.needs_proxy_fence && !write.is_async && !is_plain_write)
            && self.is_over(write, touch.party, Some(touch.stamp.lane))
            && !self.simulation.history.may_be_fenced(write.stamp.execution, touch.stamp.execution)
        {
            self.result.has_unordered_accesses = true;
            self.simulation.record_conflict(write.stamp, touch.stamp, element, Missing::ProxyFence);
        }
        if is_plain_write {
            cell.write = Some(touch);
            cell.others.clear();
            return;
        }
        // Of one party's reads, the latest by two different threads stand for all.
        let is_alike = |other: &Touch| {
            (other.party, other.kind, other.is_async) == (touch.party, touch.kind, false) && !touch.is_async
        };
        let same_thread = cell.others.iter().position(|other| is_alike(other) && other.stamp.lane == touch.stamp.lane);
        let oldest = || {
            cell.others
                .iter()
                .position(is_alike)
                .filter(|_| cell.others.iter().filter(|other| is_alike(other)).count() > 1)
        };
        if let Some(outdated) = same_thread.or_else(oldest) {
            cell.others.remove(outdated);
        }
        cell.others.push(touch);
    }

    /// A block's shared memory is gone once its threads have returned, so one of them must wait for each peer's access.
    pub(super) fn find_abandoned_peers(&mut self) {
        let is_abandoned = |(touch, owner): &&(Touch, usize)| {
            let mut owners = (0..self.parties.len()).filter(|party| self.parties[*party].block == *owner);
            *owner < self.simulation.scenario.blocks.len() && !owners.any(|party| self.is_over(*touch, party, None))
        };
        self.result.abandoned = self.memory.of_peers.iter().find(is_abandoned).map(|(touch, _)| {
            let made = self.simulation.history.execution(touch.stamp.execution);
            (made.event, self.simulation.thread_of(made.block, touch.stamp.lane.into()))
        });
    }
}
