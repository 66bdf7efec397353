//! Analyses that checks share. Each is computed once for a function, and only when a check asks for it.
//!
//! Results depend only on the function and on what it calls, never on its callers, so that a header gives the same
//! findings in a precompiled prefix as in a file. A function that passes a budget is listed in the report.

mod assignments;
mod cfg;
mod dependence;
mod race;
mod summary;
mod trace;

pub use assignments::Assignments;
pub use cfg::Cfg;
pub use dependence::Dependence;
pub use race::Race;
pub use summary::Summary;
pub use trace::{Access, AccessKind, Affine, Barrier, Condition, Reason, Site, Term, Trace};

use crate::ast::{Decl, Node};
use crate::report::Incomplete;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::Hash;
use std::rc::Rc;

struct Table<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Table<K, V> {
    /// `compute` may ask the table for other keys.
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

struct Last<K, V>(Table<K, V>);

impl<K, V> Default for Last<K, V> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Last<K, V> {
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.0.0.borrow_mut().retain(|known, _| *known == key);
        self.0.get(key, compute)
    }
}

/// The results of one unit's analyses.
#[derive(Default)]
pub(crate) struct Memo<'u> {
    assignments: Table<Node<'u>, Rc<Assignments<'u>>>,
    summaries: Table<Decl<'u>, Option<Rc<Summary<'u>>>>,
    effects: Table<Decl<'u>, summary::Effects>,
    variables: Table<Node<'u>, Rc<FxHashMap<Decl<'u>, Dependence>>>,
    results: Table<Decl<'u>, Dependence>,
    graphs: Table<Node<'u>, Rc<Cfg<'u>>>,
    /// Traces are large, and all checks of a function run one after the other.
    last_trace: Last<Decl<'u>, Option<Rc<Trace<'u>>>>,
    incomplete: RefCell<BTreeSet<Incomplete>>,
}

impl Memo<'_> {
    pub(crate) fn incomplete(&self) -> Vec<Incomplete> {
        self.incomplete.borrow().iter().cloned().collect()
    }

    fn give_up(&self, function: Decl<'_>, reason: &str) {
        self.incomplete.borrow_mut().insert(Incomplete {
            location: function.location(),
            function: function.name().to_owned(),
            reason: reason.to_owned(),
        });
    }
}

/// Whether the text of inline assembly, up to the end of the statement, has a word.
fn asm_mentions(statement: Node<'_>, word: &str) -> bool {
    let text = statement.spelled_onward();
    let text = &text[..memchr::memmem::find(text, b");").unwrap_or(0)];
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

/// Whether inline assembly has a barrier or a wait for one.
fn asm_synchronizes(statement: Node<'_>) -> bool {
    asm_mentions(statement, "bar.") || asm_mentions(statement, "barrier")
}
