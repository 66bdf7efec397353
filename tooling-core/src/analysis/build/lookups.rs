//! Tables of settings that the host looks up with constants, as in `config_of(Kind::Dense, 64)`.
//!
//! Such a function may run through hundreds of tests, and a dispatcher calls it again for each launch. If a call gives
//! constants, uses nothing but its arguments and leaves no trace, a later one with the same arguments is not run.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Expr, Term};
use crate::ir::{Body, Sort};
use crate::syntax::ast::Decl;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A constant or a record of constants. It holds no term, since a loop's next pass drops those of the last.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Literal {
    Unset,
    Number(i64, Sort),
    With { whole: Rc<Literal>, offset: u32, bytes: u32, value: Rc<Literal> },
}

/// A result with more stores than this is not kept.
const MAX_STORES: u32 = 64;

#[derive(Default)]
pub(super) struct Lookups<'u> {
    /// The result of each call, and the steps that it took.
    known: FxHashMap<(Decl<'u>, Vec<Literal>), (Literal, usize)>,
    /// Counts the uses of globals, whose contents may change between two calls.
    uses_of_globals: usize,
}

impl Lookups<'_> {
    pub(super) fn note_global(&mut self) {
        self.uses_of_globals += 1;
    }
}

impl<'u> Builder<'_, 'u> {
    /// Runs the body of a call, unless an earlier call has looked up the same.
    pub(super) fn look_up(&mut self, callee: Decl<'u>, body: Rc<Body<'u>>, call: Invocation<'u>) -> Term {
        let is_number = |argument: &Term| self.program.terms.sort(*argument).is_integer();
        let may_be_lookup = !self.is_device() && call.this.is_none() && call.arguments.iter().all(is_number);
        let literals = || call.arguments.iter().map(|argument| self.literal(*argument, 0)).collect::<Option<_>>();
        let Some(arguments) = may_be_lookup.then(literals).flatten().filter(|_| callee.is_constexpr()) else {
            return self.inline_call(callee, body, call);
        };
        let key = (callee, arguments);
        if let Some((result, steps)) = self.lookups.known.get(&key).cloned()
            && steps < self.steps_left
        {
            self.steps_left -= steps;
            return self.term_of(&result);
        }
        let traces = |builder: &Self| (builder.path, builder.lookups.uses_of_globals, builder.program.mark().records());
        let (before, steps_before) = (traces(self), self.steps_left);
        let result = self.inline_call(callee, body, call);
        if let Some(literal) = self.literal(result, MAX_STORES).filter(|_| traces(self) == before) {
            self.lookups.known.insert(key, (literal, steps_before - self.steps_left));
        }
        result
    }

    fn literal(&self, term: Term, stores_left: u32) -> Option<Literal> {
        let terms = &self.program.terms;
        match terms.expr(term) {
            _ if term == Term::UNSET => Some(Literal::Unset),
            Expr::Constant(number) => Some(Literal::Number(number, terms.sort(term))),
            Expr::With { whole, offset, bytes, value } => {
                let stores_left = stores_left.checked_sub(1)?;
                let (whole, value) = (self.literal(whole, stores_left)?, self.literal(value, 0)?);
                Some(Literal::With { whole: whole.into(), offset, bytes, value: value.into() })
            }
            _ => None,
        }
    }

    fn term_of(&mut self, literal: &Literal) -> Term {
        match literal {
            Literal::Unset => Term::UNSET,
            Literal::Number(number, sort) => self.program.terms.constant(*number, *sort),
            Literal::With { whole, offset, bytes, value } => {
                let (whole, value) = (self.term_of(whole), self.term_of(value));
                self.program.terms.with(whole, *offset, *bytes, value)
            }
        }
    }
}
