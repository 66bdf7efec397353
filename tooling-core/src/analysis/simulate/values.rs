//! The value of a term in every thread of the running block.

use super::mask::Mask;
use super::vectors::{Numbers, Operation};
use super::{Plan, Scenario, Simulation, Source};
use crate::analysis::program::{EventId, Expr, LoopId, Program, Term};
use crate::analysis::search::{Taint, mix};
use crate::ir::{BinaryOp, Sort, arithmetic};

#[derive(Clone, Copy, Default)]
pub(super) struct Lanes {
    pub(super) numbers: Numbers,
    /// The numbers only tell which lanes have equal values.
    pub(super) is_hash: bool,
    pub(super) taint: Taint,
    pub(super) garbage: Option<Garbage>,
}

/// The lanes whose value nobody set, as positions in the [`Cache`]'s lists.
#[derive(Clone, Copy)]
pub(super) struct Garbage {
    lanes: u32,
    pub(super) source: u32,
}

pub(super) struct Cache {
    /// Each term's value, with the time of its loop at which it was computed.
    terms: Vec<(u32, Lanes)>,
    pub(super) outcomes: Vec<Lanes>,
    /// The values of each loop's variables, and the taint of the test that ended it.
    pub(super) carried: Vec<(Vec<Lanes>, Taint)>,
    /// When the block started, and then when each loop's iteration did.
    times: Vec<u32>,
    now: u32,
    masks: Vec<Mask>,
    pub(super) sources: Vec<Source>,
}

impl Cache {
    pub(super) fn new(program: &Program<'_>, plan: &Plan) -> Self {
        let loops = program.loops.len() - plan.start.loops;
        Self {
            terms: vec![(0, Lanes::default()); program.terms.count() - plan.start.terms],
            outcomes: vec![Lanes::default(); plan.events.len()],
            carried: vec![Default::default(); loops],
            times: vec![0; loops + 1],
            now: 0,
            masks: Vec::new(),
            sources: Vec::new(),
        }
    }

    pub(super) fn start_block(&mut self) {
        self.now += 1;
        self.times.fill(self.now);
        self.outcomes.fill(Lanes::default());
        self.carried.iter_mut().for_each(|(values, _)| values.clear());
    }

    /// Outdates the terms of some loops, given by their positions in the kernel.
    pub(super) fn start_iteration(&mut self, loops: std::ops::Range<usize>) {
        self.now += 1;
        self.times[loops.start + 1..=loops.end].fill(self.now);
    }

    pub(super) fn garbage(&mut self, lanes: Mask, source: u32) -> Option<Garbage> {
        if lanes.is_empty() {
            return None;
        }
        self.masks.push(lanes);
        Some(Garbage { lanes: self.masks.len() as u32 - 1, source })
    }

    pub(super) fn garbage_lanes(&self, garbage: Option<Garbage>) -> Mask {
        garbage.map_or(Mask::NONE, |garbage| self.masks[garbage.lanes as usize])
    }

    pub(super) fn either(&mut self, a: Option<Garbage>, b: Option<Garbage>) -> Option<Garbage> {
        match (a, b) {
            (Some(first), Some(_)) => self.garbage(self.garbage_lanes(a).or(&self.garbage_lanes(b)), first.source),
            _ => a.or(b),
        }
    }

    pub(super) fn only(&mut self, garbage: Option<Garbage>, lanes: &Mask) -> Option<Garbage> {
        self.garbage(self.garbage_lanes(garbage).and(lanes), garbage?.source)
    }
}

impl Lanes {
    pub(super) fn exactly(numbers: Numbers) -> Self {
        Self { numbers, ..Self::default() }
    }

    pub(super) fn tainted(self, taint: Taint) -> Self {
        Self { taint: self.taint | taint, ..self }
    }
}

impl Simulation<'_, '_> {
    pub(super) fn loop_position(&self, id: LoopId) -> usize {
        id.index() - self.plan.start.loops
    }

    pub(super) fn set_outcome(&mut self, event: EventId, lanes: Lanes) {
        self.values.outcomes[event.index() - self.plan.start.events] = lanes;
    }

