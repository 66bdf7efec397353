use crate::support::device_code::reached_from;
use tooling_core::ast::{Decl, Kind, Node};
use tooling_core::gpu::ExecutionSpace;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct HostCall;

const ALSO_ON_DEVICE: &str = "printf vprintf malloc free memcpy memset clock abs labs llabs min max swap move forward";

/// Whether the toolchain has a device function of the same name, which a host job resolves to the host's.
fn has_device_overload(callee: Decl<'_>) -> bool {
    let header = callee.location().file.to_string_lossy().to_lowercase();
    let is_for_both = ["math", "cuda", "nvcc", "hip", "fallback", "complex"]
        .iter()
        .any(|part| header.rsplit('/').take(3).any(|name| name.contains(part)));
    callee.name().starts_with("__")
        || callee.canonical().is_system()
            && (is_for_both || ALSO_ON_DEVICE.split(' ').any(|name| name == callee.name()))
}

impl Check for HostCall {
    fn meta(&self) -> Meta {
        Meta::new("gpu-host-call", include_str!("host_call.md")).class(Class::WrongResult).on(Kind::FUNCTIONS)
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        for reached in reached_from(function).iter().filter(|reached| !reached.is_start()) {
            for call in reached.summary.calls() {
                let Some(callee) = call.callee().filter(|callee| callee.execution_space() == ExecutionSpace::Host)
                else {
                    continue;
                };
                // A macro such as `assert` expands to something else for the device.
                if !call.node().is_from_macro()
                    && !has_device_overload(callee)
                    && !callee.is_constexpr()
                    && reached.runs_on_device(call.node())
                {
                    let message = format!(
                        "'{}' runs on the device, but calls the host function '{}'",
                        reached.summary.definition().name(),
                        callee.name()
                    );
                    reached.explain(cx.report(call.node(), message));
                }
            }
        }
    }
}
