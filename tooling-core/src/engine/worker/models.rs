//! Showing each model of a unit to the checks, and recording their verdicts.

use super::variants::Variants;
use crate::analysis::{Explored, Model, Results, SolverUse, explore, explore_from};
use crate::check::Fact;
use crate::check::record::Recorder;
use crate::syntax::ast::{Decl, Node};
use crate::{Check, Confidence, Context, Meta, Outcome, Verdict};
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where models start.
#[derive(Clone, Copy)]
pub(super) enum Scope<'s, 'u> {
    /// In the functions below the roots of one unit.
    Unit(&'s [Node<'u>]),
    /// In some functions whose unit is linked with others.
    Linked(&'s [Decl<'u>]),
}

/// Gives each model to the checks that want it. Returns the facts about kernels, and about the calls that were followed.
pub(super) fn ask_models<'u>(
    scope: Scope<'_, 'u>,
    mut variants: Variants<'u>,
    analyses: &Results<'u>,
    checks: &[Arc<dyn Check>],
    metas: &[Meta],
    contexts: &mut [Context<'_>],
    spent: &mut [Duration],
) -> Vec<Fact> {
    if !metas.iter().any(|meta| meta.wants_hosts) {
        return Vec::new();
    }
    let mut recorder = Recorder::default();
    if let Scope::Unit(roots) = scope {
        recorder.add_definitions(roots);
    }
    let mut differing = FxHashSet::default();
    let with_kernels = metas.iter().any(|meta| meta.wants_kernels);
    let mut visit = |model: Model<'_, 'u>, key: &str| {
        let start = &if matches!(scope, Scope::Linked(_)) { Fact::start_when_linked(key) } else { key.to_owned() };
        let mut differs = None;
        match model {
            Model::Host(host) => recorder.add_launches(host, start),
            Model::Kernel(kernel) => {
                differs = variants.differs_on_device(kernel);
                // Nothing is proved of it here, but for its first launch the solver's counterexamples are worth their time.
                kernel.solver_use.set(match differs {
                    None => SolverUse::Proofs,
                    Some(_) if differing.insert(kernel.kernel.pattern()) => SolverUse::Counterexamples,
                    Some(_) => SolverUse::None,
                });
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
                (_, Some(Verdict { reason: Some(reason), .. })) => {
                    context.leave_unknown(function, differs.unwrap_or(&reason))
                }
                _ => {}
            }
            context.start = None;
            spent[index] += began.elapsed();
        }
    };
    let Explored { covered, followed } = match scope {
        Scope::Unit(roots) => explore(roots, with_kernels, &mut visit),
        Scope::Linked(starts) => explore_from(starts, with_kernels, &mut visit),
    };
    contexts.iter_mut().for_each(|context| context.start = None);
    for (function, reason) in analyses.abandoned.borrow().iter() {
        recorder.of(*function, None).into_iter().for_each(|record| record.gap = Some(reason.to_string()));
    }
    let followed = followed.into_iter().map(|(function, symbol)| Fact::followed(function, &symbol));
    covered.into_iter().map(Fact::covered).chain(followed).chain(recorder.into_facts()).collect()
}
