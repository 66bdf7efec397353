//! Symbolic integers: expressions over the thread index, loop variables and unknowns, each stored once.

use rustc_hash::{FxHashMap, FxHashSet};

/// An integer expression in a [`Trace`](super::Trace). Equal expressions are equal terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(in crate::analysis) u32);

pub(in crate::analysis) const ZERO: Term = Term(0);
pub(in crate::analysis) const ONE: Term = Term(1);
/// Loops that nest deeper have their variables left untracked.
pub(in crate::analysis) const MAX_LOOP_DEPTH: usize = 8;
/// Repeated squaring makes a short term of very many factors.
const MAX_FACTORS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
    Less,
    LessUnsigned,
    Equal,
    And,
    /// No value; it only depends on both sides.
    Join,
}

/// Why a value is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) enum Source {
    /// A parameter, or a value loaded from memory.
    Input,
    /// A value loaded from shared memory.
    Shared,
    /// The result of a shuffle or a vote in a warp.
    Exchange,
    /// Computed from other terms in a way that is not followed.
    Derived,
    /// Could be anything, the thread's own number included.
    Untracked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) enum Expr {
    Constant(i64),
    Thread(usize),
    BlockDim(usize),
    Block(usize),
    Unknown {
        id: u32,
        source: Source,
        from: Term,
    },
    /// The value of a variable at the start of an iteration; an index into [`Terms::carried`].
    Carried(u32),
    Not(Term),
    Binary(Op, Term, Term),
    Select(Term, Term, Term),
}

#[derive(Clone, Copy, Debug)]
pub(in crate::analysis) struct Carried {
    pub(in crate::analysis) depth: usize,
    pub(in crate::analysis) first: Term,
    pub(in crate::analysis) next: Term,
}

/// What a term is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::analysis) struct Traits {
    pub(in crate::analysis) varies: bool,
    /// It has `threadIdx.x`.
    pub(in crate::analysis) along_x: bool,
    /// It has data that differs between threads.
    pub(in crate::analysis) data: bool,
    /// It has a value that may be particular to the thread in an unknown way.
    pub(in crate::analysis) lost: bool,
    /// It has an unknown that all threads agree on.
    pub(in crate::analysis) unknown: bool,
    /// It has a value from shared memory.
    pub(in crate::analysis) shared: bool,
    /// It has values from shared memory that a warp then exchanged, which is how a block agrees on a result.
    pub(in crate::analysis) pooled: bool,
    /// A bit for the depth of each loop whose iteration it depends on.
    pub(in crate::analysis) loops: u8,
}

impl std::ops::BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            varies: self.varies | other.varies,
            along_x: self.along_x | other.along_x,
            data: self.data | other.data,
            lost: self.lost | other.lost,
            unknown: self.unknown | other.unknown,
            shared: self.shared | other.shared,
            pooled: self.pooled | other.pooled,
            loops: self.loops | other.loops,
        }
    }
}

impl Op {
    pub(in crate::analysis) fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::Rem => a.checked_rem(b).unwrap_or(0),
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Less => i64::from(a < b),
            Self::LessUnsigned => i64::from((a as u64) < b as u64),
            Self::Equal => i64::from(a == b),
            Self::And => i64::from(a != 0 && b != 0),
            Self::Join => 0,
        }
    }
}

pub(in crate::analysis) struct Terms {
    exprs: Vec<Expr>,
    /// While a loop is still open these are lower bounds.
    traits: Vec<Traits>,
    known: FxHashMap<Expr, Term>,
    pub(in crate::analysis) carried: Vec<Carried>,
}

impl Terms {
    pub(super) fn new() -> Self {
        let mut terms =
            Self { exprs: Vec::new(), traits: Vec::new(), known: FxHashMap::default(), carried: Vec::new() };
        terms.constant(0);
        terms.constant(1);
        terms
    }

    pub(in crate::analysis) fn len(&self) -> usize {
        self.exprs.len()
    }

    pub(in crate::analysis) fn expr(&self, term: Term) -> Expr {
        self.exprs[term.0 as usize]
    }

    pub(in crate::analysis) fn traits(&self, term: Term) -> Traits {
        self.traits[term.0 as usize]
    }

    pub(in crate::analysis) fn value(&self, term: Term) -> Option<i64> {
        if let Expr::Constant(value) = self.expr(term) { Some(value) } else { None }
    }

    fn push(&mut self, expr: Expr) -> Term {
        self.traits.push(self.traits_of(expr));
        self.exprs.push(expr);
        Term(self.exprs.len() as u32 - 1)
    }

    pub(super) fn intern(&mut self, expr: Expr) -> Term {
        if let Some(term) = self.known.get(&expr) {
            return *term;
        }
        let term = self.push(expr);
        self.known.insert(expr, term);
        term
    }

