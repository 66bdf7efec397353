//! A queue of tasks, heaviest first, in which a task may wait for one other.

use std::collections::BinaryHeap;
use std::sync::{Condvar, Mutex, PoisonError};

struct State {
    ready: BinaryHeap<(u64, std::cmp::Reverse<usize>)>,
    waiting: Vec<Vec<(u64, usize)>>,
    unstarted: usize,
}

pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

impl Queue {
    /// Each task is its weight and the index of the task that it waits for.
    pub(super) fn new(tasks: &[(u64, Option<usize>)]) -> Self {
        let mut state =
            State { ready: BinaryHeap::new(), waiting: vec![Vec::new(); tasks.len()], unstarted: tasks.len() };
        for (index, &(weight, after)) in tasks.iter().enumerate() {
            match after {
                Some(after) => state.waiting[after].push((weight, index)),
                None => state.ready.push((weight, std::cmp::Reverse(index))),
            }
        }
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// The next task, once one is ready; `None` when all have been started.
    pub(super) fn next(&self) -> Option<usize> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut state = self
            .changed
            .wait_while(state, |state| state.ready.is_empty() && state.unstarted > 0)
            .unwrap_or_else(PoisonError::into_inner);
        let (_, std::cmp::Reverse(task)) = state.ready.pop()?;
        state.unstarted -= 1;
        self.changed.notify_all();
        Some(task)
    }

    pub(super) fn finish(&self, task: usize) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let released = std::mem::take(&mut state.waiting[task]);
        state.ready.extend(released.into_iter().map(|(weight, index)| (weight, std::cmp::Reverse(index))));
        self.changed.notify_all();
    }
}
