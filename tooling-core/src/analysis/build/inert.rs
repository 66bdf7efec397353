//! Functions that only compute a type, as `size(layout)` does in CuTe. They are most of such a kernel's calls.
//!
//! Such a function gives an empty object. If its first call takes no decision and leaves no trace, every call of it runs
//! the same instructions to the same end, and the later ones are skipped.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{ObjectId, Term};
use crate::ir::{Body, Sort};
use crate::syntax::ast::{Decl, Kind, Node};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Inertness<'u> {
    known: FxHashMap<Decl<'u>, bool>,
    /// What the innermost call that is being watched has done.
    watched: Option<Traces>,
}

#[derive(Clone, Copy, Default)]
struct Traces {
    /// Of all the objects that it stored to, the one that was made first.
    oldest_stored: Option<ObjectId>,
    has_decided: bool,
}

impl<'u> Inertness<'u> {
    pub(super) fn note_store(&mut self, object: ObjectId) {
        if let Some(traces) = &mut self.watched {
            traces.oldest_stored = Some(traces.oldest_stored.map_or(object, |oldest| oldest.min(object)));
        }
    }

    pub(super) fn note_branch(&mut self, condition: Node<'u>) {
        if let Some(traces) = self.watched.as_mut().filter(|traces| !traces.has_decided) {
            traces.has_decided = condition.integer().is_none();
        }
    }
}

impl<'u> Builder<'_, 'u> {
    /// Runs the body of a call, unless that is known to change nothing.
    pub(super) fn inline_call(&mut self, callee: Decl<'u>, body: Rc<Body<'u>>, call: Invocation<'u>) -> Term {
        let site = Some(self.site(call.node));
        let gives_empty = self.is_device()
            && call.sort == Sort::Bytes
            && callee.kind() != Kind::Constructor
            && self.program.unit.layouts().is_empty(call.node.ty());
        match self.inertness.known.get(&callee) {
            Some(true) => return self.program.terms.constant(0, Sort::Bytes),
            None if gives_empty => {}
            _ => return self.inline(callee, body, site, call.this, call.arguments),
        }
        let (before, outer) = (self.program.mark(), self.inertness.watched.replace(Traces::default()));
        let result = self.inline(callee, body, site, call.this, call.arguments);
        let (after, traces) = (self.program.mark(), std::mem::replace(&mut self.inertness.watched, outer));
        let Traces { oldest_stored, has_decided } = traces.unwrap_or_default();
        oldest_stored.into_iter().for_each(|object| self.inertness.note_store(object));
        self.inertness.watched.iter_mut().for_each(|outer| outer.has_decided |= has_decided);

        let keeps_callers_objects = oldest_stored.is_none_or(|object| object.index() >= before.objects);
        let records_nothing = (before.events, before.requirements) == (after.events, after.requirements);
        let is_inert = !has_decided && keeps_callers_objects && records_nothing && self.path.is_some();
        self.inertness.known.insert(callee, is_inert);
        result
    }
}
