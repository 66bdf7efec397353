//! Happens-before within one run, and the conflicts between the accesses that it does not order.
//!
//! Each access is stamped with the barriers that its thread has passed. An earlier access happens before a later one if they
//! are of one thread, or if a barrier that holds both threads lies between. So after a barrier of a tile of four, thread 1
//! may read what thread 0 wrote, while thread 5 conflicts with it.

use super::mask::Mask;
use super::values::Lanes;
use super::{Conflict, Missing, Simulation, Touch};
use crate::analysis::program::{AccessKind, EventId, LoopId, ObjectId};
use crate::analysis::search::Taint;
use rustc_hash::FxHashMap;

/// The most earlier events that one event is recorded to conflict with.
const MAX_PARTNERS: usize = 4;
/// A tile has from 1 to 1,024 threads.
const TILE_WIDTHS: usize = 11;

/// One access by all the threads that make it.
pub(super) struct Execution {
    pub(super) event: EventId,
    pub(super) kind: AccessKind,
    pub(super) address: Lanes,
    pub(super) value: Option<Lanes>,
    pub(super) mask: Mask,
    pub(super) condition_taint: Taint,
    pub(super) block: usize,
    pub(super) phase: u32,
    /// The cluster of its block, and the barriers of that cluster which the block had passed.
    pub(super) cluster: (Option<[i64; 3]>, u32),
    pub(super) is_for_block_only: bool,
    pub(super) iteration: Option<usize>,
}

/// One thread's part in an execution. Executions are numbered from 1, so the default stands for none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    pub(super) execution: u32,
    pub(super) lane: u16,
}

/// What is remembered of one element's accesses: the last write, and two reads that are as far apart as possible.
#[derive(Clone, Copy, Default)]
pub(super) struct Shadow {
    pub(super) write: Stamp,
    /// In global memory, the first write that a later one replaced. Other blocks may still run into it.
    pub(super) overwritten: Stamp,
    reads: [Stamp; 2],
    pub(super) value: i64,
}

#[derive(Default)]
pub(super) struct History {
    executions: Vec<Execution>,
    /// The executions of this block up to this one are before a barrier of the block.
    barrier_at: u32,
    first_of_block: u32,
    /// For each thread, the last execution before a barrier of its tile of `2^k` threads, for each `k`.
    tile_barrier_at: Vec<[u32; TILE_WIDTHS]>,
    /// The number of barriers of the whole grid that the block has passed.
    pub(super) phase: u32,
    pub(super) cluster: Option<[i64; 3]>,
    pub(super) cluster_phase: u32,
    /// For each proxy fence, the last execution before it.
    proxy_fences: Vec<u32>,
    /// A tree of iterations: each is a loop, its count, and the iteration around it.
    iterations: Vec<(LoopId, i64, Option<usize>)>,
    pub(super) iteration: Option<usize>,
    /// The positions in the run's conflicts of those of each event.
    partners: FxHashMap<EventId, Vec<usize>>,
}

impl History {
    pub(super) fn start_block(&mut self, lanes: usize, cluster: Option<[i64; 3]>) {
        (self.cluster, self.cluster_phase) = (cluster, 0);
        self.block_barrier();
        (self.first_of_block, self.phase) = (self.barrier_at + 1, 0);
        self.tile_barrier_at = vec![[0; TILE_WIDTHS]; lanes];
    }

    pub(super) fn block_barrier(&mut self) {
        self.barrier_at = self.executions.len() as u32;
    }

    /// The last execution before the block's latest barrier, and the last of all.
    pub(super) fn positions(&self) -> (u32, u32) {
        (self.barrier_at, self.executions.len() as u32)
    }

    pub(super) fn proxy_fence(&mut self) {
        self.proxy_fences.push(self.executions.len() as u32);
    }

    /// Whether a proxy fence may lie between a write and a later read. One that is run first is in another branch, as a
    /// consumer's is, and then any fence may.
    pub(super) fn may_be_fenced(&self, write: u32, read: u32) -> bool {
        self.proxy_fences.iter().any(|fence| read < write || (write..read).contains(fence))
    }

    pub(super) fn tile_barrier(&mut self, width: usize, lanes: &Mask) {
        let now = self.executions.len() as u32;
        let level = (width.max(1).ilog2() as usize).min(TILE_WIDTHS - 1);
        lanes.lanes().for_each(|lane| self.tile_barrier_at[lane][level] = now);
    }

    /// Whether two threads of the running block have both passed a barrier of a tile that holds them, since an execution.
    fn tile_orders(&self, [a, b]: [usize; 2], execution: u32) -> bool {
        let has_passed = |level: usize| self.tile_barrier_at[a][level].min(self.tile_barrier_at[b][level]) >= execution;
        (0..TILE_WIDTHS).any(|level| a >> level == b >> level && has_passed(level))
    }

