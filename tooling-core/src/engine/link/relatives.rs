//! The jobs outside a run's selection that its jobs may call, or be called by. They are found by their text.

use super::Member;
use super::index::{Index, MAX_CROSSINGS};
use super::mentions::Mentions;
use crate::analysis::{Passes, Purpose};
use crate::base::files::digest_of;
use crate::base::memo::Memo;
use crate::base::outline::Outline;
use crate::engine::run::Work;
use crate::engine::scan::Scanner;
use crate::engine::toolchain::Toolchain;
use crate::syntax::ast::Target;
use rayon::prelude::*;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Which of the project's other jobs a run takes into account.
#[derive(Clone, Default)]
pub(crate) struct Relatives {
    pub(crate) others: Vec<Work>,
    /// A shard leaves the callers to their own shards.
    pub(crate) includes_callers: bool,
    /// The most that are parsed, for a run that must be quick.
    pub(crate) limit: Option<usize>,
}

/// What earlier searches of a session have found in saved files, by digests of what they asked.
#[derive(Default)]
pub(crate) struct Searched {
    mentions: Memo<(PathBuf, String), Arc<Mentions>>,
    /// One for each job that was searched.
    relations: Memo<String, Arc<[Relation]>>,
}

struct Relation {
    is_relative: bool,
    /// The job may read a text that is being edited, so the answer can change.
    reads_draft: bool,
}

pub(crate) struct Search<'s> {
    pub(crate) relatives: &'s Relatives,
    pub(crate) known: &'s Searched,
    pub(crate) scanner: &'s Scanner,
    pub(crate) toolchain: &'s Toolchain,
}

