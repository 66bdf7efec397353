//! What CUDA 13 took away, held against both SDKs.

use crate::support::{Project, Run, setting};

/// The check's own lists.
const LISTS: [&str; 4] = [
    include_str!("../../tidy-checks/src/gpu/cuda13/fields.yaml"),
    include_str!("../../tidy-checks/src/gpu/cuda13/cub.yaml"),
    include_str!("../../tidy-checks/src/gpu/cuda13/thrust.yaml"),
    include_str!("../../tidy-checks/src/gpu/removals.rs"),
];
const HEADERS: &str = "#include <cub/cub.cuh>\n#include <cuda.h>\n#include <thrust/functional.h>\n";

/// Runs nvcc's front end, which reads the code of both sides.
fn nvcc(project: &Project, sdk: &str) -> Run {
    let mut nvcc = project.program(&format!("{}/bin/nvcc", setting(sdk)));
    Run::of(nvcc.args(["-std=c++17", "-arch=sm_80", "-w", "-ptx", "a.cu"]))
}

fn nvcc_accepts(project: &Project, sdk: &str) -> bool {
    nvcc(project, sdk).status == Some(0)
}

#[test]
fn each_line_that_cuda_13_rejects_is_found_and_the_fixes_build_with_both() {
    let text = include_str!("../fixtures/porting/gpu-deprecated-api.cuda13.cu");
    let marked: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.ends_with("// expect"))
        .map(|(number, _)| format!("a.cu:{number}"))
        .collect();
    let project = Project::new(&[("a.cu", text)]);
    let run = "a.cu --checks=-*,gpu-deprecated-api";
    let report = project.run(&format!("{run} --format json -- nvcc -std=c++17 -arch=sm_80")).exits(0).json();
    assert_eq!(project.places_in(&report), marked);
    assert!(!nvcc_accepts(&project, "GPU_TIDY_TEST_CUDA13"));
    project
        .run(&format!("{run} --fix --unsafe-fixes -- nvcc -std=c++17 -arch=sm_80"))
        .exits(0)
        .says("applied 13 fixes");
    project.run(&format!("{run} -- nvcc -std=c++17 -arch=sm_80")).exits(0).says("0 warnings");
    assert!(
        nvcc_accepts(&project, "GPU_TIDY_TEST_CUDA12") && nvcc_accepts(&project, "GPU_TIDY_TEST_CUDA13"),
        "{}",
        project.read("a.cu")
    );
}

#[test]
fn the_listed_names_and_fields_are_in_cuda_12_and_not_in_13() {
    let quoted = regex::Regex::new(r#"(?m)(?:[( ]"::|^ +\(")(cub|thrust|cudaDeviceProp)(?:::|", ")(\w+)""#).unwrap();
    let mention = |found: regex::Captures<'_>| match (&found[1], &found[2]) {
        ("cudaDeviceProp", field) => format!("auto {field} = &cudaDeviceProp::{field};"),
        (library, name) => format!("using {library}::{name};"),
    };
    let lines: Vec<_> = quoted.captures_iter(&LISTS.concat()).map(mention).collect();
    assert!(lines.len() > 50);
    let includes =
        "#if __CUDACC_VER_MAJOR__ < 13\n#include <thrust/optional.h>\n#include <cub/grid/grid_barrier.cuh>\n#endif\n";
    let project = Project::new(&[("a.cu", &format!("{HEADERS}{includes}{}\n", lines.join("\n")))]);
    nvcc(&project, "GPU_TIDY_TEST_CUDA12").exits(0);
    let errors = nvcc(&project, "GPU_TIDY_TEST_CUDA13").err;
    for (number, line) in (8..).zip(lines) {
        assert!(errors.contains(&format!("a.cu({number}): error")), "CUDA 13 accepts `{line}`: {errors}");
    }
}

#[test]
fn a_test_of_the_version_and_an_old_architecture_count() {
    let project = Project::new(&[(
        "a.cu",
        "#if CUDART_VERSION < 13000\nint clock_of(cudaDeviceProp p) { return p.clockRate; }\n#endif\n",
    )]);
    project.run("a.cu -- nvcc -arch=sm_80").exits(0).says("0 warnings");
    project.run("a.cu -- nvcc -arch=sm_70").exits(0).says("1 warning").prints("built for sm_70");
}

#[test]
fn macros_as_arguments_and_old_tests_of_the_version_are_ported() {
    let text = "#include <cuda.h>
#define CHECK(call) if (call) return 1
int all(void *p, cudaStream_t s, cudaDeviceProp gpu, cudaStreamCaptureStatus *status, CUstreamCaptureStatus *own, size_t *count) {
  CHECK(cudaMemPrefetchAsync(p, 4, cudaCpuDeviceId));
  CHECK(cudaStreamGetCaptureInfo(s, status, NULL, NULL, NULL, count));
  CHECK(cuStreamGetCaptureInfo(s, own, NULL, NULL, NULL, NULL));
  CHECK(cudaStreamGetCaptureInfo(s, status));
#if CUDART_VERSION >= 5000
  return gpu.memoryClockRate;
#endif
}\n";
    let project = Project::new(&[("a.cu", text)]);
    project.run("a.cu --fix --unsafe-fixes -- nvcc -arch=sm_80").exits(0).says("applied 4 fixes");
    assert!(nvcc_accepts(&project, "GPU_TIDY_TEST_CUDA12") && nvcc_accepts(&project, "GPU_TIDY_TEST_CUDA13"));
}

#[test]
fn a_rule_leaves_macros_stand_ins_and_namesakes_alone() {
    let text = "#define FINISH() cudaThreadSynchronize()
int in_macro() { return FINISH(); }
namespace old { int cudaDeviceReset() { return cudaThreadExit(); } }
namespace own { struct cudaDeviceProp { int clockRate; }; struct texture {}; int cudaThreadExit(texture); }
int namesakes(own::cudaDeviceProp p) { return p.clockRate + own::cudaThreadExit({}); }
";
    let project = Project::new(&[("a.cu", text)]);
    let report = project.run("a.cu --checks=-*,gpu-deprecated-api --format json -- nvcc -arch=sm_80").exits(0).json();
    assert_eq!(project.places_in(&report), ["a.cu:2", "a.cu:3"]);
    project.run("a.cu --checks=-*,gpu-deprecated-api --fix --unsafe-fixes -- nvcc -arch=sm_80").exits(0);
    assert_eq!(project.read("a.cu"), text);
}
