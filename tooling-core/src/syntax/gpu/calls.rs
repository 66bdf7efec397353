//! One table of what runtime, library, cooperative-groups and CUB calls mean.

use crate::syntax::api::{Allocator, Api, Library, Role};
use crate::syntax::ast::{Decl, Kind};

/// A prefix counts if a capital letter or `_` follows it.
#[rustfmt::skip]
const PREFIXES: &[(&str, Library)] = &[
    ("cuda", Library::CUDA), ("cu", Library::DRIVER), ("hip", Library::HIP),
    ("cublas", Library("cuBLAS")), ("cufft", Library("cuFFT")), ("curand", Library("cuRAND")),
    ("cusparse", Library("cuSPARSE")), ("cusolver", Library("cuSOLVER")), ("cudnn", Library("cuDNN")),
    ("cutensor", Library("cuTENSOR")), ("nccl", Library("NCCL")), ("nvrtc", Library("NVRTC")), ("nvml", Library("NVML")),
    ("nvjpeg", Library("nvJPEG")), ("nppi", Library("NPP")), ("npps", Library("NPP")), ("nvtx", Library("NVTX")),
    ("hipblas", Library("hipBLAS")), ("hipfft", Library("hipFFT")), ("hiprand", Library("hipRAND")),
    ("hipsparse", Library("hipSPARSE")), ("hipsolver", Library("hipSOLVER")), ("hiprtc", Library("hipRTC")),
    ("rocblas", Library("rocBLAS")), ("rocfft", Library("rocFFT")), ("rocsparse", Library("rocSPARSE")),
    ("rocrand", Library("rocRAND")), ("rocsolver", Library("rocSOLVER")), ("miopen", Library("MIOpen")),
];

/// By name after `cuda`, `cu` or `hip`. A trailing `*` stands for any ending.
#[rustfmt::skip]
const RUNTIME: &[(&str, Role)] = &[
    ("MallocManaged MemAllocManaged", Role::Allocate(Allocator::Managed)),
    ("MallocHost HostAlloc HostMalloc MemAllocHost* MemHostAlloc", Role::Allocate(Allocator::Pinned)),
    ("Malloc MallocPitch MallocAsync MallocFromPoolAsync MemAlloc MemAlloc_v2 MemAllocPitch*", Role::Allocate(Allocator::Device)),
    ("FreeHost HostFree MemFreeHost", Role::Free(Allocator::Pinned)),
    ("Free FreeAsync MemFree MemFree_v2", Role::Free(Allocator::Device)),
    ("HostRegister MemHostRegister*", Role::Register),
    ("Memcpy*", Role::Copy),
    ("Memset*", Role::Fill),
    ("LaunchKernel LaunchKernelEx* LaunchKernel_ptsz LaunchCooperativeKernel LaunchCooperativeKernel_ptsz ModuleLaunchKernel", Role::Launch),
    ("ConfigureCall LaunchDevice", Role::Configure),
    ("DeviceSynchronize StreamSynchronize* EventSynchronize ThreadSynchronize CtxSynchronize", Role::Synchronize),
    ("GetLastError PeekAtLastError", Role::QueryError),
];

#[rustfmt::skip]
const INTRINSICS: &[(&str, Role)] = &[
    ("__cudaPushCallConfiguration __hipPushCallConfiguration", Role::Configure),
    ("__syncthreads* __builtin_amdgcn_s_barrier __barrier", Role::BlockBarrier),
    ("__syncwarp __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync __ballot_sync __any_sync __all_sync __uni_sync
      __match_* __reduce_* __builtin_amdgcn_wave_barrier", Role::WarpSync),
    ("__shfl* __ballot __any __all __activemask", Role::Warp),
    ("atomic* unsafeAtomic* __hip_atomic_* __atomic_* __nv_atomic_*", Role::Atomic),
    ("__barrier_sync* __nvvm_bar* __pipeline_* __mbarrier_*", Role::OtherSync),
    ("__trap __builtin_trap __builtin_unreachable __assert_fail __assertfail", Role::Exit),
];

#[rustfmt::skip]
const C_LIBRARY: &[(&str, Role)] = &[
    ("malloc calloc realloc aligned_alloc", Role::Allocate(Allocator::Malloc)),
    ("free", Role::Free(Allocator::Malloc)),
    ("exit abort _Exit terminate", Role::Exit),
];

#[rustfmt::skip]
const GROUPS: &[(&str, Role)] = &[
    ("sync wait wait_prior", Role::GroupSync),
    ("shfl* any all ballot match_* reduce inclusive_scan exclusive_scan", Role::WarpSync),
    ("memcpy_async barrier_*", Role::OtherSync),
];

fn role_in(table: &[(&str, Role)], name: &str) -> Option<Role> {
    let matches = |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix));
    table.iter().find(|(patterns, _)| patterns.split_ascii_whitespace().any(matches)).map(|(_, role)| *role)
}

