//! Finding races in a trace.
//!
//! A race needs a witness: a block shape, two threads and their iterations for which both accesses touch one byte,
//! and a path from one access to the other that has no barrier and agrees with the conditions of both.

mod counter;
mod footprint;
mod lanes;
mod shape;
mod split;

use super::trace::terms::{Expr, Op};
use super::trace::{EMPTY_STORAGE_BYTES, Event, Reach};
use super::{Access, AccessKind, Site, Term, Trace};
use footprint::Footprints;
use lanes::Iteration;
use rustc_hash::FxHashSet;

/// The most values that the search for one function's races computes.
const MAX_WORK: usize = 200_000;
/// Iterations of a loop with a barrier that are tried; enough for a tree reduction to reach its end.
const MAX_ROUNDS: u8 = 12;
/// The same, for a loop whose bound is unknown; enough for double buffers to come round.
const OPEN_ROUNDS: u8 = 3;

/// Two accesses that different threads can make at once.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Race<'u> {
    /// The access that comes first in a thread's own order.
    pub first: Access<'u>,
    /// The access that another thread may make before the first is done.
    pub second: Access<'u>,
    /// Whether the second is in the next iteration of a loop.
    pub next_iteration: bool,
    /// Whether the threads are in one warp, so that `__syncwarp` would do.
    pub within_warp: bool,
    /// The `threadIdx` of the two threads, unless a collective's storage is reused or data chooses the element.
    pub threads: Option<[[u32; 3]; 2]>,
}

/// A condition and whether it holds.
type Literal = (Term, bool);

/// A pair of accesses with no barrier between them.
#[derive(Clone, Copy)]
struct Pair {
    first: usize,
    second: usize,
    /// The depth of the outermost loop with a barrier that repeats between them.
    repeats: Option<usize>,
    /// The narrowest synchronisation that separates them.
    scope: Reach,
}

struct Search<'t, 'u> {
    trace: &'t Trace<'u>,
    free: &'t [bool],
    footprints: Option<Footprints<'t, 'u>>,
}

impl<'u> Trace<'u> {
    fn warp_size(&self) -> u32 {
        self.function.unit().archs().iter().map(|arch| arch.warp_size()).max().unwrap_or(32)
    }

    /// The races, at most one for each access.
    pub fn races(&self) -> Vec<Race<'u>> {
        let free = lanes::free_terms(self);
        let mut search = Search { trace: self, free: &free, footprints: None };
        let mut races: Vec<Race<'u>> = Vec::new();
        let mut reported = FxHashSet::default();
        // The lanes of an AMD wavefront run in step.
        let scopes = [Reach::Block, Reach::Inner, Reach::Warp]
            .into_iter()
            .filter(|scope| *scope != Reach::Warp || !self.function.unit().is_hip());
        for (scope, first) in scopes.flat_map(|scope| (0..self.accesses.len()).map(move |first| (scope, first))) {
            if (self.accesses[first].kind == AccessKind::Collective) != (scope == Reach::Block)
                || !self.is_live(self.accesses[first].site)
            {
                continue;
            }
            for pair in search.pairs_from(first, scope, None) {
                let nodes = [pair.first, pair.second].map(|index| self.accesses[index].site.node);
                if !nodes.iter().any(|node| reported.contains(node))
                    && let Some(race) = search.witness(pair)
                {
                    reported.extend(nodes);
                    races.push(race);
                }
            }
            if search.footprints.as_ref().is_some_and(|footprints| footprints.evaluator.work() > MAX_WORK) {
                self.function.unit().give_up_on(self.function, "the search for races passed 200,000 values");
                break;
            }
        }
        let counts = self.accesses().filter(|access| self.counts_by_data(access) && reported.insert(access.site.node));
        races.extend(counts.map(|&count| Race {
            first: count,
            second: count,
            next_iteration: false,
            within_warp: false,
            threads: None,
        }));
        races
    }

    /// What is known to hold at a site.
    fn literals(&self, site: Site<'u>) -> Vec<Literal> {
        let mut open: Vec<_> = self.guards_from(site.guard).map(|guard| (guard.term, true)).collect();
        let mut literals = Vec::new();
        while let Some((term, holds)) = open.pop() {
            match self.terms.expr(term) {
                Expr::Not(inner) => open.push((inner, !holds)),
                Expr::Binary(Op::And, a, b) if holds => open.extend([(a, true), (b, true)]),
                _ => literals.push((term, holds)),
            }
        }
        literals
    }

    fn contradict(&self, (a, a_holds): Literal, (b, b_holds): Literal) -> bool {
        match (self.terms.expr(a), self.terms.expr(b)) {
            _ if a == b => a_holds != b_holds,
            (Expr::Binary(Op::Equal, x, one), Expr::Binary(Op::Equal, y, other)) => {
                x == y && a_holds && b_holds && self.terms.value(one).is_some() && self.terms.value(other).is_some()
            }
            _ => false,
        }
    }
}

