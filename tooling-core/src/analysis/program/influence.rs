//! What each term of a kernel is computed from: a thread's or a block's index, an input, memory, or the schedule.
//!
//! The sets over-approximate, so a term with no divergent influence has one value in a whole block. `n - blockIdx.x` is
//! such a term, and a barrier under a test of it needs no solver.

use super::{AccessKind, Action, Expr, Program, Term};

/// A set of things that can change a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Influence(u16);

impl Influence {
    pub const THREAD: Self = Self(0b111);
    pub const BLOCK: Self = Self(0b111_000);
    /// A value in memory, or one from another thread.
    pub const DATA: Self = Self(1 << 6);
    /// The result of an atomic operation or a volatile load.
    pub const SCHEDULE: Self = Self(1 << 7);
    /// A value that the launch or its caller chooses.
    pub const INPUT: Self = Self(1 << 8);
    /// A value that was not followed.
    pub const LOST: Self = Self(1 << 9);

    /// Anything that can make it differ between the threads of a block in one iteration, if there is no race.
    pub const DIVERGENT: Self = Self(1 << 10);

    pub fn thread(axis: usize) -> Self {
        Self(1 << axis)
    }

    pub fn block(axis: usize) -> Self {
        Self(1 << (3 + axis))
    }

    /// Whether the sets have anything in common.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Influence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The influences on all terms from some number on.
pub struct Influences {
    first: usize,
    of_terms: Vec<Influence>,
}

impl Influences {
    pub(in crate::analysis) fn new(program: &Program<'_>, first: usize) -> Self {
        let mut all = Self { first, of_terms: vec![Influence::default(); program.terms.count() - first] };
        // Operands come before their users, so only what a loop carries needs another round.
        loop {
            let mut has_grown = false;
            for index in first..program.terms.count() {
                let term = Term::new(index);
                let influence = all.compute(program, term);
                let known = std::mem::replace(&mut all.of_terms[index - first], influence);
                has_grown |=
                    known != influence && matches!(program.terms.expr(term), Expr::Carried(..) | Expr::Final(..));
            }
            if !has_grown || program.loops.is_empty() {
                return all;
            }
        }
    }

    fn compute(&self, program: &Program<'_>, term: Term) -> Influence {
        let own = match program.terms.expr(term) {
            Expr::Thread(axis) => Influence::thread(axis.into()) | Influence::DIVERGENT,
            Expr::Block(axis) => Influence::block(axis.into()),
            Expr::Lost(_) => Influence::LOST | Influence::DIVERGENT,
            Expr::Undefined => Influence::LOST,
            _ if program.terms.is_input(term) => return Influence::INPUT,
            _ if !program.is_current(term) => return Influence::default(),
            Expr::Outcome(event) => match &program.event(event).action {
                Action::Access(access) if access.kind == AccessKind::Atomic => {
                    Influence::DATA | Influence::SCHEDULE | Influence::THREAD | Influence::DIVERGENT
                }
                Action::Access(access) if access.is_volatile => {
                    Influence::DATA | Influence::SCHEDULE | Influence::DIVERGENT
                }
                Action::Access(access) if !program.may_be_private(access.address) => Influence::DATA,
                // A vote of the whole block gives all its threads one result, whatever they voted.
                Action::Exchange(exchange) if exchange.is_block_vote() => {
                    return Influence((Influence::DATA | self.of(program, exchange.value)).0 & !Influence::DIVERGENT.0);
                }
                _ => Influence::DATA | Influence::DIVERGENT,
            },
            // A variable of a loop always takes a second round, which then sees its next value.
            Expr::Carried(..) if self.of_terms[term.index() - self.first] == Influence::default() => Influence(1 << 15),
            _ => Influence::default(),
        };
        program
            .sources(term)
            .fold(own | self.of_terms[term.index() - self.first], |all, source| all | self.of(program, source))
    }

    pub fn of(&self, program: &Program<'_>, term: Term) -> Influence {
        match term.index().checked_sub(self.first) {
            Some(index) => self.of_terms[index],
            None if matches!(program.terms.expr(term), Expr::Constant(_) | Expr::Address(_)) => Influence::default(),
            None => Influence::INPUT,
        }
    }
}

impl Program<'_> {
    /// False for a term of a loop's first pass that names what the second pass no longer has.
    fn is_current(&self, term: Term) -> bool {
        match self.terms.expr(term) {
            Expr::Carried(id, index) => {
                self.loops.get(id.index()).and_then(|found| found.carried.get(index as usize)).is_some()
            }
            Expr::Final(id, _) => id.index() < self.loops.len(),
            Expr::Outcome(event) => event.index() < self.events.len(),
            _ => true,
        }
    }
}
