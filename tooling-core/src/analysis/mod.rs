//! Analyses that checks share. Each is computed once for a function, and only when a check asks for it.
//!
//! Results depend only on the function and on what it calls, never on its callers, so that a header gives the same
//! findings in a precompiled prefix as in a file. A function that passes a budget is listed in the report.

mod asm;
mod cfg;
mod dependence;
mod race;
mod summary;
mod trace;

pub use crate::syntax::ast::assignments::Assignments;
pub use cfg::Cfg;
pub use dependence::Dependence;
pub use race::Race;
pub use summary::Summary;
pub use trace::{Access, AccessKind, Affine, Barrier, Condition, Reason, Site, Term, Trace};

use crate::base::memo::Table;
use crate::check::finding::Incomplete;
use crate::syntax::ast::{Decl, Node, Unit};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The results of one unit's analyses.
#[derive(Default)]
pub(crate) struct Results<'u> {
    summaries: Table<Decl<'u>, Option<Rc<Summary<'u>>>>,
    effects: Table<Decl<'u>, summary::Effects>,
    variables: Table<Node<'u>, Rc<FxHashMap<Decl<'u>, Dependence>>>,
    results: Table<Decl<'u>, Dependence>,
    graphs: Table<Node<'u>, Rc<Cfg<'u>>>,
    /// Traces are large, and all checks of a function run one after the other.
    last_trace: Table<Decl<'u>, Option<Rc<Trace<'u>>>>,
    incomplete: RefCell<BTreeSet<Incomplete>>,
}

better_any::tid!(Results<'u>);

impl<'u> Unit<'u> {
    fn analyses(&self) -> &'u Results<'u> {
        better_any::TidExt::downcast_ref(self.attachment).expect("every unit is made with the analyses' results")
    }

    /// Lists a function in the report as not fully analysed.
    pub(crate) fn give_up_on(&self, function: Decl<'_>, reason: &str) {
        let (location, function) = (function.location(), function.name().to_owned());
        self.analyses().incomplete.borrow_mut().insert(Incomplete { location, function, reason: reason.to_owned() });
    }
}

impl Results<'_> {
    pub(crate) fn incomplete(&self) -> Vec<Incomplete> {
        self.incomplete.borrow().iter().cloned().collect()
    }
}