    pub(super) fn enter(&mut self, id: LoopId, count: i64) {
        self.iterations.push((id, count, self.iteration));
        self.iteration = Some(self.iterations.len() - 1);
    }

    pub(super) fn leave(&mut self) {
        self.iteration = self.iteration.and_then(|index| self.iterations[index].2);
    }

    /// Returns the execution's number.
    pub(super) fn add(&mut self, execution: Execution) -> u32 {
        self.executions.push(execution);
        self.executions.len() as u32
    }

    pub(super) fn execution(&self, number: u32) -> &Execution {
        &self.executions[number as usize - 1]
    }

    /// Whether an earlier access is known to be over, for a thread of the running block.
    #[inline]
    fn is_over(&self, earlier: Stamp, lane: u16) -> bool {
        if earlier.execution >= self.first_of_block {
            return earlier.execution <= self.barrier_at || earlier.lane == lane;
        }
        earlier.execution == 0 || {
            let Execution { phase, cluster: (cluster, cluster_phase), .. } = *self.execution(earlier.execution);
            phase != self.phase || cluster == self.cluster && cluster_phase != self.cluster_phase
        }
    }

    /// Notes a read, and says whether the last write may conflict with it.
    #[inline]
    pub(super) fn read(&self, shadow: &mut Shadow, stamp: Stamp) -> bool {
        let [latest, other] = shadow.reads;
        let is_far = latest.execution < self.first_of_block || latest.lane / 32 != stamp.lane / 32;
        if !self.is_over(latest, stamp.lane)
            && (is_far && other.execution >= self.first_of_block || self.is_over(other, stamp.lane))
        {
            shadow.reads[1] = latest;
        }
        shadow.reads[0] = stamp;
        !self.is_over(shadow.write, stamp.lane)
    }
}

/// The element that an access is of.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub(super) shared: Option<ObjectId>,
    pub(super) offset: i64,
}

impl Simulation<'_, '_> {
    /// Compares a write with the earlier accesses of its element, and returns what is then remembered of that.
    pub(super) fn write(&mut self, mut shadow: Shadow, stamp: Stamp, value: i64, element: Element) -> Shadow {
        let is_over = self.history.is_over(shadow.write, stamp.lane);
        // Storing what is there already changes nothing, but for a thread that stored something else before.
        if shadow.write.execution != 0 && shadow.value == value {
            if shadow.overwritten.execution < self.history.first_of_block
                && !self.history.is_over(shadow.overwritten, stamp.lane)
            {
                self.compare(shadow.overwritten, stamp, element);
            }
            return if is_over { shadow } else { Shadow { write: stamp, ..shadow } };
        }
        if element.shared.is_none() && shadow.overwritten.execution == 0 {
            shadow.overwritten = shadow.write;
        }
        if !is_over {
            self.compare(shadow.write, stamp, element);
        }
        for read in shadow.reads {
            if !self.history.is_over(read, stamp.lane) {
                self.compare(read, stamp, element);
            }
        }
        // A plain write stays in view behind its own thread's atomic update, since other threads' updates meet it.
        let is_plain = |earlier: Stamp| {
            earlier.execution > self.history.barrier_at
                && self.history.execution(earlier.execution).kind != AccessKind::Atomic
        };
        if is_plain(shadow.write) && self.history.execution(stamp.execution).kind == AccessKind::Atomic {
            return Shadow { value, ..shadow };
        }
        // Two threads of one atomic operation are kept, so that a later read by either meets the other.
        if !is_over
            && self.history.execution(stamp.execution).kind == AccessKind::Atomic
            && shadow.write.lane < stamp.lane
        {
            return Shadow { value, ..shadow };
        }
        (shadow.write, shadow.value) = (stamp, value);
        shadow
    }

    /// Records a conflict between two accesses that no barrier of the block orders, unless they are harmless.
    pub(super) fn compare(&mut self, earlier: Stamp, later: Stamp, element: Element) {
        let history = &self.history;
        let (first, second) = (history.execution(earlier.execution), history.execution(later.execution));
        let (a, b) = (usize::from(earlier.lane), usize::from(later.lane));
        let is_same_block = first.block == second.block;
        let is_within_warp = is_same_block && a / self.limits.warp_size == b / self.limits.warp_size;
        let is_ordered = is_same_block && history.tile_orders([a, b], earlier.execution)
            || is_within_warp
                && self.limits.is_lockstep
                && earlier.execution != later.execution
                && first.address.numbers != second.address.numbers;
        match self.ticket_orders(earlier) {
            None if !is_ordered => self.record_conflict(earlier, later, element, Missing::Barrier),
            Some(false) if first.kind.writes() && second.kind == AccessKind::Read => {
                self.record_conflict(earlier, later, element, Missing::BarrierBeforeTicket)
            }
            _ => {}
        }
    }

