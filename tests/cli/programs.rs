//! Programs of several files: launches, sizes and callers that stand elsewhere, in whole runs and in shards.

use crate::changes::{cuda, edit};
use crate::support::{NONE, Project, each, files_under};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

pub const RACY: &str = "__global__ void reverse(int *v) { __shared__ int s[64]; s[threadIdx.x] = v[threadIdx.x]; v[threadIdx.x] = s[63 - threadIdx.x]; }\n";
pub const RUN: &str = "void run(int *v) { reverse<<<1, 64>>>(v); }\n";
pub const LARGE: &str = "__global__ void big(float *v) { extern __shared__ float s[]; s[threadIdx.x] = v[0]; __syncthreads(); v[threadIdx.x] = s[0]; }
void run(float *v) { big<<<1, 64, 100000>>>(v); }\n";
pub const RAISE: &str = "__global__ void big(float *v);
void init() { (void)cudaFuncSetAttribute(big, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000); }\n";

pub fn sound() -> String {
    RACY.replace("; v[", "; __syncthreads(); v[")
}

/// The files of a folder in `tests/fixtures/programs`, by their names.
fn fixture(name: &str) -> Vec<(String, String)> {
    let files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/programs").join(name));
    let read =
        |file: &Path| (file.file_name().unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(file).unwrap());
    files.iter().map(|file| read(file)).collect()
}

fn project_of(files: &[(String, String)]) -> Project {
    cuda(&files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>())
}

#[test]
fn faults_that_span_files_are_found() {
    for name in [
        "any.three-files",
        "gpu-global-memory-race.shape-from-caller",
        "gpu-index-overflow.grid-from-helper",
        "gpu-out-of-bounds.allocator",
        "gpu-out-of-bounds.plan-from-helper",
    ] {
        let (files, check) = (fixture(name), name.split('.').next().unwrap());
        let project = project_of(&files);
        let report = project.report(&if check == "any" {
            "--checks=-gpu-unchecked-status".to_owned()
        } else {
            format!("--checks=-*,{check}")
        });
        let findings = report["findings"].as_array().unwrap();
        let is_at = |place: &Value, file: &str, line: usize| {
            place["file"].as_str().unwrap().ends_with(file) && place["line"] == line
        };
        for (file, text) in &files {
            let correct_from = text.lines().position(|line| line.starts_with("// ---- correct")).unwrap_or(usize::MAX);
            for (index, line) in text.lines().enumerate() {
                let is_named = |found: &Value| {
                    found["notes"].as_array().unwrap().iter().chain([found]).any(|place| is_at(place, file, index + 1))
                };
                assert!(!line.ends_with("// expect") || findings.iter().any(is_named), "{name}/{file}: missed {line}");
                assert!(
                    index < correct_from || !findings.iter().any(|found| is_at(found, file, index + 1)),
                    "{name}/{file}: {line}"
                );
            }
        }
    }
}

#[test]
fn a_launcher_in_another_file_gives_the_same_findings_and_verdicts() {
    let kernels = "__global__ void fill(int *v) { __shared__ int s[32]; s[threadIdx.x] = 1; __syncthreads(); v[threadIdx.x] = s[0]; }
        __global__ void twice(float *v) { v[blockIdx.x * 256 + threadIdx.x] *= 2; }
        __global__ void guarded(float *v, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) v[i] = 0; }
        __global__ void rows(float *v) { v[threadIdx.x] = threadIdx.y; }\n";
    let declared = "__global__ void fill(int *); __global__ void twice(float *); __global__ void guarded(float *, int); __global__ void rows(float *);\n";
    let launchers = "void all(int *w, float *v, int n) {
          fill<<<1, 64>>>(w); twice<<<(n + 255) / 256, 256>>>(v); guarded<<<(n + 255) / 256, 256>>>(v, n); rows<<<1, dim3(32, 2)>>>(v);
        }\n";
    let outcome = |project: Project| {
        let report = project.report("--no-sdk --checks=-gpu-unchecked-launch");
        let fields = |list: &str, names: [&str; 3]| names.map(|name| each(&report[list], name));
        (fields("findings", ["check", "line", "message"]), fields("verdicts", ["function", "check", "status"]))
    };
    let together = outcome(cuda(&[("a.cu", &format!("{kernels}{launchers}"))]));
    assert_eq!(together.0[0].len(), 3);
    assert_eq!(outcome(cuda(&[("a.cu", kernels), ("b.cu", &format!("{declared}{launchers}"))])), together);
}

