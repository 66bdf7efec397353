//! Records as terms: a value with fields replaced, and a field read from one.

use super::{Expr, Term, Terms};
use crate::arithmetic::{BinaryOp, Sort};

/// A field behind more stores than this is unknown, so that a long run of stores costs no more than its length.
const MAX_STORES_PASSED: usize = 400;

impl Terms {
    pub fn with(&mut self, whole: Term, offset: u32, bytes: u32, value: Term) -> Term {
        self.intern(Expr::With { whole, offset, bytes, value }, Sort::Bytes)
    }

    /// The value of `bytes` bytes at `offset`. A record of one field may be held as that field alone.
    pub fn part(&mut self, whole: Term, offset: u32, bytes: u32, sort: Sort) -> Term {
        let own = self.sort(whole);
        if own != Sort::Bytes && offset == 0 {
            let is_same_bits = own != Sort::Float && sort != Sort::Float && own.bits() >= sort.bits();
            if own == sort || sort == Sort::Bytes || is_same_bits {
                return self.convert(whole, sort);
            }
        }
        let is_within = offset.saturating_add(bytes) <= u32::from(own.bits()) / 8;
        if own.is_integer() && sort.is_integer() && is_within && self.expr(whole) != Expr::Undefined {
            let (bits, shift) =
                (self.convert(whole, unsigned(own.bits())), self.constant((8 * offset).into(), Sort::INT));
            let shifted = self.binary(BinaryOp::Shr, bits, shift);
            return self.convert(shifted, sort);
        }
        if let Some(known) = self.parts.get(&(whole, offset, bytes, sort)) {
            return *known;
        }
        let part = self.find_part(whole, offset, bytes, sort);
        self.parts.insert((whole, offset, bytes, sort), part);
        part
    }

    fn find_part(&mut self, mut whole: Term, offset: u32, bytes: u32, sort: Sort) -> Term {
        let end = offset.saturating_add(bytes);
        for _ in 0..MAX_STORES_PASSED {
            match self.expr(whole) {
                Expr::With { whole: before, offset: start, bytes: length, value } => {
                    let stop = start.saturating_add(length);
                    if stop <= offset || end <= start {
                        whole = before;
                    } else if start == offset && stop == end && sort == Sort::Bytes {
                        return value;
                    } else if start <= offset && end <= stop {
                        return self.part(value, offset - start, bytes, sort);
                    } else if offset <= start && stop <= end && sort == Sort::Bytes {
                        let rest = self.part(before, offset, bytes, sort);
                        return self.with(rest, start - offset, length, value);
                    } else if let Some(joined) = self.joined_halves(whole, offset, bytes, sort) {
                        return joined;
                    } else {
                        break;
                    }
                }
                Expr::Constant(0) => return self.constant(0, sort),
                Expr::Undefined => return self.intern(Expr::Undefined, sort),
                Expr::Select(condition, a, b) => {
                    let [a, b] = [a, b].map(|arm| self.part(arm, offset, bytes, sort));
                    return self.select(condition, a, b);
                }
                Expr::Final(id, inner) => {
                    let part = self.part(inner, offset, bytes, sort);
                    return self.after_loop(id, part);
                }
                Expr::Part { whole: outer, offset: start, .. } if self.sort(whole) == Sort::Bytes => {
                    return self.intern(Expr::Part { whole: outer, offset: start.saturating_add(offset), bytes }, sort);
                }
                _ => break,
            }
        }
        self.intern(Expr::Part { whole, offset, bytes }, sort)
    }

    /// An integer whose bytes were stored in several steps, as through the members of a union.
    fn joined_halves(&mut self, whole: Term, offset: u32, bytes: u32, sort: Sort) -> Option<Term> {
        (sort.is_integer() && bytes > 1 && u32::from(sort.bits()) == 8 * bytes).then_some(())?;
        let (half, both) = (unsigned(sort.bits() / 2), unsigned(sort.bits()));
        let halves = [offset, offset + bytes / 2].map(|start| self.part(whole, start, bytes / 2, half));
        halves.iter().all(|half| self.expr(*half) != Expr::Undefined).then_some(())?;
        let [low, high] = halves.map(|half| self.convert(half, both));
        let shift = self.constant(half.bits().into(), Sort::INT);
        let high = self.binary(BinaryOp::Shl, high, shift);
        let joined = self.binary(BinaryOp::Or, low, high);
        Some(self.convert(joined, sort))
    }
}

fn unsigned(bits: u8) -> Sort {
    Sort::Integer { bits, is_signed: false }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_through_stores_copies_and_choices() {
        let mut terms = Terms::default();
        let [one, two] = [1, 2].map(|value| terms.constant(value, Sort::INT));
        let unknown = terms.intern(Expr::Parameter(0), Sort::Bytes);
        let condition = terms.intern(Expr::Parameter(1), Sort::BOOL);
        let first = terms.with(unknown, 12, 4, one);
        let second = terms.with(first, 12, 4, two);
        let chosen = terms.select(condition, first, second);
        let inner = terms.part(chosen, 8, 8, Sort::Bytes);
        assert_eq!(terms.part(inner, 4, 4, Sort::INT), terms.select(condition, one, two));
        assert_eq!(terms.part(inner, 0, 4, Sort::INT), terms.part(unknown, 8, 4, Sort::INT));
    }
}
