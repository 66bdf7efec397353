//! Verdicts: what is never proved, what decides a kernel, and what a run makes of one that is undecided.

use crate::support::{Project, Run, each};
use serde_json::{Value, json};

pub const BOUNDS: &str = "gpu-out-of-bounds";
pub const SHARED_RACE: &str = "gpu-shared-memory-race";
pub const GLOBAL_RACE: &str = "gpu-global-memory-race";
const SAXPY: &str = "__global__ void saxpy(float *y, const float *x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 2 * x[i];
}
void run_saxpy(float *y, const float *x, int n) { saxpy<<<(n + 255) / 256, 256>>>(y, x, n); }
";
const LOOKUP: &str = "__global__ void lookup(float *out, const int *keys) {
  __shared__ float table[64];
  table[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = table[keys[threadIdx.x]];
}
void run_lookup(float *out, const int *keys) { lookup<<<1, 64>>>(out, keys); }
";

pub fn cuda(files: &[(&str, &str)], flags: &str) -> Project {
    let project = Project::new(files);
    let entry = |(file, _): &(&str, &str)| json!({"directory": ".", "file": file, "command": format!("nvcc -arch=sm_90 {flags} -c {file}")});
    let entries: Value = files.iter().filter(|(file, _)| file.ends_with(".cu")).map(entry).collect();
    project.write("compile_commands.json", entries.to_string());
    project
}

#[track_caller]
pub fn verdict<'r>(report: &'r Value, kernel: &str, check: &str) -> &'r Value {
    let mut all = report["verdicts"].as_array().unwrap().iter();
    all.find(|entry| entry["function"] == kernel && entry["check"] == check)
        .unwrap_or_else(|| panic!("no verdict on {kernel}: {report:#}"))
}

#[track_caller]
pub fn assert_undecided(report: &Value, kernel: &str, check: &str, reason: &str) {
    let verdict = verdict(report, kernel, check);
    assert!(verdict["status"] == "undecided" && verdict["reason"].as_str().unwrap().contains(reason), "{verdict:#}");
    assert!(each(&report["incomplete"], "function").contains(&json!(kernel)), "{report:#}");
}

#[track_caller]
pub fn assert_assumes(report: &Value, kernel: &str, check: &str, assumption: &str) {
    let verdict = verdict(report, kernel, check);
    assert!(
        verdict["status"] == "proved" && verdict["assumes"].as_array().unwrap().contains(&json!(assumption)),
        "{verdict:#}"
    );
}

#[test]
fn what_is_not_modelled_is_never_proved() {
    let project = cuda(&[("a.cu", include_str!("../fixtures/unproved.cu"))], "");
    let report = project.report("");
    for (kernel, checks) in [
        ("small_tile", &[SHARED_RACE][..]),
        ("bulk_copy", &[SHARED_RACE, BOUNDS]),
        ("short_source", &[BOUNDS]),
        ("tall_fragment", &[BOUNDS]),
        ("overlapping", &[GLOBAL_RACE]),
        ("long_fill", &[BOUNDS]),
        ("unseen_body", &[BOUNDS, SHARED_RACE, GLOBAL_RACE]),
        ("loaded_pointer", &[BOUNDS, GLOBAL_RACE]),
        ("local_array", &[BOUNDS]),
        ("block_atomic", &[GLOBAL_RACE]),
        ("histogram", &[GLOBAL_RACE]),
        ("never_used", &[BOUNDS]),
        ("set_indirectly", &[GLOBAL_RACE]),
        ("field_set_indirectly", &[GLOBAL_RACE]),
        ("null_set_indirectly", &[GLOBAL_RACE]),
        ("accepted_stride", &[GLOBAL_RACE]),
        ("inclusive_guard", &[BOUNDS]),
        ("member_constructor", &[BOUNDS]),
        ("temporary_destructor", &[BOUNDS]),
        ("default_argument", &[BOUNDS]),
        ("moving_pointer", &[BOUNDS]),
        ("store_in_assembly", &[BOUNDS]),
        ("wrapping_hash", &[BOUNDS]),
        ("odd_stride", &[GLOBAL_RACE]),
        ("earlier_stride", &[GLOBAL_RACE]),
        ("kept_pointer", &[BOUNDS]),
        ("wrapped_start", &[BOUNDS]),
        ("set_elsewhere", &[BOUNDS]),
        ("lone_wait", &[SHARED_RACE]),
        ("search_past_end", &[BOUNDS]),
        ("after_best", &[BOUNDS]),
        ("keeps_seventeen", &[BOUNDS]),
        ("skips_after_writing", &[SHARED_RACE]),
        ("builds_on_heap", &[BOUNDS]),
        ("deletes_derived", &[BOUNDS, GLOBAL_RACE]),
        ("deletes_counted", &[BOUNDS, GLOBAL_RACE]),
    ] {
        checks
            .iter()
            .for_each(|check| assert_ne!(verdict(&report, kernel, check)["status"], "proved", "{kernel}, {check}"));
    }
    assert_undecided(&report, "histogram", GLOBAL_RACE, "--min-confidence low");
    assert_undecided(&report, "never_used", BOUNDS, "no job instantiates");
}

