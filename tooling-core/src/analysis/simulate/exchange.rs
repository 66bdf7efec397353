//! Shuffles, votes and collectives.

use super::mask::Mask;
use super::values::Lanes;
use super::vectors::Numbers;
use super::{Active, Simulation, Source};
use crate::analysis::program::{Access, Collective, EventId, LaneExchange, Term};
use crate::analysis::search::{Taint, mix};
use gpu_model::effects::Exchange;

impl Simulation<'_, '_> {
    /// Compares the mask of a warp operation with the lanes that make it.
    pub(super) fn check_mask(&mut self, id: EventId, mask: Term, active: &Active) {
        let (named, warp) = (self.value(mask), self.limits.warp_size);
        let is_full = named.numbers.is_uniform() && named.numbers.offset as u32 == u32::MAX;
        if is_full && active.mask == self.alive || named.taint.has(Taint::LOADED | Taint::UNDEFINED) || warp != 32 {
            return;
        }
        let names = |caller: usize, lane: usize| self.vectors.get(named.numbers, caller) >> (lane % warp) & 1 != 0;
        if let Some(lane) = active.mask.lanes().find(|lane| !names(*lane, *lane))
            && !self.run.unnamed_lanes.iter().any(|(event, ..)| *event == id)
        {
            self.run.unnamed_lanes.push((id, self.thread(lane), named.taint | active.taint));
        }
        if !is_full || self.run.missing_lanes.iter().any(|known| known.event == id) {
            return;
        }
        let caller_for =
            |lane: usize| (lane / warp * warp..(lane / warp + 1) * warp).find(|caller| active.mask.contains(*caller));
        let missing: Mask =
            self.alive.without(&active.mask).lanes().filter(|lane| caller_for(*lane).is_some()).collect();
        if !missing.is_empty() {
            let found = self.absences(id, missing, caller_for);
            self.run.missing_lanes.extend(found);
        }
    }

    /// Records a lane that stays away from an operation which another of its warp makes.
    pub(super) fn check_whole_warps(&mut self, id: EventId, active: &Active) {
        if active.mask == self.alive
            || active.taint.has(Taint::LOADED | Taint::UNDEFINED)
            || !self.run.split_matrices.is_empty()
        {
            return;
        }
        let warp = self.limits.warp_size;
        let has_caller =
            |lane: &usize| (lane / warp * warp..(lane / warp + 1) * warp).any(|caller| active.mask.contains(caller));
        let absent = self.alive.without(&active.mask).lanes().find(has_caller);
        self.run.split_matrices.extend(absent.map(|lane| (id, self.thread(lane))));
    }

    pub(super) fn exchange(&mut self, id: EventId, exchange: &LaneExchange, active: &Active) {
        exchange.mask.iter().for_each(|mask| self.check_mask(id, *mask, active));
        let lanes = self.vectors.lanes;
        let width =
            exchange.width.map_or(lanes, |width| self.value(width).numbers.offset.clamp(1, lanes as i64) as usize);
        let value = self.value(exchange.value);
        let result = match exchange.kind {
            Exchange::Index | Exchange::Up | Exchange::Down | Exchange::Xor => self.shuffle(exchange, value, width),
            // Arbitrary data hardly ever has all lanes agree, so every other run takes it that they do.
            Exchange::All if value.taint.has(Taint::SCATTERED) && self.scenario.seed % 2 == 1 => {
                Lanes::exactly(Numbers::uniform(1)).tainted(value.taint)
            }
            Exchange::Ballot | Exchange::Any | Exchange::All | Exchange::Count if !value.is_hash => {
                let vote = self.vote(exchange.kind, value.numbers, width, &active.mask);
                Lanes { numbers: vote, garbage: None, ..value.tainted(active.taint) }
            }
            kind => {
                // Groups that start from equal values get equal results.
                let firsts = self.vectors.make(|_, lane| (lane - lane % width) as i64);
                let groups = if kind == Exchange::Mix {
                    self.vectors.lane_numbers()
                } else {
                    self.vectors.permute(value.numbers, firsts)
                };
                let numbers = groups.with_offset(mix(value.numbers.offset, 1));
                let garbage = self.values.only(value.garbage, &active.mask).and_then(|garbage| {
                    let spoiled: Mask =
                        self.values.garbage_lanes(Some(garbage)).lanes().map(|lane| lane / width).collect();
                    self.values
                        .garbage((0..lanes).filter(|lane| spoiled.contains(lane / width)).collect(), garbage.source)
                });
                let taint = value.taint | Taint::EXCHANGED | Taint::SCATTERED;
                Lanes { numbers, is_hash: true, taint, garbage: if kind == Exchange::Reduce { garbage } else { None } }
            }
        };
        self.set_outcome(id, result);
    }

