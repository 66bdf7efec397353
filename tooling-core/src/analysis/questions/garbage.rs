//! Does a value that nobody set reach a result? Is a collective used against its contract?
//!
//! A proof shows that every shared element which is read was written. A finding needs more: a run must see the unwritten
//! value reach global memory or an address. `x = s[t]; if (t < n) out[t] = x;` with `n` elements written is neither.

use crate::analysis::encode::ThreadId;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Event, Site};
use crate::analysis::prove::Prover;
use crate::analysis::search::Taint;
use crate::analysis::simulate::{Origin, Thread, may_be_shared};
use crate::analysis::verdict::{Answer, Fault, Reason};
use crate::analysis::witness::{Witness, witnessed};

pub struct UnwrittenRead<'u> {
    pub read: Site<'u>,
    pub thread: Thread,
    pub name: String,
    pub element: i64,
    /// Where the value is stored to global memory, or decides an address.
    pub used: Site<'u>,
    pub witness: Witness<'u>,
}

pub enum Misuse<'u> {
    /// A thread uses a result that only the first has.
    ResultInOtherThread {
        collective: Site<'u>,
        thread: Thread,
    },
    BlockSize {
        built_for: i64,
        launched: i64,
    },
    /// A lane stays away from a matrix operation.
    PartOfWarp {
        absent: Thread,
    },
    CallerOutsideMask {
        thread: Thread,
    },
}

pub struct CollectiveFault<'u> {
    pub site: Site<'u>,
    pub misuse: Misuse<'u>,
    pub witness: Witness<'u>,
}

witnessed!(UnwrittenRead, read.node);
witnessed!(CollectiveFault, site.node);

