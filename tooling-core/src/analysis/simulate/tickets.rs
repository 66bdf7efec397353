//! The idiom in which each block draws a ticket from an atomic counter, and the one with the last finishes the work.
//!
//! A run gives the last ticket to the last of its blocks. What happens before a block's ticket is then over for the work
//! after a later one. So in `part[b * 256 + t] = x; if (t == 0) ticket = atomicAdd(count, 1);` only the stores of the first
//! warp are over when the last block reads `part`. A barrier before the `if` would order them all.

use super::conflicts::Stamp;
use super::values::Lanes;
use super::vectors::Numbers;
use super::{Active, Simulation};
use crate::analysis::program::{AccessKind, Action, EventId, Expr, Influence, Influences, Mark, Program, Term};
use crate::analysis::search::Taint;
use crate::ir::BinaryOp;

/// The atomic operation that may draw a ticket, and the numbers that a result like its own is compared with.
pub(super) struct Counter {
    event: EventId,
    compared: Vec<Term>,
}

impl Counter {
    pub(super) fn find(program: &Program<'_>, start: Mark, influences: &Influences) -> Option<Self> {
        let terms = &program.terms;
        let is_counter = |index: &usize| {
            let event = &program.events[*index];
            let Action::Access(access) = event.action else { return false };
            access.kind == AccessKind::Atomic
                && !terms.varies(access.address)
                && program.roots(access.address).into_iter().all(|root| program.is_global_memory(root))
                && event.site.within.is_none_or(|id| id.index() < start.loops)
        };
        let event = EventId::new((start.events..program.events.len()).rfind(is_counter)?);
        let is_drawn = |term| influences.of(program, term).has(Influence::SCHEDULE | Influence::DATA);
        let compared = (start.terms..terms.count()).filter_map(|index| match terms.expr(Term::new(index)) {
            Expr::Binary(BinaryOp::Equal, a, b) if is_drawn(a) && !terms.varies(b) => Some(b),
            Expr::Binary(BinaryOp::Equal, a, b) if is_drawn(b) && !terms.varies(a) => Some(a),
            _ => None,
        });
        Some(Self { event, compared: compared.collect() })
    }
}

/// What a block had done when it drew its ticket.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    /// The last execution before the block's latest barrier, and the last before the ticket.
    barrier_at: u32,
    drawn_at: u32,
    warp: usize,
}

impl Simulation<'_, '_> {
    /// The result of an atomic operation, if one thread of the block draws a ticket with it.
    pub(super) fn draw_ticket(&mut self, id: EventId, active: &Active) -> Option<Lanes> {
        let counter = self.plan.counter.as_ref().filter(|counter| counter.event == id && active.mask.len() == 1)?;
        let last = self.scenario.grid.iter().fold(1i64, |blocks, extent| blocks.saturating_mul(*extent)) - 1;
        if last < 1 || !counter.compared.iter().any(|number| self.fixed.number(*number) == last) {
            return None;
        }
        let (barrier_at, drawn_at) = self.history.positions();
        let warp = active.mask.lanes().next()? / self.limits.warp_size;
        self.tickets.insert(self.block, Ticket { barrier_at, drawn_at, warp });
        let number = if self.block + 1 == self.scenario.blocks.len() { last } else { self.block as i64 };
        Some(Lanes::exactly(Numbers::uniform(number)).tainted(Taint::SCHEDULE))
    }

    /// Whether an access of another block is before its ticket, for the running block after its own. `None` if they have
    /// no tickets, or if the access follows its ticket in program order.
    pub(super) fn ticket_orders(&self, earlier: Stamp) -> Option<bool> {
        let block = self.history.execution(earlier.execution).block;
        let ticket =
            self.tickets.get(&block).filter(|_| block != self.block && self.tickets.contains_key(&self.block))?;
        (earlier.execution <= ticket.drawn_at).then(|| {
            earlier.execution <= ticket.barrier_at || usize::from(earlier.lane) / self.limits.warp_size == ticket.warp
        })
    }
}
