use tooling_core::ast::{Kind, Node};
use tooling_core::{Check, Class, Context, Fix, Meta};

pub(crate) struct DeprecatedApi;

/// Names, the CUDA version that removed them, and what to use. A successor that starts with `cuda` is one for one.
const REMOVED: [(&str, u32, &str); 15] = [
    ("cudaThreadSynchronize", 13, "cudaDeviceSynchronize"),
    ("cudaThreadExit", 13, "cudaDeviceReset"),
    ("cudaThreadSetLimit", 13, "cudaDeviceSetLimit"),
    ("cudaThreadGetLimit", 13, "cudaDeviceGetLimit"),
    ("cudaThreadSetCacheConfig", 13, "cudaDeviceSetCacheConfig"),
    ("cudaThreadGetCacheConfig", 13, "cudaDeviceGetCacheConfig"),
    ("cudaLaunchCooperativeKernelMultiDevice", 13, "a cooperative launch on each device"),
    ("cudaSetDoubleForDevice cudaSetDoubleForHost", 13, "the value as it is"),
    (
        "cudaBindTexture cudaBindTexture2D cudaBindTextureToArray cudaBindTextureToMipmappedArray cudaUnbindTexture",
        12,
        "a texture object",
    ),
    ("cudaGetTextureReference cudaGetTextureAlignmentOffset", 12, "a texture object"),
    ("cudaBindSurfaceToArray cudaGetSurfaceReference", 12, "a surface object"),
    ("__shfl __shfl_up __shfl_down __shfl_xor", 13, "its _sync form with a mask"),
    ("__ballot", 13, "__ballot_sync with a mask"),
    ("__any", 13, "__any_sync with a mask"),
    ("__all", 13, "__all_sync with a mask"),
];

/// The major version of CUDA that no longer has a function, and what to use instead.
pub(crate) fn removal(name: &str) -> Option<(u32, &'static str)> {
    REMOVED
        .iter()
        .find(|(names, ..)| names.split(' ').any(|removed| removed == name))
        .map(|&(_, version, instead)| (version, instead))
}

impl Check for DeprecatedApi {
    fn meta(&self) -> Meta {
        Meta::new("gpu-deprecated-api", include_str!("deprecated_api.md"))
            .class(Class::Portability)
            .on(&[Kind::DeclRef])
            .only_as_written()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        // HIP keeps the warp functions without a mask.
        if node.unit().is_hip() {
            return;
        }
        let function = node.decl().or_else(|| node.overloads().first().copied());
        let Some(name) = function.filter(|function| function.api().is_some()).map(|function| function.name()) else {
            return;
        };
        if name == "cudaDeviceSynchronize" && node.execution_space().is_device_only() {
            cx.report(node, "'cudaDeviceSynchronize' is gone from device code in CUDA 12; use a tail launch");
        } else if let Some((version, instead)) = removal(name) {
            // A project's own stand-in for the successor would call itself.
            let is_in_successor = node.function().is_some_and(|function| function.name() == instead);
            let name_span = if instead.starts_with("cuda") && !is_in_successor { node.name_span() } else { None };
            let fix = name_span.map(|span| Fix::safe([span.replace(instead)]));
            cx.report(node, format!("'{name}' is gone in CUDA {version}; use {instead}")).fix(fix);
        }
    }
}
