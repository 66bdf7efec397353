//! Reporting a race, in shared or in global memory.

use super::barrier_fix::barrier_between;
use super::witness::{explain, note_calls, thread_name, trail};
use tooling_core::analysis::model::{AccessKind, DataRace, KernelModel, Lacks, Memory, Party};
use tooling_core::{Context, Picture, Touch};

fn noun(party: &Party<'_>) -> &'static str {
    match party.kind {
        AccessKind::Read if party.is_async => "asynchronous read",
        _ if party.is_async => "asynchronous copy",
        AccessKind::Read => "read",
        AccessKind::Atomic => "atomic update",
        AccessKind::Collective => "collective's use",
        _ => "write",
    }
}

fn message(race: &DataRace<'_>, memory: Memory) -> String {
    let name = format!("{}'{}'", if memory == Memory::Shared { "shared " } else { "" }, race.name);
    match race.lacks {
        Lacks::WaitBeforeExit => {
            return format!(
                "this {} is of another block's {name}, and that block may have ended; add a barrier of the cluster after it",
                noun(&race.second)
            );
        }
        Lacks::WiderScope => {
            return format!(
                "threads of different blocks race on {name}, since this operation is atomic only within a block"
            );
        }
        Lacks::WaitForCopy => {
            return format!(
                "this {} of {name} races with {}, which no wait has ended",
                noun(&race.second),
                if race.first.is_async {
                    format!("an {}", noun(&race.first))
                } else {
                    "an earlier access, as it is a copy".to_owned()
                }
            );
        }
        Lacks::ProxyFence => {
            return format!(
                "this asynchronous read of {name} may miss an earlier write; the writer needs fence.proxy.async after it"
            );
        }
        Lacks::BarrierBeforeTicket => {
            return format!(
                "the last block may make this read of {name} before another block's {}; add a barrier before that block counts itself as done",
                noun(&race.first)
            );
        }
        Lacks::Barrier => {}
    }
    if race.is_update {
        let who = if race.is_by_data {
            "threads whose data picks the same element"
        } else {
            "threads that have the same element"
        };
        let cure = if race.is_sum { "use atomicAdd" } else { "make it atomic, or leave it to one thread" };
        return format!("{who} of {name} race on this update; {cure}");
    }
    let when = if race.is_across_iterations { " in the iteration before" } else { "" };
    let cure = if race.first.thread.block != race.second.thread.block {
        "they are in different blocks, which no barrier of a block orders"
    } else if race.is_within_warp {
        "no __syncwarp() or barrier lies between them"
    } else {
        "no barrier lies between them"
    };
    format!("this {} of {name} races with another thread's {}{when}; {cure}", noun(&race.second), noun(&race.first))
}

pub(crate) fn report_races(kernel: &KernelModel<'_, '_>, memory: Memory, cx: &mut Context<'_>) {
    for race in cx.faults(kernel.races(memory)) {
        // The barrier is missing from the innermost function that holds both accesses.
        let [first, second] = [&race.first, &race.second].map(|party| trail(kernel.program, party.site));
        let common_calls =
            first.iter().zip(&second).take_while(|(a, b)| a == b).count().min(first.len().min(second.len()) - 1);
        let finding = cx.report(second[common_calls], message(&race, memory));
        let element = race.element.map(|element| format!(" of element {element}")).unwrap_or_default();
        for (order, party, nodes) in [("earlier", &race.first, &first), ("later", &race.second, &second)] {
            finding.note(
                nodes[nodes.len() - 1],
                format!("the {order} {}{element}, by {}", noun(party), thread_name(party.thread)),
            );
            if order == "earlier" && nodes.len() > common_calls + 1 {
                finding.note(nodes[common_calls], "which this call makes");
            }
        }
        note_calls(finding, &second[..common_calls]);
        explain(finding, kernel, &race.witness, None);
        if race.lacks == Lacks::Barrier && !race.is_update && race.first.thread.block == race.second.thread.block {
            finding.fix(barrier_between(kernel, first[common_calls], second[common_calls], &race));
        }
        let touch = |party: &Party<'_>| Touch {
            thread: thread_name(party.thread),
            action: noun(party).to_owned(),
            element: race.element,
        };
        let touches = vec![touch(&race.first), touch(&race.second)];
        finding.picture = Some(Box::new(Picture { buffer: race.name, length: None, touches }));
    }
}
