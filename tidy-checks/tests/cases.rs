//! Runs the cases in `tests/cases`. Each is named after its check, marks its faulty lines with `// expect`, and has
//! the correct idioms that look like them below `// ---- correct`. `// proved` and `// found` mark a kernel that must have
//! that verdict.

mod support;

use std::path::Path;
use support::{as_hip, check, extension, for_each};
use tooling_core::compile_db::Selection;
use tooling_core::testing::Fixture;
use tooling_core::{Check, Finding, Meta, Outcome};

fn run_folder(folder: &str, fixture: impl Fn(&str) -> Fixture + Sync) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for_each(files.collect(), |file| run_case(&folder.join(file), &fixture));
}

fn run_case(file: &Path, fixture: impl Fn(&str) -> Fixture) {
    let (text, name) = (std::fs::read_to_string(file).unwrap(), file.file_name().unwrap().to_str().unwrap());
    let (findings, verdicts) = match name.split('.').next().unwrap() {
        "any" => (fixture(&text).findings_of_all(default_checks()), Default::default()),
        named => fixture(&text).verdicts(check(named)),
    };
    let lines = || (1..).zip(text.lines());
    let is_named = |line: u32| {
        findings
            .iter()
            .any(|found| found.location.line == line || found.notes.iter().any(|note| note.location.line == line))
    };
    let missed: Vec<_> = lines().filter(|(number, line)| line.ends_with("// expect") && !is_named(*number)).collect();
    let (correct_from, _) = lines().find(|(_, line)| line.starts_with("// ---- correct")).unwrap();
    let is_marked = |line: u32| lines().any(|(number, text)| number == line && text.ends_with("// expect"));
    let is_expected = |found: &Finding| {
        let mut places = found.notes.iter().map(|note| &note.location).chain([&found.location]);
        found.location.line < correct_from && places.any(|place| is_marked(place.line))
    };
    let wrong: Vec<_> = findings.iter().filter(|found| !is_expected(found)).collect();
    assert!(missed.is_empty() && wrong.is_empty(), "{name}: missed {missed:?}, and reported {wrong:#?}");
    for (mark, outcome) in [("// proved", Outcome::Proved), ("// found", Outcome::Found)] {
        for (number, _) in lines().filter(|(_, line)| line.ends_with(mark)) {
            assert_eq!(verdicts[&number].status, outcome, "{name}:{number}: {:?}", verdicts[&number]);
        }
    }
    // A correct half that was never looked at would pass too.
    for (number, verdict) in verdicts.range(correct_from..) {
        let is_unseen =
            verdict.reason.as_ref().is_some_and(|reason| reason.contains("no job") || reason.contains("compile error"));
        assert!(!is_unseen && verdict.status != Outcome::Found, "{name}:{number}: {verdict:?}");
    }
}

/// What a case named `any` is checked with. Dropped statuses are left out, since the cases drop many.
fn default_checks() -> Vec<Box<dyn Check>> {
    let is_wanted = |meta: Meta| meta.is_default() && meta.name() != "gpu-unchecked-status";
    tidy_checks::all().into_iter().filter(|check| is_wanted(check.meta())).collect()
}

fn plain(text: &str) -> Fixture {
    with_flags(text, "")
}

fn with_flags(text: &str, more: &str) -> Fixture {
    let flags = text.lines().find_map(|line| line.strip_prefix("// nvcc: ")).unwrap_or_default();
    let arch = if flags.contains("-arch") { "" } else { "-arch=sm_80" };
    let fixture =
        Fixture::new("a.cu", text).command(&format!("nvcc -std=c++17 {arch} --extended-lambda {flags} {more}"));
    if text.contains("#if __CUDA_ARCH__ >= 900") { fixture.selection(Selection::All) } else { fixture }
}

#[test]
fn proofs() {
    run_folder("proofs", plain);
}

#[test]
fn the_model() {
    run_folder("model", plain);
}

#[test]
fn kernels() {
    run_folder("kernels", plain);
}

#[test]
fn asynchronous_kernels() {
    run_folder("async", plain);
}

#[test]
fn libraries() {
    // PyTorch's environment has the headers of NVIDIA's libraries.
    let torch =
        std::env::var("GPU_TIDY_TEST_TORCH").expect("this test needs GPU_TIDY_TEST_TORCH; scripts/test sets it");
    let folders = ["cublas", "cufft", "curand", "nccl"]
        .map(|library| format!(" -isystem {torch}/../../nvidia/{library}/include"))
        .concat();
    run_folder("libraries", |text| with_flags(text, &folders));
}

