//! What a run writes replaces nothing of the user's, and a database is found only inside the project.

use crate::support::*;

#[test]
fn an_output_never_replaces_a_source_a_database_or_settings() {
    let project = Project::new(&[
        ("a.cpp", &format!("#include \"table\"\n{OLD}")),
        ("table", "// a header with no ending\n"),
        ("unused.cuh", ""),
        ("setup.py", "pass\n"),
        (".gpu-tidy", WRAP),
        ("team.yaml", "MinConfidence: high\n"),
        ("rule.yaml", "Name: r\nQuery: match gotoStmt()\n"),
    ]);
    project.tool("cp compile_commands.json other.json");
    project.tool("ln -s a.cpp link");
    project.run("--write-baseline accepted.json").exits(0);
    project.run("--format json -o report.json").exits(0);
    let contents = || files_under(&project.root).iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>();
    let before = contents();
    for arguments in [
        "-o a.cpp",
        "-o link",
        "-o table",
        "-o unused.cuh",
        "-o setup.py",
        "-o compile_commands.json",
        "-o other.json",
        "-o .gpu-tidy",
        "-o accepted.json",
        "--config-file team.yaml -o team.yaml",
        "--export-fixes a.cpp",
        "--export-fixes rule.yaml",
        "--write-baseline unused.cuh",
        "audit -o a.cpp",
        "merge report.json -o a.cpp",
        "export-db -o .",
        "export-db -o other.json",
        "capture -o a.cpp -- g++ -c a.cpp",
        "capture -o table --from-log table",
    ] {
        project.run(arguments).exits(2).says("the output would replace it");
        assert_eq!(contents(), before, "{arguments}");
    }
    project.run("-o both --export-fixes both").exits(2).says("two outputs");
    for arguments in ["--format json -o report.json", "--export-fixes fixes.yaml", "export-db -o exported"] {
        project.run(arguments).exits(0);
        project.run(arguments).exits(0);
    }
}

#[test]
fn the_database_of_a_neighbour_is_not_taken() {
    for (neighbour, has_repositories) in [("outlines", true), ("build", true), ("build-tools", false), ("out", false)] {
        let project = Project::new(&[("mine/a.cu", "void f() { cudaFree(0); }\n")]);
        std::fs::remove_file(project.path("compile_commands.json")).unwrap();
        project.write(&format!("{neighbour}/o.cu"), OLD);
        let entry = serde_json::json!([{"directory": "..", "file": "o.cu", "command": "nvcc -c o.cu"}]);
        project.write(&format!("{neighbour}/build/compile_commands.json"), entry.to_string());
        if has_repositories {
            project.commit("mine");
        }
        Run::of(project.command("--no-sdk --fix").current_dir(project.path("mine")))
            .exits(0)
            .prints("a.cu:1")
            .says("guessed");
        assert_eq!(project.read(&format!("{neighbour}/o.cu")), OLD);
    }
}

#[test]
fn a_copied_checkout_does_not_fix_the_original() {
    let original = Project::new(&[("a.cpp", OLD)]);
    original.write(
        "compile_commands.json",
        original.read("compile_commands.json").replace("\".\"", &format!("{:?}", original.root)),
    );
    original.commit(".");
    original.tool("cp -r . ../copy");
    let in_copy = |arguments: &str| Run::of(original.command(arguments).current_dir(original.path("../copy")));
    let advice = in_copy("--fix").exits(2).says("--path-map").err;
    in_copy(&format!("--fix {}", advice.rsplit_once("give ").unwrap().1)).exits(0);
    assert_eq!([original.read("a.cpp"), original.read("../copy/a.cpp")], [OLD, NEW]);
}

#[test]
fn a_prefix_that_cannot_be_written_whole_is_removed() {
    // The write fails, as on a full disk, or else the worker is killed in the middle of it.
    for signal in ["trap '' XFSZ;", ""] {
        let project = Project::new(&[("a.cpp", &format!("#include <regex>\n{OLD}"))]);
        let line = format!("{signal} ulimit -f 100; exec \"$0\"");
        Run::of(project.program("bash").args(["-c", &line, BINARY])).exits(0).prints("gpu-deprecated-api");
        assert!(project.cache.join("gpu-tidy/gpu-tidy-cache/prefixes").is_dir());
        assert_eq!(files_under(&project.cache.join("gpu-tidy/gpu-tidy-cache/prefixes")), [] as [&std::path::Path; 0]);
    }
}
