//! Symbolic threads, and views: one thread in one iteration of each loop around it.

use super::{Encoder, Unknown};
use crate::analysis::program::{Influence, LoopId, Site, Term};
use crate::ir::Sort;
use gpu_model::ids;
use gpu_model::logic::{Bounds, Formula, Int, Interval};
use rustc_hash::FxHashMap;

/// A site that enumerated loops run more often than this is given symbolic iterations instead.
const MAX_INSTANCES: usize = 128;

ids! {
    /// A symbolic thread.
    ThreadId;
    /// A thread, with the iterations of some loops.
    View;
}

impl ThreadId {
    /// Any thread.
    pub const FIRST: Self = Self(0);
    /// Any thread of the first one's block.
    pub const NEIGHBOUR: Self = Self(1);
    /// Any thread of any block.
    pub const OTHER: Self = Self(2);
}

impl View {
    /// The first thread outside all loops. The host's terms are encoded in it too.
    pub const FIRST: Self = Self(0);
}

/// One way in which a thread gets to a site.
#[derive(Clone, Copy)]
pub struct Instance {
    pub view: View,
    /// It holds whenever the thread does get there in the view's iterations.
    pub reached: Formula,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    thread: ThreadId,
    /// Outermost first.
    iterations: Vec<(LoopId, Int)>,
}

#[derive(Clone)]
pub(super) struct Views {
    entries: Vec<Entry>,
    numbers: FxHashMap<Entry, View>,
    /// The indices of the threads after [`ThreadId::OTHER`], which are in the first one's block.
    chosen_threads: Vec<[Int; 3]>,
}

impl Default for Views {
    fn default() -> Self {
        let mut views = Self { entries: Vec::new(), numbers: FxHashMap::default(), chosen_threads: Vec::new() };
        views.intern(Entry { thread: ThreadId::FIRST, iterations: Vec::new() });
        views
    }
}

impl Views {
    pub(super) fn is_blank(&self) -> bool {
        self.entries.len() == 1 && self.chosen_threads.is_empty()
    }

    fn intern(&mut self, entry: Entry) -> View {
        *self.numbers.entry(entry).or_insert_with_key(|entry| {
            self.entries.push(entry.clone());
            View::new(self.entries.len() - 1)
        })
    }
}

impl<'u> Encoder<'_, '_, 'u> {
    pub fn thread_of(&self, view: View) -> ThreadId {
        self.views.entries[view.index()].thread
    }

    /// Another thread in the same iterations.
    pub fn as_thread(&mut self, view: View, thread: ThreadId) -> View {
        self.views.intern(Entry { thread, ..self.views.entries[view.index()].clone() })
    }

    /// The thread of the first one's block that has some indices.
    pub fn thread_at(&mut self, indices: [Int; 3]) -> ThreadId {
        self.views.chosen_threads.push(indices);
        ThreadId::new(ThreadId::OTHER.index() + self.views.chosen_threads.len())
    }

    /// A view in another iteration of a loop. It has no iterations for the loops inside that one.
    pub fn in_iteration(&mut self, view: View, id: LoopId, iteration: Int) -> View {
        let mut entry = self.views.entries[view.index()].clone();
        entry.iterations.retain(|(other, _)| *other < id);
        entry.iterations.push((id, iteration));
        self.views.intern(entry)
    }

    pub fn iterations_of(&self, view: View) -> &[(LoopId, Int)] {
        &self.views.entries[view.index()].iterations
    }

    /// A view without what a term cannot depend on, so that the term is encoded once for all such views.
    pub(super) fn view_for(&mut self, term: Term, view: View) -> View {
        let (terms, entry) = (&self.program.terms, &self.views.entries[view.index()]);
        let thread = if terms.varies(term) { entry.thread } else { ThreadId::FIRST };
        let kept = entry.iterations.partition_point(|(id, _)| Some(*id) <= terms.within(term));
        if thread == entry.thread && kept == entry.iterations.len() {
            return view;
        }
        self.views.intern(Entry { thread, iterations: entry.iterations[..kept].to_vec() })
    }

    /// The iteration that a view has for a loop, or else a variable that stands for any.
    pub fn iteration(&mut self, id: LoopId, view: View) -> Int {
        if let Some((_, iteration)) = self.iterations_of(view).iter().find(|(bound, _)| *bound == id) {
            return *iteration;
        }
        if let Some(pinned) = self.pins.as_ref().map(|pins| pins.iteration(id)) {
            return self.logic.constant(pinned.into());
        }
        let is_hosts = id.index() < self.setting.first_loop;
        let thread = if is_hosts { ThreadId::FIRST } else { self.thread_of(view) };
        let last = self.most_repeats(id, view);
        // The bound may depend on the iterations around the loop, so each bound has a variable of its own.
        let key = self.logic.constant(last.greatest);
        self.unknown(Unknown::Iteration(thread, id), vec![key], Bounds::growing(last))
    }

