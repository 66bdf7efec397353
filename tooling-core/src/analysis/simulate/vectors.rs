//! A number for each thread of a block, kept as a shared vector plus one offset.
//!
//! An index such as `row * 33 + threadIdx.x` has the same vector in every iteration, so most arithmetic costs the same
//! for a thousand threads as for one.

use super::mask::Mask;
use crate::ir::{BinaryOp, Sort, UnaryOp, arithmetic};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Numbers {
    /// Its first element is 0. Vector 0 is all zeros.
    vector: u32,
    pub(super) offset: i64,
}

impl Numbers {
    pub(super) fn uniform(offset: i64) -> Self {
        Self { vector: 0, offset }
    }

    pub(super) fn is_uniform(self) -> bool {
        self.vector == 0
    }

    pub(super) fn with_offset(self, offset: i64) -> Self {
        Self { offset, ..self }
    }
}

/// An operation on whole vectors, whose result is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Binary(BinaryOp, Sort),
    Unary(UnaryOp, Sort),
    Convert(Sort, Sort),
    Select(Numbers),
    Classes,
    MakeUp(Sort, i64),
    Permute,
}

pub(in crate::analysis) struct Vectors {
    pub(super) lanes: usize,
    elements: Vec<i64>,
    bounds: Vec<(i64, i64)>,
    by_hash: FxHashMap<u64, u32>,
    results: FxHashMap<(Operation, Numbers, Numbers), (Numbers, bool)>,
    masks: FxHashMap<Numbers, Mask>,
}

impl Vectors {
    pub(in crate::analysis) fn new(lanes: usize) -> Self {
        let (by_hash, results, masks) = Default::default();
        let mut vectors = Self { lanes, elements: vec![0; lanes], bounds: vec![(0, 0)], by_hash, results, masks };
        vectors.make(|_, lane| lane as i64);
        vectors
    }

    /// Each lane's own number.
    pub(super) fn lane_numbers(&self) -> Numbers {
        Numbers { vector: u32::from(self.lanes > 1), offset: 0 }
    }

    pub(in crate::analysis) fn size(&self) -> usize {
        self.elements.len() + 8 * self.results.len()
    }

    pub(super) fn vector(&self, numbers: Numbers) -> &[i64] {
        &self.elements[numbers.vector as usize * self.lanes..][..self.lanes]
    }

    pub(super) fn get(&self, numbers: Numbers, lane: usize) -> i64 {
        self.elements[numbers.vector as usize * self.lanes + lane].wrapping_add(numbers.offset)
    }

    /// The least and the greatest of the numbers.
    pub(super) fn bounds(&self, numbers: Numbers) -> (i128, i128) {
        let (least, greatest) = self.bounds[numbers.vector as usize];
        (i128::from(least) + i128::from(numbers.offset), i128::from(greatest) + i128::from(numbers.offset))
    }

    fn fits(&self, numbers: Numbers, sort: Sort) -> bool {
        let (least, greatest) = self.bounds(numbers);
        least >= sort.least() && greatest <= sort.greatest().min(i64::MAX.into())
    }

    pub(super) fn make(&mut self, mut value_of: impl FnMut(&Self, usize) -> i64) -> Numbers {
        let mut values: Vec<_> = (0..self.lanes).map(|lane| value_of(self, lane)).collect();
        let (offset, mut least, mut greatest) = (values[0], 0, 0);
        for value in &mut values {
            *value = value.wrapping_sub(offset);
            (least, greatest) = (least.min(*value), greatest.max(*value));
        }
        if (least, greatest) == (0, 0) {
            return Numbers::uniform(offset);
        }
        let fresh = self.bounds.len() as u32;
        let known = Numbers { vector: *self.by_hash.entry(FxBuildHasher.hash_one(&values)).or_insert(fresh), offset };
        if known.vector != fresh && self.vector(known) == values {
            return known;
        }
        self.elements.extend(values);
        self.bounds.push((least, greatest));
        Numbers { vector: fresh, offset }
    }

    /// Applies a function to each lane's pair of numbers. It also says whether its result is undefined.
    pub(super) fn map(
        &mut self,
        operation: Operation,
        a: Numbers,
        b: Numbers,
        apply: impl Fn(i64, i64) -> (i64, bool),
    ) -> (Numbers, bool) {
        if a.is_uniform() && b.is_uniform() {
            let (value, is_undefined) = apply(a.offset, b.offset);
            return (Numbers::uniform(value), is_undefined);
        }
        self.remembered((operation, a, b), |vectors| {
            let mut is_undefined = false;
            let numbers = vectors.make(|vectors, lane| {
                let (value, fails) = apply(vectors.get(a, lane), vectors.get(b, lane));
                is_undefined |= fails;
                value
            });
            (numbers, is_undefined)
        })
    }

    fn remembered(
        &mut self,
        key: (Operation, Numbers, Numbers),
        compute: impl FnOnce(&mut Self) -> (Numbers, bool),
    ) -> (Numbers, bool) {
        if let Some(known) = self.results.get(&key) {
            return *known;
        }
        let result = compute(self);
        self.results.insert(key, result);
        result
    }

    pub(super) fn binary(&mut self, op: BinaryOp, sort: Sort, a: Numbers, b: Numbers) -> (Numbers, bool) {
        if !(a.is_uniform() && b.is_uniform())
            && sort != Sort::Float
            && let Some(result) = self.without_lanes(op, sort, a, b)
        {
            return (result, false);
        }
        self.map(Operation::Binary(op, sort), a, b, |a, b| {
            let outcome = op.apply(a, b, sort);
            (outcome.value, outcome.is_undefined)
        })
    }

