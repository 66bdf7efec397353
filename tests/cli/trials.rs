//! `--fix` tries the edited text first, and leaves out what would do harm.

use crate::support::*;

fn rewrite(project: &Project, matcher: &str, text: &str, arguments: &str) -> Run {
    Run::of(project.command("query").args([matcher, "--rewrite", text, "--fix"]).args(arguments.split_whitespace()))
        .exits(0)
}

#[test]
fn only_the_fix_that_breaks_the_build_is_skipped() {
    let declarations = "int old(int);\nint old(const char *);\nint fresh(int);\n";
    let uses = "int a() { return old(1); }\nint b() { return old(\"x\"); }\nint c() { return old(2) + old(\"y\") + old(3); }\n";
    let project = Project::new(&[("a.cpp", &format!("{declarations}{uses}"))]);
    let run = rewrite(&project, "callExpr(callee(functionDecl(hasName(\"old\"))))", "fresh(${root.arguments})", "");
    run.says("a.cpp:5:18: fix for")
        .says("it would bring a compile error: no matching function")
        .says("applied 3 fixes");
    let fixed = uses.replace("old(1", "fresh(1").replace("old(2", "fresh(2").replace("old(3", "fresh(3");
    assert_eq!(project.read("a.cpp"), format!("{declarations}{fixed}"));
}

#[test]
fn a_fix_is_tried_in_the_files_that_the_run_left_out() {
    let header = "inline auto size() { return 1; }\ninline auto other() { return 1; }\n";
    let project = Project::new(&[
        ("h.h", header),
        ("a.cpp", "#include \"h.h\"\n"),
        ("b.cpp", "#include \"h.h\"\nint rest = 7 % size();\n"),
    ]);
    rewrite(&project, "integerLiteral(equals(1))", "1.0", "a.cpp").says("h.h:1:29: fix for").says("applied 1 fix");
    assert_eq!(project.read("h.h"), header.replace("other() { return 1", "other() { return 1.0"));
}

#[test]
fn a_fix_is_tried_on_the_device_side() {
    let source = "__host__ __device__ int both();\nint on_host();\n__global__ void k(int *v) { *v = both(); }\nint f() { return both(); }\n";
    let project = Project::new(&[("a.cu", source)]);
    rewrite(&project, "callExpr(callee(functionDecl(hasName(\"both\"))))", "on_host()", "--no-sdk a.cu -- nvcc")
        .says("applied 1 fix");
    assert_eq!(project.read("a.cu"), source.replace("return both", "return on_host"));
}

#[test]
fn a_rule_whose_fix_brings_a_finding_is_skipped_also_by_merge() {
    let rule = "CustomChecks: [{Name: r, Query: 'match callExpr(callee(functionDecl(hasName(\"__syncthreads\"))))', \
                Diagnostic: [{BindName: root, Message: barrier}], Edits: [{Remove: root.statement}]}]\n";
    let source = "__global__ void k(int *v) {\n  __shared__ int s[64];\n  s[threadIdx.x] = v[threadIdx.x];\n  __syncthreads();\n  \
                  v[threadIdx.x] = s[63 - threadIdx.x];\n  __syncthreads();\n}\n";
    for command in ["", "merge 1.json"] {
        let project = Project::new(&[("a.cu", source), (".gpu-tidy", rule)]);
        project.write("compile_commands.json", r#"[{"directory": ".", "file": "a.cu", "command": "nvcc -c a.cu"}]"#);
        project.run("--no-sdk --shard 1/1 --format json -o 1.json").exits(0);
        let run = project.run(&format!("{command} --no-sdk --fix")).exits(0);
        run.says("a.cu:4:3: fix for custom-r skipped: it would bring a finding of gpu-shared-memory-race");
        assert_eq!(project.read("a.cu"), source.replace("  __syncthreads();\n}", "}"));
    }
}

#[test]
fn a_renaming_that_cannot_be_whole_is_not_made_in_part() {
    let files = [
        ("a.cpp", "int old() { return 1; }\n"),
        ("b.cpp", "int old();\n#define CALL(start) start##d()\nint n = CALL(ol);\n"),
    ];
    let project = Project::new(&files);
    let rule = "CustomChecks: [{Name: r, Query: 'match functionDecl(hasName(\"old\"))', \
                Diagnostic: [{BindName: root, Message: old}], Edits: [{Replace: root.name, Text: fresh}]}]\n";
    project.write(".gpu-tidy", rule);
    project.run("--fix").exits(0).says("applied 0 fixes").says("undeclared identifier");
    files.iter().for_each(|(name, text)| assert_eq!(project.read(name), *text));
}

#[test]
fn a_read_only_or_hard_linked_file_is_skipped() {
    let project = Project::new(&[("linked.cpp", OLD), ("locked.cpp", OLD), ("plain.cpp", OLD)]);
    project.tool("ln linked.cpp twin");
    project.tool("chmod 444 locked.cpp");
    project.run("--fix").exits(0).says("another hard link").says("read-only").says("applied 1 fix");
    assert_eq!(["linked.cpp", "locked.cpp", "plain.cpp"].map(|name| project.read(name)), [OLD, OLD, NEW]);
}
