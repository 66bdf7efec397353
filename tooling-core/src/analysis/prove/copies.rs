//! The asynchronous copies that end in the same phase between barriers as they start in.
//!
//! For other threads such a copy is like a plain access. Its own thread can race with it too, until the wait. In
//! `copy(&s[t], in); commit(); wait<0>(); __syncthreads();` nothing else lies before the wait, so the proof is that of
//! `s[t] = *in`. A copy that lasts across a barrier is left to the replay.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Batches, Completion, Event, EventId, Queue, Site};
use std::ops::Range;

impl<'u> KernelModel<'_, 'u> {
    /// The events that a copy's thread may make while it lasts. `None` if a barrier may be among them.
    pub(super) fn lifetime_of_copy(&self, copy: EventId) -> Option<Range<usize>> {
        let (program, site) = (self.program, self.program.event(copy).site);
        let Completion::InGroup(Queue::Copies) = self.access(copy)?.completion? else { return None };
        let mut is_committed = false;
        let mut later = self.events().filter(|(id, event)| *id > copy && self.always_follows(event, site));
        let (end, wait) = later.find(|(_, event)| match event.action {
            Action::CommitCopies(Queue::Copies) => {
                is_committed = true;
                false
            }
            Action::WaitForCopies(Queue::Copies, Batches::All) => true,
            Action::WaitForCopies(Queue::Copies, Batches::AllButLast(0)) => is_committed,
            Action::WaitForCopies(Queue::Copies, Batches::Oldest) => is_committed && self.has_one_batch_at_a_time(),
            _ => false,
        })?;
        // The later iterations of the loops that end before the wait run before it too.
        let inner = program.loops_around(site).take_while(|id| Some(*id) != wait.site.within);
        let start = inner.last().map_or(copy.index(), |id| program.loop_at(id).events.start);
        let orders = |event: &Event<'u>| {
            matches!(event.action, Action::Barrier { .. } | Action::Signal(_) | Action::Collective(_))
        };
        (!program.events[start..end.index()].iter().any(orders)).then_some(start..end.index())
    }

    /// Whether each thread that gets to a site also makes a later event, before it leaves the loops that both are in.
    fn always_follows(&self, event: &Event<'u>, site: Site<'u>) -> bool {
        self.program.common_ancestor(event.site.path, site.path) == event.site.path
            && event.site.within.is_none_or(|own| self.program.loops_around(site).any(|id| id == own))
    }

    /// Whether the only commit is always followed by the only wait.
    fn has_one_batch_at_a_time(&self) -> bool {
        let is_of_batch =
            |event: &&Event<'u>| matches!(event.action, Action::CommitCopies(_) | Action::WaitForCopies(..));
        let all: Vec<_> = self.events().map(|(_, event)| event).filter(is_of_batch).collect();
        matches!(all[..], [commit, wait] if commit.site.within == wait.site.within && self.always_follows(wait, commit.site))
    }
}