#[test]
fn a_proof_shows_the_sizes_and_strides_that_it_needs() {
    let rows = "__global__ void rows(float *m, int width, int pitch) { if (threadIdx.x < width) m[blockIdx.x * pitch + threadIdx.x] = blockIdx.x; }
        __global__ void behind(float *out, const float *in) { const int i = threadIdx.x; out[i] = in[i - 1]; }
        void run(float *out, const float *in) { behind<<<1, 32>>>(out, in); }";
    let project = cuda(&[("a.cu", &format!("{SAXPY}{LOOKUP}{rows}"))], "");
    let report = project.report("");
    assert_assumes(&report, "saxpy", BOUNDS, "'y' holds at least n elements");
    assert_assumes(&report, "rows", GLOBAL_RACE, "pitch >= width");
    assert_assumes(&report, "behind", BOUNDS, "'in' has at least 1 element before it");
    assert_undecided(&report, "lookup", BOUNDS, "contents of memory");
    assert_eq!(
        (&verdict(&report, "lookup", BOUNDS)["line"], &verdict(&report, "lookup", BOUNDS)["place"]["line"]),
        (&json!(6), &json!(10))
    );
    project.run("--checks=-*,gpu-out-of-bounds").exits(0).says("4 kernels: 3 proved, 0 found, 1 undecided");
}

#[test]
fn a_proof_about_a_strided_tensor_shows_what_it_needs_of_each_stride() {
    let source = "__global__ void shift(float *out, const float *in, int w, int h, int pad, long row, long plane, long channel) {
          const int x = threadIdx.x, y = blockIdx.x % h, z = blockIdx.x / h, from = y + blockIdx.y - pad;
          if (x < w && from >= 0 && from < h) out[z * plane + y * row + blockIdx.y * channel + x] = in[z * plane + from * row + x];
        }
        void run(float *out, const float *in, int w, int h, int d, int pad, long row, long plane, long channel) {
          shift<<<dim3(h * d, 3), 256>>>(out, in, w, h, pad, row, plane, channel);
        }
        __global__ void swapped(float *out, int w, int h, int total) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < total) out[(i / (w * h) * w + i / w % h) * h + i % w] = i;
        }
        void run_swapped(float *out, int w, int h, int total) { swapped<<<(total + 255) / 256, 256>>>(out, w, h, total); }
        __global__ void tight(float *out, long row, long plane) { out[blockIdx.y * plane + blockIdx.x * row + threadIdx.x] = blockIdx.x; }
        void run_tight(float *out, long row, long plane) { if (row >= 32 && plane == 3 * row) tight<<<dim3(4, 2), 32>>>(out, row, plane); }
        __global__ void columns(float *m, int pitch) { m[blockIdx.x * blockDim.x + threadIdx.x + pitch] = 1; m[pitch * threadIdx.y] += 1; }";
    let report = cuda(&[("a.cu", source)], "").report("");
    assert_assumes(&report, "shift", GLOBAL_RACE, "the strides channel, plane, row keep rows from overlapping");
    assert_assumes(&report, "shift", BOUNDS, "'in' holds at least h * row + d * plane + w - plane - row elements");
    for kernel in ["swapped", "tight"] {
        assert_ne!(verdict(&report, kernel, GLOBAL_RACE)["status"], "proved", "{kernel}");
    }
    assert!(!report.to_string().contains("bug in gpu-tidy"), "{report:#}");
}

