//! Analyses that checks share. Each is computed once for a function, and only when a check asks for it.
//!
//! [`LaunchedKernel`], [`range_of`], [`launches_of`] and [`waits_for_device`] ask the model of kernels and host functions.
//! [`Summary`] is the call graph. [`Assignments`] and [`Dependence`] answer small questions about source as it is
//! written, and so also work in templates.

mod budget;
mod build;
mod dependence;
mod encode;
mod explore;
mod host;
mod kernel;
mod known;
mod launchable;
mod launched;
mod linking;
mod program;
mod prove;
mod questions;
mod relaxed;
mod replay;
mod reproducer;
mod scenarios;
mod search;
mod shapes;
mod simulate;
mod small_runs;
mod summary;
mod symbols;
mod verdict;
mod witness;

pub use crate::syntax::ast::assignments::Assignments;
pub use dependence::Dependence;
pub use known::{KnownLaunch, launches_of, range_of, waits_for_device};
pub use launched::{LaunchedKernel, MemoryAccess};
pub use prove::Memory;
pub use questions::Breach;
pub use summary::Summary;
pub use verdict::Answer;

pub(crate) use explore::{Explored, Model, explore, explore_from};
pub(crate) use kernel::SolverUse;
pub(crate) use linking::link;
pub(crate) use symbols::{Function, Passes, Purpose, Symbol, Symbols};

/// The model that the built-in checks stand on. It carries no promise, and may change in any release.
#[doc(hidden)]
pub mod model {
    pub use super::host::HostModel;
    pub use super::kernel::KernelModel;
    pub use super::program::*;
    pub use super::prove::Memory;
    pub use super::questions::*;
    pub use super::reproducer::Passed;
    pub use super::search::{Evaluation, Goal, Inputs};
    pub use super::simulate::Thread;
    pub use super::verdict::{Answer, Conclusion};
    pub use super::witness::Witness;
    pub use crate::ir::{BinaryOp, Body, Sort, UnaryOp};
    pub use gpu_model::effects::hardware::Multiprocessor;
    pub use gpu_model::effects::limits::{Limits, MAX_THREADS};
    pub use gpu_model::effects::torch::{ELEMENT_TYPES, TensorOp};
    pub use gpu_model::effects::{Arg, Effect, Family, Row, plain_name};
}

use crate::base::memo::Table;
use crate::ir::{Body, Layouts};
use crate::syntax::ast::{Decl, Node, Unit};
use gpu_model::effects::limits::Limits;
use gpu_model::effort::Effort;
use gpu_model::logic::Solver;
use rustc_hash::{FxHashMap, FxHashSet};
use simulate::Vectors;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// The most lowered functions, and the most numbers in the vectors of runs, that a unit keeps for later use.
const MAX_KEPT_BODIES: usize = 400;
const MAX_KEPT_NUMBERS: usize = 1 << 20;

const DAMAGED: &str = "it uses something that has a compile error in a library's header";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Proved,
    Found,
    Undecided,
}