    /// The result, where the offsets and the bounds give it.
    fn without_lanes(&mut self, op: BinaryOp, sort: Sort, a: Numbers, b: Numbers) -> Option<Numbers> {
        let key = Operation::Binary(op, Sort::Bytes);
        let (bare_a, bare_b) = (a.with_offset(0), b.with_offset(0));
        let result = match op {
            BinaryOp::Add | BinaryOp::Offset if b.is_uniform() => a.with_offset(a.offset.wrapping_add(b.offset)),
            BinaryOp::Add | BinaryOp::Offset if a.is_uniform() => b.with_offset(a.offset.wrapping_add(b.offset)),
            BinaryOp::Add | BinaryOp::Offset => self
                .map(key, bare_a, bare_b, |a, b| (a.wrapping_add(b), false))
                .0
                .with_offset(a.offset.wrapping_add(b.offset)),
            BinaryOp::Sub => self
                .map(key, bare_a, bare_b, |a, b| (a.wrapping_sub(b), false))
                .0
                .with_offset(a.offset.wrapping_sub(b.offset)),
            BinaryOp::Mul if a.is_uniform() => return self.without_lanes(op, sort, b, a),
            BinaryOp::Mul if b.is_uniform() => self
                .map(key, bare_a, b, |a, b| (a.wrapping_mul(b), false))
                .0
                .with_offset(a.offset.wrapping_mul(b.offset)),
            BinaryOp::Less | BinaryOp::Equal if self.fits(a, sort) && self.fits(b, sort) => {
                let ((a_least, a_greatest), (b_least, b_greatest)) = (self.bounds(a), self.bounds(b));
                let is_below = a_greatest < b_least;
                let is_decided = is_below || a_least > b_greatest || op == BinaryOp::Less && a_least == b_greatest;
                return is_decided.then(|| Numbers::uniform((is_below && op == BinaryOp::Less).into()));
            }
            _ => return None,
        };
        (self.fits(result, sort) || sort.bits() == 64).then_some(result)
    }

    pub(super) fn convert(&mut self, a: Numbers, from: Sort, to: Sort) -> Numbers {
        if from != Sort::Float && to != Sort::Float && (to.bits() == 64 || self.fits(a, to)) {
            return a;
        }
        self.map(Operation::Convert(from, to), a, Numbers::default(), |value, _| {
            (arithmetic::convert(value, from, to), false)
        })
        .0
    }

    pub(super) fn select(&mut self, test: Numbers, then: Numbers, otherwise: Numbers) -> Numbers {
        if then == otherwise {
            return then;
        }
        let choose =
            |vectors: &Self, lane| vectors.get(if vectors.get(test, lane) != 0 { then } else { otherwise }, lane);
        self.remembered((Operation::Select(test), then, otherwise), |vectors| (vectors.make(choose), false)).0
    }

    /// Gives each lane the number of the lane that `sources` names for it.
    pub(super) fn permute(&mut self, numbers: Numbers, sources: Numbers) -> Numbers {
        let bare = numbers.with_offset(0);
        let read = |vectors: &Self, lane| vectors.get(bare, vectors.get(sources, lane) as usize);
        let moved = self.remembered((Operation::Permute, bare, sources), |vectors| (vectors.make(read), false)).0;
        moved.with_offset(moved.offset.wrapping_add(numbers.offset))
    }

    /// A vector in which two lanes are equal just if they are equal in both of two others. Its offset is 0.
    pub(super) fn classes(&mut self, a: Numbers, b: Numbers) -> Numbers {
        let (a, b) = (a.with_offset(0), b.with_offset(0));
        if a.is_uniform() || b.is_uniform() || a == b {
            return if a.is_uniform() { b } else { a };
        }
        let compute = |vectors: &mut Self| {
            let mut first_lanes = FxHashMap::default();
            (
                vectors.make(|vectors, lane| {
                    *first_lanes.entry((vectors.get(a, lane), vectors.get(b, lane))).or_insert(lane as i64)
                }),
                false,
            )
        };
        self.remembered((Operation::Classes, a, b), compute).0
    }

    /// The lanes whose number is not 0.
    pub(super) fn mask(&mut self, numbers: Numbers) -> Mask {
        if numbers.is_uniform() {
            return if numbers.offset != 0 { Mask::first(self.lanes) } else { Mask::NONE };
        }
        if let Some(known) = self.masks.get(&numbers) {
            return *known;
        }
        let mask = (0..self.lanes).filter(|lane| self.get(numbers, *lane) != 0).collect();
        self.masks.insert(numbers, mask);
        mask
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shortcut_agrees_with_each_lanes_own_arithmetic() {
        use BinaryOp::*;
        let mut vectors = Vectors::new(40);
        for sort in [Sort::INT, Sort::UNSIGNED, Sort::LONG, Sort::SIZE] {
            let lines = [(0, 0), (0, 7), (1, 0), (3, -20), (-1, 39), (1 << 26, 5)];
            let samples = lines.map(|(slope, start)| vectors.make(|_, lane| sort.wrap(slope * lane as i64 + start)));
            for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (*a, *b))) {
                for op in [Add, Sub, Mul, Less, Equal, Rem] {
                    let result = vectors.binary(op, sort, a, b).0;
                    for lane in 0..40 {
                        let expected = op.apply(vectors.get(a, lane), vectors.get(b, lane), sort).value;
                        assert_eq!(vectors.get(result, lane), expected, "{op:?} on {sort}");
                    }
                }
            }
        }
    }
}
