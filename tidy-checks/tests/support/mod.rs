//! What the tests of checks share.
#![allow(dead_code, reason = "each test file uses a part")]

use rayon::prelude::*;
use tooling_core::Check;
use tooling_core::testing::Fixture;

pub fn check(name: &str) -> Box<dyn Check> {
    tidy_checks::all().into_iter().find(|check| check.meta().name() == name).expect("the check is registered")
}

pub fn as_hip(cuda: &str) -> String {
    let renamed =
        cuda.replace("cudaMallocHost", "hipHostMalloc").replace("cudaFreeHost", "hipHostFree").replace("cuda", "hip");
    // AMD allows larger grids, and its wavefronts run in lockstep.
    let body = renamed
        .replace("/* on NVIDIA */ // expect", "//")
        .replace("<cooperative_groups.h>", "<hip/hip_cooperative_groups.h>")
        .replace("cooperative_groups::sync(block)", "block.sync()");
    format!("#include <hip/hip_runtime.h>\n{body}")
}

/// Runs all the cases on all cores, so that one failure does not hide another.
pub fn for_each(names: Vec<String>, test: impl Fn(&str) + Sync) {
    let fails = |name: &&String| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(name))).is_err();
    let failed: Vec<_> = names.par_iter().filter(fails).collect();
    assert!(failed.is_empty(), "{failed:?}");
}

/// A source of an extension, built against PyTorch's own headers.
pub fn extension(text: &str) -> Fixture {
    let headers = std::env::var("GPU_TIDY_TEST_TORCH")
        .expect("this test needs GPU_TIDY_TEST_TORCH, PyTorch's include folder; scripts/test installs it");
    Fixture::new("a.cu", text).command(&format!("nvcc -std=c++17 -arch=sm_80 --expt-relaxed-constexpr '-I{headers}'"))
}
