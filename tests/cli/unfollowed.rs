//! Statements whose effect is easy to lose. Each leaves a kernel faulty, so none may be proved.

use crate::support::Project;

const DEVICE_HELPERS: &str = "#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>
#include <mma.h>
#include <new>
#include <thrust/device_ptr.h>
#include <utility>
namespace cg = cooperative_groups;
struct Free { float *p; };
__device__ float *begin(Free range) { return range.p; }
__device__ float *end(Free range) { return range.p + 65; }
struct Copied { float *p; __device__ Copied(float *p) : p(p) {} __device__ Copied(const Copied &other) { other.p[64] = 0; } };
struct Reads { float *p; __device__ float operator()(float a, float b) const { return a + p[64]; } };
struct Pair { float x, y; };
struct Span { float *first, *last; __device__ float *begin() { return first; } __device__ float *end() { return last; } };
struct Longer : Span { __device__ float *end() { return last + 1; } };
struct Moves { int v; __device__ Moves operator()(Moves a, Moves b) const { return std::move(a); } };
typedef float Vector __attribute__((vector_size(16)));
#define WARP cg::tiled_partition<32>(cg::this_thread_block())
";

const WAITING_HELPERS: &str = "#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
#define ARRIVE __shared__ cuda::barrier<cuda::thread_scope_block> bar; if (threadIdx.x == 0) init(&bar, 64); \\
  __syncthreads(); s[threadIdx.x] = 1; (void)bar.arrive();
#define HAS_ENDED bar.try_wait_parity_for(0, cuda::std::chrono::nanoseconds(1))
";

const HOST_HELPERS: &str = "#include <algorithm>
#include <functional>
#include <vector>
struct Holder { int *p; };
struct Sets { int *p; ~Sets() { *p = 65; } };
void elsewhere(const Holder &);
void elsewhere(int **);
extern cudaGraphExec_t graph;
__managed__ int total;
__global__ void set(int *p) { *p = 65; }
__global__ void set_total() { total = 65; }
";

/// The statements whose kernels a check proves. `program` is given a kernel's name and a statement.
fn proved<'s>(
    check: &str,
    helpers: &str,
    statements: &[&'s str],
    program: impl Fn(&str, &str) -> String,
) -> Vec<&'s str> {
    let names: Vec<_> = (0..statements.len()).map(|number| format!("kernel{number}")).collect();
    let programs: Vec<_> = names.iter().zip(statements).map(|(name, statement)| program(name, statement)).collect();
    let project = Project::new(&[("a.cu", &format!("{helpers}{}", programs.join("\n")))]);
    let arguments = format!("--checks=-*,{check} --format json a.cu -- nvcc -std=c++20 -arch=sm_90");
    let report = project.run(&arguments).exits(0).json();
    let is_proved = |name: &String| {
        let verdict = report["verdicts"].as_array().unwrap().iter().find(|verdict| verdict["function"] == *name);
        verdict.unwrap()["status"] == "proved"
    };
    names.iter().zip(statements).filter(|(name, _)| is_proved(name)).map(|(_, statement)| *statement).collect()
}

#[test]
fn no_access_of_a_kernel_is_overlooked() {
    let harmless = "t = cg::reduce(WARP, t, [](float a, float b) { return fmaxf(a, b); });";
    let statements = [
        harmless,
        "for (float x : Free{s}) t += x;",
        "for (float x : Span{s + 2 * threadIdx.x, s + 64}) t += x;",
        "for (float x : Longer{{s, s + 64}}) t += x;",
        "t = s[cg::reduce(WARP, Moves{64}, Moves{}).v];",
        "t = t ?: s[64];",
        "t = __builtin_bit_cast(int, s[64]);",
        "t = __builtin_choose_expr(1, s[64], 0);",
        "__atomic_fetch_add((int *)s + 64, 1, __ATOMIC_RELAXED);",
        "t = (new Pair{s[64], 0})->x;",
        "Pair pair(1, s[64]); t = pair.y;",
        "Vector v = {1, s[64], 2, 3}; t = v[1];",
        "Copied copied(s); t = [copied] { return 1; }();",
        "t = thrust::device_pointer_cast(s)[64];",
        "t = cg::reduce(WARP, t, Reads{s});",
        "t = cg::reduce(WARP, t, [](float a, float b) { return a + s[64]; });",
        "cg::invoke_one(cg::this_thread_block(), [] { s[64] = 0; });",
        "int all = 0; __match_all_sync(~0u, 1, &all); t = s[64 * all];",
        "((float *)malloc(4))[1] = 0;",
        "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> f; nvcuda::wmma::fill_fragment(f, s[64]);",
        "init((cuda::barrier<cuda::thread_scope_block> *)s + 32, 1);",
    ];
    let program = |name: &str, statement: &str| {
        format!(
            "__global__ void {name}(float t) {{ __shared__ alignas(8) float s[64]; {statement} s[threadIdx.x] = t; }}
             void run_{name}(float t) {{ {name}<<<1, 64>>>(t); }}"
        )
    };
    assert_eq!(proved("gpu-out-of-bounds", DEVICE_HELPERS, &statements, program), [harmless]);
}

