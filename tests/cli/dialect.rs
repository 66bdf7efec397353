//! Code that nvcc accepts and clang rejects. nvcc itself confirms that each sample builds.

use crate::support::*;

const NVCC: &str = "nvcc -std=c++17 -arch=sm_80 -c a.cu";

fn accepted_by_nvcc(source: &str) -> Project {
    let project = Project::new(&[("a.cu", source)]);
    let sdk = std::env::var("GPU_TIDY_TEST_CUDA13")
        .expect("GPU_TIDY_TEST_CUDA13 names a CUDA SDK; scripts/test installs one");
    Run::of(project.program(&format!("{sdk}/bin/nvcc")).args(["-std=c++17", "-arch=sm_80", "-ptx", "a.cu"])).exits(0);
    project
}

#[test]
fn a_left_out_keyword_is_no_error_and_the_code_is_checked() {
    let project = accepted_by_nvcc(
        "template <class T> struct Tile { template <class I> using Index = I; };
        template <class T> __global__ void k(T *data) {
          __shared__ T row[128];
          row[threadIdx.x] = data[threadIdx.x];
          using Index = typename Tile<T>::Index<unsigned>;
          data[threadIdx.x] = row[Index(threadIdx.x ^ 64)];
        }
        template __global__ void k(float *);",
    );
    let report = project.run(&format!("--format json -- {NVCC}")).exits(0).json();
    assert_eq!(project.places_in(&report), ["a.cu:6"]);
    project.run("a.cu -- clang++ --offload-arch=sm_80").exits(1).prints("'template' keyword");
}

#[test]
fn a_function_with_a_shared_barrier_of_the_sdk_is_analysed() {
    let project = accepted_by_nvcc(
        "#include <cuda/barrier>
        using Barrier = cuda::barrier<cuda::thread_scope_block>;
        __global__ void waits(float *data) {
          __shared__ float row[128];
          __shared__ Barrier barrier;
          row[threadIdx.x] = data[threadIdx.x];
          barrier.arrive_and_wait();
          data[threadIdx.x] = row[127 - threadIdx.x];
        }
        template <class T> __global__ void generic(T *data) {
          __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
          barrier.arrive_and_wait();
        }
        void run() { generic<float><<<1, 128>>>(nullptr); cudaFree(nullptr); }",
    );
    let report = project.run(&format!("--format json -- {NVCC}")).exits(0).says("not fully analysed").json();
    assert_eq!(project.places_in(&report), ["a.cu:14"]);
    assert_eq!(each(&report["incomplete"], "function"), ["waits"]);
    assert!(report["incomplete"][0]["reason"].as_str().unwrap().contains("was found, but"), "{report}");
}

#[test]
fn the_constructor_of_a_shared_object_does_not_run() {
    let source =
        "struct S { int x; __device__ S() : x(1) {} };\n__global__ void k(int *p) { __shared__ S s; *p = s.x; }";
    accepted_by_nvcc(source).run(&format!("-- {NVCC}")).exits(0).prints("gpu-uninitialized-shared");
}

#[test]
fn other_errors_say_that_the_compilers_differ_and_give_the_way_out() {
    for (source, cure) in [
        (
            "template <class T> struct S { template <int N> int at(int i) { return i; } };\ntemplate <class T> int f(S<T> s) { return s.at<1>(2); }\nint n = f(S<int>());",
            "write `template`",
        ),
        ("__global__ void k(int *p) { asm(\"add.s32 %0, %1, %2;\" : \"=r\"(*p) : \"r\"(1) \"r\"(2)); }", "put a comma"),
    ] {
        accepted_by_nvcc(source).run(&format!("-- {NVCC}")).exits(1).prints("nvcc and clang differ here").prints(cure);
    }
}

#[test]
fn code_that_asks_for_clangs_cuda_mode_is_read_as_nvcc_reads_it() {
    let project = accepted_by_nvcc(
        "#if defined(__clang__) && defined(__CUDA__)\n#error clang\n#endif\n#include <cuda/ptx>\n__device__ int f(int a) { return (typeof(a))1; }",
    );
    for sdk in ["GPU_TIDY_TEST_CUDA12", "GPU_TIDY_TEST_CUDA13"].map(|name| std::env::var(name).unwrap()) {
        Run::of(project.command(&format!("--all-targets -- {NVCC}")).env("CUDA_PATH", sdk)).exits(0);
    }
    project.run("a.cu -- clang++ --offload-arch=sm_80").exits(1).prints("error: clang");
}
