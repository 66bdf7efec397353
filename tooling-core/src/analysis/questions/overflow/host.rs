//! Byte counts that wrap before the host allocates, copies or fills with them.

use super::{Fate, Overflow, products_in, smallest, unwrapped};
use crate::analysis::host::HostModel;
use crate::analysis::program::{Expr, Influence, Usage};
use crate::analysis::questions::integer_inputs;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::effects::{Arg, Effect};
use crate::ir::BinaryOp;

impl<'u> HostModel<'_, 'u> {
    /// The byte counts of device memory in which two run-time sizes are multiplied in 32 bits.
    pub fn overflows(&self) -> Vec<Overflow<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let mut found: Vec<Overflow<'u>> = Vec::new();
        let is_for_device = |effect| {
            matches!(effect, Some(Effect::Copy | Effect::Fill))
                || matches!(effect, Some(Effect::Allocate(allocator)) if allocator.is_gpus())
        };
        for (call_site, call) in self.calls().filter(|(_, call)| is_for_device(call.effect())) {
            let is_factor = |term| {
                !matches!(terms.expr(term), Expr::Binary(BinaryOp::Mul | BinaryOp::Add, ..))
                    || terms.sort(term).bits() == 32
            };
            let narrow = program.below(call.argument(Arg::Bytes), is_factor).into_iter().filter_map(|term| match terms
                .expr(term)
            {
                Expr::Convert(inner) => Some(inner),
                _ => None,
            });
            for product in narrow.flat_map(|sum| products_in(program, sum)) {
                let sites = || {
                    self.uses()
                        .iter()
                        .filter(|used| used.term == product.term && used.usage == Usage::Product)
                        .map(|used| used.site)
                };
                let Some(site) = sites().find(|site| call_site.node.contains(site.node)).or_else(|| sites().next())
                else {
                    continue;
                };
                let has_two_sizes = terms
                    .expr(product.term)
                    .operands()
                    .into_iter()
                    .flatten()
                    .all(|factor| terms.value(factor).is_none());
                if !has_two_sizes || found.iter().any(|known| known.site.node.contains(site.node)) {
                    continue;
                }
                let wrap = smallest(|scale| {
                    let mut evaluation = Evaluation::new(program, Inputs::all(scale));
                    if !evaluation.solve(&Goal::of_path(program, call_site.path), &|_| true) {
                        return None;
                    }
                    let value = unwrapped(&mut evaluation, product.term).filter(|value| *value > product.limit)?;
                    Some((evaluation, value))
                });
                let Some((mut evaluation, value)) = wrap else { continue };
                // A size that is read from a file or from the device is often known to be small.
                let is_unsure = integer_inputs(program, [product.term]).iter().any(|input| !terms.is_given(*input));
                let is_direct = call_site.node.contains(site.node);
                let inner = products_in(program, product.term)
                    .into_iter()
                    .flat_map(|inner| self.uses().iter().filter(move |used| used.term == inner.term));
                found.push(Overflow {
                    site,
                    fate: Fate::ByteCount,
                    used: call_site,
                    to_widen: inner
                        .filter(|used| is_direct && used.usage == Usage::Product && site.node.contains(used.site.node))
                        .map(|used| used.site.node)
                        .collect(),
                    cause: Influence::default(),
                    value,
                    limit: product.limit,
                    element_bytes: None,
                    thread: None,
                    witness: self.witness(&mut evaluation, site, &[product.term]).low_confidence_if(is_unsure),
                });
            }
        }
        found
    }
}
