//! What a pointer points into, and how a loop's variable moves.

use super::{Expr, LoopId, ObjectId, ObjectKind, Program, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Decl;

/// The most choices that are followed from one pointer.
const MAX_ROOTS: usize = 64;
/// The most terms that are followed from a loop's variable to its next value.
const MAX_INCREMENT_TERMS: usize = 64;

/// What is added to a loop's variable in each iteration.
#[derive(Clone, Copy)]
pub struct Step {
    pub amount: Term,
    pub is_subtracted: bool,
}

impl<'u> Program<'u> {
    /// The pointers that an address may be derived from by arithmetic: addresses of objects, unknown pointers, null.
    pub fn roots(&self, address: Term) -> Vec<Term> {
        let (mut open, mut seen, mut roots) = (vec![address], Vec::new(), Vec::new());
        while let Some(mut term) = open.pop() {
            loop {
                term = match self.terms.expr(term) {
                    Expr::Binary(BinaryOp::Offset, base, _) | Expr::Convert(base) | Expr::Final(_, base) => base,
                    // A pointer is made an integer to align it, or to give it to assembly.
                    Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::And | BinaryOp::Xor, a, b) => {
                        if self.is_from_pointer(b) && !self.is_from_pointer(a) { b } else { a }
                    }
                    _ => break,
                };
            }
            if seen.contains(&term) {
                continue;
            }
            seen.push(term);
            match self.terms.expr(term) {
                Expr::Select(_, a, b) if seen.len() < MAX_ROOTS => open.extend([b, a]),
                Expr::Carried(..) if seen.len() < MAX_ROOTS => open.extend(self.sources(term)),
                Expr::Undefined => {}
                _ => roots.push(term),
            }
        }
        roots
    }

    /// Whether a term is a pointer, or an integer that is computed from one.
    pub(in crate::analysis) fn is_from_pointer(&self, term: Term) -> bool {
        self.has_pointer(term, 4)
    }

    fn has_pointer(&self, term: Term, depth: u32) -> bool {
        let operands = match self.terms.expr(term) {
            Expr::Convert(_) | Expr::Binary(..) if depth > 0 => self.terms.expr(term).operands(),
            _ => [None; 3],
        };
        self.terms.sort(term) == Sort::Pointer
            || operands.into_iter().flatten().any(|operand| self.has_pointer(operand, depth - 1))
    }

    pub fn object_at(&self, root: Term) -> Option<ObjectId> {
        if let Expr::Address(object) = self.terms.expr(root) { Some(object) } else { None }
    }

    /// The one pointer that an address is derived from, where it is not null.
    pub fn root(&self, address: Term) -> Option<Term> {
        let mut roots = self.roots(address);
        roots.retain(|root| self.terms.value(*root) != Some(0));
        if let [only] = roots[..] { Some(only) } else { None }
    }

    /// The start of the buffer that an address is in: its root, or the host's choice among several.
    pub fn buffer(&self, address: Term) -> Option<Term> {
        let mut base = address;
        while let Expr::Binary(BinaryOp::Offset, inner, _) | Expr::Convert(inner) = self.terms.expr(base) {
            base = inner;
        }
        let is_hosts_choice = matches!(self.terms.expr(base), Expr::Select(..)) && !self.terms.varies(base);
        self.root(address).or(is_hosts_choice.then_some(base))
    }

    /// The functions that a pointer may be. `None` stands for one that is not known.
    pub fn functions_at(&self, pointer: Term) -> Vec<Option<Decl<'u>>> {
        let function = |root| {
            if let ObjectKind::Function(function) = self.object(self.object_at(root)?).kind {
                Some(function)
            } else {
                None
            }
        };
        self.roots(pointer).into_iter().filter(|root| self.terms.value(*root).is_none()).map(function).collect()
    }

    /// Whether an address may be in an object whose size is known.
    pub(in crate::analysis) fn may_have_size(&self, address: Term) -> bool {
        let mut objects = self.roots(address).into_iter().filter_map(|root| self.object_at(root));
        objects.any(|object| self.object(object).bytes.is_some())
    }

    /// Whether the memory behind a root is one that all threads of a grid can reach.
    pub(in crate::analysis) fn is_global_memory(&self, root: Term) -> bool {
        self.object_at(root).is_none_or(|object| {
            let kind = self.object(object).kind;
            !kind.is_shared() && !matches!(kind, ObjectKind::LocalArray(_))
        })
    }

    /// Whether an address may be in memory of which each thread has its own.
    pub(super) fn may_be_private(&self, address: Term) -> bool {
        let mut objects = self.roots(address).into_iter().filter_map(|root| self.object_at(root));
        objects.any(|object| matches!(self.object(object).kind, ObjectKind::LocalArray(_) | ObjectKind::Local(_)))
    }

    /// The rank of the block whose shared memory an address is in, if it was mapped to one.
    pub(in crate::analysis) fn peer_of(&self, address: Term) -> Option<Term> {
        if self.peers.is_empty() {
            return None;
        }
        let is_loaded = |term| matches!(self.terms.expr(term), Expr::Outcome(_));
        self.below([address], is_loaded).into_iter().find_map(|term| self.peers.get(&term).copied())
    }

    pub fn object_of(&self, address: Term) -> Option<ObjectId> {
        self.object_at(self.root(address)?)
    }

    /// The step of a loop's variable that only ever has something added. The amount may differ between iterations.
    pub fn step(&self, variable: Term) -> Option<Step> {
        let Expr::Carried(id, index) = self.terms.expr(variable) else { return None };
        let is_own = |term| self.terms.bare(term) == variable;
        match self.terms.expr(self.terms.bare(self.carried(id, index).next)) {
            Expr::Binary(BinaryOp::Add | BinaryOp::Offset, a, amount) if is_own(a) => {
                Some(Step { amount, is_subtracted: false })
            }
            Expr::Binary(BinaryOp::Add, amount, b) if is_own(b) => Some(Step { amount, is_subtracted: false }),
            Expr::Binary(BinaryOp::Sub, a, amount) if is_own(a) => Some(Step { amount, is_subtracted: true }),
            _ => None,
        }
    }

    /// The step of an integer or a pointer that moves by the same amount in every iteration of its loop.
    pub fn steady_step(&self, id: LoopId, variable: Term) -> Option<Step> {
        let is_number = self.terms.sort(variable).is_integer() || self.terms.sort(variable) == Sort::Pointer;
        self.step(variable).filter(|step| is_number && self.terms.within(step.amount) < Some(id))
    }

    /// All that may be added to a loop's variable in one iteration, if nothing else happens to it. That may be under a
    /// condition or in an inner loop. The amounts are the same in every iteration.
    pub(in crate::analysis) fn increments(&self, variable: Term) -> Option<Vec<Term>> {
        let Expr::Carried(id, index) = self.terms.expr(variable) else { return None };
        let is_steady = |term| self.terms.within(term) < Some(id);
        let (mut amounts, mut seen, mut open) = (Vec::new(), vec![variable], vec![self.carried(id, index).next]);
        while let Some(term) = open.pop() {
            if seen.contains(&term) {
                continue;
            }
            let sort = self.terms.sort(term);
            (sort.is_integer() && sort.bits() >= 32 && seen.len() < MAX_INCREMENT_TERMS).then_some(())?;
            seen.push(term);
            match self.terms.expr(term) {
                Expr::Binary(BinaryOp::Add, own, amount) | Expr::Binary(BinaryOp::Add, amount, own)
                    if is_steady(amount) =>
                {
                    amounts.push(amount);
                    open.push(own);
                }
                Expr::Convert(own) | Expr::Final(_, own) => open.push(own),
                Expr::Select(_, then, otherwise) => open.extend([then, otherwise]),
                Expr::Carried(inner, index) if inner > id => {
                    let of_inner = self.carried(inner, index);
                    open.extend([of_inner.initial, of_inner.next]);
                }
                _ => return None,
            }
        }
        Some(amounts)
    }

    /// Whether a loop's variable is added to itself in each iteration.
    pub(in crate::analysis) fn doubles(&self, variable: Term) -> bool {
        self.step(variable).is_some_and(|step| !step.is_subtracted && self.terms.bare(step.amount) == variable)
    }

    /// Whether a loop's counter is the amount of a shift in an address or a condition, as in `1 << level`.
    pub(in crate::analysis) fn shifts_by_counter(&self, id: LoopId) -> bool {
        let is_counter = |term| matches!(self.terms.expr(self.terms.bare(term)), Expr::Carried(own, _) if own == id);
        self.loop_at(id).shift_amounts.iter().any(|amount| is_counter(*amount))
    }

    /// Whether only counters that move steadily decide when a loop ends.
    pub(in crate::analysis) fn is_counted(&self, id: LoopId) -> bool {
        let repeat = self.loop_at(id);
        let tests = repeat.repeats.into_iter().flat_map(|path| self.tests_below(path, repeat.site.path));
        let is_settled = |term| self.terms.within(term) < Some(id);
        self.below(tests.map(|path| path.test), is_settled).into_iter().all(|term| match self.terms.expr(term) {
            _ if is_settled(term) => true,
            Expr::Carried(..) => self.steady_step(id, term).is_some(),
            Expr::Outcome(_) | Expr::Final(..) | Expr::Unknown(_) | Expr::Lost(_) => false,
            _ => true,
        })
    }
}
