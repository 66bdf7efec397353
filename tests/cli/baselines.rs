//! A baseline loses an entry only if the run checked its code and found nothing.

use crate::support::*;

const RACE: &str = "__global__ void reverse(int *v) { __shared__ int s[64]; s[threadIdx.x] = v[threadIdx.x]; v[threadIdx.x] = s[63 - threadIdx.x]; }\n";
const PRUNE: &str = "--baseline accepted.json --prune-baseline";
const WRITE: &str = "--write-baseline accepted.json";

fn accepting(files: &[(&str, &str)], arguments: &str) -> Project {
    let project = Project::new(files);
    let sources = files.iter().map(|(name, _)| name).filter(|name| name.ends_with(".cu"));
    let entry =
        |file| serde_json::json!({"directory": ".", "file": file, "command": format!("nvcc -arch=sm_80 -c {file}")});
    project.write("compile_commands.json", sources.map(entry).collect::<serde_json::Value>().to_string());
    project.run(&format!("--no-sdk {WRITE} {arguments}")).exits(0);
    assert!(project.read("accepted.json").contains("check"));
    project
}

#[track_caller]
fn assert_kept(project: &Project, arguments: &str) {
    let before = project.read("accepted.json");
    for way in [PRUNE, WRITE] {
        project.run(&format!("{arguments} --no-sdk {way}")).says("the baseline accepts");
        assert_eq!(project.read("accepted.json"), before, "{arguments} {way}");
    }
}

#[test]
fn entries_stay_if_a_job_has_errors() {
    let launch =
        "#include \"made.h\"\n#include \"k.cuh\"\nvoid run(int *v) { reverse<1><<<1, 64>>>(v); cudaFree(v); }\n";
    let template = format!("template <int N> {RACE}");
    let project =
        accepting(&[("made.h", ""), ("k.cuh", &template), ("a.cu", launch), ("b.cu", "#include \"k.cuh\"\n")], "");
    project.run("b.cu --no-sdk --shard 1/1 --format json -o 1.json").exits(0);
    assert_kept(&project, "merge 1.json");
    assert_kept(&project, "b.cu");
    std::fs::remove_file(project.path("made.h")).unwrap();
    assert_kept(&project, "");
}

#[test]
fn entries_stay_if_the_run_sees_other_code() {
    let guarded = |condition: &str| format!("#if {condition}\n{RACE}#endif\n");
    let project = accepting(&[("a.cu", &guarded("FAST"))], "--extra-arg=-DFAST");
    assert_kept(&project, "");
    project.run("--no-sdk --shard 1/1 --format json -o 1.json").exits(0);
    assert_kept(&project, "merge 1.json");

    assert_kept(&accepting(&[("a.cu", &guarded("__CUDA_ARCH__ >= 700"))], "--all-targets"), "");
    let by_macro = "#ifdef __CUDA_ARCH__\n#define WAIT\n#else\n#define WAIT __syncthreads();\n#endif\n";
    let source = format!("{by_macro}{}", RACE.replace("; v[", "; WAIT v["));
    let project = accepting(&[("a.cu", &source)], "--all-targets");
    assert_kept(&project, "");
    project.write("a.cu", source.replace("WAIT\n", "WAIT __syncthreads();\n"));
    project.run(&format!("--no-sdk --all-targets {PRUNE}")).exits(0).says("pruned 1 finding");
}

#[test]
fn entries_stay_if_their_check_did_not_run_there() {
    let rule = "Name: r\nQuery: match gotoStmt()\nDiagnostic: [{BindName: root, Message: goto}]\n";
    let files = [("r.yaml", rule), ("a.cu", "void f() { a: goto a; }\n"), ("sub/b.cu", RACE)];
    let project = accepting(&files, "--rules r.yaml");
    project.write("sub/.gpu-tidy", "Checks: -gpu-shared-memory-race\n");
    assert_kept(&project, "");

    let default_stream = "__global__ void k();\nstatic void f(cudaStream_t s) { k<<<1, 1>>>(); }\nvoid g() { f(0); }\n";
    assert_kept(&accepting(&[("a.cu", default_stream)], "--min-confidence low --checks=-*,gpu-default-stream"), "");
}

#[test]
fn an_entry_goes_when_its_fault_is_mended_or_its_file_removed() {
    let guarded = format!("#ifndef K\n#define K\n{RACE}#endif\n");
    let project =
        accepting(&[("k.cuh", &guarded), ("a.cu", "#include \"k.cuh\"\n#include \"old.h\"\n"), ("old.h", OLD)], "");
    project.write("k.cuh", guarded.replace("; v[", "; __syncthreads(); v["));
    project.write("a.cu", "#include \"k.cuh\"\n");
    std::fs::remove_file(project.path("old.h")).unwrap();
    project.run("--no-sdk --baseline accepted.json").exits(0).says("2 of the baseline's entries match nothing");
    project.run("--no-sdk --shard 1/1 --format json -o 1.json").exits(0);
    project.run(&format!("merge 1.json {PRUNE}")).exits(0).says("pruned 2 findings");
}
