//! Which threads touch which bytes in an access.

use super::lanes::{Evaluator, Iteration};
use super::shape::shapes;
use crate::analysis::trace::terms::MAX_LOOP_DEPTH;
use crate::analysis::trace::{Event, Reach};
use crate::analysis::{Access, AccessKind, Trace};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most iterations of an access that are tried.
const MAX_SAMPLES: usize = 48;
/// More than any GPU's shared memory.
const MAX_OFFSET: u64 = 1 << 18;
const NOBODY: (u16, u16) = (u16::MAX, 0);

/// The lowest and the highest thread that touch each unit of memory.
#[derive(Default)]
pub(super) struct Footprint {
    /// The index of the first unit.
    start: usize,
    owners: Vec<(u16, u16)>,
    out_of_bounds: bool,
}

impl Footprint {
    /// The units that both touch, each with its index and the owners on either side.
    pub(super) fn common<'f>(&'f self, other: &'f Self) -> impl Iterator<Item = (usize, (u16, u16), (u16, u16))> + 'f {
        let start = self.start.max(other.start);
        let [ours, theirs] = [self, other].map(|side| side.owners.get(start - side.start..).unwrap_or_default());
        (start..)
            .zip(ours.iter().zip(theirs))
            .filter(|(_, (a, b))| **a != NOBODY && **b != NOBODY)
            .map(|(unit, (a, b))| (unit, *a, *b))
    }

    /// Whether more than half of the smaller one is in the other.
    pub(super) fn mostly_overlaps(&self, other: &Self) -> bool {
        let units = |side: &Self| side.owners.iter().filter(|owners| **owners != NOBODY).count();
        2 * self.common(other).count() > units(self).min(units(other))
    }
}

pub(super) struct Footprints<'t, 'u> {
    trace: &'t Trace<'u>,
    pub(super) evaluator: Evaluator<'t>,
    known: FxHashMap<(usize, usize, Iteration), Rc<Footprint>>,
}

/// The size of the units that an object's footprints count in.
pub(super) fn unit_size(trace: &Trace<'_>, access: &Access<'_>) -> u64 {
    let sizes = trace
        .accesses
        .iter()
        .filter(|other| other.object.cursor().id() == access.object.cursor().id())
        .map(|other| other.size);
    1 << sizes.fold(16, |all, size| all | size).trailing_zeros()
}

/// Whether two accesses of one object have no branch or barrier between them, as when each thread fills two slots.
fn are_in_a_row(trace: &Trace<'_>, first: usize, second: usize) -> bool {
    let (a, b) = (&trace.accesses[first], &trace.accesses[second]);
    a.object == b.object && trace.events[a.event..b.event].iter().all(|(event, _)| matches!(event, Event::Access(_)))
}

