//! Interval arithmetic on unbounded integers.
//!
//! Every operation returns an interval that holds all results for operands within the given intervals. An end that is
//! too large to represent becomes infinite, so `[0, 2^100] * [0, 2^100]` is `[0, ∞]`.

/// An end at or past this stands for no bound at all.
const INFINITE: i128 = 1 << 110;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i128,
    pub greatest: i128,
}

impl Interval {
    pub const ALL: Self = Self { least: -INFINITE, greatest: INFINITE };

    pub fn new(least: i128, greatest: i128) -> Self {
        Self { least: least.clamp(-INFINITE, INFINITE - 1), greatest: greatest.clamp(1 - INFINITE, INFINITE) }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn at_least(least: i128) -> Self {
        Self::new(least, INFINITE)
    }

    pub fn at_most(greatest: i128) -> Self {
        Self::new(-INFINITE, greatest)
    }

    pub fn lower_end(self) -> Option<i128> {
        (self.least > -INFINITE).then_some(self.least)
    }

    pub fn upper_end(self) -> Option<i128> {
        (self.greatest < INFINITE).then_some(self.greatest)
    }

    pub fn is_empty(self) -> bool {
        self.least > self.greatest
    }

    pub fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.greatest <= other.greatest
    }

    pub fn contains(self, value: i128) -> bool {
        (self.least..=self.greatest).contains(&value)
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.greatest.max(other.greatest))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.least.max(other.least), self.greatest.min(other.greatest))
    }

    pub fn plus(self, other: Self) -> Self {
        let least = self.lower_end().zip(other.lower_end()).map_or(-INFINITE, |(a, b)| a + b);
        let greatest = self.upper_end().zip(other.upper_end()).map_or(INFINITE, |(a, b)| a + b);
        Self::new(least, greatest)
    }

    pub fn times(self, other: Self) -> Self {
        // A product of 128 bits that may overflow is a slow library call.
        let product = |a: i128, b: i128| match (i64::try_from(a), i64::try_from(b)) {
            (Ok(a), Ok(b)) => i128::from(a) * i128::from(b),
            _ if a.unsigned_abs().leading_zeros() + b.unsigned_abs().leading_zeros() > i128::BITS => a.wrapping_mul(b),
            _ => a.signum() * b.signum() * INFINITE,
        };
        let is_natural = |interval: Self| 0 <= interval.least && interval.least <= interval.greatest;
        if other == Self::point(-1) && !self.is_empty() {
            Self::new(-self.greatest, -self.least)
        } else if is_natural(self) && is_natural(other) {
            Self::new(product(self.least, other.least), product(self.greatest, other.greatest))
        } else {
            self.at_corners(other, product)
        }
    }

    /// The bounds of a function that is monotonic in each operand.
    pub fn at_corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [self.least, self.greatest].map(|a| [other.least, other.greatest].map(|b| function(a, b)));
        let corners = corners.as_flattened();
        let (least, greatest) = corners.iter().fold((i128::MAX, i128::MIN), |(a, b), c| (a.min(*c), b.max(*c)));
        Self::new(least, greatest)
    }

    /// The quotients, rounded down, by those divisors that are positive.
    pub fn floor_divided(self, divisors: Self) -> Self {
        let positive = Self::new(divisors.least.max(1), divisors.greatest.max(1));
        let finite = self.at_corners(positive, i128::div_euclid);
        Self::new(
            self.lower_end().map_or(-INFINITE, |_| finite.least),
            self.upper_end().map_or(INFINITE, |_| finite.greatest),
        )
    }
}

/// What is known of an integer's size.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// It is within these for every input.
    pub always: Interval,
    /// It is within these while all inputs are tiny. A value that outgrows its type even then is meant to wrap, as a
    /// hash is, and one that does so only for large inputs overflows.
    pub at_small_scale: Interval,
}

impl Bounds {
    const TINY: i128 = 4;

    /// The bounds of a value that does not grow with the problem.
    pub fn fixed(interval: Interval) -> Self {
        Self { always: interval, at_small_scale: interval }
    }

    /// The bounds of a value that grows with the problem.
    pub fn growing(always: Interval) -> Self {
        let nearest = |value: i128| value.min(always.greatest).max(always.least);
        Self { always, at_small_scale: Interval::new(nearest(-Self::TINY), nearest(Self::TINY)) }
    }

    pub fn combine(self, other: Self, operation: impl Fn(Interval, Interval) -> Interval) -> Self {
        Self {
            always: operation(self.always, other.always),
            at_small_scale: operation(self.at_small_scale, other.at_small_scale),
        }
    }

    /// These bounds within an interval that is known to hold the value.
    pub fn within(self, known: Interval) -> Self {
        let always = self.always.meet(known);
        let nearest = |value: i128| value.min(always.greatest).max(always.least);
        let small = self.at_small_scale;
        Self { always, at_small_scale: Interval::new(nearest(small.least), nearest(small.greatest)) }
    }
}
