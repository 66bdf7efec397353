//! Can two threads meet on one element, with neither access happening before the other?
//!
//! The prover comes first. If an obligation stays open, the conflicts that runs observe are ranked here. The ranking can hide
//! a conflict, as it does for `bins[key[i]] = 1`, where the keys may be distinct. The kernel then stays undecided.

mod idioms;
mod locks;

use super::{buffer_name, integer_inputs};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{AccessKind, Action, EventId, Expr, Influence, Site, Term};
use crate::analysis::prove::Memory;
use crate::analysis::search::{Evaluation, Inputs, Taint};
use crate::analysis::simulate::{Conflict, Missing, Origin, Run, Thread, Touch};
use crate::analysis::verdict::{Answer, Fault};
use crate::analysis::witness::{Witness, witnessed};
use crate::base::confidence::Confidence;
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Node;
use gpu_model::effects::Exchange;
use rustc_hash::FxHashSet;

/// The most inputs of an address that are changed, one at a time, to see whether a conflict needs their values.
const MAX_VARIED_INPUTS: usize = 4;
/// An input is made this many times larger, which moves the parts of a buffer that it separates well apart.
const GROWTH: i64 = 24;
/// The values that sizes are spread from, each with one for the results of calls. Two addresses may be equal under one
/// pair by chance, but hardly under all.
const SPREADS: [(i64, i64); 3] = [(64, 2), (19, 1), (101, 4)];
/// The most pairs of accesses in one kernel that are examined.
const MAX_EXAMINED: usize = 64;

pub struct Party<'u> {
    pub event: EventId,
    pub site: Site<'u>,
    pub kind: AccessKind,
    pub thread: Thread,
    pub is_async: bool,
}

/// What would order the two sides of a race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lacks {
    Barrier,
    WaitForCopy,
    ProxyFence,
    /// A block tells the others that it is done while some of its threads are not.
    BarrierBeforeTicket,
    /// The block that owns the memory may end before the access.
    WaitBeforeExit,
    /// An atomic operation is only for its own block.
    WiderScope,
}

pub struct DataRace<'u> {
    pub first: Party<'u>,
    pub second: Party<'u>,
    pub name: String,
    /// The element's index, where the access is of whole elements.
    pub element: Option<i64>,
    pub is_within_warp: bool,
    pub is_across_iterations: bool,
    /// Both are one statement that updates an element.
    pub is_update: bool,
    /// That update adds to the element or subtracts from it.
    pub is_sum: bool,
    /// The data decides which element each thread takes.
    pub is_by_data: bool,
    pub lacks: Lacks,
    pub witness: Witness<'u>,
}

witnessed!(DataRace, second.site.node);