impl<'t, 'u> Search<'t, 'u> {
    fn footprints(&mut self) -> Option<&mut Footprints<'t, 'u>> {
        if self.footprints.is_none() {
            self.footprints = Footprints::with_best_shape(self.trace, self.free);
        }
        self.footprints.as_mut()
    }

    /// The conflicting accesses that can follow one with no synchronisation of `scope` between. With `known`, only
    /// by branches that agree with those literals.
    fn pairs_from(&mut self, first: usize, scope: Reach, known: Option<&[Literal]>) -> Vec<Pair> {
        let trace = self.trace;
        let loops = trace.loops_around(trace.accesses[first].site);
        let mut open: Vec<(usize, Option<usize>)> =
            trace.events[trace.accesses[first].event].1.iter().map(|&next| (next, None)).collect();
        let mut seen = FxHashSet::default();
        let mut pairs = Vec::new();
        while let Some((index, mut repeats)) = open.pop() {
            let (event, successors) = &trace.events[index];
            match *event {
                _ if !seen.insert((index, repeats)) => continue,
                Event::Sync(reach) if reach >= scope => continue,
                Event::OtherArm(term) if !trace.depends_on_thread(term) => continue,
                Event::Branch { term, bypasses } if !self.may_take(term, bypasses >= scope, known) => continue,
                Event::Repeat(repeated) if trace.loops[repeated].reach >= scope.min(Reach::Inner) => {
                    let Some(depth) = loops.iter().position(|&around| around == repeated) else { continue };
                    repeats = Some(repeats.map_or(depth, |earlier| earlier.min(depth)));
                }
                Event::Access(second) if self.conflict(first, second, scope) => {
                    pairs.push(Pair { first, second, repeats, scope })
                }
                _ => {}
            }
            open.extend(successors.iter().map(|&next| (next, repeats)));
        }
        pairs.sort_by_key(|pair| (pair.repeats.is_some(), pair.second));
        pairs
    }

    /// A barrier under a condition that cannot be decided is taken to be there for a reason, so the way round it is
    /// only open if an access is known to go that way.
    fn may_take(&mut self, mut term: Term, is_bypass: bool, known: Option<&[Literal]>) -> bool {
        let trace = self.trace;
        let Some(known) = known.filter(|_| trace.terms.value(term).is_none()) else {
            return trace.terms.value(term) != Some(0);
        };
        let mut holds = true;
        while let Expr::Not(inner) = trace.terms.expr(term) {
            (term, holds) = (inner, !holds);
        }
        let traits = trace.terms.traits(term);
        if traits == Default::default() {
            return self
                .footprints()
                .is_some_and(|footprints| footprints.evaluator.may_be(term, holds, Iteration::default()).any());
        }
        if is_bypass {
            !traits.varies && known.contains(&(term, holds))
        } else {
            traits.varies || traits.loops != 0 || !known.iter().any(|&other| trace.contradict((term, holds), other))
        }
    }

