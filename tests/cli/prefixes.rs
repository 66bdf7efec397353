//! What a prefix may read earlier than a job does, or without bodies, and that no result shows it.

use crate::proofs::cuda;
use crate::support::{Project, each, files_under, setting};
use serde_json::{Value, json};
use std::path::PathBuf;

fn sources_of_prefixes(project: &Project) -> Vec<String> {
    let is_source = |file: &PathBuf| file.extension() == Some("h".as_ref()) && file.with_extension("pch").exists();
    let sources = files_under(&project.cache).into_iter().filter(is_source);
    sources.map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

pub fn has_prefix_of(project: &Project, header: &str) -> bool {
    sources_of_prefixes(project).iter().any(|text| text.contains(header))
}

#[test]
fn a_library_header_goes_first_only_if_the_text_before_it_cannot_tell() {
    let faulty =
        "__global__ void fill() { __shared__ int s[SIZE]; s[threadIdx.x] = 1; }\nvoid run() { fill<<<1, 64>>>(); }\n";
    let plain = format!("const int SIZE = 32;\n#include <cooperative_groups.h>\n{faulty}");
    // The header defines this macro, so the array would be large enough if the header came first.
    let tests_its_macro = format!(
        "#ifdef _COOPERATIVE_GROUPS_H_\nconst int SIZE = 64;\n#else\nconst int SIZE = 32;\n#endif\n\
         #include <cooperative_groups.h>\n{faulty}"
    );
    // The header would be skipped, and leave this name free.
    let sets_its_macro = format!(
        "#define _COOPERATIVE_GROUPS_H_\n#include <cooperative_groups.h>\n#ifdef _CG_QUALIFIER\nconst int SIZE = 64;\n\
         #else\nconst int SIZE = 32;\n#endif\n{faulty}"
    );
    let files = [("a.cu", &*plain), ("b.cu", &*plain), ("c.cu", &*tests_its_macro), ("d.cu", &*sets_its_macro)];
    let project = cuda(&files, "-std=c++17");
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["a.cu:3", "b.cu:3", "c.cu:7", "d.cu:8"]);
    assert!(has_prefix_of(&project, "cooperative_groups.h"));
}

#[test]
fn the_sdks_types_go_first_unless_the_text_before_them_asks_about_them_or_sets_them_up() {
    let source = |start: &str, end: &str| {
        format!(
            "{start}\n#include <mma.h>\n#include <cuda_bf16.h>\n{end}\n\
             static __global__ void fill() {{ __shared__ half s[SIZE]; s[threadIdx.x] = 1; }}\n\
             static void run() {{ fill<<<1, 64>>>(); }}\n"
        )
    };
    let plain = source("const int SIZE = 32;", "");
    let asks = source("#ifdef __CUDA_FP16_H__\nconst int SIZE = 64;\n#else\nconst int SIZE = 32;\n#endif", "");
    let sets_up = source(
        "int first;\n#define __CUDA_NO_HALF_OPERATORS__",
        "__device__ char has_sum(...);\ntemplate <class T> __device__ auto has_sum(T a) -> decltype(operator+(a, a));\n\
         const int SIZE = 32 * sizeof(has_sum(half()));",
    );
    let files = [("a.cu", &*plain), ("b.cu", &*plain), ("c.cu", &*plain), ("d.cu", &*asks), ("e.cu", &*sets_up)];
    let project = cuda(&files, "-std=c++17 -arch=sm_80");
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["a.cu:5", "b.cu:5", "c.cu:5", "d.cu:9", "e.cu:8"]);
    assert!(has_prefix_of(&project, "mma.h"));
}

#[test]
fn a_fetch_from_a_texture_gives_the_same_without_clangs_instructions_for_it() {
    let source = "__global__ void sample(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
            __shared__ float s[32];
            s[threadIdx.x] = tex2D<float>(texture, 0, 0) + tex1Dfetch<uchar4>(texture, 1).x;
            surf2Dwrite(tex3DLod<float4>(texture, 0, 0, 0, 1), surface, 16 * threadIdx.x, 0);
        }
        void run(cudaTextureObject_t texture, cudaSurfaceObject_t surface) { sample<<<1, 64>>>(texture, surface); }\n";
    let project = cuda(&[("a.cu", source)], "-std=c++17");
    // With clang's warnings, a job reads the real headers.
    for checks in ["gpu-out-of-bounds", "gpu-out-of-bounds,clang-diagnostic-unused-variable"] {
        assert_eq!(project.places(&format!("--checks=-*,{checks} --all-targets")), ["a.cu:3"], "{checks}");
    }
}

#[test]
fn pytorch_is_read_without_bodies_unless_it_instantiates_the_projects_templates() {
    let accessor = "#include <ATen/ATen.h>
        __global__ void shift(at::PackedTensorAccessor32<float, 1> v) { v[threadIdx.x] = v[threadIdx.x + 1]; }
        void run(at::Tensor v) { shift<<<1, 64>>>(v.packed_accessor32<float, 1>()); }
        template <int N> __global__ void fill() { __shared__ int s[N]; s[threadIdx.x] = 1; }
        template <int N> struct Plan { Plan() { fill<N><<<1, 64>>>(); } };
        void plan() { std::make_shared<Plan<32>>(); }\n";
    let flags = format!("-std=c++17 -isystem {}", setting("GPU_TIDY_TEST_TORCH"));
    let checks = "--checks=-*,gpu-out-of-bounds,gpu-global-memory-race";
    let project = cuda(&[("a.cu", accessor)], &flags);
    assert_eq!(project.places(checks), ["a.cu:2", "a.cu:4"]);
    assert!(has_prefix_of(&project, "gpu_tidy_before_torch.h"));

    let by_pytorch = accessor.replace("std::make_shared", "c10::make_intrusive");
    project.write("a.cu", by_pytorch.replace("struct Plan {", "struct Plan : c10::intrusive_ptr_target {"));
    assert_eq!(project.places(checks), ["a.cu:2", "a.cu:4"]);
}