    pub(super) fn value(&mut self, term: Term) -> Lanes {
        let terms = &self.program.terms;
        if !terms.varies(term) {
            self.fixed.refuel();
            let value = self.fixed.value(term);
            return Lanes {
                numbers: Numbers::uniform(value.number),
                is_hash: terms.sort(term) == Sort::Bytes && value.number != 0,
                taint: value.taint,
                garbage: None,
            };
        }
        let clock = terms
            .within(term)
            .and_then(|id| id.index().checked_sub(self.plan.start.loops))
            .map_or(0, |position| position + 1);
        let (index, time) = (term.index() - self.plan.start.terms, self.values.times[clock]);
        if self.values.terms[index].0 == time {
            return self.values.terms[index].1;
        }
        self.work += 1;
        let mut lanes = self.compute(term);
        if lanes.is_hash && self.plan.is_relevant(term) && terms.sort(term) != Sort::Bytes {
            lanes = self.make_up(lanes, terms.sort(term));
        }
        self.values.terms[index] = (time, lanes);
        lanes
    }

    fn compute(&mut self, term: Term) -> Lanes {
        let terms = &self.program.terms;
        let sort = terms.sort(term);
        match terms.expr(term) {
            Expr::Thread(axis) => {
                let before: i64 = self.scenario.block[..usize::from(axis)].iter().product();
                let extent = self.scenario.block[usize::from(axis)];
                Lanes::exactly(self.vectors.make(|_, lane| lane as i64 / before % extent))
            }
            Expr::Block(axis) => Lanes::exactly(Numbers::uniform(self.scenario.blocks[self.block][usize::from(axis)])),
            Expr::Outcome(event) => self.values.outcomes[event.index() - self.plan.start.events],
            Expr::Carried(id, index) => {
                let current = self.values.carried[self.loop_position(id)].0.get(index as usize).copied();
                current.unwrap_or_else(|| self.value(self.program.carried(id, index).initial))
            }
            Expr::Final(id, inner) => self.value(inner).tainted(self.values.carried[self.loop_position(id)].1),
            Expr::Unary(op, operand) => match self.value(operand) {
                lanes if self.is_payload(term, &[lanes]) => self.hashed(op as i64, &[lanes]),
                lanes => {
                    let sort = terms.sort(operand);
                    let apply = |value, _| (op.apply(value, sort), false);
                    Lanes {
                        numbers: self
                            .vectors
                            .map(Operation::Unary(op, sort), lanes.numbers, Numbers::default(), apply)
                            .0,
                        ..lanes
                    }
                }
            },
            Expr::Convert(operand) => match self.value(operand) {
                lanes if lanes.is_hash => lanes,
                lanes if self.is_payload(term, &[lanes]) => self.hashed(0, &[lanes]),
                lanes => Lanes { numbers: self.vectors.convert(lanes.numbers, terms.sort(operand), sort), ..lanes },
            },
            Expr::Binary(BinaryOp::And, a, b) if sort == Sort::BOOL => self.both(term, a, b),
            Expr::Binary(op, a, b) => {
                let operands = [self.value(a), self.value(b)];
                // Arbitrary numbers would never be NaN, and would be equal far too often.
                let is_coin = op == BinaryOp::Equal
                    && terms.sort(a) == Sort::Float
                    && operands.iter().any(|lanes| lanes.taint.has(Taint::LOADED));
                if is_coin || self.is_payload(term, &operands) {
                    self.hashed(op as i64, &operands)
                } else {
                    self.binary(op, terms.sort(a), operands)
                }
            }
            Expr::Select(test, a, b) => match self.value(test) {
                test if test.numbers.is_uniform() && !test.is_hash => {
                    let arm = self.value(if test.numbers.offset != 0 { a } else { b });
                    Lanes { garbage: self.values.either(test.garbage, arm.garbage), ..arm.tainted(test.taint) }
                }
                test => {
                    let (then, otherwise) = (self.value(a), self.value(b));
                    self.choose(test, then, otherwise)
                }
            },
            Expr::Opaque(salt, a, b) | Expr::With { offset: salt, whole: a, value: b, .. } => {
                let operands =
                    [a, b].map(|operand| if operand == Term::UNSET { Lanes::default() } else { self.value(operand) });
                self.hashed(salt.into(), &operands)
            }
            Expr::Part { whole, offset, .. } => {
                let whole = self.value(whole);
                self.hashed(offset.into(), &[whole])
            }
            _ => Lanes::default().tainted(Taint::UNDEFINED),
        }
    }

    /// Whether it is enough to know in which lanes a result is equal.
    fn is_payload(&self, term: Term, operands: &[Lanes]) -> bool {
        let is_long_sum =
            self.program.terms.sort(term) == Sort::Float && operands.iter().any(|lanes| !lanes.numbers.is_uniform());
        operands.iter().any(|lanes| lanes.is_hash) || is_long_sum && !self.plan.is_relevant(term)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, sort: Sort, [a, b]: [Lanes; 2]) -> Lanes {
        let (numbers, is_undefined) = self.vectors.binary(op, sort, a.numbers, b.numbers);
        let taint = a.taint | b.taint | Taint::UNDEFINED.when(is_undefined);
        Lanes { numbers, is_hash: false, taint, garbage: self.values.either(a.garbage, b.garbage) }
    }

