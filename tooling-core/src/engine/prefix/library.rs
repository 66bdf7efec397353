//! What is known of the headers of the common libraries, by their names.

use regex::bytes::Regex;
use std::sync::LazyLock;

const C_HEADERS: &str = "assert complex ctype errno fenv float inttypes limits locale math memory setjmp signal stdarg \
    stdbool stddef stdint stdio stdlib string time unistd wchar";
/// The starts of names.
const SDK_HEADERS: &str = "cuda cub/ cublas cufft curand cusolver cusparse cuComplex thrust/ cooperative_groups mma.h hip/ vector_ math_constants";
const NAMESPACED_SDK_HEADERS: &str = "cub/ thrust/ cuda/ cooperative_groups";
/// These declare global names too, but only types, and functions for those types, which no earlier text can have used.
const SELF_CONTAINED_HEADERS: &str = "cuda_fp16.h cuda_bf16.h cuda_fp8.h cublas_v2.h curand_kernel.h mma.h cstdint";
/// The starts of the macros by which a project configures those, or asks whether it has included them.
const SELF_CONTAINED_MACROS: &str = "CUBLAS CURAND CUDA_NO_ __CUDA_NO_ __CUDA_FP __CUDA_BF QUALIFIERS";
const UNORDERED_LIBRARIES: &str = "torch/ ATen/ c10/ THC/ pybind11/ cutlass/";
const TORCH_MACROS: &str = "_ AT_ C10_ CAFFE2_ CHECK_ TORCH_ USE_";

/// What the preludes have included already.
pub(super) const IN_CUDA_PRELUDE: &str = "cuda_runtime.h cuda_runtime_api.h vector_types.h driver_types.h cmath math.h \
    climits limits.h cstdlib stdlib.h string.h stddef.h";
pub(super) const IN_NVCC_PRELUDE: &str = "assert.h ctype.h stdio.h time.h";

/// Large headers, each with one that it includes and that is most of it.
const UMBRELLAS: [(&str, &str); 13] = [
    ("thrust/copy.h", "thrust/scan.h"),
    ("thrust/device_vector.h", "thrust/scan.h"),
    ("thrust/execution_policy.h", "thrust/scan.h"),
    ("thrust/host_vector.h", "thrust/scan.h"),
    ("thrust/reduce.h", "thrust/scan.h"),
    ("thrust/sort.h", "thrust/scan.h"),
    ("torch/serialize/tensor.h", "torch/types.h"),
    ("torch/extension.h", "torch/all.h"),
    ("torch/torch.h", "torch/all.h"),
    ("torch/all.h", "torch/types.h"),
    ("torch/script.h", "torch/types.h"),
    ("torch/types.h", "ATen/ATen.h"),
    ("THC/THCAtomics.cuh", "ATen/cuda/Atomic.cuh"),
];

/// The effects table describes the functions of these headers, so a prefix needs none of their bodies.
const DESCRIBED: &str = "ATen/ATen.h torch/types.h torch/all.h torch/torch.h torch/extension.h torch/script.h";
/// Our own header of what those include and whose bodies are needed.
pub(super) const BEFORE_DESCRIBED: &str = "gpu_tidy_before_torch.h";
/// Through these, PyTorch instantiates members of the project's class templates, which it does only in its own bodies.
pub(crate) static NEEDS_TORCHS_BODIES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(make_intrusive|class_|TORCH_MODULE|ModuleHolder|nn::Module|Cloneable|Function\s*<)")
        .expect("the pattern is valid")
});

/// Rough milliseconds to parse a header beyond what it implies, by the start of its name.
const COSTS: [(&str, u32); 26] = [
    (BEFORE_DESCRIBED, 1500),
    ("thrust/scan.h", 1500),
    ("cub/cub.cuh", 1800),
    ("thrust/", 600),
    ("cub/", 600),
    ("hipcub/", 600),
    ("hip/", 400),
    ("cuda/", 300),
    ("cooperative_groups", 600),
    ("cublas", 120),
    ("curand_kernel.h", 200),
    ("cusparse", 120),
    ("cuda_fp", 80),
    ("cuda_bf", 80),
    ("mma.h", 120),
    ("immintrin", 150),
    ("ATen/ATen.h", 3000),
    ("torch/all.h", 4000),
    ("torch/extension.h", 3000),
    ("torch/script.h", 2000),
    ("torch/", 500),
    ("ATen/cuda/", 300),
    ("ATen/", 150),
    ("c10/", 100),
    ("pybind11/", 800),
    ("cutlass/", 300),
];

pub(super) fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| name.starts_with(start))
}

/// Whether a header is of the C or C++ library or the SDK.
pub(super) fn is_standard(name: &str) -> bool {
    let is_c = name.strip_suffix(".h").is_some_and(|stem| is_among(stem, C_HEADERS));
    let is_cxx = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_c || is_cxx || starts_with_any(name, SDK_HEADERS) && !name.contains("interop")
}

/// Whether a header declares only names in a namespace of its own, and macros.
pub(super) fn keeps_to_namespace(name: &str) -> bool {
    let is_of_c = name.strip_prefix('c').is_some_and(|stem| is_among(stem, C_HEADERS));
    is_standard(name) && !is_of_c && (!name.contains(['.', '/']) || starts_with_any(name, NAMESPACED_SDK_HEADERS))
}

pub(super) fn is_self_contained(name: &str) -> bool {
    is_among(name, SELF_CONTAINED_HEADERS)
}

pub(super) fn is_of_self_contained(name: &str) -> bool {
    starts_with_any(name, SELF_CONTAINED_MACROS)
}

/// Whether a header is of a library whose headers each include what they need.
pub(super) fn is_of_unordered_library(name: &str) -> bool {
    starts_with_any(name, UNORDERED_LIBRARIES)
}

pub(super) fn is_described(name: &str) -> bool {
    is_among(name, DESCRIBED)
}

/// Python's headers declare many names outside any namespace.
pub(super) fn includes_python(name: &str) -> bool {
    name == "torch/extension.h"
}

/// Whether PyTorch's headers are likely to test or define a macro.
pub(super) fn is_of_torch(name: &str) -> bool {
    !name.contains('_') || starts_with_any(name, TORCH_MACROS)
}

/// The headers that including one brings, innermost first. Files that name different umbrellas share these.
pub(super) fn implied_by(name: &str) -> impl Iterator<Item = &str> {
    let inner = |outer: &&str| UMBRELLAS.iter().find(|(umbrella, _)| umbrella == outer).map(|(_, inner)| *inner);
    std::iter::successors(inner(&name), inner).collect::<Vec<_>>().into_iter().rev()
}

pub(super) fn cost_of(name: &str) -> u32 {
    let usual = if name.contains('.') || name.starts_with("cstd") { 5 } else { 50 };
    COSTS.iter().find(|(start, _)| name.starts_with(start)).map_or(usual, |(_, cost)| *cost)
}