impl<'p, 'u> KernelModel<'p, 'u> {
    pub fn unwritten_reads(&self) -> Answer<'u, UnwrittenRead<'u>> {
        let mut prover = self.prover(Fault::UnwrittenRead);
        // A device function's caller may have written what it reads.
        if !self.is_entry() {
            return self.conclude(prover, Vec::new());
        }
        self.prove_written(&mut prover);
        let shared: Vec<_> =
            self.accesses().filter(|(.., access)| may_be_shared(self.program, access.address)).collect();
        if shared.is_empty() {
            return self.conclude(prover, Vec::new());
        }
        let has_fixed_shape = self.launch.block.iter().all(|extent| self.program.terms.value(*extent).is_some());
        self.answer(prover, Vec::new(), |run, reads: &mut Vec<UnwrittenRead<'u>>| {
            if self.barriers_are_mismatched(run) || run.has_partial_barrier {
                return;
            }
            for used in &run.garbage_uses {
                let (source, read) = (used.source, self.program.event(used.source.event).site);
                if (source.taint | used.taint).has(Taint::UNDEFINED) {
                    continue;
                }
                let Some(access) = self.access(source.event) else { continue };
                let object = self.program.object_of(access.address);
                // A write that races with the read is a fault of another kind.
                let races = run.conflicts.iter().any(|conflict| {
                    conflict.first.event == source.event
                        && conflict.shared == object
                        && self.access(conflict.second.event).is_some_and(|write| write.replaces)
                });
                let is_never_written = !shared.iter().any(|(id, _, write)| {
                    *id < source.event
                        && write.replaces
                        && self.program.object_of(write.address).is_none_or(|other| Some(other) == object)
                });
                // Whether a part is left out depends on the block's shape, and on how the inputs relate.
                let is_trusted_part = has_fixed_shape
                    && run.scenario.origin == Origin::Ordinary
                    && !source.taint.has(Taint::LOADED)
                    && !self.depends_on_sizes(access.address);
                let is_unsure = races || !(source.is_untouched && is_never_written || is_trusted_part);
                let witness = self.witness_of_run(run, &[source.event, used.event]).low_confidence_if(is_unsure);
                if reads
                    .iter()
                    .any(|known| known.read.node == read.node && known.witness.confidence >= witness.confidence)
                {
                    continue;
                }
                let name = object
                    .and_then(|object| self.program.object(object).kind.variable())
                    .map_or_else(|| read.node.text(), |variable| variable.name().to_owned());
                let element = source.offset / self.program.terms.value(access.bytes).unwrap_or(1).max(1);
                reads.push(UnwrittenRead {
                    read,
                    thread: source.thread,
                    name,
                    element,
                    used: self.program.event(used.event).site,
                    witness,
                });
            }
        })
    }

    fn depends_on_sizes(&self, address: crate::analysis::program::Term) -> bool {
        !super::integer_inputs(self.program, [address]).is_empty()
    }

    /// A collective must be built for its block, and give its result to all who use it. A lane must be named by its mask.
    fn prove_contracts(&self, prover: &mut Prover<'_, 'p, 'u>) {
        let terms = &self.program.terms;
        let threads = self.launch.block.iter().try_fold(1i64, |all, extent| all.checked_mul(terms.value(*extent)?));
        for (id, event) in self.events() {
            let mask = match event.action {
                Action::Barrier { mask, .. } => mask,
                Action::Exchange(exchange) => exchange.mask,
                Action::Collective(collective) => {
                    let is_built_right = !collective.is_for_block || threads.is_some() && collective.threads == threads;
                    if !is_built_right || collective.only_first_has_result {
                        prover.leave_open(Reason::PartlyModelled("a collective's contract"), event.site.node);
                    }
                    None
                }
                _ => None,
            };
            let Some(mask) = mask.filter(|mask| terms.value(*mask).is_none_or(|mask| mask as u32 != u32::MAX)) else {
                continue;
            };
            if self.gives_up_at(prover, event.site.node) {
                return;
            }
            for instance in prover.encoder.instances(event.site, ThreadId::FIRST) {
                let is_named = prover.is_named_by(mask, instance.view);
                let is_unnamed = prover.encoder.logic.not(is_named);
                let violation = prover.encoder.logic.all([is_unnamed, instance.reached]);
                let blame = if terms.value(mask).is_some() {
                    self.blame(&[id])
                } else {
                    Reason::PartlyModelled("a computed mask")
                };
                prover.rule_out(violation, &[instance.view], blame, event.site.node);
            }
        }
    }

    pub fn collective_faults(&self) -> Answer<'u, CollectiveFault<'u>> {
        let mut prover = self.prover(Fault::MisusedCollective);
        self.prove_contracts(&mut prover);
        self.prove_all_come(&mut prover, crate::analysis::prove::Absentees::OfMatrix);
        let suspects: Vec<_> =
            self.events().filter(|(_, event)| matches!(event.action, Action::Collective(_))).collect();
        let has_mask = |event: &Event<'u>| {
            matches!(event.action, Action::Barrier { mask: Some(_), .. } | Action::Exchange(_) | Action::WholeWarp)
        };
        if suspects.is_empty() && !self.events().any(|(_, event)| has_mask(event)) {
            return self.conclude(prover, Vec::new());
        }
        self.answer(prover, Vec::new(), |run, faults: &mut Vec<CollectiveFault<'u>>| {
            let mut add = |id, misuse| {
                let site = self.program.event(id).site;
                if !faults.iter().any(|known| known.site.node == site.node) {
                    faults.push(CollectiveFault { site, misuse, witness: self.witness_of_run(run, &[id]) });
                }
            };
            for (id, absent) in run.split_matrices.iter().filter(|_| !self.runs().is_shape_chosen) {
 add(*id, Misuse::PartOfWarp { absent: *absent });
}
            let launched = run.scenario.block.iter().product();
            for (id, event) in suspects.iter().filter(|(id, _)| run.reaches(*id) && !self.runs().is_shape_chosen) {
                if let Action::Collective(collective) = event.action
                    && let Some(built_for) = collective.threads.filter(|threads| collective.is_for_block && *threads != launched)
                    // With a count of valid threads, a reduction may be built for more threads than there are.
                    && (built_for < launched || !collective.has_count)
                {
                    add(*id, Misuse::BlockSize { built_for, launched });
                }
            }
            for used in run
                .garbage_uses
                .iter()
                .filter(|used| self.access(used.source.event).is_none() && !used.taint.has(Taint::UNDEFINED))
            {
                add(
                    used.event,
                    Misuse::ResultInOtherThread {
                        collective: self.program.event(used.source.event).site,
                        thread: used.thread,
                    },
                );
            }
            // The mask that a function with no caller is given is the caller's to choose.
            let arbitrary = Taint::LOADED | Taint::UNDEFINED | Taint::CHOSEN.when(self.site.is_none());
            for (id, thread, _) in run.unnamed_lanes.iter().filter(|(.., taint)| !taint.has(arbitrary))
            {
                add(*id, Misuse::CallerOutsideMask { thread: *thread });
            }
        })
    }
}
