use crate::support::api_call;
use crate::support::origin::Origin;
use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::{Allocator, ExecutionSpace, Library, Role};
use tooling_core::{Check, Context, Fix, Meta};

pub(crate) struct MismatchedFree;

/// The function that frees what an allocation made.
fn right_function(allocator: Allocator, allocation: Node<'_>) -> &'static str {
    match (allocator, api_call(allocation).map(|(_, _, api)| api.library)) {
        (Allocator::Malloc, _) => "free",
        (Allocator::New, _) => "delete",
        (Allocator::Pinned, Some(Library::HIP)) => "hipHostFree",
        (Allocator::Pinned, Some(Library::DRIVER)) => "cuMemFreeHost",
        (Allocator::Pinned, _) => "cudaFreeHost",
        (_, Some(Library::HIP)) => "hipFree",
        _ => "cudaFree",
    }
}

fn check(node: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let (pointer, freed, name, callee) = match api_call(node) {
        Some((call, name, api)) => match api.role {
            Role::Free(allocator) => (
                *call.arguments().first()?,
                allocator,
                name,
                call.callee_expression().filter(|_| call.arguments().len() == 1),
            ),
            _ => return None,
        },
        None => {
            (Some(node).filter(|node| node.kind() == Kind::Delete)?.operands().next()?, Allocator::New, "delete", None)
        }
    };
    let origin = (node.execution_space() == ExecutionSpace::Host).then(|| Origin::of(pointer))??;
    let allocator = origin.allocator?;
    let is_right = freed == allocator || (freed, allocator) == (Allocator::Device, Allocator::Managed);
    // `malloc` against `delete` has nothing to do with the GPU, and other tools report it.
    if is_right || origin.is_plain_host() && matches!(freed, Allocator::Malloc | Allocator::New) {
        return None;
    }
    let right = right_function(allocator, origin.node);
    // `free` returns no status, so it cannot take the place of a call whose status is used.
    let fits =
        allocator != Allocator::New && (allocator != Allocator::Malloc || super::unchecked_status::is_discarded(node));
    let fix = callee.filter(|_| fits).and_then(Node::span).map(|span| Fix::needs_review([span.replace(right)]));
    cx.report(node, format!("'{name}' is given memory that must be released with '{right}'"))
        .note(origin.node, "it is allocated here")
        .fix(fix);
    Some(())
}

impl Check for MismatchedFree {
    fn meta(&self) -> Meta {
        Meta::new("gpu-mismatched-free", include_str!("mismatched_free.md")).on(&[Kind::Call, Kind::Delete])
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        check(node, cx);
    }
}
