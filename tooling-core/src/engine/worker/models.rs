//! Showing each model of a unit to the checks, and recording their verdicts.

use super::variants::Variants;
use crate::analysis::{Explored, Model, explore};
use crate::check::Fact;
use crate::check::record::{OUTSIDE_CALLS, Recorder};
use crate::syntax::ast::Node;
use crate::{Check, Confidence, Context, Meta, Outcome, Verdict};
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Gives each model to the checks that want it. Returns the facts that tell other units which functions it calls.
pub(super) fn ask_models<'u>(
    roots: &[Node<'u>],
    checks: &[Arc<dyn Check>],
    metas: &[Meta],
    contexts: &mut [Context<'_>],
    spent: &mut [Duration],
    recorder: &mut Recorder,
) -> Vec<Fact> {
    if !metas.iter().any(|meta| meta.wants_hosts) {
        return Vec::new();
    }
    recorder.add_definitions(roots);
    let (mut variants, mut differing) = (Variants::default(), FxHashSet::default());
    let with_kernels = metas.iter().any(|meta| meta.wants_kernels);
    let Explored { covered, called_outside } = explore(roots, with_kernels, &mut |model, start| {
        let mut differs = None;
        match model {
            Model::Host(host) => recorder.add_launches(host, start),
            Model::Kernel(kernel) => {
                differs = variants.differs_on_device(kernel);
                // Nothing is proved of it here, but for its first launch the solver's counterexamples are worth their time.
                kernel.skips_proofs.set(differs.is_some() && !differing.insert(kernel.kernel.pattern()));
            }
        }
        for index in (0..checks.len()).filter(|index| metas[*index].wants_hosts) {
            let (context, began) = (&mut contexts[index], Instant::now());
            (context.start, context.verdict, context.depends_on_barriers) = (Some(start.to_owned()), None, false);
            let earlier = context.findings.len();
            let function = match model {
                Model::Host(host) => {
                    checks[index].visit_host(host, context);
                    host.function
                }
                Model::Kernel(kernel) => {
                    checks[index].visit_kernel(kernel, context);
                    variants.lower_confidence(kernel, &mut context.findings[earlier..], context.depends_on_barriers);
                    kernel.kernel
                }
            };
            let is_shown =
                |finding: &crate::Finding| finding.confidence > Confidence::Low && !finding.origin.is_in_library;
            let verdict = if context.findings[earlier..].iter().any(is_shown) {
                Some(Verdict::FOUND)
            } else {
                context.verdict.take()
            };
            match (model, verdict) {
                (Model::Kernel(_), Some(verdict)) if let Some(record) = recorder.of(function, Some(start)) => {
                    record.differs_on_device = record.differs_on_device.take().max(differs.map(str::to_owned));
                    record.is_seen_on_device |= function.unit().arch().is_some();
                    // What a host job says of other text or other warps than a GPU has is left to the device jobs.
                    if differs.is_none() || verdict.status == Outcome::Found {
                        record.answer(metas[index].name(), verdict);
                    }
                }
                (_, Some(Verdict { reason: Some(reason), .. })) => context.leave_unknown(function, &reason),
                _ => {}
            }
            context.start = None;
            spent[index] += began.elapsed();
        }
    });
    contexts.iter_mut().for_each(|context| context.start = None);
    let outside = called_outside.into_iter().map(|key| Fact { check: OUTSIDE_CALLS.to_owned(), ..Fact::covered(key) });
    covered.into_iter().map(Fact::covered).chain(outside).collect()
}
