//! Evaluating terms for every thread of a block of one shape.

use super::shape::Shape;
use crate::analysis::trace::terms::{Expr, Op, Terms};
use crate::analysis::{Term, Trace};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The value of every unknown that all threads share: large, so that arrays laid out by it do not overlap.
const UNKNOWN: i32 = 2048;

/// The iteration of each enclosing loop, a byte for each depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Iteration(u64);

impl Iteration {
    pub(super) fn with(self, depth: usize, count: u8) -> Self {
        let mut bytes = self.0.to_le_bytes();
        bytes.get_mut(depth).into_iter().for_each(|byte| *byte = count);
        Self(u64::from_le_bytes(bytes))
    }

    pub(super) fn at(self, depth: usize) -> u8 {
        self.0.to_le_bytes().get(depth).copied().unwrap_or(0)
    }

    /// Only the loops whose bit is set.
    pub(super) fn only(self, loops: u8) -> Self {
        Self(self.0 & u64::from_le_bytes(std::array::from_fn(|depth| if loops >> depth & 1 == 1 { 0xff } else { 0 })))
    }
}

/// One value for all threads, or one for each.
#[derive(Clone, Debug)]
pub(super) enum Lanes {
    Same(i32),
    Each(Rc<[i32]>),
}

impl Lanes {
    pub(super) fn at(&self, thread: usize) -> i32 {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values[thread],
        }
    }

    pub(super) fn any(&self) -> bool {
        match self {
            Self::Same(value) => *value != 0,
            Self::Each(values) => values.iter().any(|value| *value != 0),
        }
    }

    fn zip(&self, other: &Self, combine: impl Fn(i32, i32) -> i32) -> Self {
        match (self, other) {
            (Self::Same(a), Self::Same(b)) => Self::Same(combine(*a, *b)),
            (Self::Each(a), Self::Same(b)) => Self::Each(a.iter().map(|a| combine(*a, *b)).collect()),
            (Self::Same(a), Self::Each(b)) => Self::Each(b.iter().map(|b| combine(*a, *b)).collect()),
            (Self::Each(a), Self::Each(b)) => {
                Self::Each(a.iter().zip(b.iter()).map(|(a, b)| combine(*a, *b)).collect())
            }
        }
    }

    /// The commonest operators have loops of their own, which the compiler vectorises.
    pub(super) fn apply(&self, op: Op, other: &Self) -> Self {
        match (op, self, other) {
            (Op::And, Self::Same(0), _) | (Op::And, _, Self::Same(0)) => Self::Same(0),
            (Op::And, Self::Same(_), mask) | (Op::And, mask, Self::Same(_)) => mask.clone(),
            (Op::Add, ..) => self.zip(other, i32::wrapping_add),
            (Op::Mul, ..) => self.zip(other, i32::wrapping_mul),
            (Op::And, ..) => self.zip(other, |a, b| i32::from((a != 0) & (b != 0))),
            (Op::Less, ..) => self.zip(other, |a, b| i32::from(a < b)),
            _ => self.zip(other, |a, b| op.apply(a.into(), b.into()) as i32),
        }
    }
}

/// For each term, whether it has an unknown that is in no index of shared memory. A comparison with such an unknown,
/// like a bounds check, says nothing about which elements are accessed, and may go either way.
pub(super) fn free_terms(trace: &Trace<'_>) -> Vec<bool> {
    let terms = &trace.terms;
    let mut in_index = vec![false; terms.len()];
    let mut open: Vec<_> = trace.accesses.iter().map(|access| access.offset).collect();
    while let Some(term) = open.pop() {
        if !std::mem::replace(&mut in_index[term.0 as usize], true) {
            open.extend(terms.parts(term));
        }
    }
    let mut free = vec![false; terms.len()];
    // The second round sees the next values of loop variables.
    for term in (0..2).flat_map(|_| (0..terms.len() as u32).map(Term)) {
        let is_leaf = matches!(terms.expr(term), Expr::Unknown { .. } | Expr::Block(_));
        free[term.0 as usize] =
            if is_leaf { !in_index[term.0 as usize] } else { terms.parts(term).any(|part| free[part.0 as usize]) };
    }
    free
}

pub(super) struct Evaluator<'t> {
    terms: &'t Terms,
    free: &'t [bool],
    pub(super) shape: Shape,
    /// How far apart the values of different unknowns are.
    pub(super) spread: i32,
    values: FxHashMap<(Term, Iteration), Lanes>,
    conditions: FxHashMap<(Term, bool, Iteration), Lanes>,
}

impl<'t> Evaluator<'t> {
    pub(super) fn new(terms: &'t Terms, free: &'t [bool], shape: Shape) -> Self {
        Self { terms, free, shape, spread: 0, values: FxHashMap::default(), conditions: FxHashMap::default() }
    }

