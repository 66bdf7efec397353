//! Barriers of every kind as one mechanism: a phase ends when all its arrivals and bytes have come.

use super::{Clock, End, Schedule};
use crate::analysis::program::{Counting, Reach, SignalKind};
use crate::analysis::simulate::mask::Mask;
use crate::analysis::simulate::trace::{BarrierPlace, Operation, Step};
use crate::analysis::simulate::{Stall, StallCause};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    /// By its block and its address.
    InMemory(usize, i64),
    /// By its block and its number.
    Named(usize, i64),
    Block(usize),
    Cluster,
    /// By the step, and by the tile's rank.
    Tile(usize, usize),
}

pub(super) struct Phase {
    /// All that its arrivals knew.
    clock: Clock,
    /// It also waits for copies, so that knowing its arrivals is not knowing its end.
    has_copies: bool,
}

pub(super) struct Barrier {
    name: Name,
    /// The arrivals that end a phase. `None` before it is initialised.
    expected: Option<i64>,
    /// The party that initialised it, and its position then.
    initialised: Option<(usize, u32)>,
    arrived: i64,
    /// The bytes that have been announced and have not come.
    bytes: i64,
    /// A copy of unknown length has come, and the phase ends when no more can.
    has_unknown_bytes: bool,
    current: Phase,
    ended: Vec<Phase>,
    /// The parties that waited for a phase, with their positions.
    waits: Vec<(u32, usize, u32)>,
}

impl Phase {
    fn new() -> Self {
        Self { clock: Clock::default(), has_copies: false }
    }
}

