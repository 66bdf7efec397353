//! Running the groups of jobs that are analysed together.

use super::tasks::Tasks;
use super::{Collector, Engine, Missing, Work};
use crate::engine::cache::{Key, Outcome};
use crate::engine::link::{Group, Index, Member, Relatives};
use crate::engine::prefix::{Plan, Store};
use crate::engine::worker::Lost;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Rough milliseconds to analyse one function.
const WEIGHT_OF_FUNCTION: usize = 20;

impl Engine<'_> {
    /// Follows the calls among some jobs, whose results `collector` has, and their relatives.
    pub(super) fn link(&self, works: &[Work], relatives: &Relatives, collector: &Collector<'_>) {
        let mut members = collector.members(works);
        let selected = members.len();
        let has_gpu_job =
            members.iter().map(|member| &member.work).chain(&relatives.others).any(|work| work.job.language().is_gpu());
        if !has_gpu_job {
            return;
        }
        let search = self.search(relatives);
        if !relatives.others.is_empty() && search.extend(&mut members, |works| self.read_symbols(works)) {
            collector.add_notice("too many other files call or define these files' functions, so some were not followed; a run of the whole project follows them".to_owned());
        }
        let index = Index::new(&members);
        let mut targets: BTreeMap<_, BTreeSet<&Path>> = BTreeMap::new();
        for work in
            members.iter().map(|member| &member.work).chain(&relatives.others).filter(|work| work.job.arch().is_some())
        {
            targets.entry(work.job.target()).or_default().insert(&work.source);
        }
        let callers = 0..if relatives.includes_callers { members.len() } else { selected };
        collector.add_facts(callers.clone().flat_map(|job| index.outside_calls(job)));
        let mut groups: Vec<_> = callers.into_par_iter().flat_map_iter(|job| index.groups(job, &targets)).collect();
        groups.retain(|group| group.members().iter().any(|member| *member < selected));
        self.run_groups(&members, &groups, collector);
    }

    fn read_symbols(&self, works: &[Work]) -> Vec<Member> {
        let for_symbols: Vec<_> =
            works.iter().map(|work| Work { settings: work.settings.for_symbols().into(), ..work.clone() }).collect();
        let collector = Collector::new(&for_symbols, &self.cache.disk, false);
        self.run_alone(&for_symbols, None, &collector);
        collector.members(works)
    }

    fn run_groups(&self, members: &[Member], groups: &[Group<'_>], collector: &Collector<'_>) {
        let works_of =
            |group: &Group<'_>| group.members().into_iter().map(|member| &members[member].work).collect::<Vec<_>>();
        let place_of = |group: &Group<'_>| {
            let commands: Vec<_> = works_of(group).iter().map(|work| work.command(self.toolchain)).collect();
            let jobs: Vec<_> = works_of(group)
                .into_iter()
                .zip(&commands)
                .map(|(work, command)| self.identity_of(work, command))
                .collect();
            let starts: Vec<_> = group.starts.iter().map(|start| &start.key).collect();
            let key = Key::new(&(jobs, starts, group.symbols()), self.roots(&members[group.first].work, &commands[0]));
            (key, commands.iter().flat_map(|command| command.folders()).map(Path::to_owned).collect::<Vec<_>>())
        };
        let add = |group: &Group<'_>, result: Result<Outcome, Lost>| {
            collector.add_group(&works_of(group), result, group.facts())
        };
        let is_missing = |group: &&Group<'_>| {
            let (key, folders) = place_of(group);
            let cached = self.cache.load(&key, &folders.iter().map(AsRef::as_ref).collect::<Vec<_>>());
            cached.map(|outcome| add(group, Ok(outcome))).is_none()
        };
        let mut groups: Vec<_> = groups.par_iter().filter(is_missing).collect();
        if groups.is_empty() {
            return;
        }
        let needed: Vec<_> =
            groups.iter().flat_map(|group| group.members()).collect::<BTreeSet<_>>().into_iter().collect();
        let works: Vec<_> = needed.iter().map(|member| members[*member].work.clone()).collect();
        let only_prefix = |(index, work): (usize, &Work)| Missing::only_prefix(index, work.command(self.toolchain));
        let missing: Vec<_> = works.iter().enumerate().map(only_prefix).collect();
        let store = Store::new(self.cache, &self.remembered.prefixes);
        let plan = Plan::new(
            missing.par_iter().map(|job| self.candidate(&works[job.index], job)).collect(),
            &store,
            self.cache.persists,
            false,
        );
        let tasks = Tasks::new(self, &works, &missing, &plan, &store, collector);
        tasks.run();
        let jobs_of = |group: &Group<'_>| -> Vec<_> {
            group.members().iter().filter_map(|member| needed.binary_search(member).ok()).collect()
        };
        // Functions count too, since a short template may have many instantiations.
        let weight_of = |job: usize| {
            plan.jobs[job].head.weight_left() as usize + WEIGHT_OF_FUNCTION * members[needed[job]].functions().count()
        };
        groups.sort_by_cached_key(|group| Reverse(jobs_of(group).into_iter().map(weight_of).sum::<usize>()));
        groups.into_iter().par_bridge().for_each(|group| {
            let result = tasks.analyse_together(&jobs_of(group), group);
            if let (Ok(outcome), false) = (&result, self.is_draft) {
                let (key, folders) = place_of(group);
                self.cache.store(&key, outcome, &folders.iter().map(AsRef::as_ref).collect::<Vec<_>>());
            }
            add(group, result);
        });
    }
}