impl<'p, 'u> KernelModel<'p, 'u> {
    /// At most one race for each access in the source.
    pub fn races(&self, memory: Memory) -> Answer<'u, DataRace<'u>> {
        let fault = if memory == Memory::Shared { Fault::SharedRace } else { Fault::GlobalRace };
        let is_kernel = self.is_entry();
        // What a device function is given may be anything of its caller's.
        if memory == Memory::Global && !is_kernel {
            return self.conclude(self.prover(fault), Vec::new());
        }
        let has_waits = || {
            self.events().any(|(_, event)| match event.action {
                Action::Access(access) => access.completion.is_some() || self.program.peer_of(access.address).is_some(),
                _ => matches!(event.action, Action::Signal(_)),
            })
        };
        let replay = (memory == Memory::Shared && has_waits()).then(|| self.complete_replay()).flatten();
        let prover = if replay.is_some_and(|replay| !replay.has_unordered_accesses && replay.abandoned.is_none()) {
            let mut prover = self.prover(fault);
            self.rely_on_run(&mut prover);
            prover
        } else {
            self.prove_by_cases(fault, |kernel, prover| kernel.prove_no_race(prover, memory))
        };
        if memory == Memory::Shared && self.shared_objects().next().is_none() {
            return self.conclude(prover, Vec::new());
        }
        let mut examined = FxHashSet::default();
        self.answer(prover, Vec::new(), |run, races: &mut Vec<DataRace<'u>>| {
            let abandoned = run
                .ordered
                .as_ref()
                .and_then(|replay| replay.abandoned)
                .filter(|_| memory == Memory::Shared && races.is_empty());
            races.extend(abandoned.map(|(event, thread)| self.race_with_exit(run, event, thread)));
            if self.barriers_are_mismatched(run) && run.ordered.is_none() {
                return;
            }
            for conflict in
                run.conflicts.iter().filter(|conflict| conflict.shared.is_some() == (memory == Memory::Shared))
            {
                let nodes = [&conflict.first, &conflict.second].map(|touch| self.places(touch.event));
                let is_reported =
                    |race: &DataRace<'u>| race.witness.confidence > Confidence::Low && self.is_same_race(race, &nodes);
                if examined.len() == MAX_EXAMINED
                    || races.iter().any(is_reported)
                    || !self.is_credible(conflict)
                    || !examined.insert((nodes.clone(), run.scenario.origin == Origin::Counterexample))
                {
                    continue;
                }
                let race = self.race(run, conflict);
                races.retain(|known| {
                    known.witness.confidence > Confidence::Low || self.places(known.second.event) != nodes[1]
                });
                races.push(race);
            }
        })
    }

    fn race_with_exit(&self, run: &Run, event: EventId, thread: Thread) -> DataRace<'u> {
        let site = self.program.event(event).site;
        let party = || Party { event, site, kind: self.kind_of(event), thread, is_async: false };
        let variable = self
            .access(event)
            .and_then(|access| self.program.object(self.program.object_of(access.address)?).kind.variable());
        DataRace {
            first: party(),
            second: party(),
            name: variable.map_or_else(|| site.node.text(), |variable| variable.name().to_owned()),
            element: None,
            is_within_warp: false,
            is_across_iterations: false,
            is_update: false,
            is_sum: false,
            is_by_data: false,
            lacks: Lacks::WaitBeforeExit,
            witness: self.witness_of_run(run, &[event]),
        }
    }

    /// An event's node, with the calls that lead to it.
    fn places(&self, event: EventId) -> Vec<Node<'u>> {
        self.program.trail(self.program.event(event).site).into_iter().map(|site| site.node).collect()
    }

    fn is_same_race(&self, known: &DataRace<'u>, [first, second]: &[Vec<Node<'u>>; 2]) -> bool {
        let (known_first, known_second) = (self.places(known.first.event), self.places(known.second.event));
        known_second == *second || known_first == *second && (known_second == *first || known.is_update)
    }

    fn kind_of(&self, event: EventId) -> AccessKind {
        self.access(event).map_or(AccessKind::Collective, |access| access.kind)
    }

    fn address_of(&self, touch: &Touch) -> Option<Term> {
        self.access(touch.event).map(|access| access.address)
    }

    /// Whether one thread reads an element and writes it back, and another does the same.
    fn is_update(&self, conflict: &Conflict) -> bool {
        let (first, second) = (conflict.first.event, conflict.second.event);
        let is_write = |id: EventId| matches!(self.kind_of(id), AccessKind::Write | AccessKind::Update);
        let (first, second) = if is_write(second) { (first, second) } else { (second, first) };
        is_write(second)
            && self.access(second).is_some_and(|stored| {
                // A plain read of what another thread then changes needs a barrier, and no atomic operation would mend it.
                let is_only_read = self.kind_of(first) == AccessKind::Read
                    && self.program.event(first).site.path != self.program.event(second).site.path
                    && self
                        .influence(self.program.path(self.program.event(second).site.path).test)
                        .has(Influence::THREAD)
                    && !self
                        .influence(self.program.path(self.program.event(second).site.path).test)
                        .has(Influence::DATA)
                    && conflict.first.thread.block == conflict.second.thread.block;
                let is_old_value = |term| match self.program.terms.expr(term) {
                    Expr::Outcome(load) => self.access(load).is_some_and(|access| access.address == stored.address),
                    _ => false,
                };
                let is_outcome = |term| matches!(self.program.terms.expr(term), Expr::Outcome(_));
                let reads_own = || self.program.below(stored.value, is_outcome).into_iter().any(is_old_value);
                self.access(first).is_some_and(|access| access.address == stored.address)
                    && !is_only_read
                    && (stored.kind == AccessKind::Update || reads_own())
            })
    }

    /// Whether an event stores a sum of which the element's old value is a part.
    fn stores_sum(&self, event: EventId) -> bool {
        let (terms, Some(stored)) = (&self.program.terms, self.access(event)) else { return false };
        let is_sum =
            |term| matches!(terms.expr(term), Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..) | Expr::Convert(_));
        let is_old_value = |term| match terms.expr(term) {
            Expr::Outcome(load) => self.access(load).is_some_and(|access| access.address == stored.address),
            _ => false,
        };
        self.program.below(stored.value, |term| !is_sum(term)).into_iter().any(is_old_value)
    }

    /// Whether a conflict can be anything but an accident of arbitrary values.
    fn is_credible(&self, conflict: &Conflict) -> bool {
        let (first, second) = (&conflict.first, &conflict.second);
        let all = first.address_taint | second.address_taint | first.condition_taint | second.condition_taint;
        if conflict.missing == Missing::BarrierBeforeTicket {
            return !all.has(Taint::UNDEFINED) && !(first.address_taint | second.address_taint).has(Taint::LOADED);
        }
        // The winner of an atomic operation works alone, or after all the others.
        let is_by_schedule = match conflict.shared {
            Some(_) => first.condition_taint.has(Taint::SCHEDULE) && second.condition_taint.has(Taint::SCHEDULE),
            None => all.has(Taint::SCHEDULE),
        };
        if all.has(Taint::UNDEFINED) || is_by_schedule || self.hold_one_lock(first.event, second.event) {
            return false;
        }
        if conflict.is_within_warp && self.waits_for_read(second.event, first.event) {
            return false;
        }
        if self.updates_beside_atomic(conflict) || self.count_to_one_end(conflict) {
            return true;
        }
        if self.is_by_data(conflict) {
            let kinds = [first, second].map(|touch| self.kind_of(touch.event));
            let reads_unfinished =
                kinds.contains(&AccessKind::Atomic) && self.address_of(first) == self.address_of(second);
            return !all.has(Taint::SCHEDULE | Taint::EXCHANGED) && (self.is_update(conflict) || reads_unfinished);
        }
        // Where data decides which threads take part, it may also keep out the few that reach into another part.
        let is_selective = |touch: &Touch| {
            touch.condition_taint.has(Taint::SCATTERED)
                && self.address_of(touch).is_some_and(|address| self.influence(address).has(Influence::THREAD))
        };
        !(is_selective(first) || is_selective(second)) || conflict.threads_hit * 8 >= conflict.threads_active
    }

    /// Whether a write stores what a warp has reduced from a read, so that no lane gets to it before all have read.
    fn waits_for_read(&self, write: EventId, read: EventId) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let is_reduction = |term: &Term| match terms.expr(*term) {
            Expr::Outcome(event) => {
                matches!(program.event(event).action, Action::Exchange(exchange) if matches!(exchange.kind, Exchange::Xor | Exchange::Reduce | Exchange::Down))
            }
            _ => false,
        };
        let reductions = program
            .below(self.access(write).and_then(|access| access.value), |_| false)
            .into_iter()
            .filter(is_reduction);
        self.kind_of(read) == AccessKind::Read
            && read < write
            && program.below(reductions, |_| false).into_iter().any(|term| terms.expr(term) == Expr::Outcome(read))
    }

    /// Whether one access is a plain update and the other an atomic one, which says that threads share such elements.
    fn updates_beside_atomic(&self, conflict: &Conflict) -> bool {
        let kinds = [&conflict.first, &conflict.second].map(|touch| self.kind_of(touch.event));
        kinds.contains(&AccessKind::Atomic) && kinds.contains(&AccessKind::Update)
    }

    fn is_by_data(&self, conflict: &Conflict) -> bool {
        let differs =
            if conflict.first.thread.block == conflict.second.thread.block { Taint::SCATTERED } else { Taint::LOADED };
        conflict.first.address_taint.has(differs)
            && conflict.second.address_taint.has(differs)
            && !self.count_to_one_end(conflict)
    }

    /// Whether both threads count up by one through shared memory to a common end. Data may decide where each starts,
    /// but all that start at all meet at the last element.
    fn count_to_one_end(&self, conflict: &Conflict) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let site = program.event(conflict.second.event).site;
        let meets_at_end = |test: Term| {
            let Expr::Binary(BinaryOp::Less, counter, end) = terms.expr(test) else { return None };
            let step = program.steady_step(site.within?, counter)?;
            let [first, second] = [&conflict.first, &conflict.second].map(|touch| self.address_of(touch));
            let leaves =
                program.below(first, |term| term == counter || !self.influence(term).has(Influence::DIVERGENT));
            let is_own = |term: &Term| {
                matches!(terms.expr(*term), Expr::Thread(_) | Expr::Outcome(_) | Expr::Lost(_))
                    && self.influence(*term).has(Influence::DIVERGENT)
            };
            Some(
                first == second
                    && terms.value(step.amount) == Some(1)
                    && leaves.contains(&counter)
                    && !leaves.iter().any(is_own)
                    && !self.influence(end).has(Influence::DIVERGENT),
            )
        };
        conflict.shared.is_some() && meets_at_end(program.path(site.path).test) == Some(true)
    }

    fn race(&self, run: &Run, conflict: &Conflict) -> DataRace<'u> {
        let party = |touch: &Touch| Party {
            event: touch.event,
            site: self.program.event(touch.event).site,
            kind: self.kind_of(touch.event),
            thread: touch.thread,
            is_async: self.access(touch.event).is_some_and(|access| access.completion.is_some()),
        };
        let (first, second) = (party(&conflict.first), party(&conflict.second));
        let (is_update, is_by_data) = (self.is_update(conflict), self.is_by_data(conflict));
        let variable = conflict.shared.and_then(|object| self.program.object(object).kind.variable());
        let name = variable.map(|variable| variable.name().to_owned()).or_else(|| buffer_name(second.site.node));
        let bytes = self.access(second.event).and_then(|access| self.program.terms.value(access.bytes));
        let element = bytes
            .filter(|bytes| *bytes > 0 && conflict.offset % bytes == 0 && !is_by_data)
            .map(|bytes| conflict.offset / bytes);
        // An assumed block that does not fit the kernel's arrays is not one that it is given.
        let is_misshapen =
            self.site.is_none() && run.overruns.iter().any(|overrun| overrun.offset > 0 && self.is_of_shape(overrun));
        let is_unsure = is_misshapen
            || conflict.missing != Missing::BarrierBeforeTicket
                && (self.is_often_meant(conflict, is_update) || !self.persists(run, conflict, is_by_data));
        DataRace {
            witness: self.witness_of_run(run, &[first.event, second.event]).low_confidence_if(is_unsure),
            name: name.unwrap_or_else(|| second.site.node.text()),
            lacks: match (first.kind, second.kind) {
                _ if conflict.missing == Missing::Wait => Lacks::WaitForCopy,
                _ if conflict.missing == Missing::ProxyFence => Lacks::ProxyFence,
                _ if conflict.missing == Missing::BarrierBeforeTicket => Lacks::BarrierBeforeTicket,
                (AccessKind::Atomic, AccessKind::Atomic) => Lacks::WiderScope,
                _ => Lacks::Barrier,
            },
            is_within_warp: conflict.is_within_warp,
            is_across_iterations: conflict.is_across_iterations && !is_update,
            is_sum: is_update && [first.event, second.event].into_iter().any(|event| self.stores_sum(event)),
            first,
            second,
            element,
            is_update,
            is_by_data,
        }
    }

    /// Whether a conflict stays when the values that the search chose for its addresses change.
    fn persists(&self, run: &Run, conflict: &Conflict, is_by_data: bool) -> bool {
        let addresses: Vec<_> =
            [&conflict.first, &conflict.second].into_iter().filter_map(|touch| self.address_of(touch)).collect();
        let inputs = integer_inputs(self.program, addresses.iter().copied());
        let pair = (conflict.first.event, conflict.second.event);
        let stays_in = |other: &Run| {
            let is_same = |found: &Conflict| {
                [(found.first.event, found.second.event), (found.second.event, found.first.event)].contains(&pair)
            };
            !(other.reaches(pair.0) && other.reaches(pair.1)) || other.conflicts.iter().any(is_same)
        };
        let is_loaded = (conflict.first.address_taint | conflict.second.address_taint).has(Taint::LOADED);
        if is_loaded && self.updates_beside_atomic(conflict) {
            // With large sizes and small indices, the parts of one buffer cannot run into each other.
            return run.scenario.inputs.usual > run.scenario.data_limit || self.is_by_one_index(&addresses);
        }
        if is_by_data
            || self.count_to_one_end(conflict)
            || conflict.shared.is_none() && self.same_threads_always_meet(run, conflict)
        {
            return true;
        }
        // No caller can choose sizes that keep the threads apart, if the index is decoded by all of them.
        let decoding = integer_inputs(self.program, self.divisors_of(addresses.iter().copied()));
        let is_decoded = !inputs.is_empty() && inputs.iter().all(|input| decoding.contains(input));
        if is_decoded && !is_loaded && pair.0 == pair.1 && self.site.is_some() && conflict.shared.is_none() {
            return true;
        }
        if run.scenario.origin == Origin::Counterexample && conflict.shared.is_none() {
            return !is_loaded && self.has_only_bounded_strides(conflict, &inputs);
        }
        // A length that is loaded, and too large, takes a loop into the next row.
        let has_loaded_bound = || {
            let mut tests = self.program.tests(self.program.event(pair.1).site.path).map(|path| path.test);
            tests.any(|test| self.program.terms.within(test).is_some() && self.influence(test).has(Influence::DATA))
        };
        if conflict.shared.is_none()
            && (inputs.len() > 2 || is_loaded || !self.is_update(conflict) || has_loaded_bound())
        {
            return false;
        }
        let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
        let mut grown = inputs.iter().take(MAX_VARIED_INPUTS).map(|input| {
            let sort = self.program.terms.sort(*input);
            let value = (i128::from(evaluation.number(*input).max(64)) * i128::from(GROWTH)).min(sort.greatest());
            self.variant(run, &[(*input, value as i64)], run.scenario.data_limit)
        });
        let with_other_data = || self.variant(run, &[], 2).is_none_or(|other| stays_in(&other));
        grown.all(|other| other.is_none_or(|other| stays_in(&other))) && (!is_loaded || with_other_data())
    }

    /// Whether each size in two addresses also bounds an index, as `height` does in `if (y < height) v[y * height + x]`.
    /// A size that is only a stride or an offset is one that callers choose to keep the threads apart.
    fn has_only_bounded_strides(&self, conflict: &Conflict, inputs: &[Term]) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let paths = [&conflict.first, &conflict.second].map(|touch| program.event(touch.event).site.path);
        let tests = paths.into_iter().flat_map(|path| terms.conjuncts(program.condition(path)));
        let limits = tests.filter_map(|test| match terms.expr(test) {
            Expr::Binary(BinaryOp::Less, index, limit) if terms.varies(index) => Some(terms.bare(limit)),
            _ => None,
        });
        let limits: Vec<_> = limits.collect();
        self.site.is_some()
            && conflict.first.event == conflict.second.event
            && inputs.iter().all(|input| limits.contains(input))
    }

    /// Whether the two threads have one address even when all sizes and strides differ.
    fn same_threads_always_meet(&self, run: &Run, conflict: &Conflict) -> bool {
        let (program, touches) = (self.program, [&conflict.first, &conflict.second]);
        let mut original = Evaluation::new(program, run.scenario.inputs.clone());
        // The block keeps its shape. A call's result is often an element's size, and a large one makes strides 0.
        let shape: Vec<_> = integer_inputs(program, self.launch.block)
            .into_iter()
            .map(|input| (input, original.number(input)))
            .collect();
        let mut results = integer_inputs(program, touches.into_iter().filter_map(|touch| self.address_of(touch)));
        results.retain(|input| matches!(program.terms.expr(*input), Expr::Opaque(..) | Expr::Unknown(_)));
        SPREADS.into_iter().all(|(usual, result)| {
            let values = results.iter().map(|input| (*input, result)).chain(shape.iter().copied()).collect();
            let spread = Inputs { is_spread: true, values, ..Inputs::all(usual) };
            let [first, second] = touches.map(|touch| {
                let mut evaluation = self.as_thread(spread.clone(), touch.thread);
                touch.iterations.iter().for_each(|(id, iteration)| evaluation.set_iteration(*id, *iteration));
                evaluation.exact(self.address_of(touch)?)
            });
            first.is_some() && first == second
        })
    }

    /// An evaluation for one thread.
    pub(in crate::analysis) fn as_thread(&self, mut inputs: Inputs, thread: Thread) -> Evaluation<'p, 'u> {
        for axis in 0..3 {
            let indices =
                [(Expr::Thread(axis as u8), thread.index[axis]), (Expr::Block(axis as u8), thread.block[axis])];
            inputs.values.extend(
                indices
                    .into_iter()
                    .filter_map(|(index, value)| Some((self.program.terms.find(index, Sort::UNSIGNED)?, value))),
            );
        }
        Evaluation::new(self.program, inputs)
    }
}
