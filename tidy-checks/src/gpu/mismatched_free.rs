use crate::support::api_call;
use crate::support::origin::Origin;
use crate::support::witness::report;
use tooling_core::analysis::model::{Arg, Effect, HostModel};
use tooling_core::ast::{Call, Node};
use tooling_core::gpu::{Allocator, Library};
use tooling_core::{Check, Class, Context, Fix, Meta};

pub(crate) struct MismatchedFree;

/// The function that frees what an allocation made.
fn right_function(allocator: Allocator, allocation: Node<'_>) -> &'static str {
    let [runtime, driver, hip] = match allocator {
        Allocator::Malloc => return "free",
        Allocator::New => return "delete",
        Allocator::Pinned => ["cudaFreeHost", "cuMemFreeHost", "hipHostFree"],
        Allocator::Array => ["cudaFreeArray", "cuArrayDestroy", "hipFreeArray"],
        Allocator::MipmappedArray => ["cudaFreeMipmappedArray", "cuMipmappedArrayDestroy", "hipFreeMipmappedArray"],
        Allocator::Handle => ["cuMemRelease", "cuMemRelease", "hipMemRelease"],
        Allocator::Reservation => ["cuMemAddressFree", "cuMemAddressFree", "hipMemAddressFree"],
        _ => ["cudaFree", "cuMemFree", "hipFree"],
    };
    match api_call(allocation).map(|(_, _, api)| api.library) {
        Some(Library::HIP) => hip,
        Some(Library::DRIVER) => driver,
        _ => runtime,
    }
}

/// Whether a call still compiles under another function's name.
fn can_take_place_of(right: &str, call: Call<'_>) -> bool {
    let [argument] = call.arguments()[..] else { return false };
    let ty = argument.bare().ty();
    let takes_argument = match right {
        "free" | "cudaFree" | "cudaFreeHost" | "cuMemFreeHost" | "hipFree" | "hipHostFree" => ty.is_pointer(),
        "cuMemFree" | "cuMemRelease" => ty.is_integer(),
        _ => right.contains("Array") && ty.canonical().to_string().to_lowercase().contains("array"),
    };
    // Each library has a status type of its own, and `free` has none.
    let library = |name: &str| ["cuda", "cu", "hip"].into_iter().find(|start| name.starts_with(start));
    let has_same_status = call.callee().is_some_and(|wrong| library(wrong.name()) == library(right));
    takes_argument && (has_same_status || call.node().is_discarded())
}

impl Check for MismatchedFree {
    fn meta(&self) -> Meta {
        Meta::new("gpu-mismatched-free", include_str!("mismatched_free.md")).class(Class::WrongResult).on_hosts()
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        for (site, call) in host.calls() {
            let Some(Effect::Free(freed)) = call.effect() else { continue };
            let Some(origin) = call.argument(Arg::Target).and_then(|pointer| Origin::of(host.program, pointer)) else {
                continue;
            };
            let Some(allocator) = origin.allocator else { continue };
            let is_right = freed == allocator || (freed, allocator) == (Allocator::Device, Allocator::Managed);
            // `malloc` against `delete` has nothing to do with the GPU, and other tools report it.
            if is_right || origin.is_plain_host() && matches!(freed, Allocator::Malloc | Allocator::New) {
                continue;
            }
            let right = right_function(allocator, origin.node);
            // A helper that frees may have other callers, for which it is right.
            let is_own = site.node.function() == origin.node.function();
            let callee = Call::cast(site.node).filter(|call| is_own && can_take_place_of(right, *call));
            let fix = callee
                .and_then(Call::callee_expression)
                .and_then(Node::span)
                .map(|span| Fix::needs_review([span.replace(right)]));
            report(
                host.program,
                site,
                format!("'{}' is given memory that must be released with '{right}'", call.name()),
                cx,
            )
            .note(origin.node, "it is allocated here")
            .fix(fix);
        }
    }
}