    /// Whether two accesses could be a race, and enough is known of them to tell.
    fn conflict(&self, first: usize, second: usize, scope: Reach) -> bool {
        use AccessKind::{Atomic, Collective, Read};
        let [a, b] = [first, second].map(|index| &self.trace.accesses[index]);
        let [a_index, b_index] = [a, b].map(|access| self.trace.terms.traits(access.offset));
        let is_benign = match (a.kind, b.kind) {
            (Collective, _) | (_, Collective) => a.kind != b.kind || a.size.min(b.size) <= EMPTY_STORAGE_BYTES,
            (Read, Read) | (Atomic, Atomic) => true,
            (Read | Atomic, _) | (_, Read | Atomic) => false,
            // Two writes by index data, or of one value, tell nothing.
            _ => {
                a.site.node == b.site.node
                    || a_index.data
                    || b_index.data
                    || a.value == b.value && !self.trace.depends_on_thread(a.value)
            }
        };
        let is_unclear = a_index.lost || b_index.lost || a_index.data && b_index.data;
        a.object == b.object && !is_benign && !is_unclear && !(scope == Reach::Warp && (a.is_volatile || b.is_volatile))
    }

    /// Whether the conditions of both accesses can hold together, for two different threads.
    fn are_compatible(&self, pair: Pair, first: &[Literal], second: &[Literal]) -> bool {
        let terms = &self.trace.terms;
        let kinds = [pair.first, pair.second].map(|index| self.trace.accesses[index].kind);
        // A condition that is not understood may pick out one thread, or give each element to one thread.
        let may_elect = |&(term, holds): &Literal, others: &[Literal], own: AccessKind| {
            let traits = terms.traits(term);
            // Many threads are expected at an atomic.
            let both_write = !kinds.contains(&AccessKind::Read) && own != AccessKind::Atomic;
            traits.lost && !traits.data || traits.data && (both_write || holds && others.contains(&(term, holds)))
        };
        let is_fixed =
            |term: Term| !terms.traits(term).varies && (terms.traits(term).loops == 0 || pair.repeats.is_none());
        !first.iter().any(|literal| {
            may_elect(literal, second, kinds[0])
                || is_fixed(literal.0) && second.iter().any(|other| self.trace.contradict(*literal, *other))
        }) && !second.iter().any(|literal| may_elect(literal, first, kinds[1]))
    }

    fn witness(&mut self, pair: Pair) -> Option<Race<'u>> {
        let trace = self.trace;
        let [first, second] = [pair.first, pair.second].map(|index| trace.accesses[index]);
        let known = [first, second].map(|access| trace.literals(access.site));
        (trace.is_live(second.site) && self.are_compatible(pair, &known[0], &known[1])).then_some(())?;
        let stages = [first, second].map(|access| trace.terms.unknown_stage(access.offset));
        (stages[0] == stages[1]).then_some(())?;
        let threads = match first.kind {
            AccessKind::Collective => {
                let (a, b) = (trace.terms.value(first.offset)?, trace.terms.value(second.offset)?);
                (a < b + second.size as i64 && b < a + first.size as i64).then_some(None)?
            }
            _ => {
                let free = self.free;
                let footprints = self.footprints()?;
                let threads = colliding_threads(trace, footprints, pair)?;
                if [first, second].iter().any(|access| trace.terms.traits(access.offset).unknown) {
                    colliding_threads(trace, &mut footprints.with_unequal_unknowns(free), pair)?;
                }
                Some(threads)
            }
        };
        let is_same = |other: &Pair| (other.second, other.repeats) == (pair.second, pair.repeats);
        self.pairs_from(pair.first, pair.scope, Some(&known.concat())).iter().any(is_same).then_some(())?;
        let block = self.footprints()?.evaluator.shape;
        let index_of = |thread: u16| {
            [
                u32::from(thread) % block[0],
                u32::from(thread) / block[0] % block[1],
                u32::from(thread) / (block[0] * block[1]),
            ]
        };
        Some(Race {
            first,
            second,
            next_iteration: pair.repeats.is_some(),
            within_warp: pair.scope == Reach::Warp,
            threads: threads.map(|threads| threads.map(index_of)),
        })
    }
}

