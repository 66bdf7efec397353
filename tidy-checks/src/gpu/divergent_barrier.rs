use crate::support::barriers::report_split;
use tooling_core::analysis::model::{KernelModel, SplitCause};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct DivergentBarrier;

impl Check for DivergentBarrier {
    fn meta(&self) -> Meta {
        Meta::new("gpu-divergent-barrier", include_str!("divergent_barrier.md"))
            .class(Class::WrongResult)
            .with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        for split in cx.faults(kernel.divergent_barriers()) {
            let message = match split.cause {
                SplitCause::Branch => {
                    "only some threads of the block reach this barrier, which can hang or let threads pass too early"
                }
                _ => {
                    "the threads of the block reach this barrier a different number of times, which can hang or let threads pass too early"
                }
            };
            report_split(kernel, &split, message, cx);
        }
    }
}