    fn traits_of(&self, expr: Expr) -> Traits {
        match expr {
            Expr::Constant(_) | Expr::BlockDim(_) => Traits::default(),
            Expr::Thread(axis) => Traits { varies: true, along_x: axis == 0, ..Traits::default() },
            Expr::Block(_) => Traits { unknown: true, ..Traits::default() },
            Expr::Unknown { source, from, .. } => {
                let from = self.traits(from);
                let data = from.varies && (matches!(source, Source::Input | Source::Shared) || from.data);
                Traits {
                    data,
                    lost: source == Source::Untracked || from.lost && !data || from.varies && !data,
                    unknown: !from.varies,
                    shared: from.shared || source == Source::Shared,
                    pooled: from.pooled || from.shared && source == Source::Exchange,
                    ..from
                }
            }
            Expr::Carried(index) => {
                let Carried { depth, first, next } = self.carried[index as usize];
                let both = self.traits(first) | self.traits(next);
                Traits { loops: both.loops & (u8::MAX >> (7 - depth)) | 1 << depth, ..both }
            }
            Expr::Not(a) => self.traits(a),
            Expr::Binary(_, a, b) => self.traits(a) | self.traits(b),
            Expr::Select(a, b, c) => self.traits(a) | self.traits(b) | self.traits(c),
        }
    }

    pub(super) fn constant(&mut self, value: i64) -> Term {
        self.intern(Expr::Constant(value))
    }

    pub(super) fn unknown(&mut self, source: Source, from: Term) -> Term {
        self.push(Expr::Unknown { id: self.exprs.len() as u32, source, from })
    }

    /// A loop variable whose next value is set when its loop ends.
    pub(super) fn carry(&mut self, depth: usize, first: Term) -> Term {
        if depth >= MAX_LOOP_DEPTH {
            return self.unknown(Source::Untracked, first);
        }
        self.carried.push(Carried { depth, first, next: first });
        self.push(Expr::Carried(self.carried.len() as u32 - 1))
    }

    pub(super) fn set_next(&mut self, variable: Term, next: Term) {
        if let Expr::Carried(index) = self.expr(variable) {
            self.carried[index as usize].next = next;
        }
    }

    pub(super) fn not(&mut self, term: Term) -> Term {
        match self.expr(term) {
            Expr::Constant(value) => {
                if value == 0 {
                    ONE
                } else {
                    ZERO
                }
            }
            Expr::Not(inner) if self.is_boolean(inner) => inner,
            _ => self.intern(Expr::Not(term)),
        }
    }

    /// Data that already differs between threads gains little from depending on more.
    fn absorbs(&self, a: Term, b: Term) -> bool {
        let (a, b) = (self.traits(a), self.traits(b));
        a.data && a.along_x >= b.along_x && a.shared >= b.shared && a.pooled >= b.pooled
    }

    fn is_boolean(&self, term: Term) -> bool {
        matches!(self.expr(term), Expr::Not(_) | Expr::Binary(Op::Less | Op::LessUnsigned | Op::Equal | Op::And, ..))
    }

    pub(super) fn truth(&mut self, term: Term) -> Term {
        let negated = self.not(term);
        self.not(negated)
    }

    pub(super) fn or(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (self.not(a), self.not(b));
        let neither = self.binary(Op::And, a, b);
        self.not(neither)
    }

