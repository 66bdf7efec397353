use crate::support::trace_of;
use tooling_core::analysis::{Barrier, Reason, Trace};
use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::Launch;
use tooling_core::{Check, Context, Meta};

pub(crate) struct ShuffleMask;

fn with_full_mask<'t, 'u>(trace: &'t Trace<'u>) -> impl Iterator<Item = &'t Barrier<'u>> {
    let is_full = |mask| {
        Some(trace.affine(mask))
            .is_some_and(|mask| mask.rest.is_empty() && mask.thread == [0; 3] && mask.constant as u32 == u32::MAX)
    };
    trace.barriers().filter(move |barrier| barrier.mask.is_some_and(is_full))
}

fn check_launch(launch: Launch<'_>, cx: &mut Context<'_>) -> Option<()> {
    let threads = launch.block()?.total().filter(|threads| threads % 32 != 0)?;
    let trace = Trace::of(launch.kernel()?.decl())?;
    let operation = with_full_mask(&trace).find(|barrier| trace.conditions(barrier.site).is_empty())?.site.node;
    cx.report(
        launch.node(),
        format!(
            "a block of {threads} threads leaves its last warp incomplete, but the kernel names all 32 lanes in a mask"
        ),
    )
    .note(operation, "the full mask is here");
    Some(())
}

impl Check for ShuffleMask {
    fn meta(&self) -> Meta {
        Meta::new("gpu-shuffle-mask", include_str!("shuffle_mask.md")).on(Kind::FUNCTIONS).on(&[Kind::Call]).opt_in()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        Launch::cast(node).and_then(|launch| check_launch(launch, cx));
        let Some(trace) = trace_of(node) else { return };
        for barrier in with_full_mask(&trace) {
            let conditions = trace.conditions(barrier.site);
            if let Some(condition) = conditions.iter().find(|condition| {
                condition.reason != Reason::BalancedBranch && trace.splits(condition, barrier.site, Some(32))
            }) {
                let path = trace.path_from(condition, barrier.site);
                let finding = cx.report(path[0], "the mask names all 32 lanes, but only some lanes of a warp get here");
                finding.note(condition.node, "this condition splits a warp");
                path.get(1).map(|_| finding.note(barrier.site.node, "the full mask is here"));
            }
        }
    }
}
