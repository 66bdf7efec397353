use crate::support::barriers::report_split;
use crate::support::witness::{attach, place};
use tooling_core::analysis::model::KernelModel;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct ShuffleMask;

impl Check for ShuffleMask {
    fn meta(&self) -> Meta {
        Meta::new("gpu-shuffle-mask", include_str!("shuffle_mask.md"))
            .class(Class::WrongResult)
            .with_verdicts()
            .opt_in()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        for split in cx.faults(kernel.split_warps()) {
            report_split(kernel, &split, "the mask names all 32 lanes, but only some lanes of a warp get here", cx);
        }
        if let (Some(launch), Some((operation, witness))) = (kernel.site, kernel.incomplete_warp()) {
            let threads: i64 = witness.extents.iter().flat_map(|(_, block)| block).product();
            let message = format!(
                "a block of {threads} threads leaves its last warp incomplete, but the kernel names all 32 lanes in a mask"
            );
            attach(cx.report(kernel.program.launch_place(launch), message), &witness)
                .note(place(kernel.program, operation), "the full mask is here");
        }
    }
}
