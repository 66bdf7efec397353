//! The example tools, end to end.

use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const FILES: [&str; 3] = ["common.cuh", "kernels.cu", "main.cu"];

/// `cargo test --test cli` does not build the examples, and would otherwise run stale ones.
fn example(name: &str) -> &'static Path {
    static BUILT: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args([
            "build",
            "--workspace",
            "--examples",
            "--message-format=json",
        ]);
        // Build scripts watch these, which cargo has set for the test, and everything would be built again.
        let of_package = |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        std::env::vars().map(|(name, _)| name).filter(of_package).for_each(|name| _ = cargo.env_remove(name));
        let executable = |line: &str| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
        succeed(&mut cargo).lines().filter_map(executable).collect()
    });
    BUILT.iter().find(|path| path.file_stem().is_some_and(|stem| stem == name)).expect(name)
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{command:?}: {printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

fn original(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/examples").join(name)).unwrap()
}

/// A copy of the fixtures with their database, and a cache of its own.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        FILES.iter().for_each(|name| project.write(name, &original(name)));
        project.build(&[("kernels.cu", "nvcc -arch=sm_80"), ("main.cu", "nvcc -arch=sm_80")]);
        project
    }

    fn build(&self, commands: &[(&str, &str)]) {
        let entry = |(file, compiler): &(&str, &str)| json!({"directory": self.0.path(), "file": file, "command": format!("{compiler} -c {file}")});
        self.write("compile_commands.json", &Value::from_iter(commands.iter().map(entry)).to_string());
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The findings as `file:line: message`. The run must be complete and free of compile errors.
    fn run(&self, program: &Path, arguments: &str) -> Vec<String> {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(arguments.split_whitespace()).args(["--format=json", "--cache-dir=cache"]);
        let report: Value = serde_json::from_str(&succeed(&mut command)).unwrap();
        let line = |finding: &Value| {
            let name = Path::new(finding["file"].as_str().unwrap()).file_name().unwrap().display();
            format!("{name}:{}: {}", finding["line"], finding["message"].as_str().unwrap())
        };
        report["findings"].as_array().unwrap().iter().map(line).collect()
    }

    /// Asserts that the files differ from the fixtures by exactly these replacements, and compile on both sides.
    fn assert_changed(&self, replacements: &[(&str, &str)]) {
        for name in FILES {
            let expected = replacements.iter().fold(original(name), |text, (old, new)| text.replace(old, new));
            assert_eq!(self.read(name), expected, "{name}");
        }
        self.run(Path::new(env!("CARGO_BIN_EXE_gpu-tidy")), "query --all-targets gotoStmt()");
    }
}

fn containing(findings: Vec<String>, part: &str) -> Vec<String> {
    findings.into_iter().filter(|finding| finding.contains(part)).collect()
}

#[test]
fn pass_stream_adds_the_stream() {
    let project = Project::new();
    assert_eq!(project.run(example("pass-stream"), "--fix --unsafe-fixes").len(), 4);
    project.assert_changed(&[
        ("1, 64>>>", "1, 64, stream>>>"),
        ("THREADS>>>", "THREADS, 0, queue>>>"),
        ("fill<<<1, 1>>>", "fill<<<1, 1, 0, queue>>>"),
    ]);
    assert_eq!(project.run(example("pass-stream"), ""), ["main.cu:15: launch ignores the stream 'queue'"]);
}

#[test]
fn rename_follows_overloads_templates_and_both_sides() {
    let project = Project::new();
    let findings = project.run(example("rename"), "--from math::limit --to clip --all-targets --fix");
    assert_eq!(containing(findings, "not renamed"), [""; 0]);
    project.assert_changed(&[
        ("limit(", "clip("),
        ("math::limit;", "math::clip;"),
        ("int clip(", "int limit("),
        ("other::clip(", "other::limit("),
    ]);
}

#[test]
fn rename_follows_a_kernel_template() {
    let project = Project::new();
    project.run(example("rename"), "--from fill --to assign --fix");
    project.assert_changed(&[("fill", "assign")]);
}

#[test]
fn rename_lists_what_it_cannot_rewrite() {
    let project = Project::new();
    assert_eq!(
        containing(project.run(example("rename"), "--from math::limit --to clip"), "not renamed"),
        ["kernels.cu:7: not renamed: no selected job compiles this line"]
    );
    assert_eq!(
        containing(project.run(example("rename"), "--from scale --to grow"), "not renamed"),
        ["main.cu:15: not renamed: the name comes from a macro's body"]
    );
}

#[test]
fn wrap_launches_calls_the_helper() {
    let project = Project::new();
    project.run(example("wrap-launches"), "--helper launch --fix");
    project.assert_changed(&[
        ("tidy<<<1, 1>>>(", "launch(tidy, 1, 1, 0, 0, "),
        ("fill<T><<<1, 1, 64>>>(", "launch(fill<T>, 1, 1, 64, 0, "),
        ("scale<<<dim3(n, 2), THREADS>>>(", "launch(scale, dim3(n, 2), THREADS, 0, 0, "),
        ("scale<<<1, 32, 0, queue>>>(", "launch(scale, 1, 32, 0, queue, "),
    ]);
    assert_eq!(
        project.run(example("wrap-launches"), "--helper launch"),
        [
            "main.cu:14: launch not wrapped: its template arguments are deduced",
            "main.cu:15: launch not wrapped: it is part of a macro"
        ]
    );
}

#[test]
fn unused_kernels_looks_across_units_and_through_the_cache() {
    let project = Project::new();
    let unused = [
        "common.cuh:22: kernel 'spare_template' is never used",
        "kernels.cu:12: kernel 'spare' is never used",
        "main.cu:7: kernel 'tidy' is never used",
    ];
    assert_eq!(project.run(example("unused-kernels"), ""), unused);
    project.write("main.cu", &(original("main.cu") + "void *handle = (void *)tidy;\n"));
    assert_eq!(project.run(example("unused-kernels"), ""), unused[..2]);
}

#[test]
fn own_slice_proves_a_teams_rule_or_finds_a_breach() {
    let project = Project::new();
    let source = "__global__ void keeps(float *out, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = 0;
        }
        __global__ void strays(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x + 1] = 0; }
        void run(float *v, int n) { keeps<<<(n + 63) / 64, 64>>>(v, n), strays<<<1, 64>>>(v); }";
    project.write("slices.cu", source);
    project.build(&[("slices.cu", "nvcc -arch=sm_80")]);
    let breaches = project.run(example("own-slice"), "slices.cu");
    assert_eq!(breaches, ["slices.cu:5: block 0 writes out[64], which is another's"]);
    project.write("slices.cu", &source.replace(" + 1]", "]"));
    assert!(project.run(example("own-slice"), "slices.cu --require-proof team-own-slice").is_empty());
}

#[test]
fn missing_archs_compares_files_of_one_vendor() {
    let project = Project::new();
    project.build(&[
        ("kernels.cu", "nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"),
        ("main.cu", "nvcc -arch=sm_80"),
        ("port.hip", "hipcc --offload-arch=gfx90a"),
        ("host.cpp", "g++"),
    ]);
    let printed = succeed(Command::new(example("missing-archs")).arg(project.0.path()));
    assert_eq!(printed, format!("{}: not built for sm_90\n", project.0.path().join("main.cu").display()));
}
