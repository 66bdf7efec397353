//! Library headers that a prefix reads earlier than a job does.
//!
//! Files often include Thrust or `<iostream>` after a header of their own, or after some code. Such a header keeps to its
//! own namespace or its own types, so it can go first if it and the project's text before it share no macro.

use super::Item;
use crate::base::tokens::words;
use crate::engine::scan::{Line, Scan};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A header, and the macros of the project's text before the place where the job includes it.
#[derive(Clone, Debug)]
pub(crate) struct Early {
    pub(super) item: Item,
    pub(super) cost: u32,
    pub(super) changed: Vec<Arc<str>>,
    pub(super) tested: Vec<Arc<str>>,
}

/// The names in the directives of some headers, under any condition.
#[derive(Default)]
pub(super) struct DirectiveNames {
    changed: FxHashSet<String>,
    mentioned: FxHashSet<String>,
}

impl DirectiveNames {
    pub(super) fn add(&mut self, text: &[u8]) {
        let scan = Scan::of(text);
        self.changed.extend(scan.guard);
        for line in scan.lines {
            let (changed, expression) = match line {
                Line::Define(name, body) => (Some(name), body),
                Line::Undefine(name) => (Some(name), String::new()),
                Line::If(condition) | Line::Else(condition) => (None, condition),
                _ => continue,
            };
            self.changed.extend(changed);
            for word in words(&expression) {
                if !self.mentioned.contains(word) {
                    self.mentioned.insert(word.to_owned());
                }
            }
        }
    }

    /// Whether these headers and the text before one of them do the same in either order.
    pub(super) fn may_precede(&self, early: &Early) -> bool {
        early.changed.iter().all(|name| !self.mentioned.contains(&**name) && !self.changed.contains(&**name))
            && early.tested.iter().all(|name| !self.changed.contains(&**name))
    }
}