fn returns_status(function: Decl<'_>) -> bool {
    let result = function.result_type();
    let is_status = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["error", "status", "result", "nvmlreturn"].iter().any(|word| name.contains(word))
    };
    result.is_enum() && is_status(&result.canonical().to_string())
}

impl Decl<'_> {
    /// What the table of runtime and library calls says about a function.
    pub fn api(self) -> Option<Api> {
        *self.api_slot().get_or_init(|| Api::of(self))
    }
}

impl Api {
    fn of(function: Decl<'_>) -> Option<Self> {
        if !function.kind().is_function() {
            return None;
        }
        let name = function.name();
        let api = |library, role| Some(Self { library, role, returns_status: returns_status(function) });
        let outermost = function.scopes().filter(|scope| scope.kind() == Kind::Namespace).last().map(Decl::name);
        let class = function
            .parent()
            .filter(|parent| !matches!(parent.kind(), Kind::Namespace | Kind::LinkageSpec))
            .map(Decl::name);
        match (outermost, class) {
            (Some("cooperative_groups"), _) => api(Library::GROUPS, role_in(GROUPS, name).unwrap_or(Role::Other)),
            (Some("cub" | "hipcub" | "rocprim"), _) => {
                let is_method = function.kind() != Kind::Constructor;
                let role = match class {
                    Some(class) if is_method && (class.starts_with("Block") || class.starts_with("block_")) => {
                        Role::BlockCollective
                    }
                    Some(class) if is_method && (class.starts_with("Warp") || class.starts_with("warp_")) => {
                        Role::WarpSync
                    }
                    _ if name == "CTA_SYNC" => Role::BlockBarrier,
                    _ => Role::Other,
                };
                api(Library::CUB, role)
            }
            (Some("thrust"), _) => api(Library("Thrust"), Role::Other),
            (Some("nvcuda"), _) if name.ends_with("_sync") => api(Library::WMMA, Role::WarpSync),
            (Some("cuda" | "nvcuda"), _) if function.is_system() => {
                let synchronizes = ["wait", "arrive", "memcpy_async", "commit", "acquire", "release"]
                    .iter()
                    .any(|word| name.contains(word));
                api(Library("libcu++"), if synchronizes { Role::OtherSync } else { Role::Other })
            }
            (Some("std"), None) => api(Library::C, role_in(C_LIBRARY, name)?),
            (None, None) => {
                let prefixed = |(prefix, library): &(&str, Library)| {
                    Some((
                        name.strip_prefix(prefix)
                            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '_'))?,
                        *library,
                    ))
                };
                // A library's headers need not be system headers, but its functions are defined elsewhere.
                let is_library =
                    || function.is_system() || function.cursor().definition().is_none() && returns_status(function);
                if let Some((rest, library)) = PREFIXES.iter().find_map(prefixed).filter(|_| is_library()) {
                    let is_runtime = matches!(library, Library::CUDA | Library::DRIVER | Library::HIP);
                    return api(library, role_in(RUNTIME, rest).filter(|_| is_runtime).unwrap_or(Role::Other));
                }
                // clang declares `__syncthreads` and other built-ins where they are first used.
                let is_builtin = || function.is_system() || name.starts_with("__");
                match role_in(INTRINSICS, name).filter(|_| is_builtin()) {
                    Some(role) => api(Library::INTRINSIC, role),
                    None => api(Library::C, role_in(C_LIBRARY, name).filter(|_| function.canonical().is_system())?),
                }
            }
            _ => None,
        }
    }
}