    pub(super) fn threads(&self) -> usize {
        self.shape.iter().product::<u32>() as usize
    }

    /// How many values are held, as a measure of the work done.
    pub(super) fn work(&self) -> usize {
        self.values.len()
    }

    pub(super) fn value(&mut self, term: Term, at: Iteration) -> Lanes {
        let (expr, traits) = (self.terms.expr(term), self.terms.traits(term));
        let at = at.only(traits.loops);
        match expr {
            Expr::Constant(value) => return Lanes::Same(value as i32),
            Expr::BlockDim(axis) => return Lanes::Same(self.shape[axis] as i32),
            Expr::Block(_) => return Lanes::Same(0),
            Expr::Unknown { .. } if traits.unknown => return Lanes::Same(UNKNOWN + self.spread * (term.0 % 7) as i32),
            Expr::Unknown { .. } => return Lanes::Same(0),
            _ if let Some(known) = self.values.get(&(term, at)) => return known.clone(),
            _ => {}
        }
        let lanes = match expr {
            Expr::Thread(axis) if self.shape[axis] > 1 => {
                let stride: u32 = self.shape[..axis].iter().product();
                Lanes::Each(
                    (0..self.threads() as u32).map(|thread| (thread / stride % self.shape[axis]) as i32).collect(),
                )
            }
            Expr::Carried(index) => {
                let carried = self.terms.carried[index as usize];
                match at.at(carried.depth).checked_sub(1) {
                    Some(before) => self.value(carried.next, at.with(carried.depth, before)),
                    None => self.value(carried.first, at),
                }
            }
            Expr::Not(a) => self.value(a, at).zip(&Lanes::Same(0), |a, _| i32::from(a == 0)),
            Expr::Binary(Op::And, a, b) => {
                self.value(a, at).zip(&self.value(b, at), |a, b| i32::from(a != 0 && b != 0))
            }
            Expr::Binary(op, a, b) => self.value(a, at).apply(op, &self.value(b, at)),
            Expr::Select(condition, a, b) => match self.value(condition, at) {
                Lanes::Same(value) => self.value(if value == 0 { b } else { a }, at),
                Lanes::Each(values) => {
                    let (a, b) = (self.value(a, at), self.value(b, at));
                    Lanes::Each(
                        values
                            .iter()
                            .enumerate()
                            .map(|(thread, value)| if *value == 0 { b.at(thread) } else { a.at(thread) })
                            .collect(),
                    )
                }
            },
            _ => Lanes::Same(0),
        };
        self.values.insert((term, at), lanes.clone());
        lanes
    }

    /// Whether a condition that is no conjunction may go either way, whatever values are tried.
    pub(super) fn is_open(&self, term: Term) -> bool {
        let traits = self.terms.traits(term);
        // An equality of the thread index picks out one thread, whichever that is.
        let picks_a_thread = traits.varies && matches!(self.terms.expr(term), Expr::Binary(Op::Equal, ..));
        traits.data || traits.lost || self.free[term.0 as usize] && !picks_a_thread
    }

    /// The threads for which a condition may be `wanted`.
    pub(super) fn may_be(&mut self, term: Term, wanted: bool, at: Iteration) -> Lanes {
        let at = at.only(self.terms.traits(term).loops);
        if let Some(known) = self.conditions.get(&(term, wanted, at)) {
            return known.clone();
        }
        let either = |a: Lanes, b: Lanes| a.zip(&b, |a, b| i32::from((a != 0) | (b != 0)));
        let lanes = match self.terms.expr(term) {
            Expr::Not(inner) => self.may_be(inner, !wanted, at),
            Expr::Binary(Op::And, a, b) if wanted => self.may_be(a, true, at).apply(Op::And, &self.may_be(b, true, at)),
            Expr::Binary(Op::And, a, b) => either(self.may_be(a, false, at), self.may_be(b, false, at)),
            Expr::Select(condition, a, b) => {
                let yes = self.may_be(condition, true, at).apply(Op::And, &self.may_be(a, wanted, at));
                either(yes, self.may_be(condition, false, at).apply(Op::And, &self.may_be(b, wanted, at)))
            }
            _ if self.is_open(term) => Lanes::Same(1),
            _ => self.value(term, at).zip(&Lanes::Same(0), |value, _| i32::from((value != 0) == wanted)),
        };
        self.conditions.insert((term, wanted, at), lanes.clone());
        lanes
    }

    /// The threads that may pass a guard and all those around it.
    pub(super) fn active(&mut self, trace: &Trace<'_>, guard: Option<usize>, at: Iteration) -> Lanes {
        trace.guards_from(guard).fold(Lanes::Same(1), |all, guard| {
            if matches!(all, Lanes::Same(0)) { all } else { all.apply(Op::And, &self.may_be(guard.term, true, at)) }
        })
    }
}
