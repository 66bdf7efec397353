//! Choosing a tree of chained prefixes for the jobs that must be parsed.

use super::{Covered, Head, Item, Prefix, Store};
use crate::engine::cache::Roots;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Rough milliseconds that one more prefix costs beyond parsing its headers.
const OVERHEAD: u64 = 90;
/// Library headers that cost this much get a prefix of their own, which jobs with other flags or checks can use too.
const COSTLY_LIBRARIES: u64 = 1000;
/// A library's header that saves this much is taken before the project's headers, though those are then read once more.
const WORTH_A_BRANCH: u64 = 600;
/// clang looks names up in a chain of this many prefixes one by one. In a longer chain it first loads all global names,
/// which costs each job about that many milliseconds.
const SHORT_CHAIN: usize = 4;
const COST_OF_LONG_CHAIN: u64 = 60;

/// A job, as far as prefixes care.
pub(crate) struct Candidate {
    /// Equal for jobs that can share system headers, and empty for one that can have no prefix.
    pub(crate) group: String,
    /// Equal for jobs that can also share the project's headers.
    pub(crate) exact: String,
    /// Whether a prelude or `-include` makes even an empty prefix worth having.
    pub(crate) has_forced: bool,
    /// Whether those include the project's own headers.
    pub(crate) forces_own: bool,
    /// Whether it can do without the bodies of the headers that the effects table describes.
    pub(crate) skips_bodies: bool,
    pub(crate) head: Head,
    pub(crate) roots: Roots,
}

/// One prefix of the tree.
pub(crate) struct Node {
    pub(crate) parent: Option<usize>,
    /// The headers that it adds to its parent's.
    pub(crate) items: Vec<Item>,
    /// Whether it holds headers of the project, and so needs the exact flags and is checked.
    pub(crate) is_exact: bool,
    pub(crate) skips_bodies: bool,
    /// A job whose flags it is built with.
    pub(crate) job: usize,
    pub(crate) existing: Option<Arc<Prefix>>,
    /// The summed weights of the jobs that wait for it.
    pub(crate) weight: u64,
    /// Rough milliseconds to parse its items.
    cost: u64,
    pub(crate) is_needed: bool,
}

/// A prefix that a job can be parsed on, and how.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) node: usize,
    pub(crate) covered: Covered,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) nodes: Vec<Node>,
    /// For each job its prefixes, from the shortest to the longest.
    pub(crate) steps: Vec<Vec<Step>>,
    pub(crate) jobs: Vec<Candidate>,
    /// Each job is expected to be parsed again and again, so that all of its head pays.
    is_for_drafts: bool,
}

impl Plan {
    /// `keeps` says that prefixes outlive the run, so that the SDK's pays even for one job.
    pub(crate) fn new(mut jobs: Vec<Candidate>, store: &Store<'_>, keeps: bool, is_for_drafts: bool) -> Self {
        let mut plan = Self { nodes: Vec::new(), steps: vec![Vec::new(); jobs.len()], jobs: Vec::new(), is_for_drafts };
        let mut known: FxHashMap<String, usize> = FxHashMap::default();
        let mut starts: BTreeMap<(String, Option<usize>), Vec<usize>> = BTreeMap::new();
        for (index, job) in jobs.iter_mut().enumerate() {
            if job.group.is_empty() {
                continue;
            }
            let mut parent = None;
            for (prefix, head) in store.best_for(job) {
                let node = *known.entry(prefix.name.clone()).or_insert_with(|| {
                    plan.nodes.push(Node {
                        parent,
                        items: Vec::new(),
                        is_exact: prefix.is_exact(),
                        skips_bodies: false,
                        job: index,
                        existing: Some(prefix),
                        weight: 0,
                        cost: 0,
                        is_needed: false,
                    });
                    plan.nodes.len() - 1
                });
                plan.steps[index].push(Step { node, covered: head.covered.clone() });
                (parent, job.head) = (Some(node), head);
            }
            starts
                .entry((if job.forces_own { job.exact.clone() } else { job.group.clone() }, parent))
                .or_default()
                .push(index);
        }
        for ((_, mut parent), members) in starts {
            let first = &jobs[members[0]];
            if parent.is_none() && first.has_forced {
                if members.len() == 1 && !keeps && !is_for_drafts && !first.skips_bodies {
                    continue;
                }
                parent = Some(plan.add(None, Vec::new(), 0, &members, &jobs));
            }
            if plan.is_for_drafts {
                members.iter().for_each(|&job| plan.take_all(parent, job, &mut jobs));
            } else {
                plan.grow(parent, members, &[], 0, &mut jobs);
            }
        }
        plan.mark_needed();
        Self { jobs, ..plan }
    }

