//! What a run saw. The questions decide which of it is a fault.

use super::Scenario;
use crate::analysis::program::{EventId, LoopId, ObjectId, PathId};
use crate::analysis::search::Taint;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub block: [i64; 3],
    pub index: [i64; 3],
}

pub struct Run {
    pub scenario: Scenario,
    first_event: usize,
    pub(super) reached: Vec<bool>,
    /// The loops that some thread went through more than twice.
    pub repeated: Vec<LoopId>,
    pub conflicts: Vec<Conflict>,
    pub overruns: Vec<Overrun>,
    /// Threads that miss a barrier of the block.
    pub divergences: Vec<Absence>,
    /// Lanes that a warp operation's mask names, and that do not make it.
    pub missing_lanes: Vec<Absence>,
    /// Lanes that make a warp operation whose mask does not name them.
    pub unnamed_lanes: Vec<(EventId, Thread, Taint)>,
    /// Lanes that stay away from a matrix operation of their warp.
    pub split_matrices: Vec<(EventId, Thread)>,
    pub misaligned: Vec<Misaligned>,
    /// What the replay with waits saw, if the kernel needs one and it could be followed.
    pub ordered: Option<Ordered>,
    pub garbage_uses: Vec<GarbageUse>,
    /// The taint of all addresses and conditions together.
    pub taint: Taint,
    pub is_over_budget: bool,
    /// A loop was left before its end, with no way to jump there.
    pub has_abandoned_loop: bool,
    pub has_failed_assertion: bool,
    pub has_partial_barrier: bool,
}

/// One thread's part in a conflict.
#[derive(Clone, Debug)]
pub struct Touch {
    pub event: EventId,
    pub thread: Thread,
    pub address_taint: Taint,
    pub condition_taint: Taint,
    pub iterations: Vec<(LoopId, i64)>,
}

/// Two threads on one element, one of them writing, with nothing to order them.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub first: Touch,
    pub second: Touch,
    /// `None` for global memory.
    pub shared: Option<ObjectId>,
    /// Bytes from the start of the object, or from the pointer.
    pub offset: i64,
    pub is_within_warp: bool,
    pub missing: Missing,
    /// The first access is from an earlier iteration of a loop.
    pub is_across_iterations: bool,
    /// How many threads had this conflict, and how many made the second access.
    pub threads_hit: u32,
    pub threads_active: u32,
}

/// What would order the two sides of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Barrier,
    /// One of the two is asynchronous, and no wait has covered it.
    Wait,
    /// The second is asynchronous, and may not see the first though it starts later.
    ProxyFence,
    /// The first is not over when its block draws the ticket that lets the second start.
    BarrierBeforeTicket,
}

/// An access outside its object, or outside the field that it indexes.
#[derive(Clone, Copy, Debug)]
pub struct Overrun {
    pub event: EventId,
    pub thread: Thread,
    pub object: ObjectId,
    /// In bytes, from the start of the object or of the field.
    pub offset: i64,
    pub bytes: i64,
    pub size: i64,
    pub is_of_field: bool,
    pub address_taint: Taint,
    pub condition_taint: Taint,
}

#[derive(Clone, Copy, Debug)]
pub struct Misaligned {
    pub event: EventId,
    pub thread: Thread,
    pub remainder: i64,
    pub taint: Taint,
}

#[derive(Default)]
pub struct Ordered {
    /// All threads were followed to their end, and every schedule orders them as this one did.
    pub is_exact: bool,
    /// Some accesses conflict, even if only in ways that do no harm.
    pub has_unordered_accesses: bool,
    pub stalls: Vec<Stall>,
    /// An access of another block's shared memory that this block does not wait for before it ends.
    pub abandoned: Option<(EventId, Thread)>,
    /// The taint of all that decides who signals which barrier.
    pub taint: Taint,
}

/// A thread that may wait for ever.
pub struct Stall {
    pub event: EventId,
    pub thread: Thread,
    pub cause: StallCause,
}

#[derive(Clone, Copy, Debug)]
pub enum StallCause {
    Arrivals {
        phase: usize,
        arrived: i64,
        expected: i64,
    },
    /// `missing` is negative if more bytes came than were announced.
    Bytes {
        phase: usize,
        missing: i64,
    },
    NotInitialised,
}

/// A thread that does not make an event which another makes.
#[derive(Clone, Copy, Debug)]
pub struct Absence {
    pub event: EventId,
    /// The path whose own test the thread fails.
    pub test: PathId,
    /// The loop that the thread has left, if that is why.
    pub left_loop: Option<LoopId>,
    pub present: Thread,
    pub absent: Thread,
    pub taint: Taint,
}

/// Where a value that nobody set comes from.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// A read of shared memory, or a collective that gives only its first thread a result.
    pub event: EventId,
    pub thread: Thread,
    pub offset: i64,
    /// No thread had written any of the object.
    pub is_untouched: bool,
    pub taint: Taint,
}

/// Such a value reaches global memory, or decides where an access goes.
#[derive(Clone, Copy, Debug)]
pub struct GarbageUse {
    pub source: Source,
    pub event: EventId,
    pub thread: Thread,
    pub taint: Taint,
}

impl Run {
    pub(super) fn new(scenario: Scenario, events: Range<usize>) -> Self {
        Self {
            scenario,
            first_event: events.start,
            reached: vec![false; events.len()],
            repeated: Vec::new(),
            conflicts: Vec::new(),
            overruns: Vec::new(),
            divergences: Vec::new(),
            missing_lanes: Vec::new(),
            unnamed_lanes: Vec::new(),
            split_matrices: Vec::new(),
            misaligned: Vec::new(),
            ordered: None,
            garbage_uses: Vec::new(),
            taint: Taint::NONE,
            is_over_budget: false,
            has_abandoned_loop: false,
            has_failed_assertion: false,
            has_partial_barrier: false,
        }
    }

    pub fn reaches(&self, event: EventId) -> bool {
        self.reached[event.index() - self.first_event]
    }
}
