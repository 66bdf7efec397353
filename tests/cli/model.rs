//! What the model gives a user: witnesses, confidence, classes, and answers that span files.

use crate::support::{Project, each};
use serde_json::{Value, json};

const TAIL: &str = "__global__ void scale(float *v, int n) {
  v[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}
void run(float *v, int n) { scale<<<(n + 255) / 256, 256>>>(v, n); }\n";
/// It races at any block size, but has no launch.
const SHIFT: &str = "__global__ void shift(int *out) {
  __shared__ int row[1025];
  row[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = row[threadIdx.x ^ 1];
}\n";

fn cuda(files: &[(&str, &str)], flags: &str) -> Project {
    let project = Project::new(files);
    let sources = files.iter().map(|(name, _)| name).filter(|name| name.ends_with(".cu"));
    let entry = |file| json!({"directory": ".", "file": file, "command": format!("nvcc -std=c++17 {flags} -c {file}")});
    project.write("compile_commands.json", sources.map(entry).collect::<Value>().to_string());
    project
}

#[test]
fn a_finding_has_a_witness_and_a_class() {
    let project = cuda(&[("a.cu", TAIL)], "");
    project
        .run("")
        .prints("with n = 257 this launch is <<<2, 256>>>; thread 1 of block 1")
        .says("by class: 1 wrong result");
    let finding = &project.report("")["findings"][0];
    assert_eq!((&finding["confidence"], &finding["witness"]["n"]), (&json!("high"), &json!(257)));
}

#[test]
fn confidence_filters_and_sets_levels() {
    let project = cuda(&[("a.cu", SHIFT)], "");
    assert_eq!(project.places(""), ["a.cu:4"]);
    assert!(project.places("--min-confidence high").is_empty());
    assert_eq!(each(&project.run("--format gitlab").json(), "severity"), ["minor"]);
    project.write(".gpu-tidy", "MinConfidence: sure");
    project.run("").exits(2).says("low, medium or high");
}

#[test]
fn a_block_that_the_launch_leaves_open_gives_no_high_confidence() {
    let confidence_with = |block: &str| {
        let text = format!("{SHIFT}void run(int *out, dim3 given) {{ shift<<<1, {block}>>>(out); }}\n");
        each(&cuda(&[("a.cu", &text)], "").report("--checks=-*,gpu-shared-memory-race")["findings"], "confidence")
    };
    assert_eq!(confidence_with("64"), ["high"]);
    assert_eq!(confidence_with("given"), ["medium"]);
}

#[test]
fn a_launch_in_another_file_replaces_the_assumed_one_in_shards_too() {
    let launch = "#include \"shift.cuh\"\nvoid run(int *out) { shift<<<1, 1>>>(out); }\n";
    let project = cuda(&[("shift.cuh", SHIFT), ("a.cu", "#include \"shift.cuh\"\n"), ("b.cu", launch)], "");
    let only = "--checks=-*,gpu-shared-memory-race";
    assert_eq!(project.places(&format!("{only} a.cu")), ["shift.cuh:4"]);
    assert!(project.places(only).is_empty() && project.places(&format!("{only} --no-pch --no-cache")).is_empty());
    (1..=2)
        .for_each(|shard| _ = project.run(&format!("{only} --shard {shard}/2 --format json -o {shard}.json")).exits(0));
    assert!(project.places("merge 1.json 2.json").is_empty());
}

#[test]
fn what_is_not_decided_is_listed() {
    let text =
        "__device__ void hook(int *);\n__global__ void k() { __shared__ int s[32]; hook(s); s[threadIdx.x] = 1; }\n";
    let report = cuda(&[("a.cu", text)], "").report("");
    assert!(report["incomplete"][0]["reason"].as_str().unwrap().contains("'hook'"), "{report}");
}

#[test]
fn dump_shows_the_model() {
    cuda(&[("a.cu", TAIL)], "").run("dump --function run").exits(0).prints("scale").prints("256");
}

#[test]
fn a_baseline_entry_on_a_line_that_is_now_a_note_still_hides() {
    let project = cuda(&[("a.cu", SHIFT)], "");
    let entry = json!({"file": "a.cu", "check": "gpu-shared-memory-race", "code": "row[threadIdx.x]=out[threadIdx.x];", "count": 1});
    project.write("accepted.json", json!({"version": 1, "accepted": [entry]}).to_string());
    assert!(project.places("--baseline accepted.json").is_empty());
}

#[test]
fn settings_declare_a_projects_own_wrappers() {
    let text = "namespace pool { void *take(size_t); }\nfloat first() { return *(float *)pool::take(4); }\n";
    let project = cuda(&[("a.cu", text)], "");
    assert!(project.places("").is_empty());
    project.write(".gpu-tidy", "Functions:\n  - {Name: 'pool::take', Role: allocate-device, Arguments: [bytes]}\n");
    assert_eq!(each(&project.report("")["findings"], "check"), ["gpu-wrong-memory-space", "gpu-leak"]);
    project.write(".gpu-tidy", "Functions: [{Name: take, Role: allocator}]");
    project.run("").exits(2).says("allocator").says("allocate-device");
}

#[test]
fn a_guard_in_the_binding_covers_the_launcher() {
    let headers =
        std::env::var("GPU_TIDY_TEST_TORCH").expect("this test needs GPU_TIDY_TEST_TORCH; scripts/test sets it");
    let head = "#include <ATen/core/Tensor.h>\n#include <c10/core/DeviceGuard.h>\nvoid launch(at::Tensor t);\n";
    let launcher = format!(
        "{head}__global__ void k(float *);\nvoid launch(at::Tensor t) {{ k<<<1, 1>>>(t.data_ptr<float>()); }}\n"
    );
    let binding = |guard: &str| format!("{head}void op(at::Tensor t) {{ {guard} launch(t); }}\n");
    let project = cuda(&[("a.cu", &launcher), ("b.cu", &binding(""))], &format!("'-I{headers}'"));
    let only = "--checks=-*,torch-device-guard";
    assert_eq!(each(&project.report(only)["findings"], "confidence"), ["high"]);
    project.write("b.cu", binding("c10::DeviceGuard guard(t.device());"));
    assert!(project.places(only).is_empty());
}

#[test]
fn each_overload_of_a_declared_parallel_for_runs_its_functor_or_is_listed() {
    let source =
        "void submit(void *, int); template <class F> void for_all(const char *label, int n, F f) { submit(&f, n); }
        template <class F> void for_all(int n, F f) { submit(&f, n); }
        void run(float *v, int n) {
          for_all(\"sound\", n, [=] __device__(int i) { v[i] = 0; });
          for_all(\"sum\", n, [=] __device__(int i) { v[0] += i; });
          for_all(n, [=] __device__(int i) { v[i] = v[i + 1]; });
        }";
    let entry = |arguments: &str| format!("  - {{Name: for_all, Role: parallel-for, Arguments: [{arguments}]}}\n");
    let with_label = format!("Functions:\n{}", entry("other, count, functor"));
    let project = Project::new(&[("a.cu", source), (".gpu-tidy", &with_label)]);
    let arguments = "a.cu --format json -- nvcc --extended-lambda";
    let report = project.run(arguments).exits(0).json();
    assert_eq!(project.places_in(&report), ["a.cu:5"]);
    assert!(report["incomplete"].to_string().contains("a functor for the device that is not analysed"));
    project.write(".gpu-tidy", with_label + &entry("count, functor"));
    assert_eq!(project.places_in(&project.run(arguments).exits(0).json()), ["a.cu:5", "a.cu:6"]);
}
