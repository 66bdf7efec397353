//! Bitwise operations on two's complement integers, in terms of quotients and remainders.
//!
//! `x & 0b1100` is `(x / 4 % 4) * 4`. The other operators follow from `&`: `a | b = a + b - (a & b)` and
//! `a ^ b = a + b - 2 * (a & b)`. All of these are exact. Only the `&` of two wide unknowns is approximated.

use super::{Formula, Function, Int, Interval, Logic};

/// Two unknowns are compared bit by bit if one of them has at most this many bits.
const MAX_BITS_COMPARED: u32 = 12;

impl Logic {
    /// The number that some adjacent bits make.
    fn bit_field(&mut self, integer: Int, first: u32, count: u32) -> Int {
        let (shifted, _) = self.floor_divide_by(integer, 1 << first);
        self.floor_divide_by(shifted, 1 << count).1
    }

    fn and_with_mask(&mut self, integer: Int, mask: i128) -> Int {
        if mask < 0 {
            let cleared = self.and_with_mask(integer, !mask);
            let kept = self.subtract(integer, cleared);
            if self.interval(integer).least >= 0 {
                self.narrow(kept, Interval::at_least(0));
            }
            return kept;
        }
        let (mut sum, mut rest) = (Int::ZERO, mask);
        while rest != 0 {
            let first = rest.trailing_zeros();
            let count = (rest >> first).trailing_ones();
            let field = self.bit_field(integer, first, count);
            let placed = self.scale(field, 1 << first);
            sum = self.add(sum, placed);
            rest = rest >> (first + count) << (first + count);
        }
        sum
    }

    /// The bits that an integer which is not negative may need.
    fn width(&self, integer: Int) -> Option<u32> {
        let interval = self.interval(integer);
        interval.upper_end().filter(|_| interval.least >= 0).map(|greatest| i128::BITS - greatest.leading_zeros())
    }

    /// The low bits that are always zero.
    pub fn alignment(&self, integer: Int) -> u32 {
        self.polynomial(integer).terms().iter().map(|(_, value)| value.trailing_zeros()).min().unwrap_or(i128::BITS)
    }

    pub fn bit_and(&mut self, a: Int, b: Int) -> Int {
        match (self.value(a), self.value(b)) {
            (Some(a), Some(b)) => return self.constant(a & b),
            (Some(mask), _) => return self.and_with_mask(b, mask),
            (_, Some(mask)) => return self.and_with_mask(a, mask),
            _ if a == b => return a,
            _ => {}
        }
        let lowest = self.alignment(a).max(self.alignment(b));
        let width = [a, b].into_iter().filter_map(|operand| self.width(operand)).min();
        if let Some(width) = width.filter(|width| width.saturating_sub(lowest) <= MAX_BITS_COMPARED) {
            return (lowest..width).fold(Int::ZERO, |sum, position| {
                let [left, right] = [a, b].map(|operand| self.bit_field(operand, position, 1));
                let both = self.minimum(left, right);
                let placed = self.scale(both, 1 << position);
                self.add(sum, placed)
            });
        }
        let interval = width.map_or(Interval::ALL, |width| Interval::new(0, (1 << width) - 1));
        let result = self.unknown_function(Function::Conjunction, &[a, b], interval);
        for operand in [a, b] {
            let parts: [Formula; 2] = [self.not_negative(result), self.at_most(result, operand)];
            let (is_positive, is_below) = (self.not_negative(operand), self.all(parts));
            let fact = self.implies(is_positive, is_below);
            self.add_fact(result, fact);
        }
        result
    }

    pub fn bit_or(&mut self, a: Int, b: Int) -> Int {
        self.sum_without_common_bits(a, b, 1)
    }

    pub fn bit_xor(&mut self, a: Int, b: Int) -> Int {
        self.sum_without_common_bits(a, b, 2)
    }

    fn sum_without_common_bits(&mut self, a: Int, b: Int, times: i128) -> Int {
        let (sum, common) = (self.add(a, b), self.bit_and(a, b));
        let common = self.scale(common, times);
        let result = self.subtract(sum, common);
        if let Some((left, right)) = self.width(a).zip(self.width(b)) {
            self.narrow(result, Interval::new(0, (1 << left.max(right)) - 1));
        }
        result
    }
}