/// Two threads that touch one byte. Loops with a barrier keep threads in step, so their iterations are related;
/// in other loops any two iterations can meet.
fn colliding_threads<'u>(trace: &Trace<'u>, footprints: &mut Footprints<'_, 'u>, pair: Pair) -> Option<[u16; 2]> {
    let warp = trace.warp_size() as u16;
    let [a, b] = [pair.first, pair.second].map(|index| &trace.accesses[index]);
    let [a_loops, b_loops] = [a, b].map(|access| {
        let mut loops = trace.loops_around(access.site);
        loops.retain(|&index| trace.loops[index].reach >= pair.scope);
        loops
    });
    let common = a_loops.iter().zip(&b_loops).take_while(|(a, b)| a == b).count();
    let shared = pair.repeats.map_or(common, |depth| depth + 1);
    (shared <= common).then_some(())?;
    let matter = footprints.loops_that_matter(pair.first) | footprints.loops_that_matter(pair.second);
    let varied = (0..shared.min(8)).rev().find(|depth| matter >> depth & 1 == 1);
    let is_open = |guard: usize| footprints.evaluator.is_open(trace.guards[guard].term);
    let rounds = match varied {
        None => 1,
        // How far a loop with an unknown bound goes is the caller's promise, and past it lies the next array.
        Some(depth) if trace.loops[a_loops[depth]].guard.is_some_and(is_open) => OPEN_ROUNDS,
        Some(_) => MAX_ROUNDS,
    };
    // A condition that cannot be decided may be what keeps the threads at the edge inside their own row or buffer.
    // A bound that a loop steps, as in a tree, only says how many threads take part.
    let may_trim = |&(term, _): &Literal| {
        let traits = trace.terms.traits(term);
        traits.varies && (traits.data || traits.loops == 0) && footprints.evaluator.is_open(term)
    };
    let is_trimmed = [a, b].iter().any(|access| trace.literals(access.site).iter().any(may_trim));
    // A flag that only some threads raise, by their data, is news to the others.
    let raises_flag = b.kind == AccessKind::Read
        && a.event < b.event
        && a.site.within == b.site.within
        && !a.is_volatile
        && !trace.depends_on_thread(a.offset)
        && trace.literals(a.site).iter().any(|(term, _)| trace.terms.traits(*term).data);
    for round in 0..rounds {
        let start = Iteration::default().with(varied.unwrap_or(0), round);
        let b_at = pair.repeats.map_or(start, |depth| start.with(depth, start.at(depth) + 1));
        let a_at = (shared..a_loops.len())
            .try_fold(start, |at, depth| last_iteration(trace, footprints, pair.first, a_loops[depth], depth, at))?;
        let (ours, theirs) =
            (footprints.of(pair.first, a_loops.len(), a_at), footprints.of(pair.second, b_loops.len(), b_at));
        if is_trimmed && !ours.mostly_overlaps(&theirs) {
            continue;
        }
        // Threads that all store to one element mean to agree on it, and a wrong guess of the shape looks the same.
        // A whole warp that stores its result is one writer to the other warps.
        let is_one_warp =
            |low: u16, high: u16| pair.scope != Reach::Warp && low.is_multiple_of(warp) && high - low == warp - 1;
        let is_redundant = |access: &Access<'u>, (low, high): (u16, u16)| {
            access.kind == AccessKind::Write && low != high && !is_one_warp(low, high)
        };
        let mut owners = ours.common(&theirs).filter(|(_, ours, theirs)| {
            (raises_flag || !is_redundant(a, *ours))
                && (!is_redundant(b, *theirs)
                    || pair.repeats.is_some() && a.kind == AccessKind::Read && !trace.depends_on_thread(b.offset))
        });
        let found = owners.find_map(|(_, (a_low, a_high), (b_low, b_high))| {
            [[a_low, b_low], [a_low, b_high], [a_high, b_low], [a_high, b_high]]
                .into_iter()
                .find(|[x, y]| x != y && (x / warp == y / warp) == (pair.scope == Reach::Warp))
        });
        if found.is_some() {
            return found;
        }
    }
    None
}

/// `at` with a loop at its last iteration. `None` if that is unknown and the access depends on it.
fn last_iteration(
    trace: &Trace<'_>,
    footprints: &mut Footprints<'_, '_>,
    access: usize,
    index: usize,
    depth: usize,
    at: Iteration,
) -> Option<Iteration> {
    if footprints.loops_that_matter(access).checked_shr(depth as u32).is_none_or(|bits| bits & 1 == 0) {
        return Some(at);
    }
    let ended = (1..=64)
        .find(|&count| !footprints.evaluator.active(trace, trace.loops[index].guard, at.with(depth, count)).any())?;
    Some(at.with(depth, ended - 1))
}