/// The results of one unit's analyses.
#[derive(Default)]
pub(crate) struct Results<'u> {
    summaries: Table<Decl<'u>, Option<Rc<Summary<'u>>>>,
    reaches_gpu: Table<Decl<'u>, bool>,
    never_returns: Table<Decl<'u>, bool>,
    /// The kernels, as they are written, whose address the unit's host code takes.
    handed_out: RefCell<FxHashSet<Decl<'u>>>,
    knowledge: Table<Decl<'u>, Rc<known::Knowledge<'u>>>,
    layouts: Layouts<'u>,
    links: linking::Links<'u>,
    bodies: Table<Decl<'u>, Option<Rc<Body<'u>>>>,
    limits: OnceCell<Limits>,
    pub(crate) effort: Cell<Effort>,
    pub(crate) preconditions: RefCell<Vec<gpu_model::effects::precondition::Precondition>>,
    pub(crate) solver_time: Cell<std::time::Duration>,
    /// For each kernel as it is written, the obligations that its launches have left open, by their fault.
    left_open: RefCell<FxHashMap<(Decl<'u>, verdict::Fault), Vec<verdict::Open<'u>>>>,
    /// The faults that each kernel, as it is written, has been shown to have.
    shown_faults: RefCell<FxHashSet<(Decl<'u>, verdict::Fault)>>,
    /// How often each fault of a kernel has been sought, and whether it was found.
    searches: RefCell<FxHashMap<u64, (usize, bool)>>,
    vectors: RefCell<FxHashMap<usize, Vectors>>,
    variables: Table<Node<'u>, Rc<FxHashMap<Decl<'u>, Dependence>>>,
    results: Table<Decl<'u>, Dependence>,
    /// The functions that were not fully analysed, and why.
    pub(crate) abandoned: RefCell<Vec<(Decl<'u>, &'static str)>>,
}

better_any::tid!(Results<'u>);

impl<'u> Unit<'u> {
    fn analyses(&self) -> &'u Results<'u> {
        better_any::TidExt::downcast_ref(self.attachment).expect("every unit is made with the analyses' results")
    }

    /// Lists a function in the report as not fully analysed.
    pub(crate) fn give_up_on(&self, function: Decl<'u>, reason: &'static str) {
        self.analyses().abandoned.borrow_mut().push((function, reason));
    }

    /// The worst that the launches of a kernel, as it is written, have come to for its bounds and races.
    fn standing_of(&self, kernel: Decl<'u>) -> Standing {
        use verdict::Fault::{GlobalRace, OutOfBounds, SharedRace};
        let (left_open, shown) = (self.analyses().left_open.borrow(), self.analyses().shown_faults.borrow());
        let standing = |fault| match (left_open.contains_key(&(kernel, fault)), shown.contains(&(kernel, fault))) {
            (false, _) => Standing::Proved,
            (true, true) => Standing::Found,
            (true, false) => Standing::Undecided,
        };
        standing(OutOfBounds).max(standing(SharedRace)).max(standing(GlobalRace))
    }

    fn is_handed_out(&self, kernel: Decl<'u>) -> bool {
        self.analyses().handed_out.borrow().contains(&kernel.pattern())
    }

    fn effort(&self) -> Effort {
        self.analyses().effort.get()
    }

    /// A solver that may take some steps at normal effort.
    fn solver(&self, steps: u64) -> Solver<'u> {
        Solver::new(&self.analyses().solver_time, self.effort(), steps)
    }

    fn layouts(&self) -> &'u Layouts<'u> {
        &self.analyses().layouts
    }

    /// The IR of a function that is defined in the unit and is no template.
    #[doc(hidden)]
    pub fn body(&self, function: Decl<'u>) -> Option<Rc<Body<'u>>> {
        let lower = || {
            if function.is_templated() {
                return None;
            }
            let definition = function.definition()?;
            if function.unit().has_error_in(definition) {
                self.give_up_on(function, "it has a compile error");
                return None;
            }
            if function.unit().is_damaged_by_library(definition) {
                self.give_up_on(function, DAMAGED);
                return None;
            }
            Body::of_function(definition, self.layouts()).map(Rc::new)
        };
        self.analyses().bodies.get(function, lower)
    }

    /// clang leaves out what it could not compile, which may be the very barrier or guard that makes the code right.
    fn has_error_in(&self, function: Node<'u>) -> bool {
        let errors = self.errors.borrow();
        let has = |lines: std::ops::RangeInclusive<u32>| {
            errors.iter().any(|error| lines.contains(&error.line) && error.file == function.location().file)
        };
        !errors.is_empty() && function.file_text().is_some_and(|(_, lines)| has(lines))
    }

    /// A statement that calls a function which did not compile leaves no trace in the tree, so the text is read too.
    fn is_damaged_by_library(&self, function: Node<'u>) -> bool {
        self.invalid_names.borrow().as_ref().is_some_and(|names| {
            let text = function.text();
            let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            words.any(|word| names.contains(word)) || function.descendants().any(is_damaged)
        })
    }

    fn initializer_body(&self, variable: Decl<'u>) -> Option<Rc<Body<'u>>> {
        self.analyses().bodies.get(variable, || Body::of_constant(variable, self.layouts()).map(Rc::new))
    }

    /// Frees lowered functions once there are many. Most belong to one instantiation, and are not needed again.
    fn trim_bodies(&self) {
        self.analyses().bodies.clear_above(MAX_KEPT_BODIES);
    }

    /// What the hardware allows on the unit's architectures.
    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        let unit = self.gpu_unit();
        *self.analyses().limits.get_or_init(|| Limits::of(&unit.archs(), unit.is_hip(), unit.warp_size, unit.sdk_major))
    }

    fn take_vectors(&self, lanes: usize) -> Vectors {
        self.analyses().vectors.borrow_mut().remove(&lanes).unwrap_or_else(|| Vectors::new(lanes))
    }

    fn keep_vectors(&self, lanes: usize, vectors: Vectors) {
        let mut kept = self.analyses().vectors.borrow_mut();
        kept.insert(lanes, vectors);
        if kept.values().map(Vectors::size).sum::<usize>() > MAX_KEPT_NUMBERS {
            kept.clear();
        }
    }
}

/// Whether a node is what clang leaves of code that uses something which did not compile. In a function that is no
/// template, only that has a dependent type.
fn is_damaged(node: Node<'_>) -> bool {
    if node.kind().is_declaration() {
        return node.cursor().is_invalid();
    }
    let is_dependent = node.kind().is_expression() && node.ty().to_string().contains("<dependent type>");
    is_dependent && !node.is_in_template() || node.decl().is_some_and(|decl| decl.cursor().is_invalid())
}
