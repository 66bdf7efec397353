//! Runs each check on its fixture, whose `// expect` markers are on the faulty lines. A HIP fixture is the CUDA one
//! with its names translated.

mod support;

use compile_db::Selection;
use std::path::{Path, PathBuf};
use support::{as_hip, check, for_each};
use tooling_core::testing::Fixture;

/// The HIP headers that the tests use have no masks and no removed calls.
const CUDA_ONLY: [&str; 2] = ["gpu-shuffle-mask", "gpu-deprecated-api"];
/// A device pass makes compile errors of their faulty lines, or sees other lines.
const HOST_JOB_ONLY: [&str; 2] = ["gpu-host-variable", "gpu-host-call"];

fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name).with_extension("cu")
}

fn source(name: &str) -> String {
    let path = fixture_path(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn source_checks() -> Vec<String> {
    tidy_checks::all()
        .iter()
        .map(|check| check.meta().name().to_owned())
        .filter(|name| fixture_path(name).exists())
        .collect()
}

#[test]
fn cuda_fixtures_on_the_host_job() {
    for_each(source_checks(), |name| Fixture::new("a.cu", &source(name)).assert(check(name)));
}

#[test]
fn cuda_fixtures_on_the_device_job() {
    let names = source_checks().into_iter().filter(|name| !HOST_JOB_ONLY.contains(&name.as_str())).collect();
    for_each(names, |name| Fixture::new("a.cu", &source(name)).selection(Selection::Device(None)).assert(check(name)));
}

#[test]
fn cuda_fixtures_without_an_sdk() {
    for_each(source_checks(), |name| Fixture::new("a.cu", &source(name)).without_sdk().assert(check(name)));
}

#[test]
fn hip_fixtures_with_and_without_an_sdk() {
    let names = source_checks().into_iter().filter(|name| !CUDA_ONLY.contains(&name.as_str())).collect();
    for_each(names, |name| {
        let fixture = Fixture::new("a.hip", &as_hip(&source(name)));
        fixture.assert(check(name));
        fixture.without_sdk().assert(check(name));
    });
}

#[test]
fn a_ballot_in_32_bits_matters_only_on_wide_targets() {
    let text = as_hip(
        "__global__ void k(unsigned *out, unsigned long long *all) {\n*out = __ballot(1); // expect\n*all = __ballot(1); }",
    );
    Fixture::new("a.hip", &text).assert(check("gpu-warp-size"));
    assert_eq!(
        Fixture::new("a.hip", &text).command("hipcc --offload-arch=gfx1100").findings(check("gpu-warp-size")),
        []
    );
}

#[test]
fn a_warp_needs_syncwarp_and_a_collective_a_barrier() {
    let text = "#include <cub/block/block_reduce.cuh>
        __global__ void lanes(float *data) {
          __shared__ float row[256];
          row[threadIdx.x] = data[threadIdx.x];
          data[threadIdx.x] = row[threadIdx.x ^ 1]; // expect: __syncwarp
        }
        __global__ void whole_rows(float *data) {
          extern __shared__ float totals[];
          totals[threadIdx.y] += data[threadIdx.y] * data[threadIdx.x]; // expect
        }
        __global__ void sums(float *data) {
          using Reduce = cub::BlockReduce<float, 128>;
          __shared__ Reduce::TempStorage storage;
          data[0] = Reduce(storage).Sum(data[threadIdx.x]);
          data[1] = Reduce(storage).Sum(data[threadIdx.x]); // expect: collective
          __syncthreads();
          data[2] = Reduce(storage).Sum(data[threadIdx.x]);
        }";
    Fixture::new("a.cu", text).assert(check("gpu-shared-memory-race"));
}

#[test]
fn a_collective_needs_the_whole_block_and_gives_all_its_total() {
    let text = "#include <cub/block/block_scan.cuh>
        __global__ void scan(int *data, int count) {
          using Scan = cub::BlockScan<int, 128>;
          __shared__ Scan::TempStorage storage;
          int value = data[threadIdx.x], total;
          for (int done = 0; done < count; done += total) {
            Scan(storage).ExclusiveSum(value, value, total);
            __syncthreads();
          }
          if (threadIdx.x < count) Scan(storage).ExclusiveSum(value, value); // expect
        }";
    Fixture::new("a.cu", text).assert(check("gpu-divergent-barrier"));
}

#[test]
fn a_matrix_is_loaded_only_after_a_barrier() {
    let text = r#"#include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void multiply(const half *in) {
          __shared__ half early[256], late[256];
          fragment<matrix_a, 16, 16, 16, half, row_major> part;
          early[threadIdx.x] = late[threadIdx.x] = in[threadIdx.x];
          load_matrix_sync(part, early, 16); // expect
          __syncthreads();
          load_matrix_sync(part, late, 16);
        }
        __global__ void in_assembly(int *out) {
          __shared__ int own[1024], others[1024];
          const int *own_row = own + threadIdx.x / 4 * 4, *other_row = others + threadIdx.x % 8 * 4;
          own[threadIdx.x] = others[threadIdx.x] = out[threadIdx.x];
          asm("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(out[0]) : "l"(own_row));
          asm("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(out[1]) : "l"(other_row)); // expect
          own[threadIdx.x ^ 1] = 0;
        }"#;
    Fixture::new("a.cu", text)
        .command("nvcc -arch=sm_80")
        .selection(Selection::Device(None))
        .assert(check("gpu-shared-memory-race"));
}

#[test]
fn waiting_for_ones_own_copy_is_no_barrier() {
    let text = "#include <cuda/pipeline>
        #include <cuda_pipeline.h>
        __global__ void primitives(float *data) {
          __shared__ float row[128];
          __pipeline_memcpy_async(&row[threadIdx.x], &data[threadIdx.x], sizeof(float));
          __pipeline_commit();
          __pipeline_wait_prior(0);
          data[threadIdx.x] = row[threadIdx.x];
          data[threadIdx.x] = row[127 - threadIdx.x]; // expect
        }
        __global__ void objects(float *data) {
          __shared__ float early[128], late[128];
          auto pipe = cuda::make_pipeline();
          pipe.producer_acquire();
          cuda::memcpy_async(&early[threadIdx.x], &data[threadIdx.x], sizeof(float), pipe);
          cuda::memcpy_async(&late[threadIdx.x], &data[threadIdx.x], sizeof(float), pipe);
          pipe.producer_commit();
          pipe.consumer_wait();
          data[threadIdx.x] = early[127 - threadIdx.x]; // expect
          __syncthreads();
          data[threadIdx.x] = late[127 - threadIdx.x];
        }";
    Fixture::new("a.cu", text).command("nvcc -arch=sm_80").assert(check("gpu-shared-memory-race"));
}

#[test]
fn fixes_compile_and_leave_nothing_to_fix() {
    let expected = [
        ("gpu-index-overflow", "i = static_cast<long long>(blockIdx.x) * blockDim.x"),
        ("gpu-default-stream", "step<<<1, 32, 0, stream>>>(data); // expect"),
        ("gpu-default-stream", "cudaMemsetAsync(data, 0, 128, stream); // expect"),
        ("gpu-unchecked-status", "if (twice) MUST(cudaDeviceSynchronize());"),
        ("gpu-mismatched-free", "cudaFreeHost(pinned); // expect\n  cudaFree(device);"),
        ("gpu-deprecated-api", "old() { return cudaDeviceSynchronize(); }"),
        ("gpu-double-promotion", "* 0.3f + 1.0f"),
    ];
    for (name, part) in expected {
        let fixture = |text: &str| {
            Fixture::new("a.cu", text).command("nvcc '-DMUST(call)=(void)(call)'").option("Macro", "MUST").without_sdk()
        };
        let fixed = fixture(&source(name)).fixed(check(name));
        assert!(fixed.contains(part), "{name}:\n{fixed}");
        assert_eq!(fixture(&fixed).fixed(check(name)), fixed, "{name}");
    }
}
