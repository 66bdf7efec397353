//! Running a loop. A long one is cut short: its first iterations are run, and then its last.

use super::mask::Mask;
use super::values::Lanes;
use super::vectors::Numbers;
use super::{Active, Simulation};
use crate::analysis::program::{Action, LoopId, Reach};
use crate::analysis::search::{Taint, first_false};
use crate::ir::{BinaryOp, Sort};

/// A loop is cut once it has run this many iterations and done this much work.
const MIN_ITERATIONS: i64 = 2;
const WORK_SHARE: usize = 500;
/// The same for a run that is replayed. Enough iterations for a pipeline to come round are always run.
const MIN_TRACED_ITERATIONS: i64 = 9;
const MAX_TRACED_ITERATIONS: i64 = 1024;
const TRACED_WORK_SHARE: usize = 20_000;
/// A loop over a tile is run whole up to this count.
const MAX_TILE_ITERATIONS: i64 = 32;
/// The work after which a loop jumps to an iteration that the scenario asks for.
const WORK_FOR_FOCUS: usize = 10_000;
/// The iterations that may follow a jump to the end, since not all threads need leave together.
const LAST_ITERATIONS: i64 = 2;

impl Simulation<'_, '_> {
    pub(super) fn run_loop(&mut self, id: LoopId, entering: &Active) {
        let (repeat, position) = (self.program.loop_at(id), self.loop_position(id));
        let initial = repeat.carried.iter().map(|carried| self.value(carried.initial)).collect();
        self.values.carried[position] = (initial, Taint::NONE);
        let (work_before, outer_taint) = (self.work, self.loop_taint);
        let (mut running, mut iteration, mut stops_at) = (entering.mask, 0, None);
        loop {
            if iteration >= 2 && !self.run.repeated.contains(&id) {
                self.run.repeated.push(id);
            }
            self.start_iteration(id);
            self.history.enter(id, iteration);
            self.run_events(repeat.events.clone(), &running);
            self.history.leave();
            let Some(repeats) = repeat.repeats else { break };
            let staying = self.active(repeats, &running);
            self.values.carried[position].1 = staying.taint;
            self.loop_taint = staying.taint;
            self.run.taint = self.run.taint | staying.taint;
            if staying.mask.is_empty() || self.run.is_over_budget {
                break;
            }
            if stops_at == Some(iteration) {
                self.abandon(id);
                break;
            }
            self.advance(id, &staying, entering);
            (running, iteration) = (staying.mask, iteration + 1);
            let focus = self.scenario.focus.iter().filter(|(other, number)| *other == id && *number >= iteration);
            let (focus, work) = (focus.map(|(_, number)| *number).min(), self.work - work_before);
            if iteration < MAX_TILE_ITERATIONS && self.plan.tile_loops.contains(&id) {
                continue;
            }
            if self.trace.is_some() {
                if iteration >= MAX_TRACED_ITERATIONS || iteration >= MIN_TRACED_ITERATIONS && work > TRACED_WORK_SHARE
                {
                    self.cut(&running);
                    break;
                }
            } else if stops_at.is_none() && iteration >= MIN_ITERATIONS && work > WORK_SHARE {
                if let Some(focus) = focus {
                    let is_far = work > WORK_FOR_FOCUS && focus > iteration;
                    iteration += is_far.then(|| self.skip(id, &mut running, focus - iteration)).flatten().unwrap_or(0);
                    continue;
                }
                let Some(skipped) = self.skip(id, &mut running, i64::MAX) else {
                    self.abandon(id);
                    break;
                };
                iteration += skipped;
                stops_at = Some(iteration + LAST_ITERATIONS);
            }
        }
        // A thread that spins on what another sets waits for it, so such a loop may be a barrier of the user's own.
        if self.loop_taint.has(Taint::SCHEDULE) && !entering.taint.has(Taint::SCHEDULE) && self.only_waits(id) {
            self.run.has_partial_barrier = true;
            self.history.block_barrier();
            self.history.phase += 1;
        }
        self.loop_taint = outer_taint;
    }

    fn only_waits(&self, id: LoopId) -> bool {
        let events = &self.program.events[self.program.loop_at(id).events.clone()];
        events.iter().filter(|event| matches!(event.action, Action::Access(_))).count() <= 2
    }