    /// A size of the grid or the block. A launch that succeeds keeps them within an `int`.
    pub fn extent(&mut self, term: Term) -> Int {
        let ideal = self.ideal(term, View::FIRST);
        self.as_sort(ideal, Sort::INT)
    }

    fn index_below(&mut self, unknown: Unknown, extent: Option<Term>, grows: bool) -> Int {
        let extent = extent.map(|extent| self.extent(extent));
        let count = extent.map_or(i32::MAX.into(), |extent| self.logic.interval(extent).greatest.max(1));
        let interval = Interval::new(0, count.min(i32::MAX.into()) - 1);
        let is_fixed = !grows || extent.is_some_and(|extent| self.logic.value(extent).is_some());
        let index = self.unknown(
            unknown,
            Vec::new(),
            if is_fixed { Bounds::fixed(interval) } else { Bounds::growing(interval) },
        );
        if let Some(extent) = extent {
            let is_inside = self.logic.less(index, extent);
            self.logic.add_fact(index, is_inside);
        }
        index
    }

    pub fn thread_index(&mut self, thread: ThreadId, axis: usize) -> Int {
        if let Some(chosen) = thread.index().checked_sub(ThreadId::OTHER.index() + 1) {
            return self.views.chosen_threads[chosen][axis];
        }
        self.index_below(Unknown::ThreadIndex(thread, axis), self.setting.extents.map(|(_, block)| block[axis]), false)
    }

    pub fn block_index(&mut self, thread: ThreadId, axis: usize) -> Int {
        let owner = if thread == ThreadId::OTHER { thread } else { ThreadId::FIRST };
        self.index_below(Unknown::BlockIndex(owner, axis), self.setting.extents.map(|(grid, _)| grid[axis]), true)
    }

    /// A thread's number within its block.
    pub fn rank(&mut self, thread: ThreadId) -> Int {
        let Some((_, block)) = self.setting.extents else { return Int::ZERO };
        (0..3).rev().fold(Int::ZERO, |outer, axis| {
            let (extent, index) = (self.extent(block[axis]), self.thread_index(thread, axis));
            let scaled = self.logic.multiply(outer, extent);
            self.logic.add(scaled, index)
        })
    }

    /// The indices and iterations that decide a value with some influences, within a loop.
    pub(super) fn coordinates(&mut self, view: View, influence: Influence, within: Option<LoopId>) -> Vec<Int> {
        let (thread, mut coordinates) = (self.thread_of(view), Vec::new());
        if influence.has(Influence::DIVERGENT) {
            coordinates.extend((0..3).map(|axis| self.thread_index(thread, axis)));
        }
        if influence.has(Influence::BLOCK) {
            coordinates.extend((0..3).map(|axis| self.block_index(thread, axis)));
        }
        let program = self.program;
        let loops = std::iter::successors(within, |id| program.loop_at(*id).site.within);
        coordinates.extend(loops.map(|id| self.iteration(id, view)));
        coordinates
    }

    /// The ways in which a thread gets to a site. Loops that halve or double a stride are enumerated, which keeps the
    /// formulas linear, and all others get a symbolic iteration.
    pub fn instances(&mut self, site: Site<'u>, thread: ThreadId) -> Vec<Instance> {
        let mut loops: Vec<_> = self.program.loops_around(site).collect();
        loops.reverse();
        let mut instances = vec![Instance { view: self.as_thread(View::FIRST, thread), reached: Formula::TRUE }];
        for id in loops {
            let counts: Vec<_> = instances.iter().map(|outer| self.enumerated(id, outer.view)).collect();
            let is_enumerated = counts.iter().map(|count| count.unwrap_or(1)).sum::<usize>() <= MAX_INSTANCES;
            let mut inner = Vec::new();
            for (outer, count) in instances.into_iter().zip(counts) {
                let iterations = match count.filter(|_| is_enumerated) {
                    Some(count) => (0..count).map(|number| self.logic.constant(number as i128)).collect(),
                    None => vec![self.iteration(id, outer.view)],
                };
                for iteration in iterations {
                    let started = self.has_started(id, iteration, outer.view);
                    let view = self.in_iteration(outer.view, id, iteration);
                    inner.push(Instance { view, reached: self.logic.all([outer.reached, started]) });
                }
            }
            instances = inner;
        }
        for instance in &mut instances {
            let path = self.path(site.path, instance.view);
            instance.reached = self.logic.all([path, instance.reached]);
        }
        instances.retain(|instance| instance.reached != Formula::FALSE);
        instances
    }
}
