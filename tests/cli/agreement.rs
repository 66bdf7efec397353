//! Agreement with the tools around us: clang-tidy, nvcc, git, YAML and SARIF.

use crate::support::*;
use std::process::Stdio;

#[test]
fn nolint_counts_anywhere_in_a_chain_of_macros() {
    for marked in ["INNER()", "MIDDLE()", "OUTER()", "nowhere"] {
        let header = "#pragma once\n#define INNER() cudaFree(0)\n#define MIDDLE() INNER()\n#define OUTER() MIDDLE()\n";
        let mark = |line: &str| {
            format!("{line}{}\n", if line.contains(&format!("define {marked}")) { " // NOLINT" } else { "" })
        };
        let source = "#include \"m.h\"\nvoid f() { OUTER(); }\n";
        let project = Project::new(&[
            ("a.cpp", source),
            ("b.cpp", source),
            ("m.h", &header.lines().map(mark).collect::<String>()),
        ]);
        assert_eq!(project.places("").is_empty(), marked != "nowhere", "{marked}");
    }
}

#[test]
fn unused_nolint_spares_skipped_code_and_names_a_misspelt_check() {
    let source = "#ifdef OTHER\nvoid f() { cudaFree(0); } // NOLINT\n#endif\nint g; // NOLINT(gpu-uncheked-status)\n";
    let project = Project::new(&[("a.cpp", source)]);
    assert_eq!(project.places("--report-unused-nolint"), ["a.cpp:4"]);
    project.run("--report-unused-nolint").prints("did you mean 'gpu-unchecked-status'");
}

#[test]
fn a_header_filter_with_no_value_hides_nothing() {
    let project =
        Project::new(&[("a.cpp", "#include \"h.h\"\n"), ("h.h", DROPPED), (".gpu-tidy", "HeaderFilterRegex:\n")]);
    assert_eq!(project.places(""), ["h.h:1"]);
}

#[test]
fn the_arguments_of_a_clang_tidy_file_reach_both_passes() {
    let project = Project::new(&[
        ("src/a.cpp", &format!("#if !defined(LINT) || !defined(MORE)\n#error\n#endif\n{DROPPED}")),
        (".clang-tidy", "Checks: '-*,misc-unused-alias-decls'\nExtraArgs: [-DLINT]\n"),
        ("src/.clang-tidy", "InheritParentConfig: true\nExtraArgsBefore: [-DMORE]\n"),
    ]);
    assert_eq!(project.places("--clang-tidy"), ["src/a.cpp:4"]);
    project.run("--clang-tidy --shard 2/2").exits(0);
}

#[test]
fn an_argument_that_libclang_refuses_is_named() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    project.run("--extra-arg=-std=c++99").exits(0).says("-std=c++99").prints("gpu-unchecked-status");
}

#[test]
fn options_are_text_as_written() {
    for value in ["010", "1e3", "no"] {
        let project = Project::new(&[
            ("a.cpp", DROPPED),
            (".gpu-tidy", &format!("CheckOptions:\n  gpu-unchecked-status.Macro: {value}\n")),
        ]);
        project.run("--diff --unsafe-fixes").exits(0).prints(&format!("{value}(cudaFree(0))"));
    }
}

#[test]
fn a_bool_template_argument_is_shown_as_one() {
    let source = "template <bool Wide, int N> __global__ void k() {}\nvoid f() { k<true, -1><<<1, 1>>>(); }\n";
    Project::new(&[("a.cu", source)]).run("audit --no-sdk --format json a.cu -- nvcc").exits(0).prints("k<true, -1>");
}

