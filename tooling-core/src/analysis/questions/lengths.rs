//! Overruns that the kernel's own text shows, where runs see no buffer's size.
//!
//! Under `if (i < t.numel())`, `data[i + 1]` passes the tensor's end for the last `i`. In `x = in[i]; if (i < n) out[i] = x;`
//! the guard says that some threads have no item, and they read one. A variable that is no array has no events, so a
//! loop that walks past its end is evaluated here.

use super::bounds::{Limit, StrayAccess};
use super::{buffer_name, integer_inputs};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{
    Access, AccessKind, Action, EventId, Expr, Influence, Linear, ObjectKind, Property, Site, Term, Usage, Use,
};
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::simulate::Thread;
use crate::ir::Sort;
use crate::syntax::ast::Operator;

impl<'u> KernelModel<'_, 'u> {
    /// Adds those at places that have none yet.
    pub(super) fn add_evident_overruns(&self, found: &mut Vec<StrayAccess<'u>>) {
        let is_new = |found: &[StrayAccess<'u>], site: Site<'u>| found.iter().all(|known| known.site.node != site.node);
        for (id, site, access) in self.accesses() {
            if is_new(found, site) {
                found.extend(
                    self.overrun_by_last_item(id, site, access).or_else(|| self.read_before_guard(id, site, access)),
                );
            }
        }
        for used in self.uses() {
            if is_new(found, used.site) {
                found.extend(self.overrun_of_variable(used));
            }
        }
    }

    fn overrun_of_variable(&self, used: &Use<'u>) -> Option<StrayAccess<'u>> {
        let (program, terms, site) = (self.program, &self.program.terms, used.site);
        let Usage::Element { bytes, .. } = used.usage else { return None };
        let object = program.object(program.object_of(used.term)?);
        let (size, bytes) = (terms.value(object.bytes?)?, terms.value(bytes).filter(|bytes| *bytes > 0)?);
        let (variable, start) = (object.kind.variable()?, program.root(used.term)?);
        let mut view = Evaluation::new(program, Inputs::ordinary());
        let offset = self.in_some_iteration(&mut view, site, used.term, |view| {
            Some((view.exact(used.term)? - view.exact(start)?) as i64).filter(|offset| offset + bytes > size)
        })?;
        // The tests that have no part in the address must let some thread get there.
        let goals = [self.likely_launch(), Goal::of_path(program, site.path)].concat();
        view.solve(&goals, &|term| terms.is_input(term) || matches!(terms.expr(term), Expr::Outcome(_)))
            .then_some(())?;
        Some(StrayAccess {
            site,
            thread: Thread { block: [0; 3], index: [0; 3] },
            is_write: site.node.user().is_some_and(|(user, _)| user.operator() == Some(Operator::Assign)),
            name: variable.name().to_owned(),
            index: offset / bytes,
            length: size / bytes,
            limit: Limit::Object(object.kind),
            count: None,
            witness: self.witness(&mut view, &[]),
        })
    }

    /// A read of the thread's own item, whose value is used only behind a guard on that item.
    fn read_before_guard(&self, id: EventId, site: Site<'u>, read: &Access) -> Option<StrayAccess<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let is_unsized = |root| {
            program.is_global_memory(root)
                && program.object_at(root).is_none_or(|own| program.object(own).bytes.is_none())
        };
        if read.kind != AccessKind::Read
            || !self.is_entry()
            || site.within.is_some()
            || self.control(site).has(Influence::THREAD | Influence::BLOCK | Influence::DATA | Influence::LOST)
            || !self.influence(read.address).has(Influence::BLOCK)
            || !program.root(read.address).is_some_and(is_unsized)
        {
            return None;
        }
        let is_loaded = |term| terms.expr(term) == Expr::Outcome(id);
        let needs_it = |parts: Vec<Term>| {
            program.below(parts, |term| !self.influence(term).has(Influence::DATA)).into_iter().any(is_loaded)
        };
        let varying = |term| {
            let mut sum = Linear::of(program, term);
            sum.0.retain(|product, _| product.iter().any(|factor| terms.varies(*factor)));
            sum
        };
        let (offset, bytes) = (varying(read.address), terms.value(read.bytes)?);
        let mut later = self.accesses().filter(|(event, ..)| *event > id);
        let guard = later.find_map(|(_, at, _)| {
            let mut guards =
                terms.conjuncts(program.condition(at.path)).into_iter().filter_map(|test| self.guard(test));
            guards.find(|guard| Linear::default().plus(&varying(guard.index), bytes) == offset)
        })?;
        let is_guarded = |at: Site<'u>| terms.conjuncts(program.condition(at.path)).contains(&guard.test);
        let is_used_unguarded = self.events().any(|(_, event)| match event.action {
            Action::Access(other) if !is_guarded(event.site) => {
                needs_it(other.value.into_iter().chain([other.address]).collect())
            }
            Action::Exchange(_) | Action::Collective(_) => true,
            _ => false,
        });
        if is_used_unguarded {
            return None;
        }
        let mut launch = self.solved(Inputs::ordinary(), &[self.likely_launch(), self.grid_goals()].concat())?;
        let [block, index] = [self.launch.grid, self.launch.block].map(|extents| {
            std::array::from_fn(|axis| if axis == guard.axis { launch.number(extents[axis]) - 1 } else { 0 })
        });
        let thread = Thread { block, index };
        let mut last = self.as_thread(launch.inputs().clone(), thread);
        // Only a grid that is computed from the guard's own size shows that there are no more items than that.
        let (of_bound, of_grid) =
            (integer_inputs(program, [guard.bound]), integer_inputs(program, [self.launch.grid[guard.axis]]));
        let is_related =
            self.site.is_none() || !of_bound.is_empty() && of_bound.iter().all(|size| of_grid.contains(size));
        (is_related && last.exact(guard.test) == Some(0) && last.holds(program.condition(site.path))).then(|| {
            StrayAccess {
                site,
                thread,
                is_write: false,
                name: buffer_name(site.node).unwrap_or_else(|| site.node.text()),
                index: last.number(guard.index),
                length: last.number(guard.bound),
                count: None,
                limit: Limit::Guard,
                witness: self.witness(&mut last, &[guard.test]),
            }
        })
    }

    fn overrun_by_last_item(&self, id: EventId, site: Site<'u>, access: &Access) -> Option<StrayAccess<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let object = program.object(program.object_of(access.address)?);
        let ObjectKind::TensorData { tensor, element_bytes: element_bytes @ 1.., .. } = object.kind else {
            return None;
        };
        let length = terms.find(Expr::Property(Property::Length, tensor, Term::FALSE), Sort::LONG)?;
        let own = self.terms_of(id);
        if own.iter().any(|term| self.influence(*term).has(Influence::DATA | Influence::LOST))
            || integer_inputs(program, own.iter().copied()) != [length]
        {
            return None;
        }
        let mut launch = self.solved(Inputs::ordinary(), &self.likely_launch())?;
        let (items, threads) = (launch.number(length), launch.number(self.launch.block[0]).max(1));
        let thread = Thread { block: [(items - 1) / threads, 0, 0], index: [(items - 1) % threads, 0, 0] };
        let mut last = self.as_thread(launch.inputs().clone(), thread);
        let index =
            (last.exact(access.address)? - last.exact(program.root(access.address)?)?) / i128::from(element_bytes);
        let is_launched = items > 0 && thread.block[0] < launch.number(self.launch.grid[0]);
        (is_launched && index >= items.into() && last.holds(program.condition(site.path))).then(|| StrayAccess {
            site,
            thread,
            is_write: access.kind.writes(),
            name: buffer_name(site.node).unwrap_or_else(|| site.node.text()),
            index: index as i64,
            length: items,
            count: None,
            limit: Limit::Object(object.kind),
            witness: self.witness(&mut last, &own),
        })
    }
}