    fn start_iteration(&mut self, id: LoopId) {
        let loops = self.loop_position(id)..self.program.loop_at(id).end - self.plan.start.loops;
        self.values.start_iteration(loops);
    }

    /// Gives the threads that stay in a loop their next values. The others keep those that they left with.
    fn advance(&mut self, id: LoopId, staying: &Active, entering: &Active) {
        let position = self.loop_position(id);
        let mut next: Vec<_> =
            self.program.loop_at(id).carried.iter().map(|carried| self.value(carried.next)).collect();
        if staying.mask != entering.mask {
            let stays = Lanes::exactly(self.vectors.make(|_, lane| staying.mask.contains(lane).into()));
            for (index, value) in next.iter_mut().enumerate() {
                *value = self.choose(stays, *value, self.values.carried[position].0[index]);
            }
        }
        self.values.carried[position].0 = next;
    }

    /// Ends a loop early. What it counts is then wrong, and what else it carries is as after fewer iterations.
    fn abandon(&mut self, id: LoopId) {
        self.run.has_abandoned_loop = true;
        let (repeat, position) = (self.program.loop_at(id), self.loop_position(id));
        for (carried, value) in repeat.carried.iter().zip(&mut self.values.carried[position].0) {
            *value = value.tainted(Taint::UNDEFINED.when(self.program.steady_step(id, carried.term).is_some()));
        }
        self.start_iteration(id);
        self.note_shortened(id);
    }

    fn note_shortened(&mut self, id: LoopId) {
        self.pass_over(self.program.loop_at(id).events.clone(), true);
    }

    /// Moves a counted loop towards its last iteration, and returns how many it leaves out.
    fn skip(&mut self, id: LoopId, running: &mut Mask, at_most: i64) -> Option<i64> {
        let (program, position) = (self.program, self.loop_position(id));
        let (repeat, now) = (program.loop_at(id), self.values.carried[position].0.clone());
        let steps: Vec<_> = repeat.carried.iter().map(|carried| program.steady_step(id, carried.term)).collect();
        let is_followed = |index: usize| steps[index].is_some() || !self.plan.is_relevant(repeat.carried[index].term);
        if !repeat.is_counted || !(0..steps.len()).all(is_followed) {
            return None;
        }
        let repeats = repeat.repeats?;
        let staying_after = |simulation: &mut Self, count: i64| {
            for (index, step) in steps.iter().enumerate() {
                let (Some(step), false) = (step, now[index].is_hash) else { continue };
                let times = Lanes::exactly(Numbers::uniform(if step.is_subtracted { -count } else { count }));
                let amount = simulation.value(step.amount);
                let moved = simulation.binary(BinaryOp::Mul, Sort::LONG, [amount, times]);
                let wide = simulation.binary(BinaryOp::Add, Sort::LONG, [now[index], moved]);
                let numbers = simulation.vectors.convert(
                    wide.numbers,
                    Sort::LONG,
                    program.terms.sort(repeat.carried[index].term),
                );
                simulation.values.carried[position].0[index] =
                    Lanes { numbers, ..wide.tainted(Taint::UNDEFINED.when(numbers != wide.numbers)) };
            }
            simulation.start_iteration(id);
            let staying = simulation.active(repeats, running);
            if staying.taint.has(Taint::UNDEFINED) { Mask::NONE } else { staying.mask }
        };
        let skipped = first_false(|count| !staying_after(self, count).is_empty())
            .map_or(0, |first| (first - 1).clamp(0, at_most));
        let still_running = if skipped > 0 { staying_after(self, skipped - 1) } else { *running };
        staying_after(self, skipped);
        *running = still_running;
        if skipped > 0 {
            self.note_shortened(id);
            self.memory.forget_copies();
            // The iterations that are left out had their barriers.
            for event in &program.events[repeat.events.clone()] {
                match event.action {
                    Action::Barrier { reach: Reach::Tile(width), .. } => {
                        self.history.tile_barrier(width as usize, running)
                    }
                    Action::Barrier { .. } | Action::Collective(_) => self.history.block_barrier(),
                    _ => {}
                }
            }
        }
        Some(skipped)
    }
}