#[test]
fn the_macros_of_each_nvcc_are_defined_on_each_side() {
    // The first two select built-in functions and a form of launch that clang lacks; the last is not known from headers.
    let left_out = ["__CUDACC_DEVICE_ATOMIC_BUILTINS__", "__NV_LEGACY_LAUNCH", "__CUDACC_VER_BUILD__"];
    let definition = regex::Regex::new(r" -D(\w+)(?:=(\d+))?").unwrap();
    let flags = "-arch=sm_80 --extended-lambda --expt-relaxed-constexpr -c a.cu";
    let sdks = ["GPU_TIDY_TEST_CUDA12", "GPU_TIDY_TEST_CUDA13"]
        .map(|name| std::env::var(name).expect("scripts/test names the SDKs"));
    // The wheels of CUDA 12 have no nvcc.
    for sdk in sdks.iter().filter(|sdk| **sdk == sdks[1] || std::path::Path::new(sdk).join("bin/nvcc").exists()) {
        let project = Project::new(&[("a.cu", "")]);
        let steps = project.tool(&format!("{sdk}/bin/nvcc --dryrun {flags}")).err;
        let passes: Vec<_> = steps.lines().filter(|line| line.contains(" -E ")).collect();
        assert_eq!(passes.len(), 2);
        for pass in passes {
            let test = |found: regex::Captures<'_>| {
                let (name, value) = (
                    &found[1],
                    found.get(2).map_or(String::new(), |value| format!(" || {} != {}", &found[1], value.as_str())),
                );
                if left_out.contains(&name) {
                    String::new()
                } else {
                    format!("#if !defined({name}){value}\n#error {name}\n#endif\n")
                }
            };
            project.write("a.cu", definition.captures_iter(pass).map(test).collect::<String>());
            let side = if pass.contains("-D__CUDA_ARCH__") { "--cuda-device-only" } else { "" };
            project.run(&format!("--cuda-path {sdk} {side} -- nvcc {flags}")).exits(0);
        }
    }
}

#[test]
fn sarif_escapes_braces_describes_rules_and_has_githubs_fingerprint() {
    let rule = "CustomChecks: [{Name: b, Query: varDecl(), Diagnostic: [{BindName: root, Message: 'use {0}'}]}]\n";
    let project = Project::new(&[("a.cpp", &format!("int v;\n{DROPPED}")), (".gpu-tidy", rule)]);
    let run = &project.run("a.cpp --header-filter=a.cpp --format sarif").exits(0).json()["runs"][0];
    assert_eq!(run["results"][0]["message"]["text"], "use {{0}}");
    assert!(run["results"][0]["partialFingerprints"]["gpuTidy/v2"].is_string());
    assert!(each(&run["tool"]["driver"]["rules"], "fullDescription").iter().all(|text| text["text"].is_string()));
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let project =
        Project::new(&[("a.cpp", "int x;\rvoid f() { cudaFree(0); } // NOLINT\nvoid g() { cudaFree(0); }\n")]);
    assert_eq!(project.places(""), ["a.cpp:3"]);
}

#[test]
fn git_applies_the_patch_for_odd_names_and_line_ends() {
    let project = Project::new(&[("with\ttab.cpp", OLD), ("return.cpp", &format!("int x;\r{OLD}"))]);
    project.commit(".");
    project.run("--diff -o fixes.patch").exits(0);
    project.tool("git apply fixes.patch");
    assert_eq!((project.read("with\ttab.cpp"), project.read("return.cpp")), (NEW.to_owned(), format!("int x;\r{NEW}")));
}

#[test]
fn a_newline_in_a_name_starts_no_line_of_output() {
    let project = Project::new(&[("a\n::error::forged.cpp", DROPPED)]);
    let run = project.run("").exits(0);
    assert!(run.out.lines().chain(run.err.lines()).all(|line| !line.starts_with("::")), "{run:?}");
}

#[test]
fn a_fix_keeps_extended_attributes() {
    let project = Project::new(&[("a.cpp", OLD)]);
    let python = |code: &str| Run::of(project.program("python3").args(["-c", &format!("import os; {code}")])).exits(0);
    python("os.setxattr('a.cpp', 'user.origin', b'kept')");
    project.run("--fix").exits(0);
    python("print(os.getxattr('a.cpp', 'user.origin'))").prints("kept");
    assert_eq!(project.read("a.cpp"), NEW);
}

#[test]
fn a_signal_during_clang_tidy_leaves_no_temporary_folder() {
    let project = Project::new(&[("a.cpp", ""), ("tmp/kept", "")]);
    project.write("a.cpp", project.gate("gate"));
    // A shell starts a background job with SIGINT ignored.
    let line = format!("trap '' INT; exec {BINARY} --no-pch '--checks=-*,bugprone-*'");
    let child = project
        .program("sh")
        .args(["-c", &line])
        .env("TMPDIR", project.path("tmp"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let held = project.hold("gate");
    project.tool(&format!("kill -TERM {}", child.id()));
    Run::end_of(child).exits(130);
    drop(held);
    assert_eq!(std::fs::read_dir(project.path("tmp")).unwrap().count(), 1);
}