fn any_word_of(names: &BTreeSet<String>) -> Option<Regex> {
    let names: Vec<_> = names.iter().map(|name| regex::escape(name)).collect();
    (!names.is_empty()).then(|| Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", names.join("|"))).ok()).flatten()
}

impl Search<'_> {
    /// Adds the relatives of the members to them. `read` gives the symbols of some jobs. Returns whether any was left out.
    pub(crate) fn extend(&self, members: &mut Vec<Member>, read: impl Fn(&[Work]) -> Vec<Member>) -> bool {
        let (selected, mut others) = (members.len(), self.relatives.others.iter().collect::<Vec<_>>());
        let (mut asked_callees, mut asked_callers) = (BTreeSet::new(), BTreeSet::new());
        let mut left = self.relatives.limit.unwrap_or(usize::MAX);
        for _ in 0..2 * MAX_CROSSINGS {
            let (callees, callers) = self.wanted_names(members, selected);
            let [callees, callers] =
                [(callees, &mut asked_callees), (callers, &mut asked_callers)].map(|(names, asked)| {
                    names.into_iter().filter(|name| asked.insert(name.clone())).collect::<BTreeSet<_>>()
                });
            let mut found = self.take_matching(&mut others, &callees, &callers);
            if found.is_empty() {
                break;
            }
            let is_cut = found.len() > left;
            found.truncate(left);
            left -= found.len();
            members.extend(read(&found));
            if is_cut {
                return true;
            }
        }
        false
    }

    /// The jobs that seem to call a function of some sources, and their own callers, before any of them is parsed.
    pub(crate) fn likely_callers(&self, sources: &[PathBuf]) -> Vec<Work> {
        let mut others: Vec<_> = self.relatives.others.iter().filter(|_| self.relatives.includes_callers).collect();
        let mut callers = self.take_likely_callers(&mut others, sources);
        let sources: Vec<_> = callers.iter().map(|caller| caller.source.clone()).collect();
        callers.extend(self.take_likely_callers(&mut others, &sources));
        callers
    }

    fn take_likely_callers(&self, others: &mut Vec<&Work>, sources: &[PathBuf]) -> Vec<Work> {
        let mut names = BTreeSet::new();
        for source in sources.iter().filter(|_| !others.is_empty()) {
            let statements = Outline::of(&self.scanner.overlay.read(source).unwrap_or_default()).0;
            names.extend(statements.iter().filter_map(|it| it.function.rsplit(':').next()).map(str::to_owned));
        }
        names.remove("");
        self.take_matching(others, &BTreeSet::new(), &names)
    }

    /// The names of the functions whose definitions are wanted, and of those whose callers are.
    fn wanted_names(&self, members: &[Member], selected: usize) -> (BTreeSet<String>, BTreeSet<String>) {
        let index = Index::new(members);
        let all = || {
            (0..members.len()).flat_map(|member| members[member].functions().map(move |function| (member, function)))
        };
        let (mut callees, mut callers) = (BTreeSet::new(), BTreeSet::new());
        let mut open: Vec<_> = all().filter(|(member, _)| *member < selected).collect();
        if self.relatives.includes_callers {
            let mut level: Vec<_> = open
                .iter()
                .copied()
                .filter(|own| own.1.purpose == Purpose::Helper || index.leads_to_gpu(*own, "host"))
                .collect();
            for _ in 0..MAX_CROSSINGS {
                let symbols: BTreeSet<_> = level.iter().filter_map(|(_, function)| function.symbol.as_ref()).collect();
                callers.extend(symbols.iter().map(|symbol| symbol.name.clone()));
                level = all()
                    .filter(|(_, caller)| caller.calls.iter().any(|(symbol, _)| symbols.contains(symbol)))
                    .collect();
                open.extend(&level);
            }
        }
        // A start follows no call that only passes on objects, unless it is of a helper. A linked function follows all.
        let mut level = Vec::new();
        for (member, start) in
            open.into_iter().filter(|(member, function)| members[*member].is_start(function) && !function.is_inline)
        {
            for (symbol, _) in
                start.calls.iter().filter(|(_, passes)| *passes > Passes::Handles || start.purpose != Purpose::Other)
            {
                callees.insert(symbol.name.clone());
                level.extend(index.resolve(symbol, member, "host"));
            }
        }
        let mut seen = BTreeSet::new();
        for _ in 0..2 * MAX_CROSSINGS {
            level.retain(|(_, function)| seen.insert(&function.key));
            callees
                .extend(level.iter().flat_map(|(_, function)| &function.calls).map(|(symbol, _)| symbol.name.clone()));
            level = level.iter().flat_map(|caller| index.callees(*caller, "host")).collect();
        }
        (callees, callers)
    }

    /// Removes and returns the jobs that may define one of `callees`, or call one of `callers`.
    fn take_matching(
        &self,
        others: &mut Vec<&Work>,
        callees: &BTreeSet<String>,
        callers: &BTreeSet<String>,
    ) -> Vec<Work> {
        let Some(any_name) = any_word_of(&(callees | callers)) else { return Vec::new() };
        let answers: Memo<PathBuf, (Arc<Mentions>, bool)> = Memo::default();
        let read = |file: &Path| {
            let text = self.scanner.overlay.read(file).unwrap_or_default();
            Arc::new(if any_name.is_match(&text) { Mentions::of(&text, callees, callers) } else { Mentions::default() })
        };
        let names = digest_of(&(callees, callers));
        let mentions_in = |file: &Path| match self.scanner.is_replaced(file) {
            true => read(file),
            false => self.known.mentions.get(&(file.to_owned(), names.clone()), || read(file)),
        };
        let judge = |work: &Work| {
            let (mut all, mut reads_draft) = (Vec::new(), false);
            self.scanner.may_read(&work.source, &work.command(self.toolchain), |file| {
                let (mentions, is_draft) = answers.get(file, || (mentions_in(file), self.scanner.is_replaced(file)));
                all.push(mentions);
                reads_draft |= is_draft;
                false
            });
            Relation { is_relative: Mentions::make_a_relative(&all), reads_draft }
        };
        let drafts: BTreeSet<_> = self.scanner.overlay.iter().map(|(file, _)| file).collect();
        let jobs: Vec<_> = others.iter().map(|work| (&work.source, Target::of(&work.job))).collect();
        let mut is_new = false;
        let relations = self.known.relations.get(&digest_of(&(&names, drafts, jobs)), || {
            is_new = true;
            others.par_iter().map(|work| judge(work)).collect::<Vec<_>>().into()
        });
        let is_relative = |(work, known): &(&Work, &Relation)| match known.reads_draft && !is_new {
            true => judge(work).is_relative,
            false => known.is_relative,
        };
        let (found, rest): (Vec<_>, Vec<_>) =
            std::mem::take(others).into_par_iter().zip(&relations[..]).partition(is_relative);
        *others = rest.into_iter().map(|(work, _)| work).collect();
        found.into_iter().map(|(work, _)| work.clone()).collect()
    }
}
