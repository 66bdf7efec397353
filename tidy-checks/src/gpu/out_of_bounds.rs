use crate::support::guard_fix::guard_for;
use crate::support::witness::{attach, explain, inputs, place, report, thread_name};
use tooling_core::analysis::model::{HostModel, KernelModel, Limit, ObjectKind, StrayAccess};
use tooling_core::{Check, Class, Context, Meta, Picture, Touch};

pub(crate) struct OutOfBounds;

fn message(fault: &StrayAccess<'_>) -> String {
    let StrayAccess { name, index, length, .. } = fault;
    let verb = if fault.is_write { "writes" } else { "reads" };
    let end = match fault.limit {
        Limit::Items { axis } => {
            let axis = ["x", "y", "z"][axis];
            return format!(
                "{verb} '{name}' for item {index}, past the {length} items that the grid's {axis} size was rounded up from"
            );
        }
        Limit::Count => {
            return format!(
                "{verb} '{name}' for item {index}, since its guard lets the index equal the count of {length} items"
            );
        }
        Limit::Guard => {
            return format!("{verb} '{name}' for item {index}, before the guard that admits only {length} items");
        }
        _ if *index < 0 => "before the start of its memory".to_owned(),
        Limit::Object(ObjectKind::DynamicShared(_)) => {
            format!("past the {length} elements that the launch's shared bytes hold")
        }
        Limit::Object(kind) if kind.variable().is_none() => format!("past the {length} elements allocated"),
        _ => format!("past its {length} elements"),
    };
    format!("{verb} {name}[{index}], {end}")
}

/// One missing guard, or one buffer that is too small, is one finding, however many accesses follow from it.
fn has_same_cause<'u>(first: &StrayAccess<'u>, second: &StrayAccess<'u>) -> bool {
    match (first.limit, second.limit) {
        (Limit::Items { axis: one }, Limit::Items { axis: other }) => one == other,
        (Limit::Guard, Limit::Guard) => true,
        (Limit::Items { .. }, Limit::Object(_)) => (first.thread, first.index) == (second.thread, second.index),
        (Limit::Object(one), Limit::Object(other)) => {
            one.node().is_some()
                && one.node() == other.node()
                && (&first.name, first.thread, first.index < 0) == (&second.name, second.thread, second.index < 0)
                && first.witness.confidence == second.witness.confidence
        }
        _ => false,
    }
}

impl Check for OutOfBounds {
    fn meta(&self) -> Meta {
        Meta::new("gpu-out-of-bounds", include_str!("out_of_bounds.md")).class(Class::WrongResult).with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        let faults = cx.faults(kernel.out_of_bounds());
        for (index, fault) in faults.iter().enumerate() {
            if faults[..index].iter().any(|earlier| has_same_cause(earlier, fault)) {
                continue;
            }
            let finding = report(kernel.program, fault.site, message(fault), cx);
            for other in faults[index + 1..].iter().filter(|other| has_same_cause(fault, other)) {
                finding.note(place(kernel.program, other.site), "this access is out of bounds too");
            }
            explain(finding, kernel, &fault.witness, Some(fault.thread));
            finding.fix(guard_for(kernel, fault));
            let action = if fault.is_write { "write" } else { "read" }.to_owned();
            let touches = vec![Touch { thread: thread_name(fault.thread), action, element: Some(fault.index) }];
            finding.picture =
                Some(Box::new(Picture { buffer: fault.name.clone(), length: Some(fault.length), touches }));
            if let Limit::Object(kind) = fault.limit
                && let Some(node) = kind.node()
            {
                finding
                    .note(node, if kind.variable().is_some() { "it is declared here" } else { "it is allocated here" });
            }
        }
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        for fault in cx.faults(host.copy_overruns()) {
            let verb = if fault.is_write { "writes" } else { "reads" };
            let message = format!(
                "{}this {verb} {} bytes, but '{}' has room for {}",
                inputs(&fault.witness),
                fault.bytes,
                fault.pointer.uncast().text(),
                fault.room
            );
            let finding = attach(report(host.program, fault.site, message, cx), &fault.witness);
            if let Some(node) = fault.object.node() {
                finding.note(node, "the memory is from here");
            }
        }
    }
}