#[test]
fn a_proof_shows_what_it_needs_of_the_hosts_pointers_and_floats() {
    let source = "__global__ void aliased() { __shared__ int s[64]; s[threadIdx.x] = 1; }
        void run(int *threads, int *blocks) { *threads = 64; *blocks = 128; aliased<<<*blocks, *threads>>>(); }
        __global__ void at_cursor(float *row, int start) { row[start + (int)threadIdx.x] = 1; }
        void click(float *row, float x, int width) { at_cursor<<<1, 32>>>(row, (int)(x * width) - 16); }
        __global__ void from(float *row, int start) { row[start + threadIdx.x] = 1; }";
    let report = cuda(&[("a.cu", source)], "").report("");
    assert_assumes(
        &report,
        "aliased",
        BOUNDS,
        "a pointer that the host stores through shares its memory with no other",
    );
    assert_assumes(&report, "at_cursor", BOUNDS, "'row' holds at least start + 32 elements");
    assert_assumes(&report, "from", BOUNDS, "start >= 0");
}

#[test]
fn a_caller_in_another_file_counts() {
    let kernel = "__global__ void fill(int *out) { __shared__ int cell[64]; cell[threadIdx.x] = 1; out[threadIdx.x] = cell[threadIdx.x]; }
        void with_threads(int *out, int threads) { fill<<<1, threads>>>(out); }
        void fitting(int *out) { with_threads(out, 64); }";
    for other in [
        "void with_threads(int *, int); void more(int *out) { with_threads(out, 128); }",
        "__global__ void fill(int *); void more(int *out) { fill<<<1, 128>>>(out); }",
    ] {
        for (threads, status) in [("128", "found"), ("32", "proved")] {
            let project = cuda(&[("a.cu", kernel), ("b.cu", &other.replace("128", threads))], "");
            assert_eq!(verdict(&project.report(""), "fill", BOUNDS)["status"], status);
            assert_eq!(verdict(&project.report("a.cu"), "fill", BOUNDS)["status"], status);
        }
    }
}

#[test]
fn a_library_has_its_own_names_for_the_sides() {
    let header = |opening: &str, closing: &str| {
        format!(
            "#ifndef FILL_H\n#define FILL_H\n#ifdef __CUDA_ARCH__\n#define LIB_SECOND_PASS\n#endif\nvoid fill_fast(int *);\n\
             template <class T> __host__ __device__ void fill(T *v) {{ *v = 0; }}\n\
             {opening}\ninline __host__ __device__ void fill(int *v) {{ fill_fast(v); }}\n{closing}\n#endif\n"
        )
    };
    let source = "#include <fill.h>\n__global__ void clear(int *v) { fill(v); }";
    let count = |header: &str| {
        let report =
            cuda(&[("lib/fill.h", header), ("a.cu", source)], "-isystem lib").report("--checks=-*,gpu-host-call");
        report["findings"].as_array().unwrap().len()
    };
    assert_eq!([count(&header("#ifndef LIB_SECOND_PASS", "#endif")), count(&header("", ""))], [0, 1]);
}

#[test]
fn an_error_in_a_library_leaves_its_users_undecided() {
    for header in [
        "__device__ inline lib_int lane() { return threadIdx.x; }",
        "__device__ inline int lane() { return threadIdx.x + missing; }",
        "struct Lane { lib_int own; }; __device__ inline int lane() { Lane l; l.own = threadIdx.x; return l.own; }",
    ] {
        let source = format!(
            "#include <lanes.h>\n{SAXPY}__global__ void flip(int *v) {{ __shared__ int s[64]; s[lane()] = v[lane()]; v[lane()] = s[63 - lane()]; }}"
        );
        let report = cuda(&[("lib/lanes.h", header), ("a.cu", &source)], "-isystem lib").report("");
        assert_undecided(&report, "flip", SHARED_RACE, "");
        assert_eq!(verdict(&report, "saxpy", BOUNDS)["status"], "proved");
        // Files that start alike share a prefix, which then holds the error.
        let other = format!("#include <lanes.h>\n{LOOKUP}");
        let files = [("lib/lanes.h", header), ("a.cu", &source), ("b.cu", &other), ("c.cu", "#include <lanes.h>\n")];
        assert_undecided(&cuda(&files, "-isystem lib").report(""), "flip", SHARED_RACE, "");
    }
}

