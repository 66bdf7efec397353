//! The subcommands that only tell something.

use crate::support::*;

fn nvcc_project() -> Project {
    let database = r#"[{"directory": ".", "file": "a.cu", "command": "nvcc -arch=sm_80 -Xptxas -v -DN=1 -c a.cu"}]"#;
    let project = Project::new(&[("a.cu", "__global__ void k() {}\nvoid f() { k<<<N, 1>>>(); }\nint* p = 0;\n")]);
    project.write("compile_commands.json", database);
    project
}

#[test]
fn jobs_explains_every_argument() {
    let project = nvcc_project();
    project.run("jobs --explain").exits(0).prints("* host").prints("dropped     -Xptxas -v").prints("-DN=1");
    let jobs = &project.report("jobs --cuda-device-only")["jobs"];
    let selected = jobs.as_array().unwrap().iter().filter(|job| job["selected"] == true).cloned().collect();
    assert_eq!(each(&selected, "target"), ["sm_80"]);
}

#[test]
fn clang_tidy_accepts_the_exported_database() {
    let project = nvcc_project();
    project.run("export-db --no-sdk -o out").exits(0);
    project.tool("clang-tidy-22 -p out --checks=-*,modernize-use-nullptr a.cu").prints("a.cu:3:10: warning");
}

#[test]
fn doctor_and_version_name_what_is_in_use() {
    let project = nvcc_project();
    project
        .run("doctor --no-sdk")
        .exits(0)
        .prints("libclang")
        .prints("fallback headers")
        .prints("compile_commands.json");
    project.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION")).prints("clang version");
    project.run("explain gpu-warp-size").exits(0).prints("# gpu-warp-size");
    project.run("explain gpu-warpsize").exits(2).says("did you mean 'gpu-warp-size'");
}

#[test]
fn completions_are_valid_shell() {
    let project = Project::new(&[]);
    project.write("completions", project.run("completions bash").exits(0).prints("--changed-since").out);
    project.tool("bash -n completions");
}
