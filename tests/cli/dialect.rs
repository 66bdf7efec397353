//! Code that nvcc accepts and clang rejects. nvcc itself confirms that each sample builds.

use crate::support::*;

const NVCC: &str = "nvcc -std=c++17 -arch=sm_80 -c a.cu";

fn accepted_by_nvcc(source: &str) -> Project {
    let project = Project::new(&[("a.cu", source)]);
    let sdk = std::env::var("GPU_TIDY_TEST_CUDA13")
        .expect("GPU_TIDY_TEST_CUDA13 names a CUDA SDK; scripts/test installs one");
    Run::of(project.program(&format!("{sdk}/bin/nvcc")).args([
        "-std=c++17",
        "-arch=sm_80",
        "--extended-lambda",
        "-ptx",
        "a.cu",
    ]))
    .exits(0);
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
fn a_template_may_turn_static_after_its_declaration() {
    let project = accepted_by_nvcc(
        "__global__ void k(float *v) { v[0] += threadIdx.x; }
        template <bool> void start(float *v);
        template <bool> static void start(float *v) { k<<<1, 64>>>(v); }
        template void start<true>(float *);",
    );
    let report = project.run(&format!("--format json -- {NVCC}")).exits(0).json();
    assert_eq!(project.places_in(&report), ["a.cu:1"]);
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
    assert_eq!(each(&report["incomplete"], "function"), ["waits", "generic"]);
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
    let source = "__global__ void k(int *p) { asm(\"add.s32 %0, %1, %2;\" : \"=r\"(*p) : \"r\"(1)\"r\"(2)); }";
    accepted_by_nvcc(source)
        .run(&format!("-- {NVCC}"))
        .exits(1)
        .prints("nvcc and clang differ here")
        .prints("put a comma");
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

/// A kernel with a race, to show that the unit was analysed and not only excused.
const RACE: &str = "\n__global__ void racy(int *v) { __shared__ int s[64]; int i = blockIdx.x * 64 + threadIdx.x; s[threadIdx.x] = v[i]; v[i] = s[63 - threadIdx.x]; }\n";

#[test]
fn what_only_nvcc_accepts_is_analysed_on_both_sides() {
    for source in [
        "struct OnHost { int size() const { return 1; } };\n#pragma nv_exec_check_disable\n\
         template <class C> __host__ __device__ int size_of(const C &c) { return c.size(); }\n\
         __host__ __device__ int doubled(const OnHost &c) { return 2 * size_of(c); }",
        "#include <type_traits>\nstruct Halve { __device__ float operator()(int x) const { return 0.5f * x; } };\n\
         template <class F> int bytes(F) { return sizeof(std::invoke_result_t<F, int>); }\nint n = bytes(Halve{});",
        "template <class T> struct S { using Index = int; template <int N> __device__ int at(int i) { return i; } };\n\
         template <class T> __device__ int f(S<T> s) { return s.at<1>(2) + S<T>::Index(3); }\n__device__ int g() { return f(S<int>()); }",
        "template <class T> struct S { template <int N> __device__ static int at(int i) { return i + N; } __device__ int plain(int i) { return i; } };\n\
         template <class T, int N> __device__ int f(S<T> *s) { using Alias = S<T>;\n\
           return S<T>::at<N>(1) + s->at<N>(2) + Alias::at<N>(3) + s->template plain(4); }\n\
         __device__ int g(S<int> *s) { return f<int, 2>(s); }",
        "template <class T> struct S { static constexpr bool wide = true; __device__ int f() { if constexpr (this->wide) return 1; return 0; } };\n\
         __device__ int g() { return S<int>().f(); }",
        "#include <vector>\ntemplate <class T> struct S { constexpr int f() const { std::vector<int> v(3); return v[0]; } };\nint n = S<int>().f();",
        "__global__ void nothing(int) {}\nvoid f(int n) { nothing << <(n + 31) / 32, 32 >> > (n); nothing<< < 1, n >> 1 >>>(n >> 2); }",
        "template <class T> __global__ void nothing(T) {}\n#define RUN(T) nothing<T> << <1, 32 >> >(T())\nvoid f() { RUN(int); }",
        "#include <cub/device/device_segmented_reduce.cuh>\n\
         struct V { float x; __device__ V() : x(0) {} __device__ V operator+(const V &) const { return *this; } };\n\
         cudaError_t f(V *v, int *at, size_t &n) { return cub::DeviceSegmentedReduce::Sum(nullptr, n, v, v + 9, 4, at, at + 1); }",
        "#include <exception>\nstruct Failure : std::exception { const char *what() const noexcept override { return \"\"; } };\n\
         __device__ long wide(int);\nvoid f() { decltype(wide(1)) x = 0; (void)x; }",
        "template <class F> void launch(F) { static_assert(__nv_is_extended_device_lambda_closure_type(F));\n\
           static_assert(!__nv_is_extended_host_device_lambda_closure_type(F)); }\n\
         static_assert(!__nv_is_extended_device_lambda_closure_type(int));\n\
         void clear(int *out) { launch([=] __device__(unsigned i) { out[i] = 0; }); }",
        "#define UNROLLED #pragma unroll\n__device__ void clear(int *out) {\n UNROLLED\n for (int i = 0; i < 4; ++i) out[i] = 0; }",
        "#define RUN(...) __VA_ARGS__\n__device__ void clear(int *out) { RUN(\n#pragma unroll\n for (int i = 0; i < 4; ++i) out[i] = 0;) }",
        "__device__ void clear(int *out) {\n#pragma unroll -1\n for (int i = 0; i < 4; ++i) out[i] = 0;\n#pragma unroll\n *out = 1; }",
        "constexpr char mode[] = \".rz\";\n__device__ float square(float v) { asm(\"mul%1.f32 %0, %0, %0;\" : \"+f\"(v) : \"C\"(mode)); return v; }",
        "__device__ void add(int *p) { asm(\"add.s32 %0, %1, %2;\" : \"=r\"(*p) : \"r\"(1) \"r\"(2)); }",
        "struct Pair { Pair() {} int low; };\n__global__ void k(int *p) { __shared__ Pair pair; pair.low = 1; __syncthreads(); p[threadIdx.x] = pair.low; }",
        "template <class T> __device__ T unit() { return T(1); }\ntemplate <> float unit<float>() { return 1; }\n\
         __global__ void ones(float *out) { out[threadIdx.x] = unit<float>(); }",
    ] {
        let project = accepted_by_nvcc(&format!("{source}{RACE}"));
        let report = project.run(&format!("--all-targets --format json -- {NVCC} --extended-lambda")).exits(0).json();
        assert_eq!(each(&report["findings"], "check"), ["gpu-shared-memory-race"], "{source}");
        assert_eq!(report["findings"][0]["targets"], serde_json::json!(["host", "sm_80"]), "{source}");
    }
}

#[test]
fn a_call_that_nvcc_refuses_too_stays_an_error() {
    let project = Project::new(&[("a.cu", "__device__ int inner();\nint outer() { return inner(); }")]);
    project.run(&format!("-- {NVCC}")).exits(1).prints("no matching function");
}

#[test]
fn other_drivers_of_nvccs_dialect_are_known() {
    let project = Project::new(&[("a.cc", &format!("int least(int n) {{ return min(n, 32); }}{RACE}"))]);
    for command in [
        "bin/crosstool_wrapper_driver_is_not_gcc -x cuda --cuda-gpu-arch=sm_86 -nvcc_options=relaxed-constexpr -c a.cc",
        "nvc++ -cuda -gpu=cc86 -Minfo=accel -fast --c++17 -c a.cc",
    ] {
        let report = project.run(&format!("--all-targets --format json -- {command}")).exits(0).json();
        assert_eq!(report["findings"][0]["targets"], serde_json::json!(["host", "sm_86"]), "{command}");
    }
    project.run("-- nvc++ -c a.cc").exits(1).prints("__global__");
}

#[test]
fn a_function_with_a_compile_error_is_listed_and_gets_no_other_finding() {
    let project = Project::new(&[("a.cu", &RACE.replace("v[i] =", "SYNC; v[i] ="))]);
    let report = project.run(&format!("--format json -- {NVCC}")).exits(1).json();
    assert_eq!(each(&report["findings"], "check"), ["clang-diagnostic-error"]);
    assert_eq!(each(&report["incomplete"], "reason"), ["it has a compile error"]);
}

#[test]
fn a_cpp_file_gets_the_sdk_here_in_place_of_one_that_is_missing() {
    let sdk = std::env::var("GPU_TIDY_TEST_CUDA12").expect("scripts/test names the SDKs");
    let project = Project::new(&[("binding.cpp", "#include <cuda_fp16.h>\nhalf value;\n")]);
    project.run(&format!("--cuda-path {sdk} -- g++ -I/usr/local/cuda-0.0/include -c binding.cpp")).exits(0);
    project.run(&format!("--cuda-path {sdk} -- g++ -c binding.cpp")).exits(0);
    project.run("-- g++ -c binding.cpp").exits(0);
    project.run("--no-sdk -- g++ -c binding.cpp").exits(1).says("install a CUDA SDK");
}

#[test]
fn a_command_that_names_a_wrong_sdk_is_told_so() {
    let project = Project::new(&[("a.cu", "")]);
    let run = |sdk: &str| project.run(&format!("--no-pch -- clang++ --cuda-path={sdk} -c a.cu")).exits(0);
    run("/no/such/cuda").says("'/no/such/cuda' as its CUDA SDK, but there is none there");
    assert!(!run(&setting("GPU_TIDY_TEST_CUDA13")).err.contains("there is none there"));
}