#[test]
fn an_assertion_decides_a_kernel_in_a_release_build_too() {
    let promised = LOOKUP.replace("  out[", "  assert(keys[threadIdx.x] >= 0 && keys[threadIdx.x] < 64);\n  out[");
    for flags in ["", "-DNDEBUG"] {
        assert_eq!(
            verdict(&cuda(&[("a.cu", &promised)], flags).report(""), "lookup", BOUNDS)["status"],
            "proved",
            "{flags}"
        );
    }
    let debug_only = "#ifndef NDEBUG\nint calls;\n#endif\nvoid count() { assert(calls < 9); }\n";
    cuda(&[("a.cu", debug_only)], "-DNDEBUG").run("").exits(0);
}

#[test]
fn a_release_build_loses_what_an_assertion_would_change() {
    for change in ["(i %= 64) >= 0", "i-- > 0", "wrap(i)", "wrap_at(&i)"] {
        let source = format!(
            "#include <cassert>
            __device__ bool wrap(int &i) {{ i %= 64; return true; }}
            __device__ bool wrap_at(int *i) {{ return wrap(*i); }}
            __global__ void fill(int *out) {{ __shared__ int s[64]; int i = threadIdx.x + 1; assert({change}); s[i] = 1; *out = 0; }}
            void run(int *out) {{ fill<<<1, 64>>>(out); }}"
        );
        let status = |flags| verdict(&cuda(&[("a.cu", &source)], flags).report(""), "fill", BOUNDS)["status"].clone();
        assert_eq!([status(""), status("-DNDEBUG")], ["proved", "found"], "{change}");
    }
}

#[test]
fn a_requirement_is_assumed_inside_and_checked_at_each_call() {
    let source = "__global__ void tiles(float *out, int n) { __shared__ float s[128]; s[threadIdx.x] = 0; out[blockIdx.x * 128 + threadIdx.x] = s[threadIdx.x]; }
        void launch(float *out, int n) { tiles<<<(n + 127) / 128, 128>>>(out, n); }
        __global__ void alone(float *out, int n) { __shared__ float s[64]; s[threadIdx.x] = 0; if (threadIdx.x < n) out[threadIdx.x] = s[threadIdx.x]; }\n";
    let project = cuda(&[("a.cu", source)], "");
    assert_eq!(verdict(&project.report(""), "tiles", BOUNDS)["status"], "found");
    project.write(
        ".gpu-tidy",
        "Functions:\n- {Name: launch, Requires: ['n % 128 == 0', 'size(out) >= n']}\n- {Name: alone, Requires: ['blockDim.x == 64', 'size(out) >= n']}",
    );
    let report = project.report("");
    assert_assumes(&report, "tiles", BOUNDS, "n % 128 == 0, as the settings require");
    assert_assumes(&report, "alone", BOUNDS, "blockDim.x == 64, as the settings require");
    assert_eq!(report["findings"], json!([]));
    for (caller, broken) in [
        ("void call(float *v) { launch(v, 1000); }", "'n % 128 == 0'"),
        ("void call() { float *v; if (cudaMalloc(&v, 512)) return; launch(v, 256); }", "'size(out) >= n'"),
        ("void call(float *v, int threads) { alone<<<1, threads>>>(v, 5); }", "'blockDim.x == 64'"),
    ] {
        project.write("a.cu", format!("{source}{caller}"));
        project.run("").exits(0).prints("a.cu:4:").prints(&format!("this breaks {broken}"));
    }
    project.write(
        "a.cu",
        format!("{source}void call(float *v, int tiles) {{ launch(v, tiles * 128); alone<<<1, 64>>>(v, 5); }}"),
    );
    assert_eq!(project.report("--checks=-*,gpu-precondition")["findings"], json!([]));
    project.write(".gpu-tidy", "Functions: [{Name: alone, Requires: ['count > 0']}]");
    assert_undecided(&project.report(""), "alone", BOUNDS, "no parameter 'count'");
    project.write(".gpu-tidy", "Functions: [{Name: alone, Requires: ['n = 0']}]");
    project.run("").exits(2).says("'n = 0' cannot be read at '='");
}

