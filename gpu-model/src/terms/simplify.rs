//! Building terms, with constants folded. Sums and products keep their shape, since a finding may point at one.

use super::{Expr, LoopId, Term, Terms};
use crate::arithmetic::{self, BinaryOp, Sort, UnaryOp};

impl Terms {
    pub fn not(&mut self, condition: Term) -> Term {
        match self.expr(condition) {
            Expr::Constant(value) => self.constant((value == 0).into(), Sort::BOOL),
            Expr::Unary(UnaryOp::Not, inner) => inner,
            _ => self.intern(Expr::Unary(UnaryOp::Not, condition), Sort::BOOL),
        }
    }

    pub fn are_opposite(&self, a: Term, b: Term) -> bool {
        self.expr(a) == Expr::Unary(UnaryOp::Not, b) || self.expr(b) == Expr::Unary(UnaryOp::Not, a)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            (Term::FALSE, _) | (_, Term::FALSE) => Term::FALSE,
            _ if a == b => a,
            _ if self.are_opposite(a, b) => Term::FALSE,
            _ => self.intern(Expr::Binary(BinaryOp::And, a, b), Sort::BOOL),
        }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        let (not_a, not_b) = (self.not(a), self.not(b));
        let neither = self.and(not_a, not_b);
        self.not(neither)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Term) -> Term {
        let sort = self.sort(operand);
        match self.value(operand) {
            _ if op == UnaryOp::Not => self.not(operand),
            Some(value) => self.constant(op.apply(value, sort), sort),
            None => self.intern(Expr::Unary(op, operand), sort),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, mut a: Term, mut b: Term) -> Term {
        use BinaryOp::*;
        let operand_sort = self.sort(a);
        let sort = if op.is_comparison() { Sort::BOOL } else { operand_sort };
        if let (Some(left), Some(right)) = (self.value(a), self.value(b)) {
            // A null pointer that has been moved stays visible as one.
            if op != Offset || right == 0 {
                let outcome = op.apply(left, right, operand_sort);
                if !outcome.is_undefined {
                    return self.constant(outcome.value, sort);
                }
            }
        }
        if op.is_commutative()
            && self.sort(b) == operand_sort
            && (self.value(a).is_some(), a) > (self.value(b).is_some(), b)
        {
            std::mem::swap(&mut a, &mut b);
        }
        if operand_sort == Sort::Float {
            return self.intern(Expr::Binary(op, a, b), sort);
        }
        match (op, self.value(b), self.expr(a)) {
            (And, ..) if sort == Sort::BOOL => self.and(a, b),
            (Or, ..) if sort == Sort::BOOL => self.or(a, b),
            // The first store to a bit-field keeps the bits around it, which nobody may read.
            (Or, ..) if self.is_part_of_unset(a) || self.is_part_of_unset(b) => {
                if self.is_part_of_unset(a) {
                    b
                } else {
                    a
                }
            }
            (Add | Sub | Shl | Shr | Or | Xor | Offset, Some(0), _) | (Mul | Div, Some(1), _) => a,
            (Mul | And, Some(0), _) | (Rem, Some(1), _) => self.constant(0, sort),
            (Div | Rem | Shl | Shr, _, Expr::Constant(0)) => a,
            (Sub | Xor | Less, ..) if a == b => self.constant(0, sort),
            (Equal, ..) if a == b => Term::TRUE,
            (Min | Max | And | Or, ..) if a == b => a,
            (Offset, Some(more), Expr::Binary(Offset, base, bytes)) if let Some(bytes) = self.value(bytes) => {
                let total = self.constant(bytes.wrapping_add(more), Sort::LONG);
                self.binary(Offset, base, total)
            }
            (Equal, Some(constant), _) => self.equals_constant(a, b, constant),
            (Equal, _, Expr::Address(_)) if matches!(self.expr(b), Expr::Address(_)) => Term::FALSE,
            _ => self.intern(Expr::Binary(op, a, b), sort),
        }
    }

    fn is_part_of_unset(&self, term: Term) -> bool {
        matches!(self.expr(term), Expr::Binary(BinaryOp::And, whole, mask) if self.expr(whole) == Expr::Undefined && self.value(mask).is_some())
    }

    fn equals_constant(&mut self, term: Term, constant_term: Term, constant: i64) -> Term {
        match self.expr(term) {
            Expr::Address(_) if constant == 0 => Term::FALSE,
            _ if self.sort(term) == Sort::BOOL => {
                if constant == 0 {
                    self.not(term)
                } else {
                    term
                }
            }
            Expr::Convert(inner) if self.sort(inner) == Sort::BOOL && (0..=1).contains(&constant) => {
                self.equals_constant(inner, constant_term, constant)
            }
            Expr::Select(condition, a, b) if self.value(a).is_some() || self.value(b).is_some() => {
                let [a, b] = [a, b].map(|arm| self.binary(BinaryOp::Equal, arm, constant_term));
                self.select(condition, a, b)
            }
            _ => self.intern(Expr::Binary(BinaryOp::Equal, term, constant_term), Sort::BOOL),
        }
    }

    pub fn convert(&mut self, term: Term, sort: Sort) -> Term {
        let from = self.sort(term);
        match self.expr(term) {
            _ if from == sort || sort == Sort::Bytes => term,
            Expr::Undefined => self.intern(Expr::Undefined, sort),
            Expr::Constant(value) => self.constant(arithmetic::convert(value, from, sort), sort),
            _ if from == Sort::Bytes => self.part(term, 0, u32::from(sort.bits()).div_ceil(8), sort),
            _ if sort == Sort::BOOL => {
                let zero = self.constant(0, from);
                let is_zero = self.binary(BinaryOp::Equal, term, zero);
                self.not(is_zero)
            }
            // A value that was widened and is narrowed again never lost a bit.
            Expr::Convert(inner)
                if self.sort(inner) == sort
                    && from != Sort::Float
                    && from.bits() >= sort.bits()
                    && sort != Sort::Float =>
            {
                inner
            }
            _ => self.intern(Expr::Convert(term), sort),
        }
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let sort = self.sort(then);
        match (self.expr(condition), self.expr(then), self.expr(otherwise)) {
            (Expr::Constant(value), ..) => {
                if value != 0 {
                    then
                } else {
                    otherwise
                }
            }
            _ if then == otherwise => then,
            (_, Expr::Undefined, _) => otherwise,
            (_, _, Expr::Undefined) => then,
            (Expr::Unary(UnaryOp::Not, inner), ..) => self.select(inner, otherwise, then),
            _ if self.sort(otherwise) != sort => self.intern(Expr::Select(condition, then, otherwise), Sort::Bytes),
            (_, Expr::Select(same, inner, _), _) if same == condition => self.select(condition, inner, otherwise),
            (_, _, Expr::Select(same, _, inner)) if same == condition => self.select(condition, then, inner),
            _ if otherwise == Term::FALSE => self.and(condition, then),
            _ if then == Term::TRUE => self.or(condition, otherwise),
            _ if then == Term::FALSE || otherwise == Term::TRUE => {
                let opposite = self.not(condition);
                if then == Term::FALSE { self.and(opposite, otherwise) } else { self.or(opposite, then) }
            }
            (Expr::Binary(BinaryOp::Less, a, b), ..) if (a, b) == (then, otherwise) => self.binary(BinaryOp::Min, a, b),
            (Expr::Binary(BinaryOp::Less, a, b), ..) if (b, a) == (then, otherwise) => self.binary(BinaryOp::Max, a, b),
            _ => self.intern(Expr::Select(condition, then, otherwise), sort),
        }
    }

    /// What a term is once a loop has ended.
    pub fn after_loop(&mut self, id: LoopId, term: Term) -> Term {
        if self.within(term) >= Some(id) { self.intern(Expr::Final(id, term), self.sort(term)) } else { term }
    }

    /// The result of a function that is not followed.
    pub fn opaque(&mut self, function: u32, arguments: &[Term], sort: Sort) -> Term {
        let (last, others) = arguments.split_last().map_or((Term::UNSET, &[][..]), |(last, others)| (*last, others));
        let joined = others
            .iter()
            .fold(Term::FALSE, |joined, argument| self.intern(Expr::Opaque(0, joined, *argument), Sort::Bytes));
        self.intern(Expr::Opaque(function, joined, last), sort)
    }

    /// Whether a condition holds whatever its parts are, by a table of up to six of them.
    pub fn is_always_true(&self, condition: Term) -> bool {
        self.truth_table(condition, &mut Vec::new(), &mut 64) == Some(u64::MAX)
    }

    fn truth_table(&self, condition: Term, atoms: &mut Vec<Term>, steps_left: &mut u32) -> Option<u64> {
        const COLUMNS: [u64; 6] = [
            0xAAAA_AAAA_AAAA_AAAA,
            0xCCCC_CCCC_CCCC_CCCC,
            0xF0F0_F0F0_F0F0_F0F0,
            0xFF00_FF00_FF00_FF00,
            0xFFFF_0000_FFFF_0000,
            0xFFFF_FFFF_0000_0000,
        ];
        *steps_left = steps_left.checked_sub(1)?;
        let mut table = |part| self.truth_table(part, atoms, steps_left);
        match self.expr(condition) {
            Expr::Constant(value) => Some(if value == 0 { 0 } else { u64::MAX }),
            Expr::Unary(UnaryOp::Not, inner) => Some(!table(inner)?),
            Expr::Binary(BinaryOp::And, a, b) => Some(table(a)? & table(b)?),
            Expr::Select(test, a, b) => {
                let test = table(test)?;
                Some(test & table(a)? | !test & table(b)?)
            }
            _ => {
                if !atoms.contains(&condition) {
                    atoms.push(condition);
                }
                COLUMNS.get(atoms.iter().position(|atom| *atom == condition)?).copied()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_between_compared_values_is_a_minimum() {
        let mut terms = Terms::default();
        let [a, b] = [0, 1].map(|index| terms.intern(Expr::Parameter(index), Sort::INT));
        let is_less = terms.binary(BinaryOp::Less, b, a);
        assert_eq!(terms.select(is_less, b, a), terms.binary(BinaryOp::Min, a, b));
    }

    #[test]
    fn the_arms_of_a_chain_of_tests_cover_everything() {
        let mut terms = Terms::default();
        let [a, b] = [0, 1].map(|index| terms.intern(Expr::Parameter(index), Sort::BOOL));
        let (not_a, not_b) = (terms.not(a), terms.not(b));
        let (second, third) = (terms.and(not_a, b), terms.and(not_a, not_b));
        let some = terms.or(a, second);
        assert!(!terms.is_always_true(some));
        let all = terms.or(third, some);
        assert!(terms.is_always_true(all));
    }
}