    /// `a && b`, where `b` counts only in the lanes in which `a` holds.
    fn both(&mut self, term: Term, a: Term, b: Term) -> Lanes {
        let first = self.value(a);
        if !first.is_hash && first.numbers == Numbers::uniform(0) {
            return first;
        }
        let mut second = self.value(b);
        if second.garbage.is_some() && !first.is_hash {
            let holds = self.vectors.mask(first.numbers);
            second.garbage = self.values.only(second.garbage, &holds);
        }
        if self.is_payload(term, &[first, second]) {
            return self.hashed(0, &[first, second]);
        }
        if first.numbers.is_uniform() {
            return Lanes { garbage: self.values.either(first.garbage, second.garbage), ..second.tainted(first.taint) };
        }
        self.binary(BinaryOp::And, Sort::BOOL, [first, second])
    }

    pub(super) fn choose(&mut self, test: Lanes, mut then: Lanes, mut otherwise: Lanes) -> Lanes {
        if !test.is_hash && (then.garbage.is_some() || otherwise.garbage.is_some()) {
            let holds = self.vectors.mask(test.numbers);
            then.garbage = self.values.only(then.garbage, &holds);
            otherwise.garbage = self.values.only(otherwise.garbage, &Mask::first(self.vectors.lanes).without(&holds));
        } else if test.garbage.is_none() {
            // Which arm is taken is not known, and garbage may be what the test is there to drop.
            (then.garbage, otherwise.garbage) = (None, None);
        }
        let mixed = self.hashed(1, &[test, then, otherwise]);
        if test.is_hash || then.is_hash || otherwise.is_hash {
            return mixed;
        }
        Lanes { numbers: self.vectors.select(test.numbers, then.numbers, otherwise.numbers), is_hash: false, ..mixed }
    }

    /// The result of a function that is not computed.
    pub(super) fn hashed(&mut self, function: i64, operands: &[Lanes]) -> Lanes {
        let mut result = Lanes { is_hash: true, ..Lanes::default() };
        let (mut salt, mut shift, mut varying) = (function, 0i64, 0);
        for operand in operands {
            // With one operand that varies, equal values stay equal even if other statements computed them.
            if operand.numbers.is_uniform() || varying > 0 {
                salt = mix(salt, operand.numbers.offset);
            } else {
                shift = operand.numbers.offset;
            }
            varying += usize::from(!operand.numbers.is_uniform());
            result.numbers = self.vectors.classes(result.numbers, operand.numbers);
            result.taint = result.taint | operand.taint;
            result.garbage = self.values.either(result.garbage, operand.garbage);
        }
        let offset = if varying > 1 { mix(salt, shift) } else { mix(salt, 0).wrapping_add(shift) };
        Lanes { numbers: result.numbers.with_offset(offset), ..result }
    }

    /// Small numbers for a value that is not known, equal wherever it is equal.
    pub(super) fn make_up(&mut self, lanes: Lanes, sort: Sort) -> Lanes {
        let hashes =
            if lanes.taint.has(Taint::EXCHANGED) { Numbers::uniform(lanes.numbers.offset) } else { lanes.numbers };
        let Scenario { seed, data_limit: limit, ref contents, .. } = *self.scenario;
        let number = |hash, _| {
            // What is loaded from global memory has its address for a hash.
            if let Some((_, value)) = contents.iter().find(|(address, _)| *address == hash && sort.is_integer()) {
                return (sort.wrap(*value), false);
            }
            let random = mix(hash, seed) >> 8;
            let value = match sort {
                Sort::Pointer => (random % (1 << 20) + (1 << 22)) << 40,
                Sort::Float => arithmetic::from_float((random % 64) as f64 / 8.0 - 2.0),
                _ => sort.wrap(random % limit),
            };
            (value, false)
        };
        let key = contents.iter().fold(mix(seed, limit), |key, (address, value)| mix(mix(key, *address), *value));
        let numbers = self.vectors.map(Operation::MakeUp(sort, key), hashes, Numbers::default(), number).0;
        Lanes { numbers, is_hash: false, ..lanes.tainted(Taint::LOADED | Taint::SCATTERED.when(!hashes.is_uniform())) }
    }
}
