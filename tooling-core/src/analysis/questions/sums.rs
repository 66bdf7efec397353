//! Does a sum lose some of its items?
//!
//! In `float sum = 0; for (i = t; i < n; i += 256) sum = v[i]; atomicAdd(total, sum);` the variable starts at zero, no
//! iteration reads it, and the threads then combine it. All items but the last of each thread are lost.
//! A tree that halves its stride loses one whenever the stride is odd, as it gets for a block of 96 threads.

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{
    Access, AccessKind, Action, Carried, Event, EventId, Expr, Influence, LoopId, Site, Term,
};
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::may_be_shared;
use crate::analysis::witness::Witness;
use crate::ir::BinaryOp;
use crate::syntax::ast::Node;

pub struct LostSum<'u> {
    pub assignment: Node<'u>,
    /// Where the threads combine their values.
    pub combined: Node<'u>,
    pub witness: Witness<'u>,
}

pub struct UnevenHalving<'u> {
    pub the_loop: Node<'u>,
    pub threads: i64,
    pub witness: Witness<'u>,
}

/// Sizes of a block that are no power of two, the first of which is a whole number of warps.
const UNEVEN_BLOCKS: [i64; 2] = [96, 100];

impl<'u> KernelModel<'_, 'u> {
    /// A tree over the block's threads, if the host chooses a number of them that is no power of two.
    pub fn uneven_halving(&self) -> Option<UnevenHalving<'u>> {
        let (program, terms, threads) = (self.program, &self.program.terms, self.launch.block[0]);
        // A size that the caller gives, or that is not followed, is one that fits by agreement.
        let is_agreed = terms.is_input(terms.bare(threads))
            || program.inputs_of([threads]).into_iter().any(|input| !terms.is_given(input));
        let id = self.loops().filter(|_| self.site.is_some() && !is_agreed).find(|id| self.halves_block(*id))?;
        let sizes = match terms.value(threads) {
            Some(constant) => vec![constant],
            None => UNEVEN_BLOCKS.to_vec(),
        };
        sizes.into_iter().filter(|size| size.count_ones() > 1).find_map(|size| {
            let on_the_way = Goal::of_path(program, program.loop_at(id).site.path);
            let goals = [self.launch_goals(), on_the_way, vec![Goal::equal(threads, size)]].concat();
            let witness = self.witness(&mut self.solved(Inputs::ordinary(), &goals)?, &[]);
            Some(UnevenHalving { the_loop: program.loop_at(id).site.node, threads: size, witness })
        })
    }

    /// Whether a loop's stride goes from half the block downwards, and its only write is to shared memory.
    fn halves_block(&self, id: LoopId) -> bool {
        let (program, terms, repeat) = (self.program, &self.program.terms, self.program.loop_at(id));
        let is_half = |half: Term, whole: Term| match terms.expr(terms.bare(half)) {
            Expr::Binary(op, own, by) => {
                terms.bare(own) == terms.bare(whole)
                    && matches!((op, terms.value(by)), (BinaryOp::Div, Some(2)) | (BinaryOp::Shr, Some(1)))
            }
            Expr::Constant(value) => terms.value(whole) == Some(2 * value),
            _ => false,
        };
        let mut strides = repeat.carried.iter().filter(|own| is_half(own.initial, self.launch.block[0]));
        let Some(stride) = strides.find(|own| is_half(own.next, own.term)) else { return false };
        let writes = || {
            program.events[repeat.events.clone()].iter().filter_map(|event| match event.action {
                Action::Access(access) if access.kind.writes() => Some((event.site, access)),
                _ => None,
            })
        };
        // Code that handles an odd stride asks for its lowest bit.
        let is_parity = |term| matches!(terms.expr(term), Expr::Binary(BinaryOp::And | BinaryOp::Rem, own, _) if terms.bare(own) == stride.term);
        let minds_parity = (self.start.terms..terms.count()).map(Term::new).any(is_parity);
        // Or it adds the odd value under a test of its own.
        let Some((first, _)) = writes().next().filter(|_| !minds_parity) else { return false };
        writes().all(|(site, access)| site.path == first.path && may_be_shared(program, access.address))
    }

    pub fn lost_sums(&self) -> Vec<LostSum<'u>> {
        let counted = self.loops().filter(|id| self.program.loop_at(*id).is_counted);
        counted
            .flat_map(|id| {
                self.program.loop_at(id).carried.iter().filter_map(move |carried| self.lost_sum(id, carried))
            })
            .chain(self.loops().filter_map(|id| self.lost_shared_sum(id)))
            .collect()
    }

    /// As [`Self::lost_sum`], where each thread keeps its sum in a shared element of its own.
    fn lost_shared_sum(&self, id: LoopId) -> Option<LostSum<'u>> {
        let (program, terms, repeat) = (self.program, &self.program.terms, self.program.loop_at(id));
        let inside = || self.accesses().filter(|(event, ..)| repeat.events.contains(&event.index()));
        let (_, site, store) = inside().find(|(_, site, store)| {
            let is_cleared = |(event, _, other): (EventId, Site<'u>, &Access)| {
                event.index() < repeat.events.start
                    && other.address == store.address
                    && other.value.is_some_and(|value| terms.value(value) == Some(0))
            };
            // A search keeps the item that passes its test.
            let is_picked = || {
                let is_by_item =
                    |term: Term| terms.within(term) == Some(id) && matches!(terms.expr(term), Expr::Outcome(_));
                let tests = program.tests_below(site.path, repeat.site.path).map(|path| path.test);
                program.below(tests, is_by_item).into_iter().any(is_by_item)
            };
            store.kind == AccessKind::Write
                && may_be_shared(program, store.address)
                && terms.within(store.address) < Some(id)
                && store
                    .value
                    .is_some_and(|value| terms.within(value) == Some(id) && self.influence(value).has(Influence::DATA))
                && self.accesses().any(is_cleared)
                && !is_picked()
        })?;
        let is_same_array = |other: &Access| program.root(other.address) == program.root(store.address);
        if inside().any(|(.., other)| other.kind != AccessKind::Write && is_same_array(other)) {
            return None;
        }
        let (_, combined, _) = self.accesses().find(|(event, _, other)| {
            event.index() >= repeat.events.end && other.kind == AccessKind::Update && is_same_array(other)
        })?;
        let goals = [self.likely_launch(), Goal::of_path(program, site.path)].concat();
        let mut evaluation = Evaluation::new(program, Inputs::ordinary());
        evaluation.set_iteration(id, 1);
        let may_change = |term| terms.is_input(term) || matches!(terms.expr(term), Expr::Outcome(_));
        evaluation.solve(&goals, &may_change).then_some(())?;
        let witness = self.witness(&mut evaluation, &[program.condition(site.path)]);
        Some(LostSum { assignment: site.node, combined: combined.node, witness })
    }

    fn lost_sum(&self, id: LoopId, carried: &Carried<'u>) -> Option<LostSum<'u>> {
        let (program, terms, repeat) = (self.program, &self.program.terms, self.program.loop_at(id));
        if terms.value(carried.initial) != Some(0)
            || terms.within(carried.next) != Some(id)
            || !self.influence(carried.next).has(Influence::DATA)
        {
            return None;
        }
        let assignment = carried.plain_assignment()?;
        let is_carried = |term: Term| matches!(terms.expr(term), Expr::Carried(own, _) if own == id);
        let uses = |value: Term, wanted: Term| program.below([value], is_carried).contains(&wanted);
        let value_of = |event: &Event<'u>| match event.action {
            Action::Access(access) => access.value,
            Action::Exchange(exchange) => Some(exchange.value),
            _ => None,
        };
        // A value that the loop itself uses is a temporary that was declared too early.
        let is_used_inside = program.events[repeat.events.clone()]
            .iter()
            .filter_map(value_of)
            .any(|value| uses(value, carried.term) || uses(value, carried.next));
        let is_read = repeat.carried.iter().any(|other| {
            uses(other.next, carried.term) || other.term != carried.term && uses(other.next, carried.next)
        });
        let combines = |event: &&Event<'u>| {
            let is_among_threads = match event.action {
                Action::Access(access) => {
                    access.kind == AccessKind::Atomic && !access.replaces || may_be_shared(program, access.address)
                }
                _ => true,
            };
            is_among_threads && value_of(event).is_some_and(|value| uses(value, carried.term))
        };
        let combined =
            program.events[repeat.events.end..].iter().find(combines).filter(|_| !is_read && !is_used_inside)?;
        let goals = [self.likely_launch(), Goal::of_path(program, repeat.repeats?)].concat();
        let mut evaluation = Evaluation::new(program, Inputs::ordinary());
        evaluation.set_iteration(id, 1);
        evaluation.solve(&goals, &|term| terms.is_input(term)).then_some(())?;
        let witness = self.witness(&mut evaluation, &[program.condition(repeat.repeats?)]);
        Some(LostSum { assignment, combined: combined.site.node, witness })
    }
}