#[test]
fn kinds_of_real_bugs() {
    run_folder("kinds", plain);
}

#[test]
fn performance() {
    run_folder("performance", plain);
}

#[test]
fn host_code() {
    run_folder("host", plain);
}

#[test]
fn pytorch_operators() {
    run_folder("torch", extension);
}

#[test]
fn the_same_faults_in_hip() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    // The first line, a comment, makes way for the header.
    let hip = |text: &str| {
        Fixture::new(
            "a.hip",
            &as_hip(text.split_once('\n').unwrap().1).replace("<hip_runtime.h>", "<hip/hip_runtime.h>"),
        )
    };
    for file in ["kernels/gpu-out-of-bounds.tail.cu", "kernels/gpu-stride-loop.cu", "host/gpu-zero-size.cu"] {
        run_case(&cases.join(file), hip);
    }
}

#[test]
fn an_operator_is_fixed_once() {
    let text = "#include <ATen/core/Tensor.h>\n__global__ void fill(float *v);\n\
                void run(at::Tensor t) {\n  fill<<<1, 32>>>(t.data_ptr<float>());\n}\n";
    let guarded = extension(text).fixed(check("torch-device-guard"));
    assert!(guarded.starts_with("#include <c10/cuda/CUDAGuard.h>\n#include <ATen"), "{guarded}");
    assert!(guarded.contains("{\n  const c10::DeviceGuard device_guard(t.device());\n  fill"), "{guarded}");
    let fixed = extension(&guarded).fixed(check("gpu-default-stream"));
    assert_eq!(fixed, guarded.replace("32>>>", "32, 0, c10::cuda::getCurrentCUDAStream()>>>"));
    assert_eq!(extension(&fixed).findings(check("torch-device-guard")), []);
}

#[test]
fn a_variable_template_decides_a_branch() {
    let text = "#include <type_traits>
        template <class T> __global__ void fill(T *out) {
          __shared__ T row[32];
          if (std::is_same_v<T, float>) row[threadIdx.x] = 0;
          if (std::is_same_v<T, int>) row[threadIdx.x + 2] = 0;
          if (!std::is_same_v<T, int>) out[0] = row[32]; // expect
        }
        void run(float *out) { fill<<<1, 32>>>(out); }";
    plain(text).assert(check("gpu-out-of-bounds"));
}

#[test]
fn a_tile_knows_its_rank_and_size() {
    let text = "#include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __global__ void gather(float *data) {
          __shared__ float sums[8];
          const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
          if (tile.thread_rank() == 0) sums[threadIdx.x / tile.size()] = data[threadIdx.x];
          data[threadIdx.x] = sums[threadIdx.x % 8]; // expect
        }
        void run(float *data) { gather<<<1, 256>>>(data); }";
    plain(text).assert(check("gpu-shared-memory-race"));
}

#[test]
fn a_search_that_may_find_nothing_has_low_confidence() {
    let text = "__global__ void look_up(const int *keys, const float *values, float *out, int n) {
          int at;
          for (int k = 0; k < n; ++k) if (keys[k] == threadIdx.x) at = k;
          out[threadIdx.x] = values[at]; // expect
        }";
    assert_eq!(plain(text).findings(check("gpu-unset-variable")), []);
    plain(text).min_confidence(tooling_core::Confidence::Low).assert(check("gpu-unset-variable"));
}

#[test]
fn the_swizzle_that_is_advised_removes_the_conflict() {
    for (element, advice) in [("float", "column ^ (row % 32)"), ("float4", "column ^ (row % 8)")] {
        let text = |place: &str| {
            format!(
                "__device__ int at(int row, int column) {{ return {place}; }}
                __global__ void turn({element} *m) {{
                  __shared__ {element} tile[32][32];
                  const int x = threadIdx.x, y = threadIdx.y;
                  tile[y][at(y, x)] = m[y * 32 + x];
                  __syncthreads();
                  m[y * 32 + x] = tile[x][at(x, y)];
                }}
                void run({element} *m) {{ turn<<<1, dim3(32, 32)>>>(m); }}"
            )
        };
        let findings = plain(&text("column")).findings(check("perf-bank-conflict"));
        assert!(findings[0].notes.iter().any(|note| note.message.ends_with(advice)), "{findings:#?}");
        assert_eq!(plain(&text(advice)).findings(check("perf-bank-conflict")), []);
    }
}
