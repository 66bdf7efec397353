//! From the terms of a program to formulas over unbounded integers.
//!
//! The encoding over-approximates: every execution in which no size overflows is a solution of the formulas. So a
//! formula with no solution is a proof, while a solution may be spurious and has to be replayed. What is not understood
//! becomes an unknown function of the thread and the iterations that it may depend on.
//!
//! A term is encoded in a [`View`], which names a thread and an iteration of each loop. In
//!
//! ```text
//! for (int i = threadIdx.x; i < n; i += 256) v[i] = 0;
//! ```
//!
//! the view of thread `t` in iteration `k` gives `i` the value `t + 256 * k`, and the store the path condition
//! `t + 256 * k < n`. Two views with variables of their own stand for all pairs of threads.

mod floats;
mod integers;
mod invariants;
mod loops;
mod pointers;
mod setting;
mod snapshot;
mod views;

pub use floats::Scaling;
pub use pointers::Target;
pub use setting::{Pins, Setting, Simplification};
pub use snapshot::Snapshot;
pub use views::{Instance, ThreadId, View};

use super::program::{Action, Expr, Influence, LoopId, PathId, Program, Term, interval_of};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::{Bounds, Formula, Function, Int, Interval, Logic};
use rustc_hash::FxHashMap;

/// A term that lies deeper, or comes after this much work at normal effort, is left unknown.
const MAX_DEPTH: u32 = 300;
const MAX_WORK: u64 = 200_000;
const MAX_WORK_OF_SEARCH: u64 = 12_000;

/// What an unknown function stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unknown {
    Value(Term),
    /// The contents of a buffer that the kernel only reads, by the type that they are read as.
    Contents(Term, Sort),
    ThreadIndex(ThreadId, usize),
    BlockIndex(ThreadId, usize),
    Iteration(ThreadId, LoopId),
    LastIteration(LoopId),
    /// The iteration that a proof by induction steps from.
    Induction(LoopId),
    /// A position within an access of that many bytes.
    Byte(Term),
}

/// A value that is read from a buffer which the kernel does not write.
#[derive(Clone, Copy)]
pub struct Load {
    pub root: Term,
    pub offset: Int,
    pub value: Int,
}

/// What the formulas so far take for granted.
#[derive(Clone, Default)]
pub struct Reliance {
    pub on_no_overflow: bool,
    pub on_exact_floats: bool,
    /// The inputs that were taken for sizes, each with the least value that it is assumed to have.
    pub on_signs: Vec<(Term, i128)>,
}

pub struct Encoder<'s, 'p, 'u> {
    pub program: &'p Program<'u>,
    pub logic: Logic,
    setting: &'s Setting,
    pins: Option<&'s mut dyn Pins>,
    /// The variable of each input that has been met.
    pub inputs: Vec<(Term, Int)>,
    pub loads: Vec<Load>,
    /// The results of arithmetic that may not fit their types.
    pub unchecked: Vec<(Term, Int)>,
    pub reliance: Reliance,
    views: views::Views,
    loops: loops::Loops,
    functions: FxHashMap<Unknown, u32>,
    integers: FxHashMap<(Term, View), Int>,
    truths: FxHashMap<(Term, View), Formula>,
    paths: FxHashMap<(PathId, View), Formula>,
    depth: u32,
}

