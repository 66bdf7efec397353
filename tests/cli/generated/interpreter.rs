//! Runs a generated kernel for every size that its launcher accepts. It shares no code with the analysis.

use super::kernel::{Buffer, Kernel, SHARED_LENGTH, Scope, Statement};
use std::collections::HashMap;

#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub out_of_bounds: bool,
    pub shared_race: bool,
    pub global_race: bool,
    pub unwritten_read: bool,
    pub divergent_barrier: bool,
}

#[derive(Clone, Copy)]
struct Touch {
    block: i64,
    thread: i64,
    writes: bool,
    time: usize,
}

#[derive(Default)]
struct Run {
    faults: Faults,
    length: i64,
    /// The accesses of the block so far.
    time: usize,
    /// Each barrier that the block has passed: the width of the groups that it orders, and the time of the arrivals.
    barriers: Vec<(i64, usize)>,
    shared: HashMap<i64, Vec<Touch>>,
    output: HashMap<i64, Vec<Touch>>,
    /// The copies that nobody has waited for, each with its thread and its element.
    in_flight: Vec<(Scope, i64)>,
}

pub fn faults_of(kernel: &Kernel) -> Faults {
    let mut faults = Faults::default();
    for n in 1..=kernel.largest_size() {
        let host = Scope { t: 0, i: 0, b: 0, k: 1, n, w: kernel.width };
        let mut run = Run { faults, length: (kernel.length.value)(host), ..Run::default() };
        for b in 0..(kernel.grid.value)(host) {
            run = Run { output: run.output, faults: run.faults, length: run.length, ..Run::default() };
            let threads: Vec<_> = (0..kernel.width).map(|t| Scope { t, b, i: b * kernel.width + t, ..host }).collect();
            run.statements(&kernel.body, &threads);
        }
        faults = run.faults;
    }
    faults
}

impl Run {
    fn statements(&mut self, statements: &[Statement], threads: &[Scope]) {
        for statement in statements {
            let passing = |test: fn(Scope) -> i64| threads.iter().copied().filter(move |thread| test(*thread) != 0);
            match statement {
                Statement::Access { guard, buffer, index, writes } => {
                    passing(guard.value)
                        .for_each(|thread| self.access(thread, *buffer, (index.value)(thread), *writes));
                }
                Statement::Copy { guard, from, to } => {
                    for thread in passing(guard.value) {
                        self.access(thread, Buffer::Input, (from.value)(thread), false);
                        self.access(thread, Buffer::Shared, (to.value)(thread), true);
                        self.in_flight.push((thread, (to.value)(thread)));
                    }
                }
                // A copy may land as late as the wait for it.
                Statement::WaitForCopies => {
                    let is_waiting = |(owner, _): &mut (Scope, i64)| threads.iter().any(|thread| thread.t == owner.t);
                    for (thread, element) in self.in_flight.extract_if(.., is_waiting).collect::<Vec<_>>() {
                        self.access(thread, Buffer::Shared, element, true);
                    }
                }
                Statement::Barrier { guard } => {
                    if let Some(first) = passing(guard.value).next() {
                        self.faults.divergent_barrier |= passing(guard.value).count() as i64 != first.w;
                        self.barriers.push((first.w, self.time));
                    }
                }
                Statement::TileBarrier { width } => self.barriers.push((*width, self.time)),
                Statement::ArriveAndWait { between } => {
                    let arrived = self.time;
                    self.statements(std::slice::from_ref(between), threads);
                    self.barriers.push((threads[0].w, arrived));
                }
                Statement::Loop { start, test, next, body } => {
                    let mut running: Vec<_> =
                        threads.iter().map(|thread| Scope { k: (start.value)(*thread), ..*thread }).collect();
                    loop {
                        running.retain(|thread| (test.value)(*thread) != 0);
                        if running.is_empty() {
                            break;
                        }
                        self.statements(body, &running);
                        running.iter_mut().for_each(|thread| thread.k = (next.value)(*thread));
                    }
                }
            }
        }
    }

    fn access(&mut self, thread: Scope, buffer: Buffer, element: i64, writes: bool) {
        let length = if buffer == Buffer::Shared { SHARED_LENGTH } else { self.length };
        self.faults.out_of_bounds |= !(0..length).contains(&element);
        let (touches, has_race) = match buffer {
            Buffer::Input => return,
            Buffer::Shared => (self.shared.entry(element).or_default(), &mut self.faults.shared_race),
            Buffer::Output => (self.output.entry(element).or_default(), &mut self.faults.global_race),
        };
        let is_ordered = |earlier: &Touch| {
            let orders =
                |(width, arrived): &(i64, usize)| earlier.time < *arrived && earlier.thread / width == thread.t / width;
            earlier.block == thread.b && (earlier.thread == thread.t || self.barriers.iter().rev().any(orders))
        };
        *has_race = *has_race || touches.iter().any(|earlier| (writes || earlier.writes) && !is_ordered(earlier));
        if buffer == Buffer::Shared {
            *has_race = *has_race || self.in_flight.iter().any(|(_, target)| *target == element);
            self.faults.unwritten_read |= !writes && !touches.iter().any(|earlier| earlier.writes);
        }
        touches.push(Touch { block: thread.b, thread: thread.t, writes, time: self.time });
        self.time += 1;
    }
}
