//! Does a guard let in one item more than the code has counted?
//!
//! A size that is divided and rounded up is a number of items, so `(n - 1) / 1024 + 1` rounds says that there are `n`. An
//! index that starts at 0 under `if (i <= n)` then reaches an item that does not exist. The solver gives the thread and the
//! iteration, and the access is evaluated for them.

use super::bounds::{Limit, StrayAccess};
use super::buffer_name;
use crate::analysis::encode::ThreadId;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, EventId, Expr, Influence, Linear, Site, Term};
use crate::analysis::prove::{Prover, Suspect};
use crate::analysis::search::{Evaluation, Inputs};
use crate::analysis::simulate::Thread;
use crate::base::confidence::Confidence;
use crate::ir::{BinaryOp, UnaryOp};
use gpu_model::logic::Int;
use rustc_hash::FxHashSet;

/// The test `index <= limit`.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct InclusiveGuard {
    test: Term,
    pub(in crate::analysis) index: Term,
    pub(in crate::analysis) limit: Term,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    /// The guards of an access that let its own index equal an argument.
    pub(in crate::analysis) fn inclusive_guards(&self, site: Site<'u>, address: Term) -> Vec<InclusiveGuard> {
        let (program, terms) = (self.program, &self.program.terms);
        let as_guard = |test| {
            let Expr::Unary(UnaryOp::Not, denied) = terms.expr(test) else { return None };
            let Expr::Binary(BinaryOp::Less, limit, index) = terms.expr(denied) else { return None };
            let is_limit = |argument: &Term| {
                terms.bare(*argument) == terms.bare(limit)
                    || terms.value(limit).is_some() && terms.value(limit) == terms.value(*argument)
            };
            let is_guard = self.influence(index).has(Influence::THREAD)
                && !terms.varies(limit)
                && self.arguments.iter().any(is_limit)
                && program.below([address], |term| !terms.varies(term)).contains(&terms.bare(index));
            is_guard.then_some(InclusiveGuard { test, index, limit })
        };
        terms.conjuncts(program.condition(site.path)).into_iter().filter_map(as_guard).collect()
    }

    /// Whether the grid, an argument or a loop's bound is a size that is divided and rounded up.
    fn is_rounded_up(&self, size: Term) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let loop_tests = self.loops().filter_map(|id| program.loop_at(id).repeats).map(|path| program.condition(path));
        let counts = self.launch.grid.into_iter().chain(self.arguments.iter().copied()).chain(loop_tests);
        let parts = program.below(counts, |term| terms.is_input(term));
        parts.iter().any(|part| {
            let Expr::Binary(BinaryOp::Div, dividend, divisor) = terms.expr(*part) else { return false };
            let added = Linear::of(program, dividend).plus(&Linear::of(program, size), -1);
            let looks_at_rest = |other: &Term| terms.expr(*other) == Expr::Binary(BinaryOp::Rem, dividend, divisor);
            added == Linear::number(-1)
                || added == Linear::of(program, divisor).plus(&Linear::number(1), -1)
                || added == Linear::default() && parts.iter().any(looks_at_rest)
        })
    }

    /// One for each guard that has no finding yet.
    pub(super) fn add_items_past_count(&self, prover: &mut Prover<'_, 'p, 'u>, found: &mut Vec<StrayAccess<'u>>) {
        let mut tried = FxHashSet::default();
        for (id, site, access) in self.accesses() {
            let is_settled = |known: &StrayAccess<'u>| known.witness.confidence > Confidence::Low;
            if found.iter().any(|known| is_settled(known) && !matches!(known.limit, Limit::Count)) {
                return;
            }
            let is_unsized = |root| {
                self.program.is_global_memory(root)
                    && self.program.object_at(root).is_none_or(|own| self.program.object(own).bytes.is_none())
            };
            if !self.program.roots(access.address).into_iter().all(is_unsized)
                || self.control(site).has(Influence::DATA | Influence::LOST)
            {
                continue;
            }
            for guard in self.inclusive_guards(site, access.address) {
                if tried.insert(guard.test)
                    && self.is_rounded_up(guard.limit)
                    && let Some(fault) = self.item_at_limit(prover, id, access, guard)
                {
                    found.retain(is_settled);
                    found.push(fault);
                }
            }
        }
    }

    fn item_at_limit(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        id: EventId,
        access: &Access,
        guard: InclusiveGuard,
    ) -> Option<StrayAccess<'u>> {
        let site = self.program.event(id).site;
        self.need_premises(prover);
        let instance = *prover.encoder.instances(site, ThreadId::FIRST).last()?;
        let [index, limit] = [guard.index, guard.limit].map(|term| prover.encoder.value(term, instance.view));
        let logic = &mut prover.encoder.logic;
        let parts = [logic.equal(index, limit), logic.less(Int::ONE, limit), instance.reached];
        let suspect = Suspect { violation: logic.all(parts), views: vec![instance.view] };
        let model = self.small_solution(prover, &suspect, &self.shapes().into_iter().next().unwrap_or_default())?;
        let launch = self.evaluation_of(prover, &model, Inputs::ordinary(), &self.likely_launch())?;
        let (thread, mut last) = self.thread_of_solution(prover, &model, instance.view, launch.inputs().clone())?;
        // Items that are numbered from 1 rightly end at the count.
        let at_start = |indices: [i64; 3], of_axis: fn(usize) -> Influence| {
            [0, 1, 2].map(|axis| if self.influence(guard.index).has(of_axis(axis)) { 0 } else { indices[axis] })
        };
        let (block, index) = (at_start(thread.block, Influence::block), at_start(thread.index, Influence::thread));
        let mut first = self.as_thread(launch.inputs().clone(), Thread { block, index });
        let count = last.exact(guard.limit)?;
        let has_item = |view: &mut Evaluation<'p, 'u>, item| {
            view.exact(guard.index) == Some(item) && view.holds(self.program.condition(site.path))
        };
        (has_item(&mut first, 0) && has_item(&mut last, count) && !self.knows_of_last(guard)).then(|| StrayAccess {
            site,
            thread,
            is_write: access.kind.writes(),
            name: buffer_name(site.node).unwrap_or_else(|| site.node.text()),
            index: count as i64,
            length: count as i64,
            limit: Limit::Count,
            count: None,
            witness: self.witness(&mut last, &self.terms_of(id)),
        })
    }

    /// Whether the kernel treats the item at the count apart, as where one buffer has the `n + 1` ends of `n` rows.
    fn knows_of_last(&self, guard: InclusiveGuard) -> bool {
        let (program, terms) = (self.program, &self.program.terms);
        let is_about_last = |test: Term| {
            [BinaryOp::Less, BinaryOp::Equal]
                .into_iter()
                .any(|op| terms.expr(test) == Expr::Binary(op, guard.index, guard.limit))
                || terms.expr(test) == Expr::Binary(BinaryOp::Equal, guard.limit, guard.index)
        };
        self.accesses().any(|(id, site, access)| {
            terms.conjuncts(program.condition(site.path)).contains(&guard.test)
                && program
                    .below(self.terms_of(id).into_iter().chain(access.value), |_| false)
                    .into_iter()
                    .any(is_about_last)
        })
    }
}
