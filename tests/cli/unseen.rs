//! GPU code that a run could pass over in silence is checked, or else counted.

use crate::changes::{cuda, edit, list};
use crate::programs::{LARGE, RACY, RAISE, RUN, sound};
use crate::support::{NONE, Project, Run, eventually};
use serde_json::json;

const RACE: &str = "gpu-shared-memory-race";

fn without_database(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    std::fs::remove_file(project.path("compile_commands.json")).unwrap();
    project
}

fn build_with(project: &Project, flags: &str) {
    let entry = json!([{"directory": ".", "file": "a.cu", "command": format!("nvcc -arch=sm_80 {flags} -c a.cu")}]);
    project.write("compile_commands.json", entry.to_string());
}

#[test]
fn a_source_that_the_database_lacks_is_checked_and_gated() {
    let project = cuda(&[("a.cu", "int main() {}\n"), ("b.cu", &sound())]);
    list(&project, ["a.cu"]);
    project.commit(".");
    project.write("b.cu", RACY);
    project.run("--no-sdk .").exits(0).prints(RACE);
    project.run("--no-sdk --changed-since HEAD --format github").exits(0).prints("file=b.cu").prints(RACE);
}

#[test]
fn kernels_that_no_job_compiles_are_in_every_format() {
    let project =
        cuda(&[("a.cu", &format!("template <int N> {RACY}")), ("lonely.cuh", &RACY.replace("reverse", "lonely"))]);
    project.run("--no-sdk .").exits(0).says("note: ");
    for format in ["json", "sarif", "github", "gitlab"] {
        project.run(&format!("--no-sdk . --format {format}")).exits(0).prints("reverse").prints("lonely");
    }
}

#[test]
fn code_for_a_device_leaves_only_the_kernels_undecided_that_reach_it() {
    let source = "template <class T> __device__ T twice(T x) { return x + x; }
        template <> __device__ int twice<int>(int x) {
        #if __CUDA_ARCH__ >= 800
          x <<= 1;
        #endif
          return x;
        }
        __global__ void reaches(int *v) { v[threadIdx.x] = twice(1); }
        __global__ void apart(int *v) { v[threadIdx.x] = 1; }
        void run(int *v) { reaches<<<1, 32>>>(v), apart<<<1, 32>>>(v); }";
    let report = cuda(&[("a.cu", source)]).report("--no-sdk --checks=-*,gpu-out-of-bounds");
    assert_eq!(crate::support::each(&report["verdicts"], "status"), ["undecided", "proved"]);
}

#[test]
fn guessed_commands_reach_the_code() {
    let newer = RACY.replacen("{ ", "{\n#if __CUDA_ARCH__ >= 900\n", 1).replace("; }", ";\n#endif\n}");
    without_database(&[("a.cu", &newer)]).run("--no-sdk . --cover").exits(0).prints(RACE);
    without_database(&[("a.cu", &format!("#ifdef WITH_CUDA\n{RACY}#endif\n"))]).run("--no-sdk .").exits(0).prints(RACE);
}

#[test]
fn a_tracked_header_is_the_projects_own_and_one_outside_is_counted() {
    let project =
        cuda(&[("a.cu", &format!("#include \"k.cuh\"\n{RUN}")), ("include/k.cuh", RACY), ("../common/k.cuh", RACY)]);
    project.commit(".");
    build_with(&project, "-isystem include");
    project.run("--no-sdk").exits(0).prints(RACE);
    build_with(&project, "-isystem ../common");
    project.run("--no-sdk").exits(0).says("note: ");
}

#[test]
fn a_source_in_utf16_is_an_error() {
    let project = cuda(&[("a.cu", "")]);
    project.write("a.cu", format!("\u{feff}{RACY}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let run = project.run("--no-sdk");
    assert!(run.status != Some(0) && (run.out + &run.err).contains("UTF-16"));
}

#[test]
fn a_deleted_source_that_raised_a_limit_fails_the_gate() {
    let project = cuda(&[("a.cu", LARGE), ("b.cu", RAISE)]);
    project.commit(".");
    project.tool("git rm -q b.cu");
    list(&project, ["a.cu"]);
    project.run("--changed-since HEAD").exits(0).prints("gpu-shared-memory-size");
}

#[test]
fn a_barrier_that_only_a_device_job_sees_is_gated() {
    let source = sound()
        .replace("__syncthreads();", "\n#if __CUDA_ARCH__ >= 800\n__syncthreads();\n#else\n__syncthreads();\n#endif\n");
    let project = cuda(&[("a.cu", &format!("{source}{RUN}"))]);
    project.commit(".");
    edit(&project, "a.cu", "__syncthreads();\n#else", "#else");
    project.run("--no-sdk --changed-since HEAD").exits(0).prints(RACE);
}

#[test]
fn an_old_finding_stays_old_in_shards() {
    let project = cuda(&[("a.cu", LARGE)]);
    project.commit(".");
    project.write("a.cu", format!("{LARGE}// a remark\n"));
    project.run("--changed-since HEAD --shard 1/1 --format json -o 1.json").exits(0);
    assert_eq!(project.places("merge 1.json"), NONE);
}

#[test]
fn merge_refuses_shards_of_different_sources() {
    let project = cuda(&[("a.cu", &sound()), ("b.cu", "int main() {}\n")]);
    project.run("--no-sdk --shard 1/2 --format json -o 1.json").exits(0);
    project.write("a.cu", RACY);
    project.run("--no-sdk --shard 2/2 --format json -o 2.json").exits(0);
    project.run("merge 1.json 2.json").exits(2).says("sources");
}

#[test]
fn watch_sees_rules_missing_headers_and_new_folders() {
    let rule = "Name: calls\nQuery: match callExpr()\nDiagnostic:\n  - BindName: root\n    Message: a match\n";
    let project = without_database(&[
        ("a.cu", "#include \"made.h\"\nvoid f() {}\n"),
        (".gpu-tidy", "Rules: [rule.yaml]\n"),
        ("rule.yaml", rule),
    ]);
    let log = project.cache.with_file_name("log");
    let file = std::fs::File::create(&log).unwrap();
    let child = project.command("--no-sdk --watch").stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
    let logged = |text: &str| std::fs::read_to_string(&log).unwrap().matches(text).count();
    let after = |name: &str, text: &str, expected: &str| {
        let runs = logged("watching");
        project.write(name, text);
        eventually(expected, || logged(expected) > 0 && logged("watching") > runs);
    };
    eventually("the first run ends", || logged("watching") == 1);
    after("made.h", "inline void g() { cudaFree(0); }\n", "gpu-unchecked-status");
    after("rule.yaml", &rule.replace("a match", "a call"), "a call");
    after("new/b.cu", RACY, RACE);
    project.tool(&format!("kill -TERM {}", child.id()));
    Run::end_of(child).exits(130);
}
