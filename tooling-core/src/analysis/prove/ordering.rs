//! Happens-before between the accesses of two threads, from the barriers that lie between them.
//!
//! One access is before another if it is earlier in program order and a barrier that both threads pass lies between. The
//! formulas here say that *no* such barrier does. They name only some of the barriers of a loop: those in the
//! iterations next to the two accesses. Leaving out a barrier only adds solutions, so proofs stay sound.
//!
//! In `for (k) { s[t] = x; __syncthreads(); y = s[0]; }`, the write of iteration `k` is before the read of `k` and of
//! all later iterations. The read of `k` and the write of `k + 1` have no barrier between them, and race.
//!
//! A barrier of the block is taken to be passed by both threads if one passes it. That holds where barriers do not
//! diverge, which the caller has to prove.

use super::Prover;
use crate::analysis::encode::{Instance, ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, EventId, LoopId, Reach, Term};
use gpu_model::logic::{Formula, Int, Interval};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::Range;

/// The most barriers that one formula names.
const MAX_BARRIERS: usize = 24;

/// One thread's access.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) event: EventId,
    pub(super) instance: Instance,
}

/// Some events in one view, which lie between two points if a condition holds.
struct Stretch {
    events: Range<usize>,
    view: View,
    when: Formula,
}

pub(super) struct Ordering<'m, 'p, 'u> {
    kernel: &'m KernelModel<'p, 'u>,
    /// In program order.
    barriers: Vec<(EventId, Reach, Option<Term>)>,
    /// The answers so far, each for all accesses at two places. The flag says that the first is no later in the list.
    known: RefCell<FxHashMap<([Place; 2], bool), Formula>>,
}

/// All that decides how an access is ordered: the barriers and loops before it, its view and its path condition.
type Place = (usize, usize, View, Formula);

impl<'m, 'p, 'u> Ordering<'m, 'p, 'u> {
    pub(super) fn new(kernel: &'m KernelModel<'p, 'u>) -> Self {
        let barriers = kernel.events().filter_map(|(id, event)| match event.action {
            Action::Barrier { reach, mask } if reach != Reach::Partial => Some((id, reach, mask)),
            _ => None,
        });
        Self { kernel, barriers: barriers.collect(), known: RefCell::default() }
    }

    pub(super) fn has_block_barrier(&self) -> bool {
        self.barriers.iter().any(|(_, reach, _)| !matches!(reach, Reach::Tile(_)))
    }

    /// The loops around an event, outermost first.
    fn loops_around(&self, event: EventId) -> Vec<LoopId> {
        let program = self.kernel.program;
        let mut loops: Vec<_> = program.loops_around(program.event(event).site).collect();
        loops.reverse();
        loops
    }

    /// That `first` is no later than `second` in program order, and yet does not happen before it.
    pub(super) fn unordered(&self, prover: &mut Prover<'_, 'p, 'u>, first: Point, second: Point) -> Formula {
        let program = self.kernel.program;
        let place = |Point { event, instance }| {
            let barriers = self.barriers.partition_point(|(id, ..)| *id < event);
            let loops = program.loops.partition_point(|the_loop| the_loop.events.start <= event.index());
            (barriers, loops, instance.view, instance.reached)
        };
        let key = ([first, second].map(place), first.event <= second.event);
        *self.known.borrow_mut().entry(key).or_insert_with(|| self.find_unordered(prover, first, second))
    }

    fn find_unordered(&self, prover: &mut Prover<'_, 'p, 'u>, first: Point, second: Point) -> Formula {
        let [first_loops, second_loops] = [first, second].map(|point| self.loops_around(point.event));
        let common = first_loops.iter().zip(&second_loops).take_while(|(a, b)| a == b).count();
        let is_in_one_block =
            [first, second].iter().all(|point| prover.encoder.thread_of(point.instance.view) != ThreadId::OTHER);
        let (mut cases, mut same_so_far) = (Vec::new(), Formula::TRUE);
        for (depth, &id) in first_loops[..common].iter().enumerate() {
            let [early, late] = [first, second].map(|point| prover.encoder.iteration(id, point.instance.view));
            let is_earlier = prover.encoder.logic.less(early, late);
            let applies = prover.encoder.logic.all([same_so_far, is_earlier]);
            let is_fenced = || {
                is_in_one_block
                    && (self.always_waits(first.event, id, |barrier| barrier > first.event)
                        || self.always_waits(second.event, id, |barrier| barrier < second.event))
            };
            if applies != Formula::FALSE && !is_fenced() {
                let body = self.kernel.program.loop_at(id).events.clone();
                let (mut stretches, from) = self.after(prover, first, &first_loops[depth + 1..]);
                let (before, to) = self.before(prover, second, &second_loops[depth + 1..]);
                let next = prover.encoder.logic.shift(early, 1);
                let (when, view) = (
                    prover.encoder.logic.less(next, late),
                    prover.encoder.in_iteration(second.instance.view, id, next),
                );
                stretches.extend(before);
                stretches.extend([
                    whole(from..body.end, first),
                    whole(body.start..to, second),
                    Stretch { events: body, view, when },
                ]);
                let unordered = self.has_no_barrier(prover, &stretches, [first, second]);
                cases.push(prover.encoder.logic.all([applies, unordered]));
            }
            let is_same = prover.encoder.logic.equal(early, late);
            same_so_far = prover.encoder.logic.all([same_so_far, is_same]);
        }
        if first.event <= second.event && same_so_far != Formula::FALSE {
            let (mut stretches, from) = self.after(prover, first, &first_loops[common..]);
            let (before, to) = self.before(prover, second, &second_loops[common..]);
            stretches.push(whole(from..to, second));
            stretches.extend(before);
            let unordered = self.has_no_barrier(prover, &stretches, [first, second]);
            cases.push(prover.encoder.logic.all([same_so_far, unordered]));
        }
        prover.encoder.logic.any(cases)
    }