impl<'s, 'p, 'u> Encoder<'s, 'p, 'u> {
    pub fn new(program: &'p Program<'u>, setting: &'s Setting, pins: Option<&'s mut dyn Pins>) -> Self {
        Self {
            program,
            logic: Logic::default(),
            setting,
            pins,
            inputs: Vec::new(),
            loads: Vec::new(),
            unchecked: Vec::new(),
            reliance: Reliance::default(),
            views: views::Views::default(),
            loops: loops::Loops::default(),
            functions: FxHashMap::default(),
            integers: FxHashMap::default(),
            truths: FxHashMap::default(),
            paths: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.logic.work()
            > self.program.unit.effort().scale(if self.pins.is_some() { MAX_WORK_OF_SEARCH } else { MAX_WORK })
    }

    fn unknown(&mut self, unknown: Unknown, arguments: Vec<Int>, bounds: Bounds) -> Int {
        let next = self.functions.len() as u32;
        let function = Function::Numbered(*self.functions.entry(unknown).or_insert(next));
        let value = self.logic.apply(function, arguments, bounds);
        if let Unknown::ThreadIndex(thread, _) | Unknown::BlockIndex(thread, _) | Unknown::Iteration(thread, _) =
            unknown
            && thread != ThreadId::FIRST
        {
            self.logic.mark_as_of_second(value);
        }
        value
    }

    /// A term as an unknown function of all that it may depend on.
    fn unknown_value(&mut self, term: Term, view: View, interval: Interval) -> Int {
        let terms = &self.program.terms;
        let sort = terms.sort(term);
        let arguments = self.coordinates(view, self.setting.influence(self.program, term), terms.within(term));
        // Unsigned data uses all its bits at any scale, as a key or a marker does.
        let is_bits = terms.varies(term) && !sort.is_signed();
        let bounds = if is_bits { Bounds::fixed(interval) } else { Bounds::growing(interval) };
        self.unknown(Unknown::Value(term), arguments, bounds)
    }

    fn input(&mut self, term: Term, view: View) -> Int {
        let mut interval = self.setting.interval_of_input(self.program, term);
        if let Some(least) = self.setting.least_size(term).filter(|least| interval.least < *least) {
            self.reliance.on_signs.push((term, least));
            interval = interval.meet(Interval::at_least(least));
        }
        let variable = self.unknown_value(term, view, interval);
        if self.inputs.iter().all(|(known, _)| *known != term) {
            self.inputs.push((term, variable));
        }
        variable
    }

    fn outcome(&mut self, term: Term, view: View) -> Int {
        let (program, sort) = (self.program, self.program.terms.sort(term));
        if let Expr::Outcome(event) = program.terms.expr(term)
            && let Action::Access(access) = program.event(event).action
            && !self.setting.influence(program, term).has(Influence::SCHEDULE)
            && let Some(&[Target { root, offset, .. }]) = self.targets(access.address, view).as_deref()
            && self.setting.is_read_only(root)
        {
            let interval = interval_of(sort);
            let bounds = if sort.is_signed() { Bounds::growing(interval) } else { Bounds::fixed(interval) };
            let value = self.unknown(Unknown::Contents(root, sort), vec![offset], bounds);
            self.loads.push(Load { root, offset, value });
            return value;
        }
        self.unknown_value(term, view, interval_of(sort))
    }

    /// Whether an integer depends on a value that is read from a buffer.
    pub fn has_loaded(&mut self, integer: Int) -> bool {
        let atoms = self.logic.atoms_of_integer(integer);
        self.loads.iter().any(|load| self.logic.as_atom(load.value).is_some_and(|atom| atoms.contains(&atom)))
    }

    /// A variable for a position within an access. The caller keeps it below the access's length.
    pub fn any_byte_of(&mut self, bytes: Term, length: Int) -> Int {
        let last = self.logic.interval(length).greatest.max(1) - 1;
        let key = self.logic.constant(last);
        self.unknown(Unknown::Byte(bytes), vec![key], Bounds::fixed(Interval::new(0, last)))
    }

    /// Runs one step of the recursion, unless that is over budget.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH || self.is_exhausted() {
            return None;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// That a `bool` is true.
    pub fn truth(&mut self, term: Term, view: View) -> Formula {
        let view = self.view_for(term, view);
        if let Some(known) = self.truths.get(&(term, view)) {
            return *known;
        }
        let formula = self.deeper(|encoder| encoder.compute_truth(term, view)).unwrap_or_else(|| {
            let value = self.value(term, view);
            self.logic.differ([(value, Int::ZERO)])
        });
        self.truths.insert((term, view), formula);
        formula
    }

    /// `None` for a term that is no test, and whose value therefore decides.
    fn compute_truth(&mut self, term: Term, view: View) -> Option<Formula> {
        let terms = &self.program.terms;
        if !self.is_test(term) || self.pinned(term, view).is_some() {
            return None;
        }
        Some(match terms.expr(term) {
            Expr::Unary(_, inner) => {
                let inner = self.truth(inner, view);
                self.logic.not(inner)
            }
            Expr::Binary(BinaryOp::And, a, b) => match self.truth(a, view) {
                Formula::FALSE => Formula::FALSE,
                first => {
                    let second = self.truth(b, view);
                    self.logic.all([first, second])
                }
            },
            Expr::Binary(op, a, b) => {
                let (left, right) = match terms.sort(a) {
                    Sort::Float => self.cross_multiplied(a, b, view)?,
                    _ => (self.value(a, view), self.value(b, view)),
                };
                if op == BinaryOp::Less { self.logic.less(left, right) } else { self.logic.equal(left, right) }
            }
            Expr::Select(test, a, b) => {
                let [test, a, b] = [test, a, b].map(|part| self.truth(part, view));
                self.logic.if_else(test, a, b)
            }
            _ => return None,
        })
    }

    fn is_test(&self, term: Term) -> bool {
        let terms = &self.program.terms;
        terms.sort(term) == Sort::BOOL
            && matches!(
                terms.expr(term),
                Expr::Unary(UnaryOp::Not, _)
                    | Expr::Binary(BinaryOp::And | BinaryOp::Less | BinaryOp::Equal, ..)
                    | Expr::Select(..)
            )
    }

    /// The path condition.
    pub fn path(&mut self, path: PathId, view: View) -> Formula {
        if let Some(known) = self.paths.get(&(path, view)) {
            return *known;
        }
        let formula = self.path_below(path, PathId::ALWAYS, view);
        self.paths.insert((path, view), formula);
        formula
    }

    /// The tests that a path adds to an ancestor.
    pub fn path_below(&mut self, path: PathId, ancestor: PathId, view: View) -> Formula {
        let tests: Vec<_> = self.program.tests_below(path, ancestor).map(|step| step.test).collect();
        let mut parts = Vec::new();
        for test in tests.into_iter().rev() {
            match self.truth(test, view) {
                Formula::FALSE => return Formula::FALSE,
                part => parts.push(part),
            }
        }
        self.logic.all(parts)
    }

    /// The value that a search has fixed for a term.
    fn pinned(&mut self, term: Term, view: View) -> Option<i64> {
        if view == View::FIRST { self.pins.as_mut()?.value(term) } else { None }
    }
}
