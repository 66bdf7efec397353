//! Passing the solver's answers from each worker to the others, along with their requests.

use gpu_model::logic::{Answer, MAX_ANSWERS};
use std::collections::VecDeque;

/// The latest answers of all workers, each with the process that gave it.
#[derive(Default)]
pub(super) struct AnswerLog {
    latest: VecDeque<(u32, Answer)>,
    /// How many there have been in all.
    count: usize,
}

impl AnswerLog {
    pub(super) fn add(&mut self, process: u32, answers: Vec<Answer>) {
        self.count += answers.len();
        self.latest.extend(answers.into_iter().map(|answer| (process, answer)));
        self.latest.drain(..self.latest.len().saturating_sub(MAX_ANSWERS));
    }

    /// The answers of other processes that came after the first `told`, which then counts these too.
    pub(super) fn news_for(&self, process: u32, told: &mut usize) -> Vec<Answer> {
        let news = self.latest.iter().rev().take(self.count - std::mem::replace(told, self.count));
        news.filter(|(giver, _)| *giver != process).map(|(_, answer)| answer.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Answer, AnswerLog, MAX_ANSWERS};

    fn answers(count: usize) -> Vec<Answer> {
        let text = format!(r#"[[{:?}, "normal"], [{{"Possible": [{}]}}, 7]]"#, [0; 32], i128::MIN);
        vec![serde_json::from_str(&text).unwrap(); count]
    }

    #[test]
    fn a_worker_is_told_each_recent_answer_of_the_others_once() {
        let (mut log, mut told) = (AnswerLog::default(), 0);
        log.add(1, answers(2));
        log.add(2, answers(3));
        assert_eq!(log.news_for(1, &mut told).len(), 3);
        assert!(log.news_for(1, &mut told).is_empty());
        log.add(2, answers(MAX_ANSWERS + 5));
        assert_eq!(log.news_for(1, &mut told).len(), MAX_ANSWERS);
    }
}