    /// Whether a thread that makes an access passes one of some barriers of the block in the same iteration of a loop.
    fn always_waits(&self, access: EventId, id: LoopId, counts: impl Fn(EventId) -> bool) -> bool {
        let (program, site) = (self.kernel.program, self.kernel.program.event(access).site);
        self.barriers_in(&program.loop_at(id).events).iter().any(|(barrier, reach, _)| {
            let own = program.event(*barrier).site;
            counts(*barrier)
                && !matches!(reach, Reach::Tile(_))
                && program.common_ancestor(own.path, site.path) == own.path
                && program.loops_around(site).any(|around| Some(around) == own.within)
        })
    }

    /// What follows a point until it has left some of its loops, and the position of the event after those.
    fn after(&self, prover: &mut Prover<'_, 'p, 'u>, point: Point, loops: &[LoopId]) -> (Vec<Stretch>, usize) {
        let (mut stretches, mut position, view) = (Vec::new(), point.event.index() + 1, point.instance.view);
        for &id in loops.iter().rev() {
            let body = self.kernel.program.loop_at(id).events.clone();
            stretches.push(whole(position..body.end, point));
            position = body.end;
            if !self.barriers_in(&body).is_empty() {
                let iteration = prover.encoder.iteration(id, view);
                let next = prover.encoder.logic.shift(iteration, 1);
                let (when, view) = (prover.encoder.repeats(id, view), prover.encoder.in_iteration(view, id, next));
                stretches.push(Stretch { events: body, view, when });
            }
        }
        (stretches, position)
    }

    /// What precedes a point since it entered some of its loops, and the position of the event that starts those.
    fn before(&self, prover: &mut Prover<'_, 'p, 'u>, point: Point, loops: &[LoopId]) -> (Vec<Stretch>, usize) {
        let (mut stretches, mut position, view) = (Vec::new(), point.event.index(), point.instance.view);
        for &id in loops.iter().rev() {
            let body = self.kernel.program.loop_at(id).events.clone();
            stretches.push(whole(body.start..position, point));
            position = body.start - 1;
            if !self.barriers_in(&body).is_empty() {
                let iteration = prover.encoder.iteration(id, view);
                let (when, previous) =
                    (prover.encoder.logic.less(Int::ZERO, iteration), prover.encoder.logic.shift(iteration, -1));
                stretches.push(Stretch { events: body, view: prover.encoder.in_iteration(view, id, previous), when });
            }
        }
        (stretches, position)
    }

    fn barriers_in(&self, events: &Range<usize>) -> &[(EventId, Reach, Option<Term>)] {
        let [start, end] =
            [events.start, events.end].map(|end| self.barriers.partition_point(|(id, ..)| id.index() < end));
        &self.barriers[start..end.max(start)]
    }