#[test]
fn the_page_of_the_check_for_requirements_tells_the_truth() {
    let page = include_str!("../../tidy-checks/src/gpu/precondition.md");
    let block = |heading: &str| page.split_once(heading).unwrap().1.split_once("```").unwrap().0;
    for (heading, findings) in [("Bad:\n\n```cuda\n", 1), ("Good:\n\n```cuda\n", 0)] {
        let project = cuda(&[("a.cu", block(heading)), (".gpu-tidy", block("```yaml\n"))], "");
        assert_eq!(project.places("--checks=-*,gpu-precondition").len(), findings, "{heading}");
    }
}

#[test]
fn a_required_proof_fails_the_run_unless_it_was_missing_before() {
    let required = "--require-proof gpu-out-of-bounds";
    let project = cuda(&[("a.cu", SAXPY)], "");
    project.run(required).exits(0);
    project.run("--require-proof gpu-unchecked-status").exits(2).says("no such check gives proofs");
    project.write("a.cu", format!("{SAXPY}{LOOKUP}"));
    project.run("").exits(0);
    project.run(required).exits(1).prints("a.cu:6:17: error: 'lookup' is undecided").prints("contents of memory");
    project.run(&format!("{required} --shard 1/1 --format json -o shard.json")).exits(0);
    project.run("merge shard.json").exits(1).prints("'lookup' is undecided");

    project.run(&format!("{required} --write-baseline accepted.json"));
    project.run("--baseline accepted.json --prune-baseline").exits(0);
    project.run(&format!("{required} --baseline accepted.json")).exits(0);
    project.commit(".");
    project.write("a.cu", format!("// moved\n{SAXPY}{LOOKUP}{}", LOOKUP.replace("lookup", "second")));
    for narrowing in ["--baseline accepted.json", "--changed-since HEAD"] {
        assert_eq!(
            project.places_in(&project.run(&format!("{required} {narrowing} --format json")).exits(1).json()),
            ["a.cu:14"]
        );
    }
    project.write("a.cu", SAXPY.replace("if (i < n) ", ""));
    project.run(required).exits(1).prints("[gpu-out-of-bounds]");
}

#[test]
fn verdicts_do_not_depend_on_workers_caches_or_shards() {
    let third = include_str!("../../tidy-checks/tests/cases/proofs/gpu-shared-memory-race.symbolic.cu");
    let project = cuda(&[("a.cu", SAXPY), ("b.cu", LOOKUP), ("c.cu", third)], "");
    let expected = project.report("-j1 --no-cache --no-pch")["verdicts"].clone();
    for arguments in ["-j3", "-j3"] {
        assert_eq!(project.report(arguments)["verdicts"], expected);
    }
    [1, 2]
        .into_iter()
        .for_each(|shard| _ = project.run(&format!("--shard {shard}/2 --format json -o {shard}.json")).exits(0));
    assert_eq!(project.report("merge 1.json 2.json")["verdicts"], expected);
}

#[test]
fn more_effort_examines_more() {
    let stores: String = (0..24).map(|row| format!("out[{row} * n + i] = i; ")).collect();
    let source = format!(
        "__global__ void planes(int *out, int n) {{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) {{ {stores}}} }}"
    );
    let project = cuda(&[("a.cu", &source)], "");
    assert_undecided(&project.report("--effort quick"), "planes", GLOBAL_RACE, "--effort deep");
    assert_eq!(verdict(&project.report("--effort deep"), "planes", GLOBAL_RACE)["status"], "proved");
}

#[test]
fn without_the_solver_a_run_says_so_and_proves_less() {
    let project = cuda(&[("a.cu", &SAXPY.replace("y[i] +=", "y[i + i / 3] +="))], "");
    let run = |arguments: &str| Run::of(project.command(arguments).env("Z3_LIBRARY_PATH", &project.root));
    assert_eq!(verdict(&project.report(""), "saxpy", GLOBAL_RACE)["status"], "proved");
    assert_undecided(
        &run("--format json").exits(0).says("where there is no libz3").json(),
        "saxpy",
        GLOBAL_RACE,
        "z3 was not found",
    );
    run("doctor").exits(0).prints("where there is no libz3");
}

