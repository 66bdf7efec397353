//! The contents of all objects at one point. Every branch copies it, so copies share what has not changed.

use super::{ObjectId, Term};
use std::rc::Rc;

const CHUNK: usize = 32;

#[derive(Clone, Default)]
pub(in crate::analysis) struct State(Vec<Option<Rc<[Option<Term>; CHUNK]>>>);

impl State {
    /// `None` if nothing has been stored in the object.
    pub(in crate::analysis) fn get(&self, object: ObjectId) -> Option<Term> {
        self.0.get(object.index() / CHUNK)?.as_ref()?[object.index() % CHUNK]
    }

    pub(in crate::analysis) fn set(&mut self, object: ObjectId, contents: Option<Term>) {
        let chunk = object.index() / CHUNK;
        if self.0.len() <= chunk {
            self.0.resize(chunk + 1, None);
        }
        let cells = Rc::make_mut(self.0[chunk].get_or_insert_default());
        cells[object.index() % CHUNK] = contents;
        if contents.is_none() && cells.iter().all(Option::is_none) {
            self.0[chunk] = None;
        }
    }

    /// The objects whose contents differ.
    pub(in crate::analysis) fn differences(&self, other: &Self) -> Vec<ObjectId> {
        let address = |state: &Self, chunk: usize| state.0.get(chunk).and_then(|cells| cells.as_ref().map(Rc::as_ptr));
        let changed =
            (0..self.0.len().max(other.0.len())).filter(|chunk| address(self, *chunk) != address(other, *chunk));
        let objects = changed.flat_map(|chunk| chunk * CHUNK..(chunk + 1) * CHUNK).map(ObjectId::new);
        objects.filter(|object| self.get(*object) != other.get(*object)).collect()
    }
}
