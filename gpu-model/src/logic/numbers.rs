//! Finding the number of a value in a list that holds each value once.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

/// Keeps part of each value's hash in place of the value, so it is small, and grows and is copied without reading any.
#[derive(Clone)]
pub(super) struct Numbers<N>(HashTable<(ShortHash, N)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ShortHash(u32);

impl ShortHash {
    pub(super) fn of(value: &impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(value) as u32)
    }

    fn widened(self) -> u64 {
        FxBuildHasher.hash_one(self.0)
    }
}

impl<N> Default for Numbers<N> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<N: Copy> Numbers<N> {
    /// `is_same` compares the value that is sought with that of a number.
    pub(super) fn find(&self, hash: ShortHash, is_same: impl Fn(N) -> bool) -> Option<N> {
        let found = self.0.find(hash.widened(), |(other, number)| *other == hash && is_same(*number));
        found.map(|(_, number)| *number)
    }

    /// Adds the number of a value that was not found.
    pub(super) fn insert(&mut self, hash: ShortHash, number: N) {
        self.0.insert_unique(hash.widened(), (hash, number), |(hash, _)| hash.widened());
    }
}
