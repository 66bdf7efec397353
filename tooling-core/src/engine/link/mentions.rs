//! What a file's text says of some functions, by their names.
//!
//! Kernels have names such as `sum` and `copy`, which nearly every file uses for something. A caller in another file must
//! also declare the function, and few do that.

use crate::base::outline::Outline;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The words after which a name and a parenthesis are a call. After any other word they declare a function.
const BEFORE_CALLS: [&str; 7] = ["return", "else", "do", "case", "throw", "new", "co_return"];

#[derive(Default)]
pub(crate) struct Mentions {
    /// It may define one of the functions whose definitions are wanted.
    defines_callee: bool,
    /// Of the functions whose callers are wanted, those that it may declare without defining them, and that it may use.
    declared: BTreeSet<String>,
    used: BTreeSet<String>,
}

impl Mentions {
    pub(super) fn of(text: &[u8], callees: &BTreeSet<String>, callers: &BTreeSet<String>) -> Self {
        let mut mentions = Self::default();
        // A declaration that the file's own definition follows is not that of another file's function. The commas in
        // each tell most overloads apart.
        let mut undefined: BTreeMap<(&str, usize), isize> = BTreeMap::new();
        let mut previous_function = Arc::default();
        for statement in Outline::of(text).0 {
            let words: Vec<_> = statement.tokens(text).map(|token| std::str::from_utf8(token).unwrap_or("")).collect();
            let function = statement.function.rsplit(':').next().unwrap_or_default();
            let is_head = !statement.is_directive
                && std::mem::replace(&mut previous_function, statement.function.clone()) != statement.function;
            mentions.defines_callee |= callees.contains(function)
                || statement.is_directive
                    && (0..words.len()).any(|at| callees.contains(words[at]) && may_define_in_macro(&words, at));
            for (position, word) in words.iter().enumerate().filter(|(_, word)| callers.contains(**word)) {
                let overload = (*word, words[position..].iter().filter(|token| **token == ",").count());
                if statement.is_directive {
                    mentions.declared.insert((*word).to_owned());
                } else if *word == function {
                    *undefined.entry(overload).or_default() -= isize::from(is_head);
                    continue;
                } else if function.is_empty() || declares_locally(&words, position) {
                    *undefined.entry(overload).or_default() += 1;
                }
                if statement.is_directive || !function.is_empty() {
                    mentions.used.insert((*word).to_owned());
                }
            }
        }
        let declared = undefined.into_iter().filter(|(_, count)| *count > 0);
        mentions.declared.extend(declared.map(|((name, _), _)| name.to_owned()));
        mentions
    }

    /// Whether a job whose files have these may define or call one of the functions.
    pub(super) fn make_a_relative(files: &[Arc<Self>]) -> bool {
        let is_used = |name: &String| files.iter().any(|file| file.used.contains(name));
        files.iter().any(|file| file.defines_callee || file.declared.iter().any(is_used))
    }
}

/// Whether a name in a function stands as it does in `void clear(float *);`.
fn declares_locally(words: &[&str], position: usize) -> bool {
    let before = position.checked_sub(1).map_or("", |before| words[before]);
    let is_type = before.starts_with(|letter: char| letter.is_alphabetic() || "_*&>".contains(letter));
    is_type && !BEFORE_CALLS.contains(&before) && words.get(position + 1) == Some(&"(")
}

/// Whether a macro gives a function that name, or holds its definition.
fn may_define_in_macro(words: &[&str], position: usize) -> bool {
    let is_called = words.get(position + 1) == Some(&"(");
    !is_called || words[position..].contains(&"{") && declares_locally(words, position)
}
