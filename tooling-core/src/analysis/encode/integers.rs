//! Machine integers as unbounded ones.
//!
//! Sums and products are kept *ideal*: unwrapped, and so congruent to the machine's value. Only where the value is
//! observed, by a comparison, a division or a widening, is it brought into its type:
//!
//! - A value that stays within the type is left alone.
//! - One that leaves it even for tiny inputs wraps as on the machine. So `threadIdx.x - 1` is `2^32 - 1` in thread 0, and
//!   a `char` counter or a hash is exact.
//! - One that leaves it only for large inputs is assumed not to. That is a separate obligation, `gpu-index-overflow`'s,
//!   and the proof lists it as an assumption.

use super::{Encoder, Simplification, View};
use crate::analysis::program::{Expr, Property, Term, interval_of};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::{Formula, Int, Interval};

/// The divisors of a larger constant are not listed.
const MAX_FACTORED: i128 = 1 << 16;

impl Encoder<'_, '_, '_> {
    /// The value of an integer or a pointer.
    pub fn value(&mut self, term: Term, view: View) -> Int {
        let ideal = self.ideal(term, view);
        let value = self.as_sort(ideal, self.program.terms.sort(term));
        // A size of the host is small at a small scale, even if a negative one would be huge as an unsigned number.
        if value != ideal && !self.program.terms.varies(term) {
            self.logic.take_small_scale_from(value, ideal);
            self.logic.mark_as_size(value);
        }
        value
    }

    /// An integer that is congruent to a term's value, modulo the size of its type.
    pub fn ideal(&mut self, term: Term, view: View) -> Int {
        let view = self.view_for(term, view);
        if let Some(known) = self.integers.get(&(term, view)) {
            return *known;
        }
        let (sort, Simplification { case, forgotten }) = (self.program.terms.sort(term), &self.setting.simplification);
        let integer = match self.program.terms.value(term).or_else(|| self.pinned(term, view)) {
            // `x + 4294967295u` is how `x - 1` may look.
            Some(bits) if sort.bits() >= 32 => {
                self.logic.constant(Sort::Integer { bits: sort.bits(), is_signed: true }.wrap(bits).into())
            }
            Some(bits) => self.logic.constant(bits.into()),
            None if let Some((_, value)) = case.filter(|case| case.0 == term && view == View::FIRST) => {
                self.logic.constant(value)
            }
            None if forgotten.contains(&term) => self.input(term, view),
            // The host's tests say nothing of its other iterations.
            None if let Some(equal) = self.setting.equals.get(&term).filter(|_| view == View::FIRST) => {
                self.ideal(*equal, view)
            }
            None => match self.deeper(|encoder| encoder.compute(term, view)) {
                Some(integer) => integer,
                None => self.unknown_value(term, view, interval_of(sort)),
            },
        };
        let terms = &self.program.terms;
        if !terms.varies(term) {
            self.logic.mark_as_size(integer);
            if matches!(terms.expr(term), Expr::Select(..) | Expr::Final(..) | Expr::Carried(..)) {
                self.logic.mark_as_detail(integer);
            }
        }
        self.integers.insert((term, view), integer);
        integer
    }

    /// The value within a type that an ideal integer stands for.
    pub fn as_sort(&mut self, ideal: Int, sort: Sort) -> Int {
        let (bounds, whole) = (self.logic.bounds(ideal), interval_of(sort));
        if !sort.is_integer() || bounds.always.is_within(whole) {
            return ideal;
        }
        let period = whole.greatest - whole.least + 1;
        let small = if sort.bits() >= 32 { bounds.at_small_scale } else { bounds.always };
        // A negative number that is taken as unsigned is common at any scale.
        let tolerated = if sort.is_signed() { whole } else { Interval::new(-period, whole.greatest) };
        if !small.is_within(tolerated) {
            return self.logic.wrap_into(ideal, whole);
        }
        self.reliance.on_no_overflow |= !bounds.always.is_within(tolerated);
        if sort.is_signed() {
            return ideal;
        }
        let (is_plain, wrapped) = (self.logic.not_negative(ideal), self.logic.shift(ideal, period));
        let either = bounds.combine(self.logic.bounds(wrapped), Interval::join);
        let end = bounds.always.greatest.max(whole.greatest);
        let either = if bounds.always.least >= -period { either.within(Interval::new(0, end)) } else { either };
        self.logic.choose_within(is_plain, ideal, wrapped, either)
    }

    fn compute(&mut self, term: Term, view: View) -> Option<Int> {
        let (program, terms) = (self.program, &self.program.terms);
        let sort = terms.sort(term);
        let is_searched = self.pins.as_ref().map(|pins| pins.is_variable(term));
        Some(match terms.expr(term) {
            _ if is_searched == Some(true) => self.input(term, view),
            // A witness gives a tensor as many elements as its sizes multiply to.
            Expr::Property(Property::Length, tensor, _)
                if is_searched.is_some()
                    && let Some(sizes) = program.dimensions.get(&tensor) =>
            {
                sizes.iter().fold(Int::ONE, |product, size| {
                    let size = self.value(*size, view);
                    self.logic.multiply(product, size)
                })
            }
            _ if terms.is_input(term) => self.input(term, view),
            Expr::Address(_) => self.unknown_value(term, view, self.setting.interval_of_input(program, term)),
            _ if sort == Sort::Float || sort == Sort::Bytes => return None,
            _ if self.is_test(term) => {
                let truth = self.compute_truth(term, view)?;
                self.logic.choose(truth, Int::ONE, Int::ZERO)
            }
            Expr::Thread(axis) => self.thread_index(self.thread_of(view), axis.into()),
            Expr::Block(axis) => self.block_index(self.thread_of(view), axis.into()),
            Expr::Convert(inner) => self.converted(term, inner, view)?,
            Expr::Unary(op, operand) => self.unary(term, op, operand, view),
            Expr::Binary(op, a, b) => {
                let result = self.binary(op, a, b, view)?;
                if sort.is_integer() && !self.logic.interval(result).is_within(interval_of(sort)) {
                    self.unchecked.push((term, result));
                }
                result
            }
            Expr::Select(test, then, otherwise) => match self.truth(test, view) {
                Formula::TRUE => self.ideal(then, view),
                Formula::FALSE => self.ideal(otherwise, view),
                test => {
                    let (then, otherwise) = (self.ideal(then, view), self.ideal(otherwise, view));
                    self.logic.choose(test, then, otherwise)
                }
            },
            Expr::Carried(id, index) => self.carried(id, index, view),
            Expr::Final(id, inner) => {
                let cases = self.endings(id, view)?;
                self.choose_by_view(&cases, inner)
            }
            Expr::Outcome(_) => self.outcome(term, view),
            _ => return None,
        })
    }

    /// A term in the first of some views whose condition holds.
    pub(super) fn choose_by_view(&mut self, cases: &[(Formula, View)], term: Term) -> Int {
        let values: Vec<_> = cases.iter().map(|(when, view)| (*when, self.ideal(term, *view))).collect();
        let chosen = self.logic.choose_among(&values);
        // A size that the host doubles in a loop is small while the loop is short.
        if let Some((_, first)) = values.first()
            && !self.program.terms.varies(term)
            && self.logic.value(*first).is_some()
        {
            self.logic.take_small_scale_from(chosen, *first);
        }
        chosen
    }

    fn converted(&mut self, term: Term, inner: Term, view: View) -> Option<Int> {
        let (from, to) = (self.program.terms.sort(inner), self.program.terms.sort(term));
        if from == Sort::Float {
            let followed = self.truncated(inner, view).or_else(|| self.scaled_index(term, view));
            return followed.or_else(|| self.bounded_float(term, inner, view));
        }
        if from.bits() < to.bits() {
            return Some(self.value(inner, view));
        }
        let ideal = self.ideal(inner, view);
        if from.bits() > to.bits() && to.bits() == 32 {
            self.unchecked.push((term, ideal));
        }
        Some(ideal)
    }

    fn unary(&mut self, term: Term, op: UnaryOp, operand: Term, view: View) -> Int {
        let (value, sort) = (self.value(operand, view), self.program.terms.sort(operand));
        match self.logic.value(value) {
            Some(constant) => self.logic.constant(op.apply(constant as i64, sort).into()),
            None if op == UnaryOp::Abs => self.logic.magnitude(value),
            None => {
                let count = self.unknown_value(term, view, Interval::new(0, sort.bits().into()));
                let fact = self.fact_of_bit_count(op, value, count, sort);
                self.logic.add_fact(count, fact);
                count
            }
        }
    }

    /// Each count of bits has one value that only zero gives. A multiple of 64 also has its first bit after the sixth.
    fn fact_of_bit_count(&mut self, op: UnaryOp, value: Int, count: Int, sort: Sort) -> Formula {
        let logic = &mut self.logic;
        let (bits, low_zeros) = (i128::from(sort.bits()), logic.alignment(value));
        let (of_zero, of_others) = match op {
            UnaryOp::CountOnes => (0, Interval::new(1, bits)),
            UnaryOp::FirstSet => (0, Interval::new(bits.min(i128::from(low_zeros) + 1), bits)),
            UnaryOp::LeadingZeros => (bits, Interval::new(0, bits - 1)),
            _ => return Formula::TRUE,
        };
        let [if_zero, otherwise] = [Interval::point(of_zero), of_others].map(|counts| logic.is_within(count, counts));
        let is_zero = logic.is_zero(value);
        logic.if_else(is_zero, if_zero, otherwise)
    }

    fn binary(&mut self, op: BinaryOp, a: Term, b: Term, view: View) -> Option<Int> {
        use BinaryOp::*;
        let sort = self.program.terms.sort(a);
        if op == Sub
            && let Some(remainder) = self.written_out_remainder(a, b, view)
        {
            return Some(remainder);
        }
        // The low bits of these results depend only on the low bits of their operands.
        let keeps_congruence = matches!(op, Add | Sub | Mul | And | Or | Xor);
        let left = if keeps_congruence || op == Shl { self.ideal(a, view) } else { self.value(a, view) };
        let right = if keeps_congruence { self.ideal(b, view) } else { self.value(b, view) };
        let logic = &mut self.logic;
        Some(match op {
            Add | Offset => logic.add(left, right),
            Sub => logic.subtract(left, right),
            Mul => logic.multiply(left, right),
            MulHigh => {
                let product = logic.multiply(left, right);
                logic.floor_divide_by(product, 1 << sort.bits()).0
            }
            Div => logic.divide(left, right).0,
            Rem => logic.divide(left, right).1,
            Shl => {
                let factor = self.power_of_two(right, sort)?;
                self.logic.multiply(left, factor)
            }
            Shr => {
                let divisor = self.power_of_two(right, sort)?;
                self.logic.floor_divide(left, divisor).0
            }
            And => logic.bit_and(left, right),
            Or => logic.bit_or(left, right),
            Xor => logic.bit_xor(left, right),
            Min => logic.minimum(left, right),
            Max => logic.maximum(left, right),
            Gcd => self.gcd_with_constant(left, right).or_else(|| self.gcd_with_constant(right, left))?,
            Pow | Less | Equal => return None,
        })
    }

    /// The remainder that `whole - multiple` is, if it has the form `x - x / d * d`.
    fn written_out_remainder(&mut self, whole: Term, multiple: Term, view: View) -> Option<Int> {
        let terms = &self.program.terms;
        let is_product = |term| matches!(terms.expr(term), Expr::Binary(BinaryOp::Mul, ..) | Expr::Convert(_));
        is_product(multiple).then_some(())?;
        self.program.below([multiple], |term| !is_product(term)).into_iter().find_map(|factor| {
            let Expr::Binary(BinaryOp::Div, dividend, divisor) = terms.expr(factor) else { return None };
            (terms.bare(dividend) == terms.bare(whole) && terms.sort(divisor).is_integer()).then_some(())?;
            let values = [dividend, divisor].map(|operand| self.value(operand, view));
            let (quotient, remainder) = self.logic.divide(values[0], values[1]);
            // Within one width it is enough that the operands are congruent.
            let is_as_wide = terms.sort(whole).bits() == terms.sort(divisor).bits();
            let [dividend, divisor] =
                if is_as_wide { [dividend, divisor].map(|operand| self.ideal(operand, view)) } else { values };
            let expected = [dividend, self.logic.multiply(quotient, divisor)];
            ([whole, multiple].map(|operand| self.ideal(operand, view)) == expected).then_some(remainder)
        })
    }

    /// C++ does not define a shift by more than the width, so the last case stands for those too.
    fn power_of_two(&mut self, exponent: Int, sort: Sort) -> Option<Int> {
        let possible = self.logic.interval(exponent).meet(Interval::new(0, i128::from(sort.bits()) - 1));
        let case = |bits| (self.logic.is_within(exponent, Interval::point(bits)), self.logic.constant(1 << bits));
        let cases: Vec<_> = (possible.least..=possible.greatest).map(case).collect();
        let power = (!cases.is_empty()).then(|| self.logic.choose_among(&cases))?;
        let small = self.logic.bounds(exponent).at_small_scale.greatest.clamp(possible.least, possible.greatest);
        let small = self.logic.constant(1 << small);
        self.logic.take_small_scale_from(power, small);
        Some(power)
    }

    /// The greatest divisor of a constant that also divides a number.
    fn gcd_with_constant(&mut self, number: Int, constant: Int) -> Option<Int> {
        let constant = self.logic.value(constant).filter(|constant| (1..=MAX_FACTORED).contains(constant))?;
        let case = |divisor| {
            let (_, remainder) = self.logic.floor_divide_by(number, divisor);
            (self.logic.is_zero(remainder), self.logic.constant(divisor))
        };
        let cases: Vec<_> = (1..=constant).rev().filter(|divisor| constant % divisor == 0).map(case).collect();
        Some(self.logic.choose_among(&cases))
    }
}
