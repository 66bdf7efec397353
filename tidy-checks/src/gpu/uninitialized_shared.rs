use crate::support::witness::{explain, place, report};
use tooling_core::analysis::model::KernelModel;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct UninitializedShared;

impl Check for UninitializedShared {
    fn meta(&self) -> Meta {
        Meta::new("gpu-uninitialized-shared", include_str!("uninitialized_shared.md"))
            .class(Class::WrongResult)
            .with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        for read in cx.faults(kernel.unwritten_reads()) {
            let message =
                format!("reads element {} of shared '{}', which no thread has written", read.element, read.name);
            let finding = report(kernel.program, read.read, message, cx);
            finding.note(place(kernel.program, read.used), "the value is used here");
            explain(finding, kernel, &read.witness, Some(read.thread));
        }
    }
}
