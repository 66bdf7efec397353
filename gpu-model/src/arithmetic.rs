//! The types of values, and what each operator computes. Every floor above calculates with these functions.
//!
//! A value is held in an `i64`: an integer sign- or zero-extended from its width, or the bits of a `double`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float,
    Pointer,
    /// A record or an array, or no value at all.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Logical negation.
    Not,
    Abs,
    CountOnes,
    LeadingZeros,
    /// The position of the lowest set bit, counted from 1, or 0.
    FirstSet,
    Ceil,
    Floor,
    /// To the nearest whole number, and from halfway to the even one.
    Nearest,
    Sqrt,
    Log,
    Log2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the product.
    MulHigh,
    Div,
    Rem,
    Shl,
    Shr,
    /// Bitwise, and so also logical on `bool`.
    And,
    Or,
    Xor,
    Min,
    Max,
    Pow,
    /// The greatest common divisor.
    Gcd,
    Less,
    Equal,
    /// A pointer plus a number of bytes.
    Offset,
}

/// The result of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub value: i64,
    /// C++ does not define it: a signed overflow, a division by zero, or too long a shift.
    pub is_undefined: bool,
}

impl Sort {
    pub const BOOL: Self = Self::Integer { bits: 1, is_signed: false };
    pub const INT: Self = Self::Integer { bits: 32, is_signed: true };
    pub const UNSIGNED: Self = Self::Integer { bits: 32, is_signed: false };
    pub const LONG: Self = Self::Integer { bits: 64, is_signed: true };
    pub const SIZE: Self = Self::Integer { bits: 64, is_signed: false };

    pub fn bits(self) -> u8 {
        if let Self::Integer { bits, .. } = self { bits } else { 64 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Integer { is_signed: true, .. })
    }

    pub fn least(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        (1 << (self.bits() - u8::from(self.is_signed()))) - 1
    }

    pub fn holds(self, number: i128) -> bool {
        (self.least()..=self.greatest()).contains(&number)
    }

    /// The number that a held value stands for.
    pub fn exact(self, value: i64) -> i128 {
        if self.is_signed() { value.into() } else { (value as u64).into() }
    }

