//! Tables of values that are computed once.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Values that are computed once, even if several threads ask at the same time.
#[derive(Debug)]
pub(crate) struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub(crate) fn get<Q>(&self, key: &Q, compute: impl FnOnce() -> V) -> V
    where
        Q: ToOwned<Owned = K> + Hash + Eq + ?Sized,
        K: std::borrow::Borrow<Q>,
    {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = cells.get(key).cloned().unwrap_or_else(|| cells.entry(key.to_owned()).or_default().clone());
        drop(cells);
        cell.get_or_init(compute).clone()
    }

    /// A value that has been computed already.
    pub(crate) fn peek(&self, key: &K) -> Option<V> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(key)?.get().cloned()
    }
}

/// Values that one thread computes once.
pub(crate) struct Table<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Table<K, V> {
    /// `compute` may ask the table for other keys.
    pub(crate) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }

    /// Forgets everything if the table has grown past a size.
    pub(crate) fn clear_above(&self, size: usize) {
        let mut values = self.0.borrow_mut();
        if values.len() > size {
            values.clear();
        }
    }

    /// Sets what `get` answers for a key while it is being computed.
    pub(crate) fn assume(&self, key: K, value: V) {
        self.0.borrow_mut().insert(key, value);
    }
}
