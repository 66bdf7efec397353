//! Verdicts on kernels that have other text or other warps on a GPU than a host job sees.

use crate::proofs::{BOUNDS, GLOBAL_RACE, SHARED_RACE, assert_assumes, assert_undecided, cuda, verdict};
use crate::support::{Project, each};
use serde_json::json;

#[test]
fn text_that_only_a_gpu_has_needs_a_device_job() {
    let source = "__global__ void rotate(int *v) {\n  __shared__ int s[32];\n  s[threadIdx.x] = v[threadIdx.x];\n\
        #if __CUDA_ARCH__ >= 700\n  __syncwarp();\n#endif\n  v[threadIdx.x] = s[(threadIdx.x + 1) % 32];\n}\n\
        void run(int *v) { rotate<<<1, 32>>>(v); }\n";
    let project = cuda(&[("a.cu", source)], "");
    assert_undecided(&project.report(""), "rotate", SHARED_RACE, "--cover");
    let covered = project.report("--cover");
    assert_eq!(
        (&covered["findings"], &verdict(&covered, "rotate", SHARED_RACE)["status"]),
        (&json!([]), &json!("proved"))
    );
}

#[test]
fn macros_decide_whether_a_gpu_has_other_text() {
    let features = "#pragma once\n#define VOLTA 700\n#if !defined(MY_HIP_BUILD) && __CUDA_ARCH__ >= VOLTA\n#define HAS_LANES\n#endif\n";
    let source = "#include \"features.cuh\"\n#define NEXT_GPU 1000
        __global__ void fallback(int *v) {\n#ifdef HAS_LANES\n v[threadIdx.x] = threadIdx.x;\n#else\n v[0] = threadIdx.x;\n#endif\n}
        __global__ void later(int *v) {\n#if __CUDA_ARCH__ >= NEXT_GPU\n v[0] = 1;\n#endif\n v[threadIdx.x] = threadIdx.x;\n}
        void run(int *v) { fallback<<<1, 32>>>(v); later<<<1, 32>>>(v); }\n";
    let project = cuda(&[("a.cu", source), ("features.cuh", features)], "");
    let report = project.report("");
    assert_undecided(&report, "fallback", GLOBAL_RACE, "--cover");
    assert_eq!(
        (&report["findings"], &verdict(&report, "later", GLOBAL_RACE)["status"]),
        (&json!([]), &json!("proved"))
    );
    assert_eq!(verdict(&project.report("--cover"), "fallback", GLOBAL_RACE)["status"], "proved");
}

#[test]
fn each_size_of_wavefront_is_analysed_or_named() {
    let kernel = |name: &str, other: u32| {
        format!("__global__ void {name}(float *v) {{ __shared__ float part[64]; part[threadIdx.x] = v[threadIdx.x]; v[threadIdx.x] = part[threadIdx.x ^ {other}]; }}
            void run_{name}(float *v) {{ {name}<<<1, 64>>>(v); }}\n")
    };
    let project = Project::new(&[(
        "a.hip",
        &format!("#include <hip/hip_runtime.h>\n{}{}", kernel("far", 32), kernel("near", 1)),
    )]);
    let report = |archs: &str| project.run(&format!("--format json a.hip -- hipcc -c {archs}")).json();
    let (wide, both) = (report("--offload-arch=gfx90a"), report("--offload-arch=gfx90a --offload-arch=gfx1100"));
    assert_assumes(&wide, "far", SHARED_RACE, "the lanes of a wavefront run in lockstep");
    assert_eq!(verdict(&both, "far", SHARED_RACE)["status"], "found");
    assert_undecided(&both, "near", SHARED_RACE, "--all-targets");
}

#[test]
fn cover_adds_the_job_that_has_an_architectures_own_features() {
    let source = "#if defined(__CUDA_ARCH__) && defined(__CUDA_ARCH_FEAT_SM90_ALL)\n#define HAS_FAST_PATH\n#endif
        __global__ void flip(int *v) { __shared__ int s[64]; s[threadIdx.x] = v[threadIdx.x];
        #ifndef HAS_FAST_PATH
        __syncthreads();
        #endif
        v[threadIdx.x] = s[63 - threadIdx.x]; }
        void run(int *v) { flip<<<1, 64>>>(v); }";
    let status =
        |arch| verdict(&cuda(&[("a.cu", source)], arch).report("--cover"), "flip", SHARED_RACE)["status"].clone();
    assert_eq!([status("-arch=sm_90"), status("-arch=sm_90a")], ["proved", "found"]);
    assert_undecided(&cuda(&[("a.cu", source)], "-arch=sm_90a").report(""), "flip", SHARED_RACE, "--cover");
}

#[test]
fn what_a_library_has_only_for_a_device_needs_cover_too() {
    let config = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800\n#define LIB_HAS_FAST_PATH\n#endif\n";
    let header = "#include \"config.h\"\n__device__ inline int twice(int x) { return 2 * x; }
        __device__ inline void publish(int *cell, int value) {\n#ifdef LIB_HAS_FAST_PATH\n*cell = value;\n#endif\n}\n";
    let source = "#include <lib/publish.h>
        __global__ void flip(int *v) { __shared__ int s[64]; publish(&s[threadIdx.x], v[threadIdx.x]); v[threadIdx.x] = s[63 - threadIdx.x]; }
        __global__ void doubled(int *v) { v[threadIdx.x] = twice(v[threadIdx.x]); }
        void run(int *v) { flip<<<1, 64>>>(v); doubled<<<1, 64>>>(v); }";
    let project =
        cuda(&[("vendor/lib/config.h", config), ("vendor/lib/publish.h", header), ("a.cu", source)], "-isystem vendor");
    let report = project.report("");
    assert_undecided(&report, "flip", SHARED_RACE, "--cover");
    assert_eq!(verdict(&report, "doubled", GLOBAL_RACE)["status"], "proved");
    assert_eq!(verdict(&project.report("--cover"), "flip", SHARED_RACE)["status"], "found");
}

#[test]
fn a_device_job_is_run_with_the_settings_of_its_own_architecture() {
    let table = |ampere: u32| {
        let rows: String = (1..=80).map(|kind| format!("  if (kind == {kind} + 100) return {kind} * 32;\n")).collect();
        format!(
            "constexpr int threads_for(int kind) {{\n{rows}  return kind == 8 ? {ampere} : 256;\n}}
             struct Gpu {{ int cc; }};
             const Gpu &this_gpu();
             __global__ void stage() {{ __shared__ int s[__CUDA_ARCH__ >= 800 ? 64 : 256]; s[threadIdx.x] = 0; }}
             void run() {{ stage<<<1, this_gpu().cc >= 800 ? threads_for(8) : threads_for(7)>>>(); }}"
        )
    };
    let findings = |ampere| {
        let project = cuda(&[("a.cu", &table(ampere))], "-arch=sm_80");
        each(&project.report("--cuda-device-only --checks=-*,gpu-out-of-bounds")["findings"], "check")
    };
    assert_eq!((findings(64), findings(128)), (vec![], vec![json!(BOUNDS)]));
}
