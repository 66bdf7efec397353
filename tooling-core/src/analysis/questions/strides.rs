//! Is a loop over a thread's items right for more than the first of them?

use crate::analysis::encode::ThreadId;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{
    Access, AccessKind, Action, Carried, Event, Expr, Influence, Linear, LoopId, ObjectKind, PathId, Site, Term,
};
use crate::analysis::prove::Prover;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::Thread;
use crate::analysis::verdict::{Answer, Fault, Reason};
use crate::analysis::witness::{Witness, witnessed};
use crate::ir::Sort;
use crate::syntax::ast::{Kind, Node};
use gpu_model::logic::Int;

pub enum StrideMistake {
    /// A pointer is moved by each item's offset, and so by the sum of them.
    MovingPointer,
    /// A `return` for one item drops the thread's later ones.
    EarlyReturn,
    /// An update uses the thread's first item in every pass, where the counter is meant.
    FirstItemOnly,
    /// The step is smaller than the range that the threads start in, so another thread does this item too.
    ShortStep { item: i64, first: Thread, second: Thread },
}

pub struct StrideFault<'u> {
    pub node: Node<'u>,
    pub the_loop: Node<'u>,
    pub mistake: StrideMistake,
    pub witness: Witness<'u>,
}

witnessed!(StrideFault, node);

impl<'p, 'u> KernelModel<'p, 'u> {
    pub fn stride_faults(&self) -> Answer<'u, StrideFault<'u>> {
        let (mut prover, mut faults) = (self.prover(Fault::WrongStride), Vec::new());
        for id in self.loops() {
            let Some(counter) = self.item_counter(id) else { continue };
            let the_loop = self.program.loop_at(id).site.node;
            let moving = self.moving_pointers(id, counter).into_iter().map(|node| (node, StrideMistake::MovingPointer));
            let mistakes: Vec<_> = moving
                .chain(self.early_returns(id, counter).into_iter().map(|node| (node, StrideMistake::EarlyReturn)))
                .chain(self.update_of_first_item(id, counter).map(|node| (node, StrideMistake::FirstItemOnly)))
                .collect();
            if !mistakes.is_empty()
                && !self.prove_one_item(&mut prover, id)
                && let Some(witness) = self.second_item(id)
            {
                faults.extend(mistakes.into_iter().map(|(node, mistake)| StrideFault {
                    node,
                    the_loop,
                    mistake,
                    witness: witness.clone(),
                }));
            }
            if self.prove_items_differ(&mut prover, id, counter) {
                continue;
            }
            faults.extend(self.short_step(id, counter).map(|(mistake, witness)| StrideFault {
                node: the_loop,
                the_loop,
                mistake,
                witness,
            }));
        }
        self.conclude(prover, faults)
    }

    /// The obligation that no thread gets a second item of a loop.
    fn prove_one_item(&self, prover: &mut Prover<'_, 'p, 'u>, id: LoopId) -> bool {
        let (the_loop, open_before) = (self.program.loop_at(id), prover.open_count());
        for outer in prover.encoder.instances(the_loop.site, ThreadId::FIRST) {
            let second = prover.encoder.in_iteration(outer.view, id, Int::ONE);
            let has_item = self.entry_test(id).map(|test| prover.encoder.truth(test, second));
            let violation = prover.encoder.logic.all(has_item.into_iter().chain([outer.reached]));
            prover.rule_out(violation, &[second], Reason::Unconfirmed, the_loop.site.node);
        }
        prover.open_count() == open_before
    }