    fn shuffle(&mut self, exchange: &LaneExchange, value: Lanes, width: usize) -> Lanes {
        let (argument, lanes) = (self.value(exchange.lane), self.vectors.lanes as i64);
        // A shuffle of values that are not computed says nothing about them, unless some are garbage.
        if value.is_hash && value.garbage.is_none() && exchange.kind != Exchange::Index {
            return value.tainted(Taint::EXCHANGED);
        }
        let width = width as i64;
        let sources = self.vectors.make(|vectors, lane| {
            let (lane, argument) = (lane as i64, vectors.get(argument.numbers, lane));
            let (first, own) = (lane - lane % width, lane % width);
            let source = match exchange.kind {
                Exchange::Up => own.wrapping_sub(argument),
                Exchange::Down => own.wrapping_add(argument),
                Exchange::Xor => own ^ argument,
                _ => argument.rem_euclid(width),
            };
            if (0..width).contains(&source) && first + source < lanes { first + source } else { lane }
        });
        let garbage = value.garbage.and_then(|garbage| {
            let spoiled = self.values.garbage_lanes(Some(garbage));
            let moved = (0..lanes as usize)
                .filter(|lane| spoiled.contains(self.vectors.get(sources, *lane) as usize))
                .collect();
            self.values.garbage(moved, garbage.source)
        });
        let taint = value.taint | argument.taint | Taint::EXCHANGED.when(value.is_hash);
        Lanes { numbers: self.vectors.permute(value.numbers, sources), taint, garbage, ..value }
    }

    fn vote(&mut self, kind: Exchange, votes: Numbers, width: usize, active: &Mask) -> Numbers {
        let yes = self.vectors.mask(votes).and(active);
        let result_of = |first: usize| {
            let members = (first..(first + width).min(self.vectors.lanes)).filter(|lane| active.contains(*lane));
            let mut agreeing = members.clone().filter(|lane| yes.contains(*lane));
            match kind {
                Exchange::Ballot => agreeing.fold(0, |bits, lane| bits | 1i64 << ((lane - first) % 64)),
                Exchange::Any => agreeing.next().is_some().into(),
                Exchange::All => (agreeing.count() == members.count()).into(),
                _ => agreeing.count() as i64,
            }
        };
        let results: Vec<_> = (0..self.vectors.lanes).step_by(width).map(result_of).collect();
        self.vectors.make(|_, lane| results[lane / width])
    }

    pub(super) fn collective(&mut self, id: EventId, collective: &Collective, active: &Active) {
        if !collective.is_for_block {
            self.history.tile_barrier(self.limits.warp_size, &active.mask);
        } else if let Some(address) = collective.storage {
            // The threads use the scratch memory before the collective's own barrier, and again after it.
            let scratch = Access::of_storage(address);
            self.access(id, &scratch, active);
            self.check_all_come(id, active);
            self.history.block_barrier();
            self.access(id, &scratch, active);
        }
        let lanes = self.vectors.lanes;
        let width = if collective.is_for_block { lanes } else { collective.threads.unwrap_or(1) as usize };
        let others: Mask =
            active.mask.lanes().filter(|lane| collective.only_first_has_result && lane % width != 0).collect();
        let garbage = others.lanes().next().and_then(|lane| {
            self.values.sources.push(Source {
                event: id,
                thread: self.thread(lane),
                offset: 0,
                is_untouched: false,
                taint: active.taint,
            });
            self.values.garbage(others, self.values.sources.len() as u32 - 1)
        });
        // The warps of a block's collective may all get one result.
        let lane_numbers = self.vectors.make(|_, lane| if collective.is_for_block { lane % 32 } else { lane } as i64);
        let numbers = lane_numbers.with_offset(mix(self.work as i64, self.block as i64));
        self.set_outcome(id, Lanes { numbers, is_hash: true, taint: Taint::EXCHANGED | Taint::SCATTERED, garbage });
    }
}
