use crate::support::trace_of;
use tooling_core::analysis::{Access, AccessKind, Race, Trace};
use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::ExecutionSpace;
use tooling_core::{Check, Context, Meta};

pub(crate) struct SharedMemoryRace;

fn noun(access: &Access<'_>) -> &'static str {
    match access.kind {
        AccessKind::Read => "read",
        AccessKind::Atomic => "atomic update",
        AccessKind::Collective => "collective's use",
        _ => "write",
    }
}

fn report<'u>(race: &Race<'u>, trace: &Trace<'u>, cx: &mut Context<'_>) {
    if race.first.kind == AccessKind::Update && race.threads.is_none() {
        let name = race.first.object.name();
        cx.report(
            race.first.site.node,
            format!("threads whose data picks the same element of shared '{name}' race on this update; use atomicAdd"),
        );
        return;
    }
    // The barrier is missing from the innermost function that holds both accesses.
    let (first, second) = (trace.path(race.first.site), trace.path(race.second.site));
    let shared_calls =
        first.iter().zip(&second).take_while(|(a, b)| a == b).count().min(first.len().min(second.len()) - 1);
    let (earlier, later, name) = (noun(&race.first), noun(&race.second), race.second.object.name());
    let when = if race.next_iteration { " in the iteration before" } else { "" };
    let cure = if race.within_warp { "no __syncwarp() or barrier" } else { "no barrier" };
    let finding = cx.report(
        second[shared_calls],
        format!(
            "this {later} of shared '{name}' races with another thread's {earlier}{when}; {cure} lies between them"
        ),
    );
    let by = |which: usize| {
        race.threads
            .map(|threads| threads[which])
            .map(|[x, y, z]| format!(", by thread ({x}, {y}, {z}) for example"))
            .unwrap_or_default()
    };
    finding.note(race.first.site.node, format!("the earlier {earlier}{}", by(0)));
    if first.len() > shared_calls + 1 {
        finding.note(first[shared_calls], "which this call makes");
    }
    finding.note(race.second.site.node, format!("the later {later}{}", by(1)));
    if let (Some(call), Some(function)) =
        (second.first().filter(|_| shared_calls > 0), second[0].function().and_then(Node::callable))
    {
        finding.note(*call, format!("reached from '{}' here", function.display_name()));
    }
}

impl Check for SharedMemoryRace {
    fn meta(&self) -> Meta {
        Meta::new("gpu-shared-memory-race", include_str!("shared_memory_race.md")).on(Kind::FUNCTIONS)
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        // A device function with no barrier may be meant for one thread or one warp; its callers show which.
        let is_for_a_block = |trace: &Trace<'_>| {
            function.execution_space() == ExecutionSpace::Kernel
                || trace.barriers().any(|barrier| barrier.mask.is_none())
        };
        if let Some(trace) = trace_of(function).filter(|trace| is_for_a_block(trace)) {
            trace.races().iter().for_each(|race| report(race, &trace, cx));
        }
    }
}
