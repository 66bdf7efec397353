//! From a finding to its fix: the order of the text, the offered barrier, and reproducers.

use crate::changes::cuda;
use crate::support::{BINARY, NONE, Project, Run, each, files_under, setting};

const FAULTS: &str = "void drop(int *v) { cudaFree(v); }
__global__ void dead(int *v) { __shared__ int s[64]; s[threadIdx.x] = threadIdx.x; v[blockIdx.x * blockDim.x + threadIdx.x] = s[threadIdx.x ^ 1]; }
namespace app { template <class T, int N> __global__ void tile(T *v, float scale) { __shared__ T s[N]; s[threadIdx.x] = scale; __syncthreads(); v[threadIdx.x] = s[0]; } }
__global__ void twice(float *v) { v[blockIdx.x * 256 + threadIdx.x] *= 2; }
void run(float *v, int n) { app::tile<float, 32><<<1, 64>>>(v, 2); twice<<<(n + 255) / 256, 256>>>(v); }
int main() { return 0; }
";

#[test]
fn text_has_what_the_projects_calls_reach_first_and_json_keeps_the_places_order() {
    let project = cuda(&[("a.cu", FAULTS)]);
    let text = project.run("").exits(0).out;
    let lines: Vec<_> =
        text.lines().filter(|line| line.contains("warning:")).map(|line| line.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["3", "4", "2", "1"]);
    assert_eq!(project.places(""), ["a.cu:1", "a.cu:2", "a.cu:3", "a.cu:4"]);
}

#[test]
fn an_overflow_that_needs_a_huge_buffer_comes_after_other_faults_at_scale() {
    let source = "__global__ void clear(float *v, long n) { const long i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) v[i] = 0; }
void run(float *v, long n) { if (n > 0) clear<<<(n + 255) / 256, 256>>>(v, n); }
void make(float **v, int w, int h) { cudaMalloc(v, w * h * 4); }
";
    let text = cuda(&[("a.cu", source)]).run("--checks=-*,gpu-index-overflow").exits(0).out;
    let lines: Vec<_> =
        text.lines().filter(|line| line.contains("warning:")).map(|line| line.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["3", "1"]);
}

#[test]
fn atomic_add_is_advised_only_for_a_sum() {
    for (update, advice) in [("+=", "use atomicAdd"), ("-=", "use atomicAdd"), ("*=", "leave it to one thread")] {
        let source = format!(
            "__global__ void k(float *v) {{ v[0] {update} v[1 + threadIdx.x]; }}\nvoid run(float *v) {{ k<<<1, 64>>>(v); }}"
        );
        let text = cuda(&[("a.cu", &source)]).run("--checks=-*,gpu-global-memory-race").exits(0).out;
        assert!(text.contains(advice), "{text}");
    }
}

#[test]
fn a_mask_that_no_caller_gives_is_no_fault() {
    let source = "__device__ float up(unsigned mask, float v) { return __shfl_up_sync(mask, v, 1); }";
    assert_eq!(cuda(&[("a.cu", source)]).places("--checks=-*,gpu-collective"), NONE);
}

#[test]
fn only_a_terminal_folds_a_long_run_of_hygiene() {
    let project = Project::new(&[("a.cpp", &format!("void f() {{\n{}}}\n", "cudaFree(0);\n".repeat(9)))]);
    let on_terminal = |flags: &str| {
        Run::of(project.program("script").args(["-qec", &format!("{BINARY} --use-color=false {flags}"), "/dev/null"]))
            .out
    };
    let shown = |text: &str| text.matches("[gpu-unchecked-status]").count();
    assert!(shown(&on_terminal("")) == 1 && on_terminal("").contains("8 more of gpu-unchecked-status"));
    assert_eq!((shown(&on_terminal("--all-findings")), shown(&project.run("").out)), (9, 9));
}