#[test]
fn a_size_from_a_loop_that_is_run_twice_causes_no_panic() {
    let source = "struct Pool { size_t used, a, b; };
        void grow(Pool *pool, size_t by) { pool->used += by; pool->a++; pool->b++; }
        __global__ void rows(float *m, int columns) { (m + int(blockIdx.x) * columns)[threadIdx.x] = 0; }
        void run(float *m, int count, int columns) {
          Pool pool = {};
          for (int i = 0; i < count; i++) {
            grow(&pool, 4);
            for (int j = 0; j < count; j++) { float *scratch; if (cudaMalloc(&scratch, pool.used + j)) return; grow(&pool, j); }
          }
          rows<<<count, 32>>>(m, columns);
        }";
    cuda(&[("a.cu", source)], "").run("").exits(0).prints("[gpu-index-overflow]");
}

#[test]
fn a_launch_that_a_loop_times_is_decided() {
    let source = "__global__ void clear(float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = 0;
}
void time_it(float *v, int block, int repeats) {
  cudaEvent_t done;
  cudaEventCreate(&done);
  for (int i = 0; i < repeats; i++) {
    clear<<<(1000 + block - 1) / block, block>>>(v, 1000);
    cudaEventRecord(done, nullptr);
    cudaEventSynchronize(done);
  }
}
int main() {
  float *v;
  cudaMalloc(&v, 1000 * sizeof(float));
  const int blocks[] = {32, 64, 128};
  for (int j = 0; j < 3; j++) time_it(v, blocks[j], 100);
}
";
    let report = cuda(&[("a.cu", source)], "").report("");
    assert_eq!(verdict(&report, "clear", BOUNDS)["status"], "proved", "{report:#}");
}

#[test]
fn only_a_final_claim_elects_one_thread() {
    let status = |body: &str| {
        let source = format!(
            "#include <cuda/atomic>\n__global__ void elect(int *owner, int *winner) {{ {body} *winner = threadIdx.x; }}
            void run(int *owner, int *winner) {{ elect<<<2, 64>>>(owner, winner); }}"
        );
        verdict(&cuda(&[("a.cu", &source)], "").report(""), "elect", GLOBAL_RACE)["status"] == "proved"
    };
    let exchange = |form: &str| {
        format!("int seen = 0; cuda::atomic_ref<int>(*owner).compare_exchange_{form}(seen, 1); if (seen == 0)")
    };
    for body in ["if (atomicCAS(owner, 0, 1) == 0)", &exchange("strong")] {
        assert!(status(body), "{body}");
    }
    for body in [
        "if (atomicCAS(owner, 0, 1) != 0)",
        "if (atomicCAS(owner, 0, 0) == 0)",
        "if (atomicCAS(owner, 0, threadIdx.x) == 0)",
        "if (atomicCAS(owner + blockIdx.x, 0, 1) == 0)",
        "const int old = atomicCAS(owner, 0, 1); atomicExch(owner, 0); if (old == 0)",
        &exchange("weak"),
    ] {
        assert!(!status(body), "{body}");
    }
}

#[test]
fn each_warp_needs_storage_of_its_own_for_a_collective() {
    let is_proved = |storage: &str| {
        let source = format!(
            "#include <cub/warp/warp_merge_sort.cuh>
            struct Less {{ __device__ bool operator()(int a, int b) const {{ return a < b; }} }};
            using Sort = cub::WarpMergeSort<int, 2, 16>;
            __global__ void sort(int *v) {{ __shared__ Sort::TempStorage all[4]; int items[2] = {{v[threadIdx.x], 0}};
              Sort({storage}).Sort(items, Less()); v[threadIdx.x] = items[0]; }}
            void run(int *v) {{ sort<<<1, 64>>>(v); }}"
        );
        verdict(&cuda(&[("a.cu", &source)], "").report(""), "sort", SHARED_RACE)["status"] == "proved"
    };
    let overlapping = "*(Sort::TempStorage *)((int *)all + threadIdx.x / 16)";
    assert_eq!(["all[threadIdx.x / 16]", "all[threadIdx.x / 32]", overlapping].map(is_proved), [true, false, false]);
}