    /// A job needs its longest prefix, and its longest one of library headers. Others may have been read again by those.
    fn mark_needed(&mut self) {
        for steps in &self.steps {
            let of_libraries = steps.iter().rfind(|step| !self.nodes[step.node].is_exact);
            for step in steps.last().into_iter().chain(of_libraries) {
                let mut next = Some(step.node);
                while let Some(node) = next.map(|node| &mut self.nodes[node]) {
                    (node.is_needed, next) = (true, node.parent);
                }
            }
        }
    }

    /// Gives one job a prefix of its system headers, which others may share, and one of the rest.
    fn take_all(&mut self, mut parent: Option<usize>, job: usize, jobs: &mut [Candidate]) {
        let mut items = jobs[job].head.items();
        let own = items.split_off(items.iter().position(|item| matches!(item, Item::Own(_))).unwrap_or(items.len()));
        for items in [items, own].into_iter().filter(|items| !items.is_empty()) {
            let cost = items.iter().filter_map(|item| jobs[job].head.take(item)).map(u64::from).sum();
            parent = Some(self.add(parent, items, cost, &[job], jobs));
        }
    }

    /// Adds a prefix, as a chain of several if only some of its headers are read without bodies.
    fn add(
        &mut self,
        mut parent: Option<usize>,
        items: Vec<Item>,
        cost: u64,
        members: &[usize],
        jobs: &[Candidate],
    ) -> usize {
        let (job, weight) = (members[0], members.iter().map(|&job| u64::from(jobs[job].head.weight)).sum());
        let is_skipped = |item: &Item| jobs[job].skips_bodies && item.is_described();
        let parts = items.chunk_by(|a, b| is_skipped(a) == is_skipped(b)).chain(items.is_empty().then_some(&[][..]));
        for part in parts {
            let is_exact = jobs[job].forces_own
                || parent.is_some_and(|parent| self.nodes[parent].is_exact)
                || part.iter().any(|item| matches!(item, Item::Own(_)));
            let (items, skips_bodies) = (part.to_vec(), part.iter().any(is_skipped));
            let node =
                Node { parent, items, is_exact, skips_bodies, job, existing: None, weight, cost, is_needed: false };
            self.nodes.push(self.with_short_chain(node, members.len()));
            parent = Some(self.nodes.len() - 1);
        }
        let node = self.nodes.len() - 1;
        for &job in members {
            self.steps[job].push(Step { node, covered: jobs[job].head.covered.clone() });
        }
        node
    }

    /// Has a prefix read the headers of its nearest ancestors again, where that costs less than a long chain costs its jobs.
    fn with_short_chain(&self, mut node: Node, job_count: usize) -> Node {
        let ancestors = |node: &Node| std::iter::successors(node.parent, |parent| self.nodes[*parent].parent).count();
        // A prefix of library headers leaves room for one of the project's.
        let most_ancestors = match node.is_exact {
            // PyTorch's own headers make a chain of two more.
            _ if node.items.iter().any(Item::is_before_described) => 0,
            true => SHORT_CHAIN - 1,
            false => SHORT_CHAIN - 2,
        };
        let mut worth = if self.is_for_drafts { u64::MAX } else { COST_OF_LONG_CHAIN * job_count as u64 };
        while ancestors(&node) > most_ancestors
            && let Some(parent) = node.parent.map(|parent| &self.nodes[parent])
            && parent.existing.is_none()
            && parent.skips_bodies == node.skips_bodies
            && parent.cost <= worth
        {
            worth -= parent.cost;
            node.items.splice(..0, parent.items.iter().cloned());
            (node.parent, node.cost) = (parent.parent, node.cost + parent.cost);
        }
        node
    }

