//! Reporting an operation that only some threads make.

use super::witness::{explain, thread_name};
use tooling_core::Context;
use tooling_core::analysis::model::{KernelModel, Split};

/// Reports in the function that has the condition, since that is where the mistake is.
pub(crate) fn report_split<'u>(kernel: &KernelModel<'_, 'u>, split: &Split<'u>, message: &str, cx: &mut Context<'_>) {
    let path = kernel.program.trail_from(split.decision.frame, split.site);
    let finding = cx.report(path[0].node, message);
    let threads =
        format!("{} gets past this condition, and {} does not", thread_name(split.present), thread_name(split.absent));
    finding.note(split.decision.condition, threads);
    if path.len() > 1 {
        finding.note(super::witness::place(kernel.program, split.site), "the call gets here");
    }
    explain(finding, kernel, &split.witness, None);
}