#[test]
fn pytorch_goes_before_a_header_of_the_projects_unless_that_asks_about_it() {
    let source = |header: &str| {
        format!(
            "#include \"{header}\"\n#include <ATen/ATen.h>\n\
             static __global__ void fill() {{ __shared__ int s[SIZE]; s[threadIdx.x] = 1; }}\n\
             static void run() {{ fill<<<1, 64>>>(); }}\n"
        )
    };
    let asks = "#pragma once\n#ifdef TORCH_CHECK\nconst int SIZE = 64;\n#else\nconst int SIZE = 32;\n#endif\n";
    let files = [
        ("a.cu", &*source("a.h")),
        ("b.cu", &*source("b.h")),
        ("c.cu", &*source("c.h")),
        ("a.h", "#pragma once\nconst int SIZE = 32;\n"),
        ("b.h", "#pragma once\nconst int SIZE = 64;\n"),
        ("c.h", asks),
    ];
    let project = cuda(&files, &format!("-std=c++17 -isystem {}", setting("GPU_TIDY_TEST_TORCH")));
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["a.cu:3", "c.cu:3"]);
    let with_torch = sources_of_prefixes(&project).into_iter().filter(|text| text.contains("<ATen/ATen.h>"));
    assert_eq!(with_torch.count(), 2, "one for a.cu and b.cu, and one for c.cu");
}

#[test]
fn a_deferred_error_is_reported_though_only_a_function_in_a_prefix_leads_to_it() {
    let header = "#pragma once\n#include <iostream>\n#include <vector>\n__device__ inline void on_device() {}\n\
        __host__ __device__ inline void later();\nvoid start() { later(); }\n";
    let source = "#include \"start.h\"\n__host__ __device__ inline void later() { on_device(); }\n";
    let names = ["a.cu", "b.cu", "c.cu", "d.cu"];
    let project = Project::new(&names.map(|name| (name, source)));
    project.write("start.h", header);
    let entry =
        |name| json!({"directory": ".", "file": name, "command": format!("clang++ --offload-arch=sm_80 -c {name}")});
    project.write("compile_commands.json", json!(names.map(entry)).to_string());
    // This check follows no calls, so nothing has the jobs parsed whole.
    let report = project.report("--checks=-*,gpu-deprecated-api");
    assert_eq!(project.places_in(&report), ["a.cu:2", "b.cu:2", "c.cu:2", "d.cu:2"]);
    assert!(has_prefix_of(&project, "start.h"));
}

/// Has nvcc compile each source for an architecture of its own.
fn for_architectures(sources: &[(&str, &str, u32)]) -> Project {
    let project = Project::new(&sources.iter().map(|(name, text, _)| (*name, *text)).collect::<Vec<_>>());
    let entry = |(name, _, arch): &(&str, &str, u32)| json!({"directory": ".", "file": name, "command": format!("nvcc -std=c++17 -arch=sm_{arch} -c {name}")});
    project.write("compile_commands.json", sources.iter().map(entry).collect::<Value>().to_string());
    project
}

#[test]
fn jobs_for_other_gpus_share_a_prefix_unless_they_read_the_list_of_architectures() {
    let fill = "static __global__ void fill() { __shared__ int s[SIZE]; s[threadIdx.x] = 1; }\n\
        static void run() { fill<<<1, 64>>>(); }\n";
    let plain = format!("const int SIZE = 32;\n{fill}");
    let project = for_architectures(&[("a.cu", &plain, 75), ("b.cu", &plain, 90)]);
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["a.cu:2", "b.cu:2"]);
    assert_eq!(sources_of_prefixes(&project).len(), 1);

    let by_list = format!("#include \"size.h\"\n{fill}");
    let project = for_architectures(&[("a.cu", &by_list, 75), ("b.cu", &by_list, 90)]);
    project.write("size.h", "const int SIZE = __CUDA_ARCH_LIST__ == 900 ? 32 : 64;\n");
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["b.cu:2"]);
}

#[test]
fn a_call_with_thrusts_types_is_followed_though_only_one_file_reads_the_list_of_architectures() {
    let caller = "#include <thrust/execution_policy.h>
        void fill_first(thrust::device_system_tag, int count);
        void run() { fill_first({}, __CUDA_ARCH_LIST__ - 1); }\n";
    let callee = "#include <thrust/execution_policy.h>
        __global__ void fill() { __shared__ int s[899]; s[threadIdx.x] = 1; }
        void fill_first(thrust::device_system_tag, int count) { fill<<<1, count>>>(); }\n";
    let project = for_architectures(&[("a.cu", caller, 90), ("b.cu", callee, 90)]);
    let report = project.report("--checks=-*,gpu-out-of-bounds");
    assert_eq!(each(&report["verdicts"], "status"), ["proved"]);
}
