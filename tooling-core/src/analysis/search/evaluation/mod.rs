//! The value of a term for one choice of inputs, one thread, and one iteration of each loop.
//!
//! Arithmetic is the machine's. A result that C++ does not define, such as that of `INT_MAX + 1`, is tainted as undefined,
//! and no witness rests on it.

mod iterations;

use crate::analysis::program::{Expr, LoopId, Program, Property, Term};
use crate::ir::{BinaryOp, Sort, arithmetic};
use gpu_model::effects::torch::FLOAT_TENSOR;
use iterations::Iteration;
pub(in crate::analysis) use iterations::first_false;
use rustc_hash::FxHashMap;

/// The most terms that are evaluated for one answer, or in one search.
const FUEL: u32 = 20_000;
/// Shared objects get addresses this far apart, and below 2^31, since assembly keeps them in 32 bits.
pub(in crate::analysis) const SHARED_SPACING_BITS: u32 = 22;
/// No device has more processors or resident blocks.
const MAX_HARDWARE_COUNT: i64 = 4096;
/// A witness takes a GPU to have at most this many multiprocessors.
const MAX_UNITS: i64 = 132;
const SHARED_SLOTS: usize = 500;
const OBJECT_SPACING_BITS: u32 = 40;

/// What a value depends on that a real run may have otherwise. It spreads from operands to results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint(u8);

impl Taint {
    pub const NONE: Self = Self(0);
    /// It depends on an input, for which other values could have been chosen.
    pub const CHOSEN: Self = Self(1);
    /// It depends on arbitrary contents of memory.
    pub const LOADED: Self = Self(2);
    /// Those contents differ between the threads of a block.
    pub const SCATTERED: Self = Self(4);
    /// It depends on the order in which threads reach an atomic operation or a volatile access.
    pub const SCHEDULE: Self = Self(8);
    /// It comes from an exchange between threads that was not computed, and may well be the same in all.
    pub const EXCHANGED: Self = Self(16);
    /// It was not followed, or C++ does not define it. Nothing may be concluded from it.
    pub const UNDEFINED: Self = Self(32);

    /// Whether the sets have anything in common.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl std::ops::BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A well-spread hash of two numbers.
pub fn mix(a: i64, b: i64) -> i64 {
    let product =
        ((a as u64).rotate_left(23) ^ b as u64).wrapping_add(0x632B_E59B_D9B4_E019).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((product ^ (product >> 31)).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 1) as i64
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub number: i64,
    pub taint: Taint,
}

/// A choice of all that a program leaves open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The values that differ from the usual one.
    pub values: FxHashMap<Term, i64>,
    /// Values for terms of the host that are no inputs, where the search cannot make the host compute any.
    pub overrides: FxHashMap<Term, i64>,
    /// The iteration of each loop, where it is not the first.
    pub iterations: FxHashMap<LoopId, i64>,
    /// The value of every other integer. Equal values keep the relations between sizes that callers keep in silence.
    pub usual: i64,
    /// The value of every other `bool`.
    pub flag: bool,
    /// Every other integer gets a value of its own instead, which breaks all accidental equalities.
    pub is_spread: bool,
    /// What a load from memory gives, if not a small number that depends on the address.
    pub loaded: Option<i64>,
}

impl Inputs {
    /// Where searches start: all integers are one more than a block of 256 threads covers. The solver moves those that
    /// a goal or an obligation needs elsewhere.
    pub fn ordinary() -> Self {
        Self::all(257)
    }

    /// These inputs, and then ever smaller ones, which keep a product of many sizes from overflowing.
    pub fn and_smaller(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inputs| {
            (inputs.usual > 3).then(|| Self { usual: inputs.usual / 4 + 1, ..inputs.clone() })
        })
    }

    pub fn all(usual: i64) -> Self {
        Self { usual, flag: true, ..Self::default() }
    }
}

/// An answer, with the variables that it was computed from. Each variable is one of 64 bits, which some share.
#[derive(Clone, Copy)]
struct Known<T> {
    answer: T,
    reads: u64,
    /// How many changes of variables there had been by then.
    changes: u32,
}

/// When variables were changed. A search changes them far too often to go through all answers each time.
#[derive(Clone)]
struct Changes {
    count: u32,
    /// For each bit, the count at its latest change.
    latest: [u32; u64::BITS as usize],
}

impl Changes {
    fn add(&mut self, variable: Term) {
        self.count += 1;
        self.latest[bit(variable).trailing_zeros() as usize] = self.count;
    }

    fn leave_valid<T>(&self, known: &Known<T>) -> bool {
        let mut unchecked = if known.changes == self.count { 0 } else { known.reads };
        while unchecked != 0 && self.latest[unchecked.trailing_zeros() as usize] <= known.changes {
            unchecked &= unchecked - 1;
        }
        unchecked == 0
    }
}

