//! Barriers that only some threads of a block reach.

use super::trace_of;
use tooling_core::Context;
use tooling_core::analysis::Reason;
use tooling_core::ast::Node;

/// Reports each barrier of the block that is under a condition of one of the kinds that splits the block.
pub(crate) fn report_divergent(
    function: Node<'_>,
    reasons: &[Reason],
    message: impl Fn(Reason) -> &'static str,
    cx: &mut Context<'_>,
) {
    let Some(trace) = trace_of(function) else { return };
    let mut reported = Vec::new();
    for barrier in trace.barriers().filter(|barrier| barrier.mask.is_none()) {
        let conditions = trace.conditions(barrier.site);
        let Some(condition) = conditions
            .iter()
            .rev()
            .find(|condition| reasons.contains(&condition.reason) && trace.splits(condition, barrier.site, None))
        else {
            continue;
        };
        let path = trace.path_from(condition, barrier.site);
        if !reported.contains(&path[0]) {
            reported.push(path[0]);
            let finding = cx.report(path[0], message(condition.reason));
            finding.note(condition.node, "this condition depends on the thread index");
            if path.len() > 1 {
                finding.note(barrier.site.node, "the call reaches this barrier");
            }
        }
    }
}