    /// Drops the bits that the type has no room for.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - u32::from(self.bits());
        if self.is_signed() { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
    }
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

pub fn from_float(value: f64) -> i64 {
    value.to_bits() as i64
}

pub fn to_float(value: i64) -> f64 {
    f64::from_bits(value as u64)
}

pub fn convert(value: i64, from: Sort, to: Sort) -> i64 {
    match (from, to) {
        (Sort::Float, Sort::Float) => value,
        (Sort::Float, Sort::BOOL) => (to_float(value) != 0.0).into(),
        (Sort::Float, _) => to.wrap(to_float(value) as i64),
        (_, Sort::Float) => from_float(from.exact(value) as f64),
        (_, Sort::BOOL) => (value != 0).into(),
        _ => to.wrap(value),
    }
}

impl UnaryOp {
    /// `sort` is that of the operand, and but for `Not` also that of the result.
    pub fn apply(self, value: i64, sort: Sort) -> i64 {
        let unused = 64 - u32::from(sort.bits());
        let bits = (value as u64) << unused >> unused;
        match self {
            Self::Not => (value == 0).into(),
            Self::Abs if sort == Sort::Float => from_float(to_float(value).abs()),
            Self::Abs => sort.wrap(sort.exact(value).abs() as i64),
            Self::CountOnes => bits.count_ones().into(),
            Self::LeadingZeros => (bits.leading_zeros() - unused).into(),
            Self::FirstSet if bits == 0 => 0,
            Self::FirstSet => (bits.trailing_zeros() + 1).into(),
            Self::Ceil => from_float(to_float(value).ceil()),
            Self::Floor => from_float(to_float(value).floor()),
            Self::Nearest => from_float(to_float(value).round_ties_even()),
            Self::Sqrt => from_float(to_float(value).sqrt()),
            Self::Log => from_float(to_float(value).ln()),
            Self::Log2 => from_float(to_float(value).log2()),
        }
    }
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::Equal)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::Min | Self::Max | Self::Equal)
    }

    /// `sort` is that of the left operand.
    #[inline]
    pub fn apply(self, left: i64, right: i64, sort: Sort) -> Outcome {
        if sort == Sort::Float {
            return Outcome { value: self.apply_to_floats(to_float(left), to_float(right)), is_undefined: false };
        }
        match self.exact(left, right, sort) {
            None => Outcome { value: 0, is_undefined: true },
            Some(exact) if self.is_comparison() => Outcome { value: exact as i64, is_undefined: false },
            Some(exact) => {
                let overflows = sort.is_signed() && self != Self::Shl && !sort.holds(exact);
                Outcome { value: sort.wrap(exact as i64), is_undefined: overflows }
            }
        }
    }

    /// The result on integers before it is wrapped, if there is one.
    #[inline]
    pub fn exact(self, left: i64, right: i64, sort: Sort) -> Option<i128> {
        let (a, b) = (sort.exact(left), sort.exact(right));
        Some(match self {
            Self::Add | Self::Offset => a + b,
            Self::Sub => a - b,
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => a.wrapping_mul(b) >> sort.bits(),
            // Dividing in 64 bits is several times faster, and gives the same for operands that are not negative.
            Self::Div if left >= 0 && right > 0 => (left / right).into(),
            Self::Rem if left >= 0 && right > 0 => (left % right).into(),
            Self::Div => a.checked_div(b)?,
            Self::Rem => a.checked_rem(b)?,
            Self::Shl | Self::Shr if !(0..i64::from(sort.bits())).contains(&right) => return None,
            Self::Shl => a << right,
            Self::Shr => a >> right,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Pow => a.checked_pow(u32::try_from(b).ok()?)?,
            Self::Gcd => gcd(a, b),
            Self::Less => (a < b).into(),
            Self::Equal => (a == b).into(),
        })
    }

    fn apply_to_floats(self, a: f64, b: f64) -> i64 {
        from_float(match self {
            Self::Less => return (a < b).into(),
            Self::Equal => return (a == b).into(),
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Pow => a.powf(b),
            _ => f64::NAN,
        })
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BOOL => f.write_str("bool"),
            Self::Integer { bits, is_signed } => write!(f, "{}{bits}", if is_signed { 'i' } else { 'u' }),
            Self::Float => f.write_str("float"),
            Self::Pointer => f.write_str("pointer"),
            Self::Bytes => f.write_str("bytes"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_behave_as_the_machines_do() {
        let samples = [i32::MIN, -257, -1, 0, 1, 31, 46_341, i32::MAX];
        for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (*a, *b))) {
            let signed = |op: BinaryOp| op.apply(a.into(), b.into(), Sort::INT);
            assert_eq!(signed(BinaryOp::Mul).value, i64::from(a.wrapping_mul(b)));
            assert_eq!(signed(BinaryOp::Mul).is_undefined, a.checked_mul(b).is_none());
            assert_eq!(signed(BinaryOp::Div).is_undefined, a.checked_div(b).is_none());
            let (c, d) = (a as u32, b as u32);
            let unsigned = |op: BinaryOp| op.apply(c.into(), d.into(), Sort::UNSIGNED);
            assert_eq!(unsigned(BinaryOp::Sub), Outcome { value: c.wrapping_sub(d).into(), is_undefined: false });
            assert_eq!(unsigned(BinaryOp::Less).value, i64::from(c < d));
            assert_eq!(unsigned(BinaryOp::Shr).is_undefined, d >= 32);
        }
    }

    #[test]
    fn conversions_narrow_and_extend() {
        assert_eq!(convert(300, Sort::INT, Sort::Integer { bits: 8, is_signed: false }), 44);
        assert_eq!(convert(-1, Sort::INT, Sort::UNSIGNED), i64::from(u32::MAX));
        assert_eq!(convert(256, Sort::INT, Sort::BOOL), 1);
        assert_eq!(convert(from_float(-2.9), Sort::Float, Sort::INT), -2);
    }
}
