//! What a prefix may read earlier than a job does, or without bodies, and that no result shows it.

use crate::proofs::cuda;
use crate::support::{Project, files_under, setting};

fn has_prefix_of(project: &Project, header: &str) -> bool {
    let mut sources = files_under(&project.cache).into_iter().filter(|file| file.with_extension("pch").exists());
    sources.any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains(&format!("#include <{header}>"))))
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
