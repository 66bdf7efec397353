use crate::support::barriers::report_divergent;
use tooling_core::analysis::Reason;
use tooling_core::ast::{Kind, Node};
use tooling_core::{Check, Context, Meta};

pub(crate) struct DivergentBarrier;

impl Check for DivergentBarrier {
    fn meta(&self) -> Meta {
        Meta::new("gpu-divergent-barrier", include_str!("divergent_barrier.md")).on(Kind::FUNCTIONS)
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        let message = |reason| match reason {
            Reason::Branch => {
                "only some threads of the block reach this barrier, which can hang or let threads pass too early"
            }
            _ => {
                "the threads of the block reach this barrier a different number of times, which can hang or let threads pass too early"
            }
        };
        report_divergent(function, &[Reason::Branch, Reason::Loop, Reason::Jump], message, cx);
    }
}