#[test]
fn any_sharding_merges_to_the_whole_run() {
    let project = project_of(&fixture("any.three-files"));
    let whole = project.run("--warnings-as-errors=* --format json").exits(1).json();
    for count in 1..=3 {
        let reports: Vec<_> = (1..=count).map(|shard| format!("{shard}.json")).collect();
        for (shard, report) in (1..).zip(&reports) {
            project.run(&format!("--warnings-as-errors=* --shard {shard}/{count} --format json -o {report}"));
        }
        let merged = project.run(&format!("merge {} --format json", reports.join(" "))).exits(1).json();
        assert_eq!(
            (&merged["findings"], &merged["verdicts"]),
            (&whole["findings"], &whole["verdicts"]),
            "{count} shards"
        );
    }
}

#[test]
fn a_finding_that_only_the_merge_makes_keeps_the_shards_settings() {
    let project = cuda(&[("a.cu", LARGE), ("b.cu", "int main() {}\n")]);
    for shard in 1..=2 {
        project.run(&format!("--warnings-as-errors=gpu-shared* --shard {shard}/2 --format json -o {shard}.json"));
    }
    project.run("merge 1.json 2.json").exits(1).prints("gpu-shared-memory-size");
}

#[test]
fn a_comment_fails_no_gate_where_another_file_rules_the_finding_out() {
    let project = cuda(&[("a.cu", LARGE), ("b.cu", RAISE)]);
    project.commit(".");
    edit(&project, "a.cu", "(v); }\n", "(v); } // one block\n");
    assert_eq!(project.places("--changed-since HEAD"), NONE);
    project.tool("git add a.cu");
    assert_eq!(project.places("--staged"), NONE);
}

#[test]
fn a_harmless_caller_hides_no_other() {
    let launcher = "__global__ void scale(float *v, int n) { v[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
        void launch(float *v, int n) { scale<<<(n + 255) / 256, 256>>>(v, n); }
        void warm_up(float *v) { launch(v, 256); }\n";
    let main = "void launch(float *v, int n);\nint main() { float *v; if (cudaMalloc(&v, 257 * 4)) return 1; launch(v, 257); }\n";
    assert_eq!(
        cuda(&[("k.cu", launcher), ("main.cu", main)]).places("--no-sdk --checks=-*,gpu-out-of-bounds"),
        ["k.cu:1"]
    );
}

#[test]
fn a_function_of_the_same_name_hides_no_finding() {
    let (sound, main) = (sound(), "int main() { int *v; if (cudaMalloc(&v, 256)) return 1; run(v); }\n");
    for (correct, faulty) in [
        (format!("{sound}{RUN}{main}"), format!("{RACY}{RUN}")),
        (format!("{sound}{RUN}"), RACY.to_owned()),
        (
            format!("static {sound}static {RUN}{main}"),
            format!("static {RACY}static {RUN}void (*entry)(int *) = run;\n"),
        ),
    ] {
        let project = cuda(&[("one/k.cu", &correct), ("two/k.cu", &faulty)]);
        assert_eq!(project.places("--no-sdk --checks=-*,gpu-shared-memory-race"), ["two/k.cu:1"]);
    }
}

#[test]
fn a_declared_kernel_is_listed_once() {
    let project = cuda(&[
        ("a.cuh", "__global__ void k(float *v);\n"),
        ("a.cu", "#include \"a.cuh\"\n__global__ void k(float *v) { v[threadIdx.x] = 0; }\n"),
        ("b.cu", "#include \"a.cuh\"\nvoid run(float *v) { k<<<1, 32>>>(v); }\n"),
    ]);
    let page = project.run("--no-sdk --format html").exits(0).out;
    let listed = serde_json::Deserializer::from_str(page.split_once("\"kernels\":").unwrap().1)
        .into_iter::<Value>()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(each(&listed, "name"), ["k"]);
    let places: BTreeSet<_> =
        each(&project.report("--no-sdk")["verdicts"], "file").iter().map(Value::to_string).collect();
    assert_eq!(places.len(), 1);
}