/// What has been computed in one iteration of a loop, or outside all loops.
#[derive(Clone, Default)]
struct Memo {
    of_loop: Option<LoopId>,
    values: FxHashMap<Term, Known<Value>>,
    ends: FxHashMap<LoopId, Known<Option<Iteration>>>,
}

fn bit(variable: Term) -> u64 {
    1 << (variable.index() % 64)
}

#[derive(Clone)]
pub struct Evaluation<'p, 'u> {
    pub program: &'p Program<'u>,
    inputs: Inputs,
    /// The first is always there. Each later one is for a question about another iteration.
    memos: Vec<Memo>,
    /// Emptied memos, which are used again.
    spare: Vec<Memo>,
    /// The variables that the running computation has read.
    reads: u64,
    changes: Changes,
    fuel: u32,
}

impl<'p, 'u> Evaluation<'p, 'u> {
    pub fn new(program: &'p Program<'u>, inputs: Inputs) -> Self {
        let values = FxHashMap::with_capacity_and_hasher(100, rustc_hash::FxBuildHasher);
        Self {
            program,
            inputs,
            memos: vec![Memo { values, ..Memo::default() }],
            spare: Vec::new(),
            reads: 0,
            changes: Changes { count: 0, latest: [0; _] },
            fuel: FUEL,
        }
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Chooses a variable's value, or with `None` gives it the usual one again.
    pub fn set(&mut self, variable: Term, value: Option<i64>) {
        match value {
            Some(value) => self.inputs.values.insert(variable, value),
            None => self.inputs.values.remove(&variable),
        };
        self.changes.add(variable);
    }

    /// Starts a new budget.
    pub(in crate::analysis) fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.fuel == 0
    }

    pub fn set_iteration(&mut self, id: LoopId, iteration: i64) {
        self.inputs.iterations.insert(id, iteration);
        self.memos[0].values.retain(|term, _| self.program.terms.within(*term) < Some(id));
        self.memos[0].ends.retain(|other, _| *other <= id);
        self.fuel = FUEL;
    }

    /// The position of the memo for what depends on a loop.
    fn level(&self, within: Option<LoopId>) -> usize {
        self.memos.iter().rposition(|memo| memo.of_loop <= within).unwrap_or(0)
    }

    fn tracked<T>(&mut self, compute: impl FnOnce(&mut Self) -> T) -> Known<T> {
        let outer = std::mem::take(&mut self.reads);
        let known = Known { answer: compute(self), reads: self.reads, changes: self.changes.count };
        self.reads |= outer;
        known
    }

    pub fn number(&mut self, term: Term) -> i64 {
        self.value(term).number
    }

    /// The integer that a term is, unless that is not defined.
    pub fn exact(&mut self, term: Term) -> Option<i128> {
        let value = self.value(term);
        (!value.taint.has(Taint::UNDEFINED)).then(|| self.program.terms.sort(term).exact(value.number))
    }

    pub fn holds(&mut self, condition: Term) -> bool {
        self.exact(condition).is_some_and(|value| value != 0)
    }

    pub fn value(&mut self, term: Term) -> Value {
        if let Some(number) = self.program.terms.value(term) {
            return Value { number, taint: Taint::NONE };
        }
        let level = self.level(self.program.terms.within(term));
        if let Some(known) = self.memos[level].values.get(&term).filter(|known| self.changes.leave_valid(known)) {
            self.reads |= known.reads;
            return known.answer;
        }
        let Some(fuel) = self.fuel.checked_sub(1) else {
            self.reads = u64::MAX;
            return Value { number: 0, taint: Taint::UNDEFINED };
        };
        self.fuel = fuel;
        self.program.spend(1);
        let known = self.tracked(|evaluation| evaluation.compute(term));
        self.memos[level].values.insert(term, known);
        known.answer
    }

    fn chosen(&mut self, variable: Term) -> Option<i64> {
        self.reads |= bit(variable);
        self.inputs.values.get(&variable).copied()
    }