    fn has_no_barrier(&self, prover: &mut Prover<'_, 'p, 'u>, stretches: &[Stretch], points: [Point; 2]) -> Formula {
        let threads = points.map(|point| prover.encoder.thread_of(point.instance.view));
        let reached = prover.encoder.logic.all(points.map(|point| point.instance.reached));
        let known = prover.encoder.logic.conjuncts(reached);
        let candidates = stretches.iter().filter(|stretch| stretch.when != Formula::FALSE);
        let mut candidates: Vec<_> = candidates
            .flat_map(|stretch| self.barriers_in(&stretch.events).iter().map(move |barrier| (stretch, *barrier)))
            .collect();
        // A barrier of the block orders more than one of a warp.
        candidates.sort_by_key(|(_, (_, reach, _))| matches!(reach, Reach::Tile(_)));
        let mut absent = Vec::new();
        for (stretch, (id, reach, mask)) in candidates.into_iter().take(MAX_BARRIERS) {
            // A loop that lies wholly within the stretch is represented by its first iteration.
            let mut view = stretch.view;
            for inner in self.loops_around(id) {
                if self.kernel.program.loop_at(inner).events.start > stretch.events.start {
                    view = prover.encoder.in_iteration(view, inner, Int::ZERO);
                }
            }
            let passed = self.orders(prover, id, reach, mask, view, threads);
            let logic = &mut prover.encoder.logic;
            let passed = logic.all([stretch.when, passed]);
            let rest: Vec<_> = logic.conjuncts(passed).iter().copied().filter(|part| !known.contains(part)).collect();
            match logic.all(rest) {
                Formula::TRUE => return Formula::FALSE,
                orders => absent.push(logic.not(orders)),
            }
        }
        prover.encoder.logic.all(absent)
    }

    /// That a barrier is passed in a view's iterations, and that both threads are among those which it orders.
    fn orders(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        barrier: EventId,
        reach: Reach,
        mask: Option<Term>,
        view: View,
        threads: [ThreadId; 2],
    ) -> Formula {
        let path = self.kernel.program.event(barrier).site.path;
        let mut conditions = vec![prover.encoder.path(path, view)];
        match reach {
            Reach::Grid => {}
            Reach::Cluster if let Some(sizes) = self.kernel.program.cluster => {
                for (axis, size) in sizes.into_iter().enumerate() {
                    let [a, b] = threads.map(|thread| {
                        let index = prover.encoder.block_index(thread, axis);
                        prover.encoder.logic.floor_divide_by(index, size.into()).0
                    });
                    conditions.push(prover.encoder.logic.equal(a, b));
                }
            }
            Reach::Tile(width) => {
                conditions.push(prover.in_same_tile(threads, width));
                // The threads of a tile may diverge, so each must come, and be named by the mask.
                for thread in threads {
                    let view = prover.encoder.as_thread(view, thread);
                    conditions.push(prover.encoder.path(path, view));
                    conditions.extend(mask.map(|mask| prover.is_named_by(mask, view)));
                }
            }
            _ => conditions.push(prover.in_same_block(threads)),
        }
        prover.encoder.logic.all(conditions)
    }
}

fn whole(events: Range<usize>, point: Point) -> Stretch {
    Stretch { events, view: point.instance.view, when: Formula::TRUE }
}

impl Prover<'_, '_, '_> {
    pub(super) fn in_same_block(&mut self, [a, b]: [ThreadId; 2]) -> Formula {
        let pairs = [0, 1, 2].map(|axis| (self.encoder.block_index(a, axis), self.encoder.block_index(b, axis)));
        let differ = self.encoder.logic.differ(pairs);
        self.encoder.logic.not(differ)
    }

    pub(super) fn in_same_tile(&mut self, threads: [ThreadId; 2], width: u32) -> Formula {
        let [a, b] = threads.map(|thread| {
            let rank = self.encoder.rank(thread);
            self.encoder.logic.floor_divide_by(rank, width.into()).0
        });
        let parts = [self.in_same_block(threads), self.encoder.logic.equal(a, b)];
        self.encoder.logic.all(parts)
    }

    pub(in crate::analysis) fn are_different(&mut self, [a, b]: [ThreadId; 2]) -> Formula {
        let indices = [0, 1, 2].map(|axis| (self.encoder.thread_index(a, axis), self.encoder.thread_index(b, axis)));
        let blocks = [0, 1, 2].map(|axis| (self.encoder.block_index(a, axis), self.encoder.block_index(b, axis)));
        self.encoder.logic.differ(indices.into_iter().chain(blocks))
    }

    /// That a view's thread has its bit set in a mask of lanes.
    pub(in crate::analysis) fn is_named_by(&mut self, mask: Term, view: View) -> Formula {
        let (lanes, encoder) = (self.encoder.program.unit.limits().warp_size as i128, &mut self.encoder);
        let (mask, rank) = (encoder.ideal(mask, view), encoder.rank(encoder.thread_of(view)));
        let logic = &mut encoder.logic;
        let lane = logic.floor_divide_by(rank, lanes).1;
        match logic.value(mask) {
            Some(-1) => Formula::TRUE,
            Some(bits) => {
                let named = (0..lanes).filter(|number| bits >> number & 1 != 0);
                let cases: Vec<_> = named.map(|number| logic.is_within(lane, Interval::point(number))).collect();
                logic.any(cases)
            }
            None => Formula::FALSE,
        }
    }
}