#[test]
fn the_callees_of_a_dispatcher_are_judged_by_all_their_arguments() {
    let operator = |number: usize| {
        let text = format!(
            "static __global__ void scale(float *v) {{ v[blockIdx.x * 256 + threadIdx.x] *= 2; }}
            void launch{number}(float *v, int n) {{ scale<<<(n + 255) / 256, 256>>>(v); }}\n"
        );
        (format!("op{number}.cu"), text)
    };
    let findings_with = |operators: usize| {
        let calls = (0..operators).map(|number| format!("void launch{number}(float *, int); launch{number}(v, 512);"));
        let main = ("main.cu".to_owned(), format!("void run(float *v) {{ {} }}\n", calls.collect::<String>()));
        let files: Vec<_> = (0..operators).map(operator).chain([main]).collect();
        project_of(&files).places("--no-sdk --checks=-*,gpu-out-of-bounds").len()
    };
    assert_eq!((findings_with(2), findings_with(31)), (0, 31));
}

#[test]
fn a_function_in_a_shared_header_is_linked_as_without_prefixes() {
    let shared = "#pragma once\n#include <iostream>\n#include <regex>\nvoid clear(float *v, int blocks);
        static void too_many() { float *v; (void)cudaMalloc(&v, 64 * sizeof(float)); clear(v, 3); (void)cudaFree(v); }\n";
    let kernel = "__global__ void zero(float *v) { v[blockIdx.x * 32 + threadIdx.x] = 0; }
        void clear(float *v, int blocks) { zero<<<blocks, 32>>>(v); }\n";
    let user = "#include \"shared.h\"\n";
    let project = cuda(&[("shared.h", shared), ("a.cu", user), ("b.cu", user), ("c.cu", user), ("kernel.cu", kernel)]);
    let report = project.report("--checks=-*,gpu-out-of-bounds");
    assert_eq!(project.places_in(&report), ["kernel.cu:1"]);
    let plain = project.report("--checks=-*,gpu-out-of-bounds --no-cache --no-pch");
    assert_eq!((&report["findings"], &report["verdicts"]), (&plain["findings"], &plain["verdicts"]));
}

#[test]
fn a_constant_of_another_file_has_its_value() {
    let kernels = "extern const int THREADS = 128;
        __global__ void fill() { __shared__ int s[64]; s[threadIdx.x] = 1; }
        void run(int threads) { fill<<<1, threads>>>(); }\n";
    let caller = "extern const int THREADS;\nvoid run(int threads);\nint main() { run(THREADS); }\n";
    let project = cuda(&[("a.cu", kernels), ("main.cu", caller)]);
    assert_eq!(project.places("--checks=-*,gpu-out-of-bounds"), ["a.cu:2"]);
    project.write("a.cu", kernels.replace("128", "64"));
    project.run("--checks=-*,gpu-out-of-bounds").exits(0).says("1 kernel: 1 proved");
}

#[test]
fn files_that_only_share_a_name_do_not_crowd_out_a_caller() {
    let kernels = "__global__ void fill() { __shared__ int s[64]; s[threadIdx.x] = 1; }\nvoid sum(int threads) { fill<<<1, threads>>>(); }\n";
    let uses =
        ["int f() { int sum = 1; return sum; }\n", "static void sum(int);\nvoid f() { sum(1); }\nvoid sum(int) {}\n"];
    let others: Vec<_> = (0..70).map(|number| (format!("b{number}.cu"), uses[number % 2])).collect();
    for caller in [
        "void sum(int);\nint main() { sum(128); }\n",
        "int main() { void sum(int); sum(128); }\n",
        "void sum(int);\nvoid sum(int, int) {}\nint main() { sum(128); }\n",
    ] {
        let others = others.iter().map(|(name, text)| (name.as_str(), *text));
        let files: Vec<_> = [("a.cu", kernels), ("z.cu", caller)].into_iter().chain(others).collect();
        assert_eq!(cuda(&files).places("a.cu --checks=-*,gpu-out-of-bounds"), ["a.cu:1"], "{caller}");
    }
}
