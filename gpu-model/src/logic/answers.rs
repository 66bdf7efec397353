//! What z3 has answered. The files of one project ask many of the same questions, so workers pass their answers on.
//!
//! An answer depends on nothing but the problem's text and the effort, so it does not matter who got it first.

use super::Outcome;
use crate::effort::Effort;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;

/// The most answers that are kept in one place.
pub const MAX_ANSWERS: usize = 50_000;

/// The hash of a problem's text, and the effort that was spent on it.
pub(super) type Question = ([u8; blake3::OUT_LEN], Effort);
/// An outcome with the values of a problem's variables, and the steps that it took.
pub(super) type Reply = (Outcome<Vec<i128>>, u64);

/// An answer on its way to another worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer(Question, Reply);

#[derive(Default)]
struct Known {
    all: FxHashMap<Question, Reply>,
    /// Those that this thread got from z3 and has not passed on.
    new: Vec<Question>,
}

impl Known {
    fn insert(&mut self, question: Question, reply: Reply) {
        if self.all.len() == MAX_ANSWERS {
            *self = Self::default();
        }
        self.all.insert(question, reply);
    }
}

thread_local! {
    static KNOWN: RefCell<Known> = RefCell::default();
}

pub(super) fn known_or(question: Question, ask: impl FnOnce() -> Reply) -> Reply {
    KNOWN.with_borrow_mut(|known| {
        known.all.get(&question).cloned().unwrap_or_else(|| {
            let reply = ask();
            known.insert(question, reply.clone());
            known.new.push(question);
            reply
        })
    })
}

/// The answers that this thread has got from z3 since the last call.
pub fn take_new_answers() -> Vec<Answer> {
    KNOWN.with_borrow_mut(|Known { all, new }| {
        new.drain(..).filter_map(|question| Some(Answer(question, all.get(&question)?.clone()))).collect()
    })
}

/// Spares this thread the questions that another has asked.
pub fn learn_answers(answers: Vec<Answer>) {
    KNOWN
        .with_borrow_mut(|known| answers.into_iter().for_each(|Answer(question, reply)| known.insert(question, reply)));
}

#[cfg(test)]
mod tests {
    use super::{Effort, Outcome, known_or, learn_answers, take_new_answers};

    #[test]
    fn an_answer_serves_another_thread_at_the_same_effort_and_is_passed_on_once() {
        let asker = std::thread::spawn(|| {
            known_or(([1; 32], Effort::Normal), || (Outcome::Possible(vec![i128::MIN]), 7));
            (take_new_answers(), take_new_answers().len())
        });
        let (answers, left) = asker.join().unwrap();
        assert_eq!((answers.len(), left), (1, 0));

        learn_answers(answers);
        let ask = |effort| known_or(([1; 32], effort), || (Outcome::Unknown, 0));
        assert!(matches!(ask(Effort::Normal), (Outcome::Possible(values), 7) if values == [i128::MIN]));
        assert!(take_new_answers().is_empty());
        assert!(matches!(ask(Effort::Deep), (Outcome::Unknown, 0)));
    }
}