#[test]
fn a_missing_guard_is_offered_unless_threads_wait_for_each_other() {
    let source = |body: &str, launch: &str| {
        format!(
            "__global__ void k(float *v, int n) {{\n  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}\nvoid run(float *v, int n) {{ {launch} k<<<(n + 63) / 64, 64>>>(v, n); }}\n"
        )
    };
    for launch in ["", "if (n < 1 || cudaMalloc(&v, n * sizeof(float))) return;"] {
        let project = cuda(&[("a.cu", &source("  v[i] *= 2;", launch))]);
        project.run("--no-sdk --checks=-*,gpu-out-of-bounds --fix --unsafe-fixes").exits(0).says("applied 1 fix");
        assert_eq!(project.read("a.cu"), source("  if (i >= n) return;\n  v[i] *= 2;", launch));
        assert_eq!(each(&project.report("--no-sdk --checks=-*,gpu-out-of-bounds")["verdicts"], "status"), ["proved"]);
    }
    let report = cuda(&[("a.cu", &source("  v[i] *= 2;\n  __syncthreads();", ""))]).report("--no-sdk");
    assert!(report["findings"][0]["fix"].is_null() && report["findings"][0]["check"] == "gpu-out-of-bounds");
}

#[test]
fn a_barrier_is_offered_where_all_threads_come_and_mends_the_race() {
    let kernel = |body: &str| {
        format!(
            "__global__ void k(int *v, int n) {{\n  __shared__ int s[64];\n  const int t = threadIdx.x;\n{body}\n}}\nvoid run(int *v, int n) {{ k<<<1, 64>>>(v, n); }}\n"
        )
    };
    for body in [
        "  s[t] = v[t];\n  if (t < 32) v[t] = s[63 - t];",
        "  s[t] = v[t];\n#pragma unroll\n  for (int i = 0; i < 4; ++i) v[t] += s[i];",
        "  for (int i = 0; i < n; ++i) {\n    s[t] = v[t];\n    __syncthreads();\n    v[t] = s[63 - t];\n  }",
        "  s[t] = v[t];\n  __syncthreads();\n  for (int half = 32; half > 0; half /= 2) {\n    if (t < half) {\n      s[t] += s[t + half];\n    }\n  }",
    ] {
        let project = cuda(&[("a.cu", &kernel(body))]);
        project.run("--no-sdk --fix --unsafe-fixes").exits(0).says("applied 1 fix");
        let report = project.report("--no-sdk --checks=-*,gpu-shared-memory-race,gpu-divergent-barrier");
        assert_eq!(project.places_in(&report), NONE);
        assert_eq!(each(&report["verdicts"], "status"), ["proved"; 2], "{}", project.read("a.cu"));
    }
    let report =
        cuda(&[("a.cu", &kernel("  if (t < 40) {\n    s[t] = v[t];\n    v[t] = s[39 - t];\n  }"))]).report("--no-sdk");
    assert!(report["findings"][0]["fix"].is_null() && report["findings"][0]["check"] == "gpu-shared-memory-race");
}

#[test]
fn reproducers_build_as_they_say_and_have_the_same_fault() {
    let project = cuda(&[("a.cu", FAULTS)]);
    project.run("--reproducers out").exits(0).says("wrote 3 reproducers");
    for file in files_under(&project.path("out")) {
        let (text, name) = (std::fs::read_to_string(&file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        assert!(text.contains("compute-sanitizer --tool"), "{text}");
        let build = text.lines().find_map(|line| line.strip_prefix("//   nvcc")).unwrap();
        let nvcc = format!("cd out && {}/bin/nvcc {build}", setting("GPU_TIDY_TEST_CUDA12"));
        Run::of(project.program("sh").args(["-c", &nvcc])).exits(0);
        // Without the project's own launches, only the reproducer's can show the fault.
        project.write("a.cu", FAULTS.replace("void run(", "template <class> void run("));
        let report = project.run(&format!("out/{name} --format json -- nvcc -arch=sm_80")).exits(0).json();
        let is_same = |found: &serde_json::Value| {
            name.starts_with(&format!("a-{}-{}", found["line"], found["check"].as_str().unwrap()))
                && found["notes"].to_string().contains(name)
        };
        assert!(report["findings"].as_array().unwrap().iter().any(is_same), "{name}: {report}");
        project.write("a.cu", FAULTS);
    }
}
