//! Finding the definition that a call means, as the linker would.

use super::Member;
use crate::analysis::{Function, Purpose, Symbol};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The most files that a chain of calls may cross on its way to GPU work.
pub(super) const MAX_CROSSINGS: usize = 4;

/// A function, with the position of its job among the members.
pub(super) type Definition<'m> = (usize, &'m Function);

pub(crate) struct Index<'m> {
    pub(super) members: &'m [Member],
    definitions: FxHashMap<&'m str, Vec<Definition<'m>>>,
}

impl Member {
    pub(crate) fn functions(&self) -> impl Iterator<Item = &Function> {
        self.symbols.iter().flat_map(|symbols| &symbols.functions)
    }

    pub(super) fn is_start(&self, function: &Function) -> bool {
        function.is_start && self.symbols.iter().all(|symbols| !symbols.called_in_prefix.contains(&function.key))
    }
}

impl<'m> Index<'m> {
    pub(crate) fn new(members: &'m [Member]) -> Self {
        let mut definitions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (position, member) in members.iter().enumerate().filter(|(_, member)| member.is_sound) {
            for function in member.functions() {
                if let Some(symbol) = &function.symbol {
                    definitions.entry(symbol.id.as_str()).or_default().push((position, function));
                }
            }
        }
        Self { members, definitions }
    }

    /// The definition in the source nearest to the caller's, since one database may hold many programs. It is that of
    /// the job for `target` if the source has one. Two sources that are equally near give none.
    pub(super) fn resolve(&self, symbol: &Symbol, caller: usize, target: &str) -> Option<Definition<'m>> {
        let work = |member: usize| &self.members[member].work;
        let nearness = |(member, _): &Definition<'m>| {
            work(*member).source.components().zip(work(caller).source.components()).take_while(|(a, b)| a == b).count()
        };
        let all = self.definitions.get(symbol.id.as_str())?;
        let most = all.iter().map(nearness).max()?;
        let nearest = all.iter().filter(|definition| nearness(definition) == most);
        if nearest.clone().map(|(_, function)| &function.key).collect::<BTreeSet<_>>().len() > 1 {
            return None;
        }
        let rank = |(member, _): &&Definition<'m>| {
            let job = &work(*member).job;
            (job.target() != target, job.arch().is_some(), job.file(), job.arguments())
        };
        nearest.min_by_key(rank).copied()
    }

    /// Whether a function is device code, or leads to GPU work.
    pub(super) fn leads_to_gpu(&self, start: Definition<'m>, target: &str) -> bool {
        let (mut level, mut seen) = (vec![start], BTreeSet::new());
        for _ in 0..MAX_CROSSINGS {
            if level.iter().any(|(_, function)| matches!(function.purpose, Purpose::Device | Purpose::Gpu)) {
                return true;
            }
            let callees = level.iter().flat_map(|caller| self.callees(*caller, target));
            level = callees.filter(|(_, callee)| seen.insert(&callee.key)).collect();
        }
        false
    }

    pub(super) fn callees(
        &self,
        (member, function): Definition<'m>,
        target: &str,
    ) -> impl Iterator<Item = Definition<'m>> {
        function.calls.iter().filter_map(move |(symbol, _)| self.resolve(symbol, member, target))
    }
}