    /// Splits the jobs by what they include next. `pending` is common to all of them, but did
    /// not pay for a prefix of its own.
    fn grow(
        &mut self,
        parent: Option<usize>,
        mut members: Vec<usize>,
        pending: &[Item],
        pending_cost: u64,
        jobs: &mut [Candidate],
    ) {
        while let Some((first, group)) = best_split(&members, jobs) {
            members.retain(|job| group.binary_search(job).is_err());
            let (mut items, mut cost) = (pending.to_vec(), pending_cost);
            let mut next = Some(first);
            while let Some(item) = next {
                cost += group.iter().filter_map(|&job| jobs[job].head.take(&item)).min().map_or(0, u64::from);
                items.push(item);
                next =
                    best_split(&group, jobs).filter(|(_, sharing)| sharing.len() == group.len()).map(|(item, _)| item);
                let is_own = |item: &Item| matches!(item, Item::Own(_));
                next.take_if(|next| is_own(next) && cost >= COSTLY_LIBRARIES && !items.iter().any(is_own));
            }
            // Saving a prefix and loading its parts again takes about half as long as parsing them.
            let is_shared_enough = (group.len() as u64 - 1) * cost > OVERHEAD + cost / 2 + 5 * group.len() as u64;
            if is_shared_enough || jobs[group[0]].skips_bodies && items.iter().any(Item::is_described) {
                let node = self.add(parent, items, cost, &group, jobs);
                self.grow(Some(node), group, &[], 0, jobs);
            } else {
                self.grow(parent, group, &items, cost, jobs);
            }
        }
        for job in members.into_iter().filter(|job| jobs[*job].skips_bodies).collect::<Vec<_>>() {
            self.take_described(parent, job, pending, pending_cost, jobs);
        }
    }

    /// Only a prefix can leave out bodies, which saves more than it costs even for one job.
    fn take_described(
        &mut self,
        parent: Option<usize>,
        job: usize,
        pending: &[Item],
        pending_cost: u64,
        jobs: &mut [Candidate],
    ) {
        let rest = jobs[job].head.items();
        let Some(last) = rest.iter().rposition(Item::is_described) else { return };
        let cost: u64 = rest[..=last].iter().filter_map(|item| jobs[job].head.take(item)).map(u64::from).sum();
        self.add(parent, [pending, &rest[..=last]].concat(), pending_cost + cost, &[job], jobs);
    }
}

/// The item to take next, and the jobs, at least two, for which it can come next. What both sides of a split include is
/// parsed twice, so the dearest item goes first.
fn best_split(members: &[usize], jobs: &[Candidate]) -> Option<(Item, Vec<usize>)> {
    let mut options: BTreeMap<(&Item, &str), (u32, Vec<usize>)> = BTreeMap::new();
    for &job in members {
        for (item, cost) in jobs[job].head.innermost_next() {
            let flags = if matches!(item, Item::Own(_)) { jobs[job].exact.as_str() } else { "" };
            let (dearest, sharing) = options.entry((item, flags)).or_default();
            *dearest = cost.max(*dearest);
            sharing.push(job);
        }
    }
    let shared = options.into_iter().filter(|(_, (_, sharing))| sharing.len() > 1);
    let ((item, _), (_, sharing)) = shared.max_by_key(|((item, _), (cost, sharing))| {
        // A header that costs less than a prefix is only worth one for many jobs.
        let cost = u64::from(*cost);
        let is_standard = matches!(item, Item::Standard(_));
        // After a header of the project, it could no longer be shared.
        let must_be_first = is_standard && cost * (sharing.len() as u64 - 1) >= WORTH_A_BRANCH;
        (
            // Any other header of PyTorch would read much of them with their bodies.
            item.is_before_described() || item.is_described() && sharing.len() == members.len(),
            is_standard && sharing.len() == members.len(),
            must_be_first,
            sharing.len() == members.len(),
            if cost > 2 * OVERHEAD { cost } else { 0 },
            (cost + 1) * (sharing.len() as u64 - 1),
        )
    })?;
    Some((item.clone(), sharing))
}
