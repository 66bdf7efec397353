//! Byte counts that wrap before the host allocates, copies or fills with them.

use super::{Fate, Overflow, products_in, smallest, unwrapped};
use crate::analysis::host::HostModel;
use crate::analysis::program::{Expr, Influence, Site, Term, Usage};
use crate::analysis::questions::integer_inputs;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::ir::BinaryOp;
use gpu_model::effects::{Arg, Effect};
use rustc_hash::FxHashMap;

impl<'u> HostModel<'_, 'u> {
    /// Whether a value is among the sizes that a new tensor is given.
    fn is_in_shape(&self, site: Site<'u>) -> bool {
        self.program.tensors.values().any(|made| made.sizes.is_some() && made.node.contains(site.node))
    }

    /// The byte counts of device memory, and the sizes of new tensors, in which two run-time sizes are multiplied in 32 bits.
    pub fn overflows(&self) -> Vec<Overflow<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let mut found: Vec<Overflow<'u>> = Vec::new();
        let is_for_device = |effect| {
            matches!(effect, Some(Effect::Copy | Effect::Fill))
                || matches!(effect, Some(Effect::Allocate(allocator)) if allocator.is_gpus())
        };
        let bytes = self.calls().filter(|(_, call)| is_for_device(call.effect()));
        let mut sums: Vec<(Site<'u>, Term, Fate)> = Vec::new();
        for (call_site, call) in bytes {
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
            sums.extend(narrow.map(|sum| (call_site, sum, Fate::ByteCount)));
        }
        let is_of_tensors = |term| {
            let inputs = program.inputs_of([term]);
            inputs.len() > 1 && inputs.into_iter().all(|input| program.is_of_tensor(input))
        };
        let widened = self.uses().iter().filter(|used| used.usage == Usage::Widened && self.is_in_shape(used.site));
        sums.extend(widened.filter(|used| is_of_tensors(used.term)).map(|used| (used.site, used.term, Fate::Widened)));
        let mut arrivals = FxHashMap::default();
        for (call_site, sum, fate) in sums {
            for product in products_in(program, sum) {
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
                    // The search for the path changes few inputs, so it is not worth making where the product fits.
                    if unwrapped(&mut evaluation, product.term).is_some_and(|value| value <= product.limit) {
                        return None;
                    }
                    let reach = || {
                        let is_reached = evaluation.solve(&Goal::of_path(program, call_site.path), &|_| true);
                        is_reached.then(|| evaluation.inputs().clone())
                    };
                    let inputs = arrivals.entry((call_site.path, scale)).or_insert_with(reach).clone()?;
                    let mut evaluation = Evaluation::new(program, inputs);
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
                    fate,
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