impl<'t, 'u> Footprints<'t, 'u> {
    /// The footprints under the block shape that suits the kernel best: the first with no access out of bounds and no
    /// two threads writing one element in one statement or in two that follow each other, or else the one with the fewest.
    pub(super) fn with_best_shape(trace: &'t Trace<'u>, free: &'t [bool]) -> Option<Self> {
        let usable = |access: &Access<'u>| {
            let traits = trace.terms.traits(access.offset);
            traits.varies && !traits.lost && !traits.data && !traits.unknown && access.kind != AccessKind::Collective
        };
        let judged: Vec<_> = (0..trace.accesses.len()).filter(|&index| usable(&trace.accesses[index])).collect();
        let stores: Vec<_> =
            judged.iter().copied().filter(|&index| trace.accesses[index].kind == AccessKind::Write).collect();
        let in_a_row: Vec<_> = stores.windows(2).filter(|pair| are_in_a_row(trace, pair[0], pair[1])).collect();
        let mut best: Option<(usize, Self)> = None;
        for shape in shapes(trace) {
            let mut candidate =
                Self { trace, evaluator: Evaluator::new(&trace.terms, free, shape), known: FxHashMap::default() };
            let to_beat = best.as_ref().map_or(usize::MAX, |(faults, _)| *faults);
            let mut faults = judged.iter().filter(|&&index| candidate.is_odd(index)).take(to_beat).count();
            faults += in_a_row.iter().filter(|pair| candidate.overlap(pair[0], pair[1])).take(to_beat - faults).count();
            if faults < to_beat {
                best = Some((faults, candidate));
            }
            if faults == 0 {
                break;
            }
        }
        best.map(|(_, footprints)| footprints)
    }

    /// The same shape with the unknowns apart, since equal ones can make unrelated indices meet.
    pub(super) fn with_unequal_unknowns(&self, free: &'t [bool]) -> Self {
        let mut evaluator = Evaluator::new(&self.trace.terms, free, self.evaluator.shape);
        evaluator.spread = 416;
        Self { trace: self.trace, evaluator, known: FxHashMap::default() }
    }

    /// The footprint in the first iteration of the loops that keep the threads in step.
    fn of_first_round(&mut self, index: usize) -> Rc<Footprint> {
        let loops = self.trace.loops_around(self.trace.accesses[index].site);
        let fixed = loops.iter().take_while(|&&index| self.trace.loops[index].reach >= Reach::Inner).count();
        self.of(index, fixed, Iteration::default())
    }

    fn overlap(&mut self, first: usize, second: usize) -> bool {
        self.of_first_round(first).common(&self.of_first_round(second)).any(|(_, ours, theirs)| ours != theirs)
    }

    fn is_odd(&mut self, index: usize) -> bool {
        let (access, footprint) = (&self.trace.accesses[index], self.of_first_round(index));
        let collides = || footprint.owners.iter().any(|(low, high)| low < high);
        footprint.out_of_bounds || matches!(access.kind, AccessKind::Write | AccessKind::Update) && collides()
    }

    /// The loops whose iteration changes which bytes an access touches, or who touches them.
    pub(super) fn loops_that_matter(&self, index: usize) -> u8 {
        let access = &self.trace.accesses[index];
        let guards = self
            .trace
            .guards_from(access.site.guard)
            .filter(|guard| guard.reason != crate::analysis::Reason::Loop && !self.evaluator.is_open(guard.term));
        guards
            .map(|guard| guard.term)
            .chain([access.offset])
            .fold(0, |all, term| all | self.trace.terms.traits(term).loops)
    }

    /// The footprint with the `fixed` outermost loops at the given iterations, over the iterations of the others.
    pub(super) fn of(&mut self, index: usize, fixed: usize, at: Iteration) -> Rc<Footprint> {
        if let Some(known) = self.known.get(&(index, fixed, at)) {
            return known.clone();
        }
        let access = &self.trace.accesses[index];
        let mut samples = Vec::new();
        self.sample(&self.trace.loops_around(access.site), self.loops_that_matter(index), fixed, at, &mut samples);
        let (unit, limit) = (unit_size(self.trace, access), access.object.ty().size());
        let mut touched = Vec::new();
        let mut footprint = Footprint::default();
        for at in samples {
            let active = self.evaluator.active(self.trace, access.site.guard, at);
            if !active.any() {
                continue;
            }
            let offsets = self.evaluator.value(access.offset, at);
            for thread in (0..self.evaluator.threads()).filter(|&thread| active.at(thread) != 0) {
                match u64::try_from(offsets.at(thread))
                    .ok()
                    .filter(|offset| offset + access.size <= limit.unwrap_or(MAX_OFFSET).min(MAX_OFFSET))
                {
                    Some(offset) => touched.push(((offset >> unit.trailing_zeros()) as usize, thread as u16)),
                    None => footprint.out_of_bounds = limit.is_some(),
                }
            }
        }
        let width = (access.size / unit) as usize;
        footprint.start = touched.iter().map(|(first, _)| *first).min().unwrap_or(0);
        footprint.owners =
            vec![NOBODY; touched.iter().map(|(first, _)| first + width - footprint.start).max().unwrap_or(0)];
        for (first, thread) in touched {
            for owners in &mut footprint.owners[first - footprint.start..][..width] {
                *owners = (owners.0.min(thread), owners.1.max(thread));
            }
        }
        self.known.entry((index, fixed, at)).or_insert(Rc::new(footprint)).clone()
    }

    fn sample(&mut self, loops: &[usize], matter: u8, depth: usize, at: Iteration, samples: &mut Vec<Iteration>) {
        let Some(&index) = loops.get(depth).filter(|_| depth < MAX_LOOP_DEPTH) else { return samples.push(at) };
        let guard = self.trace.loops[index].guard;
        // How far a loop with an unknown bound goes is the caller's promise. One that all threads run alike surely
        // repeats, but one that shares work out among them may not.
        let count = match guard.map(|guard| self.trace.guards[guard].term).filter(|term| self.evaluator.is_open(*term))
        {
            _ if matter >> depth & 1 == 0 => 1,
            Some(open) if self.trace.depends_on_thread(open) => 1,
            Some(_) => 2,
            None => MAX_SAMPLES as u8,
        };
        for at in (0..count).map(|count| at.with(depth, count)) {
            if samples.len() >= MAX_SAMPLES || !self.evaluator.active(self.trace, guard, at).any() {
                break;
            }
            self.sample(loops, matter, depth + 1, at, samples);
        }
    }
}
