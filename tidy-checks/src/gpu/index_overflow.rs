use crate::fixes::widen::widen;
use crate::support::witness::{attach, explain, inputs, place, report};
use tooling_core::analysis::model::{Fate, HostModel, KernelModel, Overflow};
use tooling_core::{Check, Class, Context, Fix, Meta, Reach};

pub(crate) struct IndexOverflow;

const REPORTED: [Fate; 3] = [Fate::Widened, Fate::PointerOffset, Fate::TensorSubscript];

fn message(overflow: &Overflow<'_>) -> String {
    let needs = overflow.element_bytes.map(|bytes| {
        let gibibytes = ((overflow.limit + 1) * i128::from(bytes)) >> 30;
        format!(
            "; that needs a buffer of {gibibytes} GiB, in elements of {bytes} byte{}",
            if bytes == 1 { "" } else { "s" }
        )
    });
    let (value, needs) = (overflow.value, needs.unwrap_or_default());
    match overflow.fate {
        Fate::Counter => format!("this counter has 32 bits, and overflows before it reaches a bound of {value}{needs}"),
        Fate::Widened => {
            format!("this product is computed in 32 bits, and overflows at {value} before it is widened to 64{needs}")
        }
        Fate::TensorSubscript => {
            format!("this product is computed in 32 bits, and overflows at {value} before it indexes a tensor{needs}")
        }
        _ => {
            format!("this product is computed in 32 bits, and overflows at {value} before it offsets a pointer{needs}")
        }
    }
}

/// Widens every product of one cause, or none if the value of one passes through a variable.
fn fix(group: &[&Overflow<'_>]) -> Option<Fix> {
    let products: Vec<_> = group.iter().flat_map(|overflow| &overflow.to_widen).copied().collect();
    if group.iter().any(|overflow| overflow.to_widen.is_empty()) { None } else { widen(&products) }
}

impl Check for IndexOverflow {
    fn meta(&self) -> Meta {
        Meta::new("gpu-index-overflow", include_str!("index_overflow.md")).class(Class::WrongAtScale).with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        let is_reported = |overflow: &&Overflow<'_>| overflow.fate != Fate::Subscript;
        let mut overflows = cx.faults(kernel.overflows(&REPORTED));
        if !overflows.is_empty() {
            // Other subscripts are no finding of their own, but a fix that left them would only hide the fault.
            overflows = cx.faults(kernel.overflows(&[&REPORTED[..], &[Fate::Subscript]].concat()));
        }
        let mut causes = Vec::new();
        for first in overflows.iter().filter(is_reported) {
            if causes.contains(&first.cause) {
                continue;
            }
            causes.push(first.cause);
            let group: Vec<_> = overflows.iter().filter(|other| other.cause == first.cause).collect();
            let finding = report(kernel.program, first.site, message(first), cx);
            if !first.used.node.contains(first.site.node) {
                finding.note(place(kernel.program, first.used), "the value is used here");
            }
            explain(finding, kernel, &first.witness, first.thread);
            // An index passes 32 bits only in a buffer of 2 GiB or more.
            if finding.reach != Reach::NotLaunched && !first.witness.values.is_empty() {
                finding.reach = Reach::HugeInput;
            }
            for other in group.iter().filter(|other| other.site.node != first.site.node) {
                finding.note(place(kernel.program, other.site), "this overflows from the same index");
            }
            finding.fix(fix(&group));
        }
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        for overflow in host.overflows() {
            let message = format!(
                "{}this size is {}, which does not fit the 32 bits that it is computed in",
                inputs(&overflow.witness),
                overflow.value
            );
            let finding =
                attach(report(host.program, overflow.site, message, cx), &overflow.witness).fix(fix(&[&overflow]));
            if !overflow.used.node.contains(overflow.site.node) {
                let what = if overflow.fate == Fate::ByteCount { "the number of bytes" } else { "a tensor's size" };
                finding.note(place(host.program, overflow.used), format!("it gives {what} here"));
            }
        }
    }
}
