use crate::support::witness::{explain, place, report};
use tooling_core::analysis::model::{KernelModel, NullCause};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct NullArgument;

impl Check for NullArgument {
    fn meta(&self) -> Meta {
        Meta::new("gpu-null-argument", include_str!("null_argument.md")).class(Class::WrongResult).with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        for fault in cx.faults(kernel.null_uses()) {
            let name = &fault.name;
            let (message, test) = match fault.cause {
                NullCause::Passed => (format!("'{name}' is used here, but the launch can make it null"), None),
                NullCause::Tested(test) => (
                    format!("'{name}' is used here with no test, though the kernel expects that it may be null"),
                    Some(test),
                ),
                NullCause::MovedBefore(test) => {
                    (format!("'{name}' is moved before it is tested, so a null pointer passes the test"), Some(test))
                }
            };
            let finding = report(kernel.program, fault.site, message, cx);
            if let Some(test) = test {
                finding.note(place(kernel.program, test), "it is tested for null here");
            }
            explain(finding, kernel, &fault.witness, None);
        }
    }
}