impl Schedule<'_, '_, '_> {
    fn barrier_named(&mut self, name: Name) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            let (current, ended, waits) = (Phase::new(), Vec::new(), Vec::new());
            self.barriers.push(Barrier {
                name,
                expected: None,
                initialised: None,
                arrived: 0,
                bytes: 0,
                has_unknown_bytes: false,
                current,
                ended,
                waits,
            });
            self.barriers.len() - 1
        })
    }

    fn name_at(&self, party: usize, place: BarrierPlace, lane: usize) -> Name {
        let vectors = &self.simulation.vectors;
        let block = place.peer.map_or(self.parties[party].block, |rank| vectors.get(rank, lane) as usize);
        Name::InMemory(block, vectors.get(place.address, lane))
    }

    /// The barrier at a place, once it is initialised. `None` if nothing that is followed ever does that.
    pub(super) fn ready_barrier(
        &mut self,
        party: usize,
        step: &Step,
        place: BarrierPlace,
        lane: usize,
    ) -> Option<Option<usize>> {
        let name = self.name_at(party, place, lane);
        let barrier = self.barrier_named(name);
        let Some((initialiser, position)) = self.barriers[barrier].initialised else {
            let initialises = |other: &Step| match other.operation {
                Operation::Signal { kind: SignalKind::Initialise, place, .. } => other
                    .mask
                    .lanes()
                    .any(|lane| Name::InMemory(other.block, self.simulation.vectors.get(place.address, lane)) == name),
                _ => false,
            };
            return self.steps.iter().any(initialises).then_some(None);
        };
        if initialiser != party && self.parties[party].clock.positions[initialiser] < position {
            let thread = self.simulation.thread_of(step.block, lane);
            self.result.stalls.push(Stall { event: step.event, thread, cause: StallCause::NotInitialised });
        }
        Some(Some(barrier))
    }

    /// The number of a barrier's phases that a party knows to have ended.
    fn known_phases(&self, party: usize, barrier: usize) -> u32 {
        let own = &self.parties[party];
        let is_known = |phase: &&Phase| {
            let is_past = |(other, position): (usize, &u32)| {
                *position <= own.clock.positions[other] || other == party && own.threads.len() == 1
            };
            !phase.has_copies && phase.clock.positions.iter().enumerate().all(is_past)
        };
        let seen = own.clock.ended(barrier);
        seen + self.barriers[barrier].ended.iter().skip(seen as usize).take_while(is_known).count() as u32
    }

    fn end_phase(&mut self, number: usize) {
        let barrier = &mut self.barriers[number];
        let mut phase = std::mem::replace(&mut barrier.current, Phase::new());
        if matches!(barrier.name, Name::InMemory(..) | Name::Named(..)) {
            phase.clock.phases.insert(number, barrier.ended.len() as u32 + 1);
        }
        (barrier.arrived, barrier.bytes, barrier.has_unknown_bytes) = (0, 0, false);
        barrier.ended.push(phase);
    }

    fn end_phase_if_complete(&mut self, number: usize) {
        let barrier = &self.barriers[number];
        if Some(barrier.arrived) == barrier.expected && barrier.bytes == 0 && !barrier.has_unknown_bytes {
            self.end_phase(number);
        }
    }

    /// Ends the phases that nothing more can come to, and returns whether there were any. A block's or a cluster's barrier
    /// does not wait for threads that have returned.
    pub(super) fn end_open_phases(&mut self) -> bool {
        let is_complete = |barrier: &Barrier| {
            let is_member = |party: &usize| {
                barrier.name == Name::Cluster || barrier.name == Name::Block(self.parties[*party].block)
            };
            let running = (0..self.parties.len()).filter(is_member).filter(|party| !self.has_ended(*party));
            match barrier.name {
                Name::Block(_) | Name::Cluster => {
                    barrier.arrived > 0
                        && barrier.arrived >= running.map(|party| i64::from(self.parties[party].threads.len())).sum()
                }
                _ => barrier.has_unknown_bytes && Some(barrier.arrived) == barrier.expected,
            }
        };
        let complete: Vec<_> = (0..self.barriers.len()).filter(|number| is_complete(&self.barriers[*number])).collect();
        complete.iter().for_each(|number| self.end_phase(*number));
        !complete.is_empty()
    }

    fn arrive(&mut self, party: usize, number: usize, mut count: i64) {
        if matches!(self.barriers[number].name, Name::InMemory(..) | Name::Named(..)) {
            self.result.is_exact &= self.known_phases(party, number) as usize == self.barriers[number].ended.len();
        }
        let released = self.released_by(party);
        while count > 0 {
            if Some(self.barriers[number].arrived) == self.barriers[number].expected {
                self.result.is_exact = false;
                self.end_phase(number);
            }
            let barrier = &mut self.barriers[number];
            let taken = barrier.expected.map_or(count, |expected| count.min(expected - barrier.arrived).max(1));
            barrier.current.clock.learn(&released);
            (barrier.arrived, count) = (barrier.arrived + taken, count - taken);
            self.parties[party].arrivals.insert(number, barrier.ended.len() as u32);
            self.result.is_exact &= count == 0;
            self.end_phase_if_complete(number);
        }
    }

    /// Returns whether the phase has ended.
    fn wait(&mut self, party: usize, number: usize, phase: u32) -> bool {
        let (barrier, own) = (&mut self.barriers[number], &mut self.parties[party]);
        let Some(ended) = barrier.ended.get(phase as usize) else { return false };
        own.clock.learn(&ended.clock);
        if matches!(barrier.name, Name::InMemory(..)) {
            barrier.waits.push((phase, party, own.position as u32 + 1));
        }
        true
    }

    fn arrive_and_wait(&mut self, party: usize, number: usize) -> bool {
        if !std::mem::replace(&mut self.parties[party].has_arrived, true) {
            self.arrive(party, number, self.parties[party].threads.len().into());
        }
        self.wait_for_own_arrival(party, number)
    }

    fn wait_for_own_arrival(&mut self, party: usize, number: usize) -> bool {
        let phase = self.parties[party].arrivals.get(&number).copied();
        // The token may be another thread's.
        self.result.is_exact &= phase.is_some();
        self.wait(party, number, phase.unwrap_or_else(|| self.known_phases(party, number)))
    }

    /// A barrier of a tile, the block or the cluster.
    pub(super) fn meet(&mut self, party: usize, step: &Step, reach: Reach) -> bool {
        let own = &self.parties[party];
        let (name, expected) = match reach {
            Reach::Tile(width) => {
                let tile = own.threads.lanes().next().unwrap_or(0) / width as usize;
                let members = step.mask.lanes().filter(|lane| lane / width as usize == tile).count();
                if members == own.threads.len() as usize {
                    self.parties[party].clock = self.released_by(party);
                    return true;
                }
                (Name::Tile(own.position, tile), Some(members as i64))
            }
            Reach::Block | Reach::Partial => (Name::Block(own.block), None),
            Reach::Cluster | Reach::Grid => (Name::Cluster, None),
        };
        let number = self.barrier_named(name);
        self.barriers[number].expected = expected;
        self.arrive_and_wait(party, number)
    }

    pub(super) fn signal(&mut self, party: usize, step: &Step, lanes: &Mask) -> Option<bool> {
        let Operation::Signal { kind, place, count, bytes } = step.operation else { return None };
        let (lane, threads, vectors) = (lanes.lanes().next()?, i64::from(lanes.len()), &self.simulation.vectors);
        let [id, count, bytes] = [place.address, count, bytes].map(|operand| vectors.get(operand, lane));
        let number = match kind {
            SignalKind::NamedArrive | SignalKind::NamedSync => self.barrier_named(Name::Named(step.block, id)),
            SignalKind::ClusterArrive | SignalKind::ClusterWait => self.barrier_named(Name::Cluster),
            SignalKind::Initialise => self.barrier_named(self.name_at(party, place, lane)),
            _ => match self.ready_barrier(party, step, place, lane)? {
                Some(number) => number,
                None => return Some(false),
            },
        };
        let barrier = &mut self.barriers[number];
        match kind {
            // A barrier that is made anew starts again at its first phase, which is not followed.
            SignalKind::Initialise if barrier.arrived > 0 || !barrier.ended.is_empty() || count < 1 => return None,
            SignalKind::Initialise => {
                (barrier.expected, barrier.initialised) =
                    (Some(count), Some((party, self.parties[party].position as u32 + 1)))
            }
            SignalKind::Arrive => {
                barrier.bytes += bytes * threads;
                self.arrive(party, number, count * threads);
            }
            SignalKind::ArriveAfterCopies(queue) => {
                barrier.current.has_copies = true;
                let (end, pending) =
                    (End::Phases(number, barrier.ended.len() as u32 + 1), self.parties[party].pending.remove(&queue));
                let copies =
                    pending.into_iter().flat_map(|pending| pending.committed.into_iter().flatten().chain(pending.open));
                copies.for_each(|copy| self.ends[copy] = end);
                self.arrive(party, number, count * threads);
            }
            SignalKind::Wait => return Some(self.wait_for_own_arrival(party, number)),
            SignalKind::WaitForParity => {
                // The wait ends once the phase that is open has the other parity.
                let open = self.known_phases(party, number);
                return Some(i64::from(open) & 1 != count & 1 || self.wait(party, number, open));
            }
            SignalKind::NamedArrive | SignalKind::NamedSync => {
                // The hardware counts whole warps.
                let is_whole_warps = |warp: usize| (32 * warp..32 * warp + 32).all(|lane| step.mask.contains(lane));
                if count < 1 || !lanes.lanes().all(|lane| is_whole_warps(lane / 32)) {
                    return None;
                }
                barrier.expected = Some(count);
                if kind == SignalKind::NamedSync {
                    return Some(self.arrive_and_wait(party, number));
                }
                self.arrive(party, number, threads);
            }
            SignalKind::ClusterArrive => self.arrive(party, number, threads),
            SignalKind::ClusterWait => return Some(self.wait_for_own_arrival(party, number)),
        }
        Some(true)
    }

    /// Makes a barrier's open phase wait for a copy, and returns when the copy is then over.
    pub(super) fn attach_copy(&mut self, number: usize, counting: Counting, bytes: i64) -> End {
        let barrier = &mut self.barriers[number];
        let end = End::Phases(number, barrier.ended.len() as u32 + 1);
        barrier.current.has_copies = true;
        match counting {
            Counting::Bytes => barrier.bytes -= bytes,
            Counting::UnknownBytes => (barrier.has_unknown_bytes, self.result.is_exact) = (true, false),
            Counting::Nothing => {}
        }
        self.end_phase_if_complete(number);
        end
    }

    /// A wait sees only the last two phases, so the phase after its own must not end before it has.
    pub(super) fn no_wait_can_miss_its_phase(&self) -> bool {
        self.barriers.iter().all(|barrier| {
            barrier.waits.iter().all(|(phase, party, position)| {
                barrier
                    .ended
                    .get(*phase as usize + 1)
                    .is_none_or(|next| next.clock.positions.get(*party) >= Some(position))
            })
        })
    }

    /// Why a party cannot go on, unless it waits at a barrier of the block, which only follows from another's stall.
    pub(super) fn stall_of(&self, party: usize) -> Option<Stall> {
        let (own, step) = (&self.parties[party], &self.steps[self.parties[party].position]);
        let (Operation::Signal { kind, place, .. }, lane) = (step.operation, own.threads.lanes().next()?) else {
            return None;
        };
        let name = match kind {
            SignalKind::NamedSync => Name::Named(own.block, self.simulation.vectors.get(place.address, lane)),
            _ => self.name_at(party, place, lane),
        };
        let barrier = &self.barriers[*self.numbers.get(&name)?];
        let (phase, expected) = (barrier.ended.len(), barrier.expected?);
        let cause = if barrier.arrived == expected {
            StallCause::Bytes { phase, missing: barrier.bytes }
        } else {
            StallCause::Arrivals { phase, arrived: barrier.arrived, expected }
        };
        Some(Stall { event: step.event, thread: self.simulation.thread_of(own.block, lane), cause })
    }
}