    /// Whether two accesses are plain stores of one value to one address, so that their order changes nothing.
    pub(super) fn store_the_same(&self, stamps: [Stamp; 2]) -> bool {
        let [first, second] = stamps.map(|stamp| {
            let made = self.history.execution(stamp.execution);
            let value = made.value.filter(|_| made.kind == AccessKind::Write)?;
            Some([made.address, value].map(|lanes| self.vectors.get(lanes.numbers, stamp.lane.into())))
        });
        first.is_some() && first == second
    }

    pub(super) fn forget_conflicts(&mut self) {
        self.run.conflicts.clear();
        self.history.partners.clear();
    }

    pub(super) fn record_conflict(&mut self, earlier: Stamp, later: Stamp, element: Element, missing: Missing) {
        let history = &self.history;
        let (first, second) = (history.execution(earlier.execution), history.execution(later.execution));
        let (a, b) = (usize::from(earlier.lane), usize::from(later.lane));
        let is_same_block = first.block == second.block;
        let is_within_warp = is_same_block && a / self.limits.warp_size == b / self.limits.warp_size;
        if (missing == Missing::Barrier || first.event == second.event)
            && self.is_harmless(first, second, [a, b], is_within_warp)
        {
            return;
        }
        let known = history.partners.get(&second.event).map_or(&[][..], Vec::as_slice);
        let position = known.iter().copied().find(|position| self.run.conflicts[*position].first.event == first.event);
        let mut threads_hit = 1;
        if let Some(position) = position {
            let known = &mut self.run.conflicts[position];
            known.threads_hit += 1;
            threads_hit = known.threads_hit;
            // A conflict between warps shows more than one within a warp.
            if !known.is_within_warp || is_within_warp {
                return;
            }
        } else if known.len() >= MAX_PARTNERS {
            return;
        }
        let conflict = Conflict {
            first: self.touch(first, a),
            second: self.touch(second, b),
            shared: element.shared,
            offset: element.offset,
            is_within_warp,
            missing,
            is_across_iterations: is_same_block && earlier.execution != later.execution && first.event >= second.event,
            threads_hit,
            threads_active: second.mask.len(),
        };
        match position {
            Some(position) => self.run.conflicts[position] = conflict,
            None => {
                self.history.partners.entry(conflict.second.event).or_default().push(self.run.conflicts.len());
                self.run.conflicts.push(conflict);
            }
        }
    }

    fn is_harmless(&self, first: &Execution, second: &Execution, [a, b]: [usize; 2], is_within_warp: bool) -> bool {
        let is_same_element = |execution: &Execution| {
            execution.mask.contains(a)
                && execution.mask.contains(b)
                && self.vectors.get(execution.address.numbers, a) == self.vectors.get(execution.address.numbers, b)
        };
        let is_equal = |execution: &Execution| {
            execution
                .value
                .is_some_and(|value| self.vectors.get(value.numbers, a) == self.vectors.get(value.numbers, b))
        };
        let is_same_block = first.block == second.block;
        // A reduction gives the lanes of a warp one result, and two warps the same one only if they start alike.
        let may_be_equal = |execution: &Execution| {
            let twin = b - b % self.limits.warp_size + a % self.limits.warp_size;
            let starts_alike = |value: Lanes| {
                let [own, other] =
                    [a, twin.min(self.vectors.lanes - 1)].map(|lane| self.vectors.get(value.numbers, lane));
                own == other
            };
            execution.value.is_none_or(|value| {
                value.taint.has(Taint::UNDEFINED) || value.taint.has(Taint::EXCHANGED) && starts_alike(value)
            })
        };
        match (first.kind, second.kind) {
            (AccessKind::Atomic, AccessKind::Atomic) => {
                is_same_block || !(first.is_for_block_only || second.is_for_block_only) || first.cluster.0.is_some()
            }
            (AccessKind::Collective, AccessKind::Collective) => std::ptr::eq(first, second),
            // The reader stored the same value there itself.
            (AccessKind::Write, AccessKind::Read) => {
                is_same_block && is_same_element(first) && (is_equal(first) || may_be_equal(first))
            }
            // All lanes store the result of one reduction.
            (AccessKind::Write, AccessKind::Write) => {
                first.event == second.event && may_be_equal(second) && (is_same_block || second.value.is_none())
            }
            (_, AccessKind::Update) => is_within_warp && is_same_element(second) && may_be_equal(second),
            _ => false,
        }
    }

    fn touch(&self, execution: &Execution, lane: usize) -> Touch {
        let around = std::iter::successors(execution.iteration, |index| self.history.iterations[*index].2);
        Touch {
            event: execution.event,
            thread: self.thread_of(execution.block, lane),
            address_taint: execution.address.taint,
            condition_taint: execution.condition_taint,
            iterations: around
                .map(|index| (self.history.iterations[index].0, self.history.iterations[index].1))
                .collect(),
        }
    }
}
