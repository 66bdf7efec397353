use crate::support::barriers::report_divergent;
use tooling_core::analysis::Reason;
use tooling_core::ast::{Kind, Node};
use tooling_core::{Check, Context, Meta};

pub(crate) struct ReturnBeforeBarrier;

impl Check for ReturnBeforeBarrier {
    fn meta(&self) -> Meta {
        Meta::new("gpu-return-before-barrier", include_str!("return_before_barrier.md")).on(Kind::FUNCTIONS).opt_in()
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        let message = |reason| match reason {
            Reason::Return => "some threads of the block return before this barrier",
            _ => "the threads of the block wait at different barriers",
        };
        report_divergent(function, &[Reason::Return, Reason::BalancedBranch], message, cx);
    }
}
