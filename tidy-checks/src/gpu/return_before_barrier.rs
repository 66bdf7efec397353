use crate::support::barriers::report_split;
use tooling_core::analysis::model::{KernelModel, SplitCause};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct ReturnBeforeBarrier;

impl Check for ReturnBeforeBarrier {
    fn meta(&self) -> Meta {
        Meta::new("gpu-return-before-barrier", include_str!("return_before_barrier.md"))
            .class(Class::Portability)
            .with_verdicts()
            .opt_in()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        for split in cx.faults(kernel.abandoned_barriers()) {
            let message = match split.cause {
                SplitCause::Return => "some threads of the block return before this barrier",
                _ => "the threads of the block wait at different barriers",
            };
            report_split(kernel, &split, message, cx);
        }
    }
}