    pub(super) fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        match (op, self.value(a), self.value(b)) {
            (_, Some(a), Some(b)) => self.constant(op.apply(a, b)),
            (Op::Add | Op::Sub | Op::Shl | Op::Shr | Op::BitOr | Op::BitXor, _, Some(0))
            | (Op::Mul | Op::Div, _, Some(1))
            | (Op::Join, _, Some(_)) => a,
            (Op::Add | Op::BitOr | Op::BitXor, Some(0), _) | (Op::Mul, Some(1), _) | (Op::Join, Some(_), _) => b,
            (Op::Mul | Op::And | Op::BitAnd, Some(0), _)
            | (Op::Mul | Op::And | Op::BitAnd, _, Some(0))
            | (Op::Rem, _, Some(1)) => ZERO,
            (Op::And, Some(_), _) => self.truth(b),
            (Op::And, _, Some(_)) => self.truth(a),
            (Op::Sub, ..) if a == b => ZERO,

            (Op::Join, ..) if a == b || self.absorbs(a, b) => a,
            (Op::Join, ..) if self.absorbs(b, a) => b,
            _ => self.intern(Expr::Binary(op, a, b)),
        }
    }

    pub(super) fn select(&mut self, condition: Term, a: Term, b: Term) -> Term {
        match self.value(condition) {
            Some(value) => {
                if value == 0 {
                    b
                } else {
                    a
                }
            }
            None if a == b => a,
            None if (a, b) == (ONE, ZERO) => self.truth(condition),
            None if (a, b) == (ZERO, ONE) => self.not(condition),
            None => self.intern(Expr::Select(condition, a, b)),
        }
    }

    /// Builds the terms again without the loop variables that never changed, and settles their traits.
    /// Returns the new term for each old one.
    pub(super) fn settle(&mut self) -> Vec<Term> {
        let old = std::mem::replace(self, Self::new());
        let mut new: Vec<Term> = Vec::with_capacity(old.len());
        for (index, expr) in old.exprs.iter().enumerate() {
            let of = |term: Term| new[term.0 as usize];
            let term = match *expr {
                Expr::Unknown { source, from, .. } => self.unknown(source, of(from)),
                Expr::Carried(slot) if old.carried[slot as usize].next == Term(index as u32) => {
                    of(old.carried[slot as usize].first)
                }
                Expr::Carried(slot) => {
                    self.carry(old.carried[slot as usize].depth, of(old.carried[slot as usize].first))
                }
                Expr::Not(a) => self.not(of(a)),
                Expr::Binary(op, a, b) => self.binary(op, of(a), of(b)),
                Expr::Select(a, b, c) => self.select(of(a), of(b), of(c)),
                leaf => self.intern(leaf),
            };
            new.push(term);
        }
        for (index, expr) in old.exprs.iter().enumerate() {
            if let Expr::Carried(slot) = *expr
                && old.carried[slot as usize].next != Term(index as u32)
            {
                self.set_next(new[index], new[old.carried[slot as usize].next.0 as usize]);
            }
        }
        // Each round carries what is known once more round the loops.
        for _ in 0..2 * MAX_LOOP_DEPTH {
            let mut changed = false;
            for index in 0..self.len() {
                let traits = self.traits_of(self.exprs[index]);
                changed |= std::mem::replace(&mut self.traits[index], traits) != traits;
            }
            if !changed {
                break;
            }
        }
        new
    }

    /// A product's constant factor, and its other factors.
    fn factors(&self, product: Term) -> (i64, Vec<Term>) {
        let (mut constant, mut others, mut open) = (1i64, Vec::new(), vec![product]);
        while let Some(term) = open.pop() {
            match self.expr(term) {
                Expr::Constant(value) => constant = constant.wrapping_mul(value),
                Expr::Binary(Op::Mul, a, b) if others.len() + open.len() < MAX_FACTORS => open.extend([a, b]),
                _ => others.push(term),
            }
        }
        (constant, others)
    }

    /// Whether a bound was rounded to a multiple of what a loop adds to `counter`.
    pub(in crate::analysis) fn is_whole_steps(&self, counter: Term, bound: Term) -> bool {
        let Expr::Carried(index) = self.expr(counter) else { return false };
        let Expr::Binary(Op::Add, start, step) = self.expr(self.carried[index as usize].next) else { return false };
        let ((step_constant, step), (bound_constant, bound)) = (self.factors(step), self.factors(bound));
        start == counter
            && (step_constant != 1 || !step.is_empty())
            && bound_constant.checked_rem(step_constant) == Some(0)
            && step.iter().all(|factor| bound.contains(factor))
    }

    /// The counter that picks one of several buffers in an offset, if a loop sets it to an unknown.
    pub(in crate::analysis) fn unknown_stage(&self, offset: Term) -> Option<Term> {
        let (mut open, mut seen) = (vec![(offset, false)], FxHashSet::default());
        while let Some((term, is_wrapped)) = open.pop() {
            let (expr, traits) = (self.expr(term), self.traits(term));
            if is_wrapped && matches!(expr, Expr::Unknown { .. }) && traits.loops != 0 {
                return Some(term);
            }
            let wraps = matches!(expr, Expr::Binary(Op::Rem | Op::BitAnd, ..)) && !traits.varies;
            if traits.unknown && seen.insert((term, is_wrapped)) {
                open.extend(self.parts(term).map(|part| (part, is_wrapped || wraps)));
            }
        }
        None
    }

    /// The terms that a term is directly made of. An unknown has none.
    pub(in crate::analysis) fn parts(&self, term: Term) -> impl Iterator<Item = Term> + use<> {
        let parts = match self.expr(term) {
            Expr::Carried(index) => {
                [Some(self.carried[index as usize].first), Some(self.carried[index as usize].next), None]
            }
            Expr::Not(a) => [Some(a), None, None],
            Expr::Binary(_, a, b) => [Some(a), Some(b), None],
            Expr::Select(a, b, c) => [Some(a), Some(b), Some(c)],
            _ => [None; 3],
        };
        parts.into_iter().flatten()
    }
}