    /// The obligation that threads which start at different items never update for the same one.
    fn prove_items_differ(&self, prover: &mut Prover<'_, 'p, 'u>, id: LoopId, counter: Carried<'u>) -> bool {
        let open_before = prover.open_count();
        let Some(&(site, _)) = self.updates_of_items(id, counter).first() else { return true };
        let repeats = self.program.loop_at(id).repeats.unwrap_or(site.path);
        let is_across_blocks = self.influence(counter.initial).has(Influence::BLOCK);
        let threads = [ThreadId::FIRST, if is_across_blocks { ThreadId::OTHER } else { ThreadId::NEIGHBOUR }];
        let entry = self.program.steps_below(repeats, self.program.loop_at(id).site.path).last().unwrap_or(repeats);
        let [first, second] =
            threads.map(|thread| prover.encoder.instances(Site { path: entry, within: Some(id), ..site }, thread));
        for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))) {
            let encoder = &mut prover.encoder;
            let [items, starts] =
                [counter.term, counter.initial].map(|term| (encoder.value(term, a.view), encoder.value(term, b.view)));
            let mut conditions =
                vec![encoder.logic.equal(items.0, items.1), encoder.logic.differ([starts]), a.reached, b.reached];
            for outer in self.program.loops_around(self.program.loop_at(id).site) {
                let [early, late] = [a, b].map(|instance| encoder.iteration(outer, instance.view));
                conditions.push(encoder.logic.equal(early, late));
            }
            let violation = encoder.logic.all(conditions);
            if !self.gives_up_at(prover, site.node) {
                prover.rule_out(violation, &[a.view, b.view], Reason::Unconfirmed, site.node);
            }
        }
        prover.open_count() == open_before
    }

    /// The updates of results whose address follows a loop's item.
    fn updates_of_items(&self, id: LoopId, counter: Carried<'u>) -> Vec<(Site<'u>, Access)> {
        let updates = self.events_in(id).iter().filter_map(|event| match event.action {
            Action::Access(access)
                if matches!(access.kind, AccessKind::Update | AccessKind::Atomic) && self.is_result(access.address) =>
            {
                Some((event.site, access))
            }
            _ => None,
        });
        updates.filter(|(_, access)| self.depends_on(access.address, counter.term)).collect()
    }

    /// The loop's own test, which is the first that an iteration makes.
    fn entry_test(&self, id: LoopId) -> Option<Term> {
        let repeat = self.program.loop_at(id);
        self.program.tests_below(repeat.repeats?, repeat.site.path).last().map(|path| path.test)
    }

    /// The counter of a loop that starts at a thread's or a block's own index, and steps by the same amount in all.
    fn item_counter(&self, id: LoopId) -> Option<Carried<'u>> {
        let tested = self
            .program
            .below([self.entry_test(id)?], |term| matches!(self.program.terms.expr(term), Expr::Carried(..)));
        self.program.loop_at(id).carried.iter().copied().find(|carried| {
            let (start, step) = (self.influence(carried.initial), self.program.steady_step(id, carried.term));
            let is_steady = step.is_some_and(|step| !self.program.terms.varies(step.amount) && !step.is_subtracted);
            let is_own =
                start.has(Influence::THREAD | Influence::BLOCK) && !start.has(Influence::DATA | Influence::LOST);
            is_steady && is_own && tested.contains(&carried.term) && self.program.terms.sort(carried.term).is_integer()
        })
    }

    fn depends_on(&self, term: Term, counter: Term) -> bool {
        let id = self.program.terms.within(counter);
        let is_outside = |term| {
            self.program.terms.within(term) < id
                || matches!(self.program.terms.expr(term), Expr::Carried(own, _) if Some(own) == id)
        };
        self.program.below([term], is_outside).contains(&counter)
    }

    fn events_in(&self, id: LoopId) -> &'p [Event<'u>] {
        &self.program.events[self.program.loop_at(id).events.clone()]
    }

    fn moving_pointers(&self, id: LoopId, counter: Carried<'u>) -> Vec<Node<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let moves_by_item = |pointer: &&Carried<'u>| {
            let moved = Linear::of(program, pointer.next).plus(&Linear::of(program, pointer.term), -1);
            let is_item_offset =
                |factor: Term| self.depends_on(factor, counter.term) && !self.influence(factor).has(Influence::DATA);
            let next_roots =
                || program.below([pointer.next], |term| terms.sort(term) != Sort::Pointer || term == pointer.term);
            // A `continue` or a later step in an inner loop hides the sum, but not that the old pointer is its base.
            let bases = if moved.factors().any(|factor| factor == pointer.term) {
                next_roots()
            } else {
                moved.factors().collect()
            };
            let is_kept = !moved.factors().any(|factor| factor == pointer.term) || bases.contains(&pointer.term);
            terms.sort(pointer.term) == Sort::Pointer
                && is_kept
                && bases
                    .into_iter()
                    .any(|term| terms.sort(term).is_integer() && terms.sort(term) != Sort::BOOL && is_item_offset(term))
        };
        let is_used = |pointer: &&Carried<'u>| {
            self.events_in(id).iter().any(
                |event| matches!(event.action, Action::Access(access) if self.depends_on(access.address, pointer.term)),
            )
        };
        program
            .loop_at(id)
            .carried
            .iter()
            .filter(moves_by_item)
            .filter(is_used)
            .filter_map(|pointer| pointer.node)
            .collect()
    }

    /// A write at the counter's start, in a loop over the block's threads whose accesses never use the counter.
    fn update_of_first_item(&self, id: LoopId, counter: Carried<'u>) -> Option<Node<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let accesses = || self.accesses().filter(|(event, ..)| program.loop_at(id).events.contains(&event.index()));
        let changes = |term: Term| self.depends_on(term, counter.term);
        let has_other_counter =
            program.loop_at(id).carried.iter().any(|other| other.term != counter.term && other.next != other.term);
        let is_counter_used =
            accesses().any(|(.., access)| access.value.into_iter().chain([access.address]).any(changes));
        if has_other_counter || is_counter_used || !self.strides_over_threads(id, counter) {
            return None;
        }
        let start = terms.bare(counter.initial);
        let is_at_start = |address: Term| program.has_below(address, |term| term == start);
        let mut writes = accesses().filter(|(.., access)| access.kind.writes() && access.kind != AccessKind::Atomic);
        let (_, site, _) = writes.find(|(.., access)| {
            program.root(access.address).is_some_and(|root| program.is_global_memory(root))
                && is_at_start(access.address)
        })?;
        Some(site.node)
    }

    fn early_returns(&self, id: LoopId, counter: Carried<'u>) -> Vec<Node<'u>> {
        let (program, repeat) = (self.program, self.program.loop_at(id));
        let writes = |event: &Event<'u>| matches!(event.action, Action::Access(access) if access.kind.writes() && self.is_result(access.address));
        let is_under = |event: &Event<'u>, path: PathId| program.common_ancestor(event.site.path, path) == path;
        let drops_items = |path: &&PathId| {
            let test = program.path(**path).test;
            let is_about_item = self.influence(test).has(Influence::DATA)
                && !self.influence(test).has(Influence::SCHEDULE)
                && self.depends_on(test, counter.term);
            // A search stores what it found and then stops, and stores nothing for the other items.
            let goes_on_to_write = self.events_in(id).iter().any(|event| {
                writes(event)
                    && !is_under(event, **path)
                    && matches!(event.action, Action::Access(access) if self.depends_on(access.address, counter.term))
            });
            is_about_item && goes_on_to_write
        };
        let statements = repeat.returns.iter().filter(drops_items).filter_map(|path| program.path(*path).decision);
        let returns: Vec<_> = statements
            .filter_map(|decision| decision.statement.descendants().find(|node| node.kind() == Kind::Return))
            .collect();
        if !returns.is_empty() && self.strides_over_threads(id, counter) { returns } else { Vec::new() }
    }

    /// Whether the step is a multiple of the block's or the grid's size.
    fn strides_over_threads(&self, id: LoopId, counter: Carried<'u>) -> bool {
        let step = self.program.steady_step(id, counter.term).map(|step| step.amount);
        step.is_some_and(|step| self.program.terms.value(step).is_none_or(|step| step > 1))
    }

    fn is_result(&self, address: Term) -> bool {
        self.program
            .object_of(address)
            .is_none_or(|object| !matches!(self.program.object(object).kind, ObjectKind::LocalArray(_)))
    }

    /// Inputs with which the first thread gets a second item of a loop.
    fn launched_for_two_items(&self, id: LoopId) -> Option<Evaluation<'p, 'u>> {
        let terms = &self.program.terms;
        let grid = self
            .launch
            .grid
            .into_iter()
            .zip([2, 1, 1])
            .filter(|(extent, _)| terms.is_input(terms.bare(*extent)))
            .map(|(extent, blocks)| Goal::equal(extent, blocks));
        let goals = [grid.collect(), self.likely_launch(), vec![Goal::equal(self.entry_test(id)?, 1)]].concat();
        self.solved(Inputs { iterations: [(id, 1)].into_iter().collect(), ..Inputs::ordinary() }, &goals)
    }

    fn second_item(&self, id: LoopId) -> Option<Witness<'u>> {
        Some(self.witness(&mut self.launched_for_two_items(id)?, &[self.entry_test(id)?]))
    }

    /// Two threads that do the very same update: one as its first item, and the other as a later one.
    fn short_step(&self, id: LoopId, counter: Carried<'u>) -> Option<(StrideMistake, Witness<'u>)> {
        let (program, updates) = (self.program, self.updates_of_items(id, counter));
        let step = program.steady_step(id, counter.term)?.amount;
        let mut launch = self.launched_for_two_items(id)?;
        launch.set_iteration(id, 0);
        let [grid, block] = [self.launch.grid, self.launch.block].map(|axes| axes.map(|extent| launch.number(extent)));
        let first = Thread { block: [0; 3], index: [0; 3] };
        let along = |axis: usize, value: i64| std::array::from_fn(|other| if other == axis { value } else { 0 });
        let in_block = (0..3)
            .flat_map(|axis| [1, 32].map(|index| (axis, index)))
            .filter(|(axis, index)| *index < block[*axis])
            .map(|(axis, index)| Thread { index: along(axis, index), ..first });
        let others =
            (0..3).filter(|axis| grid[*axis] > 1).map(|axis| Thread { block: along(axis, 1), ..first }).chain(in_block);
        let (start, step) = (
            self.as_thread(launch.inputs().clone(), first).exact(counter.initial)?,
            launch.exact(step).filter(|step| *step > 0)?,
        );
        others.into_iter().find_map(|second| {
            let mut late = self.as_thread(launch.inputs().clone(), second);
            let item = late.exact(counter.initial).filter(|item| *item > start && (item - start) % step == 0)?;
            let iterations = [(id, ((item - start) / step) as i64)].into_iter().collect();
            let mut early = self.as_thread(Inputs { iterations, ..launch.inputs().clone() }, first);
            let (site, _) = updates.iter().find(|(site, access)| {
                let is_shared =
                    program.object_of(access.address).is_some_and(|object| program.object(object).kind.is_shared());
                let sources = program.below(access.value, |term| matches!(program.terms.expr(term), Expr::Outcome(_)));
                let loads = sources
                    .into_iter()
                    .filter(|term| matches!(program.terms.expr(*term), Expr::Outcome(_)))
                    .flat_map(|load| program.sources(load));
                let mut compared = loads.chain([access.address]).chain(access.value);
                let is_reached =
                    [&mut early, &mut late].into_iter().all(|view| view.holds(program.condition(site.path)));
                is_reached
                    && !(is_shared && second.block != first.block)
                    && compared.all(|term| early.exact(term).is_some() && early.exact(term) == late.exact(term))
            })?;
            let witness = self.witness(&mut late, &[program.condition(site.path)]);
            Some((StrideMistake::ShortStep { item: item as i64, first, second }, witness))
        })
    }
}
