//! Records as terms: a value with fields replaced, and a field read from one.

use super::{Expr, Term, Terms};
use crate::arithmetic::Sort;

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
