//! Symbolic values. Equal expressions are the same [`Term`].

mod records;
mod simplify;

use crate::arithmetic::{BinaryOp, Sort, UnaryOp};
use crate::ids;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::num::NonZeroU32;

ids! {
    /// A variable, an allocation, or anything else that has an address.
    ObjectId;
    /// Loops are numbered as they start, so those inside one follow it.
    LoopId;
    /// A position in the list of events.
    EventId;
    /// An expression over a function's unknowns. Equal expressions are equal terms.
    Term;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(i64),
    /// What a variable holds before it is set.
    Undefined,
    /// A parameter of the function that the program starts in.
    Parameter(u32),
    /// A value of the host that the source does not give, such as an unknown call's result.
    Unknown(u32),
    /// A value of device code that was not followed. It may differ between threads in any way.
    Lost(u32),
    Thread(u8),
    Block(u8),
    Address(ObjectId),
    Unary(UnaryOp, Term),
    Binary(BinaryOp, Term, Term),
    Convert(Term),
    /// The second if the first holds, and else the third.
    Select(Term, Term, Term),
    /// A record with one field replaced.
    With {
        whole: Term,
        offset: u32,
        bytes: u32,
        value: Term,
    },
    /// A field of an unknown record.
    Part {
        whole: Term,
        offset: u32,
        bytes: u32,
    },
    /// The unknown memory that a pointer of the host points to.
    Pointee(Term),
    /// A function that is not followed, by the hash of its name. Equal arguments give equal results.
    Opaque(u32, Term, Term),
    /// A size of a tensor or a vector, by its handle and for some kinds a dimension.
    Property(Property, Term, Term),
    /// What a loop's variable holds as an iteration starts.
    Carried(LoopId, u32),
    /// What a term is in the iteration that leaves the loop.
    Final(LoopId, Term),
    /// The result of a load, an atomic operation or an exchange between threads.
    Outcome(EventId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Property {
    /// The number of elements.
    Length,
    Size,
    Stride,
    Rank,
    ElementType,
    Device,
    IsContiguous,
}

impl Expr {
    pub fn operands(self) -> [Option<Term>; 3] {
        match self {
            Self::Unary(_, a)
            | Self::Convert(a)
            | Self::Pointee(a)
            | Self::Final(_, a)
            | Self::Part { whole: a, .. } => [Some(a), None, None],
            Self::Binary(_, a, b)
            | Self::Opaque(_, a, b)
            | Self::Property(_, a, b)
            | Self::With { whole: a, value: b, .. } => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [Some(a), Some(b), Some(c)],
            _ => [None; 3],
        }
    }
}

#[derive(Clone, Copy, Hash)]
struct Entry {
    expr: Expr,
    sort: Sort,
    /// The loop's number from 1, which keeps an entry to half a cache line.
    within: Option<NonZeroU32>,
    varies: bool,
}

fn hash_of(expr: Expr, sort: Sort) -> u64 {
    FxBuildHasher.hash_one((expr, sort))
}

pub struct Terms {
    entries: Vec<Entry>,
    /// By the hashes of their entries. A large program has a million, so the table keeps no second copy of those.
    interned: HashTable<Term>,
    /// Reading a field of a record is repeated through every choice that led to it.
    parts: FxHashMap<(Term, u32, u32, Sort), Term>,
}

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    /// A record that has no value yet.
    pub const UNSET: Self = Self(2);
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self { entries: Vec::new(), interned: HashTable::new(), parts: FxHashMap::default() };
        terms.constant(0, Sort::BOOL);
        terms.constant(1, Sort::BOOL);
        terms.intern(Expr::Undefined, Sort::Bytes);
        terms
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn truncate(&mut self, length: usize) {
        for (entry, term) in self.entries.drain(length..).zip((length..).map(Term::new)) {
            if let Ok(found) = self.interned.find_entry(hash_of(entry.expr, entry.sort), |other| *other == term) {
                found.remove();
            }
        }
        self.forget_parts();
    }

    /// Frees what only makes building quicker.
    pub fn forget_parts(&mut self) {
        self.parts = FxHashMap::default();
    }

    pub fn expr(&self, term: Term) -> Expr {
        self.entries[term.index()].expr
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.entries[term.index()].sort
    }

    /// The last loop whose iterations change the term.
    pub fn within(&self, term: Term) -> Option<LoopId> {
        self.entries[term.index()].within.map(|number| LoopId(number.get() - 1))
    }

    /// Whether the term has a value only while a kernel runs, as opposed to one that the launch settles.
    pub fn varies(&self, term: Term) -> bool {
        self.entries[term.index()].varies
    }

    pub fn value(&self, term: Term) -> Option<i64> {
        if let Expr::Constant(value) = self.expr(term) { Some(value) } else { None }
    }

    /// Whether a witness may choose the term's value for a whole launch.
    pub fn is_input(&self, term: Term) -> bool {
        let is_leaf = matches!(
            self.expr(term),
            Expr::Parameter(_) | Expr::Unknown(_) | Expr::Part { .. } | Expr::Opaque(..) | Expr::Property(..)
        );
        is_leaf && !self.varies(term) && self.sort(term) != Sort::Bytes
    }

    /// Whether an input is the caller's to choose, as opposed to one that is read from memory or from another call.
    pub fn is_given(&self, term: Term) -> bool {
        match self.expr(term) {
            Expr::Parameter(_) => true,
            Expr::Part { whole, .. } | Expr::Pointee(whole) | Expr::Property(_, whole, _) => self.is_given(whole),
            _ => false,
        }
    }

    /// The term of an expression, if the program has it.
    pub fn find(&self, expr: Expr, sort: Sort) -> Option<Term> {
        self.interned.find(hash_of(expr, sort), |term| self.expr(*term) == expr && self.sort(*term) == sort).copied()
    }

    pub fn intern(&mut self, expr: Expr, sort: Sort) -> Term {
        if let Some(term) = self.find(expr, sort) {
            return term;
        }
        let operands = expr.operands().into_iter().flatten();
        let within = operands.clone().map(|operand| self.within(operand)).max().flatten();
        let varies = matches!(expr, Expr::Thread(_) | Expr::Block(_))
            || operands.into_iter().any(|operand| self.varies(operand));
        let term = self.fresh(expr, sort, within, varies);
        let rehash = |term: &Term| hash_of(self.entries[term.index()].expr, self.entries[term.index()].sort);
        self.interned.insert_unique(hash_of(expr, sort), term, rehash);
        term
    }

    /// A term that equals no other.
    pub fn fresh(&mut self, expr: Expr, sort: Sort, within: Option<LoopId>, varies: bool) -> Term {
        let within = within.map(|id| NonZeroU32::MIN.saturating_add(id.0));
        self.entries.push(Entry { expr, sort, within, varies });
        Term::new(self.entries.len() - 1)
    }

    pub fn constant(&mut self, value: i64, sort: Sort) -> Term {
        self.intern(Expr::Constant(sort.wrap(value)), sort)
    }

    /// The term below conversions and the ends of loops.
    pub fn bare(&self, mut term: Term) -> Term {
        while let Expr::Convert(inner) | Expr::Final(_, inner) = self.expr(term) {
            term = inner;
        }
        term
    }

    /// The conditions that must all hold for one to hold.
    pub fn conjuncts(&self, condition: Term) -> Vec<Term> {
        let (mut open, mut found) = (vec![condition], Vec::new());
        while let Some(term) = open.pop() {
            match self.expr(term) {
                Expr::Binary(BinaryOp::And, a, b) => open.extend([b, a]),
                _ if term == Term::TRUE => {}
                _ => found.push(term),
            }
        }
        found
    }

    pub fn hash_from(&self, start: usize, hasher: &mut impl std::hash::Hasher) {
        std::hash::Hash::hash(&self.entries[start..], hasher);
    }
}

/// A set of terms as bits. Those that one term is computed from lie close together, so a few words hold them.
#[derive(Default)]
pub struct TermSet(FxHashMap<u32, u64>);

impl TermSet {
    /// Returns whether the term is new.
    pub fn insert(&mut self, term: Term) -> bool {
        let (word, bit) = (self.0.entry(term.0 / u64::BITS).or_default(), 1 << (term.0 % u64::BITS));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}