#[test]
fn no_change_of_a_launch_is_overlooked() {
    let harmless = "std::vector<int> v(3); std::for_each(v.begin(), v.end(), [&](int &item) { item = threads; });";
    let statements = [
        harmless,
        "std::vector<int> v(3); std::for_each(v.begin(), v.end(), [&](int) { threads++; });",
        "std::function<void()> grow = [&] { threads++; }; threads = 64; grow();",
        "Sets{&threads};",
        "__atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);",
        "elsewhere(Holder{&threads});",
        "int *p = &threads; elsewhere(&p);",
        "int *p; cudaMallocManaged(&p, 4); *p = 64; set<<<1, 1>>>(p); cudaDeviceSynchronize(); threads = *p;",
        "int *p; cudaMallocHost(&p, 4); *p = 64; cudaMemset(p, 65, 1); cudaDeviceSynchronize(); threads = *p;",
        "int *p; cudaMallocManaged(&p, 4); *p = 64; cudaGraphLaunch(graph, 0); cudaDeviceSynchronize(); threads = *p;",
        "total = 64; set_total<<<1, 1>>>(); cudaDeviceSynchronize(); threads = total;",
        "std::vector<int> v(1); v[0] = 64; for (int &item : v) item++; threads = v[0];",
        "std::vector<int> v(1); v[0] = 64; ++*v.begin(); threads = v[0];",
    ];
    let program = |name: &str, statement: &str| {
        format!(
            "__global__ void {name}() {{ __shared__ float s[64]; s[threadIdx.x] = 0; }}
             void run_{name}() {{ int threads = 64; {statement} {name}<<<1, threads>>>(); }}"
        )
    };
    assert_eq!(proved("gpu-out-of-bounds", HOST_HELPERS, &statements, program), [harmless]);
}

#[test]
fn no_wait_is_taken_for_more_than_it_is() {
    let harmless = "ARRIVE while (!HAS_ENDED);";
    let statements = [
        harmless,
        "ARRIVE for (int tries = 0; tries < 2; tries++) if (HAS_ENDED) break;",
        "ARRIVE while (!HAS_ENDED && n--);",
        "s[threadIdx.x] = 1; asm volatile(\"barrier.cluster.arrive.relaxed; barrier.cluster.wait;\");",
        "__pipeline_memcpy_async(s + threadIdx.x, v, 4); __pipeline_commit(); __pipeline_wait_prior(n); __syncthreads();",
        "__shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
         auto pipe = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state);
         pipe.producer_acquire(); s[threadIdx.x] = 1; pipe.producer_commit();
         (void)pipe.consumer_wait_for(cuda::std::chrono::nanoseconds(1));",
    ];
    let program = |name: &str, statement: &str| {
        format!(
            "__global__ void {name}(float *v, int n) {{ __shared__ float s[64]; {statement} v[1] = s[63 - threadIdx.x]; }}
             void run_{name}(float *v, int n) {{ {name}<<<1, 64>>>(v, n); }}"
        )
    };
    assert_eq!(proved("gpu-shared-memory-race", WAITING_HELPERS, &statements, program), [harmless]);
}