    fn compute(&mut self, term: Term) -> Value {
        let terms = &self.program.terms;
        let (expr, sort) = (terms.expr(term), terms.sort(term));
        let plain = |number| Value { number, taint: Taint::NONE };
        match expr {
            _ if terms.is_input(term) => match self.chosen(term) {
                Some(number) => Value { number, taint: Taint::CHOSEN },
                None => self.usual_value(term),
            },
            _ if let Some(&number) = self.inputs.overrides.get(&term) => Value { number, taint: Taint::CHOSEN },
            Expr::Constant(number) => plain(number),
            Expr::Undefined | Expr::Lost(_) => Value { number: 0, taint: Taint::UNDEFINED },
            Expr::Thread(_) | Expr::Block(_) => plain(self.chosen(term).unwrap_or(0)),
            Expr::Address(object) if self.program.object(object).kind.is_shared() => {
                plain(((object.index() % SHARED_SLOTS + 1) as i64) << SHARED_SPACING_BITS)
            }
            Expr::Address(_) => plain(address_at(term.index())),
            Expr::Unary(op, operand) => {
                let value = self.value(operand);
                Value { number: op.apply(value.number, terms.sort(operand)), ..value }
            }
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            Expr::Convert(operand) => {
                let (value, from) = (self.value(operand), terms.sort(operand));
                // A size that no longer fits is a fault of its own, and nothing that follows from it is a witness.
                // Packed bits, such as a matrix's descriptor, are no size.
                let is_packed = matches!(terms.expr(operand), Expr::Binary(BinaryOp::Or | BinaryOp::Xor, ..));
                let is_narrowed = from.is_integer() && from.bits() == 64 && sort.bits() == 32;
                let is_cut = is_narrowed && !is_packed && !sort.holds(value.number.into());
                Value {
                    number: arithmetic::convert(value.number, from, sort),
                    taint: value.taint | Taint::UNDEFINED.when(is_cut),
                }
            }
            Expr::Select(test, a, b) => {
                let test = self.value(test);
                let arm = self.value(if test.number != 0 { a } else { b });
                Value { taint: arm.taint | test.taint, ..arm }
            }
            Expr::Carried(id, index) => self.carried(id, index),
            Expr::Final(id, inner) => self.after_loop(term, id, inner),
            _ => self.arbitrary(term),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Term, b: Term) -> Value {
        let (left, sort) = (self.value(a), self.program.terms.sort(a));
        // The right side of `&&` may be undefined where the left is false.
        if op == BinaryOp::And && sort == Sort::BOOL && left.number == 0 {
            return left;
        }
        let right = self.value(b);
        let outcome = op.apply(left.number, right.number, sort);
        Value { number: outcome.value, taint: left.taint | right.taint | Taint::UNDEFINED.when(outcome.is_undefined) }
    }

    fn usual_value(&mut self, term: Term) -> Value {
        let sort = self.program.terms.sort(term);
        let Inputs { usual, flag, is_spread, .. } = self.inputs;
        let usual = if is_spread { usual + mix(term.index() as i64, 0) % (8 * usual + 64) } else { usual };
        let number = match (self.program.terms.expr(term), sort) {
            (Expr::Property(Property::Length, tensor, _), _)
                if let Some(sizes) = self.program.dimensions.get(&tensor) =>
            {
                let product = sizes.iter().try_fold(1i64, |product, size| product.checked_mul(self.number(*size)));
                return Value {
                    number: product.unwrap_or(0),
                    taint: Taint::CHOSEN | Taint::UNDEFINED.when(product.is_none()),
                };
            }
            (Expr::Property(Property::ElementType, ..), _) => FLOAT_TENSOR,
            (Expr::Property(Property::Device, ..), _) => 0,
            (Expr::Property(Property::IsContiguous, ..), _) => 1,
            (Expr::Property(Property::Rank, ..), _) => 2,
            (_, Sort::BOOL) => flag.into(),
            (_, Sort::Float) => arithmetic::from_float(1.0),
            (_, Sort::Pointer) => address_at(term.index()),
            _ if self.program.unit_counts.contains(&term) => usual.min(MAX_UNITS),
            _ if usual > MAX_HARDWARE_COUNT && self.program.is_of_hardware(term) => {
                MAX_HARDWARE_COUNT.min(sort.greatest() as i64)
            }
            _ => i128::from(usual).min(sort.greatest()) as i64,
        };
        Value { number, taint: Taint::CHOSEN }
    }

    /// A load, a record, or a function that is not followed. Equal operands give equal values.
    fn arbitrary(&mut self, term: Term) -> Value {
        let (expr, sort) = (self.program.terms.expr(term), self.program.terms.sort(term));
        let salt = match expr {
            Expr::Opaque(function, ..) => function,
            Expr::Part { offset, .. } | Expr::With { offset, .. } => offset,
            Expr::Outcome(_) => 0,
            _ => term.index() as u32,
        };
        let (mut hash, mut taint) = (i64::from(salt), Taint::LOADED.when(self.program.terms.varies(term)));
        for source in self.program.sources(term) {
            let value = self.value(source);
            (hash, taint) = (mix(hash, value.number), taint | value.taint);
        }
        let small = hash % if self.inputs.is_spread { 100_003 } else { 8 };
        let number = match sort {
            Sort::Bytes => hash,
            Sort::Pointer => hash >> OBJECT_SPACING_BITS << OBJECT_SPACING_BITS,
            Sort::Float => arithmetic::from_float(small as f64 - 2.0),
            _ => self.inputs.loaded.map_or(sort.wrap(small), |loaded| i128::from(loaded).min(sort.greatest()) as i64),
        };
        Value { number: self.chosen(term).unwrap_or(number), taint }
    }
}

/// The start of one of the buffers, which lie far apart.
pub(super) fn address_at(position: usize) -> i64 {
    (position as i64 % (1 << 22) + 1) << OBJECT_SPACING_BITS
}
