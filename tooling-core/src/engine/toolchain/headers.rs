//! The headers embedded in the binary: the preludes, and stand-ins for what may not be installed.

use crate::base::files::{digest_of, write_atomically};
use anyhow::Context as _;
use std::path::{Path, PathBuf};

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../headers/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded!(
    "bounds.h" "cuda.h" "nvcc.h" "hip.h" "extra/omp.h" "extra/cuda_profiler_api.h"
    "extra/gpu_tidy_texture_references.h" "extra/gpu_tidy_before_torch.h"
    "analysis/assert.h" "analysis/gpu_tidy_assumed.h" "analysis/__clang_cuda_texture_intrinsics.h"
    "fallback/runtime.h" "fallback/device.h"
    "fallback/cuda_runtime.h" "fallback/cooperative_groups.h" "fallback/hip/hip_runtime.h"
);

const CUDA_RUNTIME: &str = "#include <cuda_runtime.h>\n";
const ALIASES: &[(&str, &str)] = &[
    // clang's wrapper includes these two whether or not the SDK has them.
    ("extra/curand_mtgp32_kernel.h", ""),
    ("extra/texture_fetch_functions.h", ""),
    ("fallback/cuda.h", CUDA_RUNTIME),
    ("fallback/cuda_runtime_api.h", CUDA_RUNTIME),
    ("fallback/device_launch_parameters.h", CUDA_RUNTIME),
    ("fallback/vector_types.h", CUDA_RUNTIME),
    ("fallback/hip/hip_runtime_api.h", "#include <hip/hip_runtime.h>\n"),
    ("fallback/hip/hip_cooperative_groups.h", "#include <cooperative_groups.h>\n"),
];

/// Writes the headers below `folder`, unless they are there already, and returns their own folder.
pub(super) fn install(folder: &Path) -> anyhow::Result<PathBuf> {
    let folder = folder.join(digest_of(&(FILES, ALIASES)));
    for (name, text) in FILES.iter().chain(ALIASES) {
        let path = folder.join(name);
        if !std::fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
            write_atomically(&path, text.as_bytes()).with_context(|| format!("cannot write '{}'", path.display()))?;
        }
    }
    Ok(folder)
}
