//! Rule files, their edits, and `test-rules`.

use crate::support::*;

const CALLS: &str = r#"callExpr(callee(functionDecl(hasName("old"))))"#;
const DECLARATIONS: &str = "int old(...), young(...), f(...);\n";

/// A project with one rule, which has these `Edits`.
fn with_rule(query: &str, edits: &str, code: &str) -> Project {
    let rule = format!(
        "Name: r\nQuery: '{query}'\nDiagnostic: [{{BindName: root, Message: 'in ${{root.name}}'}}]\nEdits: {edits}\n"
    );
    let settings = "Checks: '-*,custom-*'\nRules: [rules]\n";
    Project::new(&[("a.cpp", &format!("{DECLARATIONS}{code}")), ("rules/r.yaml", &rule), (".gpu-tidy", settings)])
}

#[track_caller]
fn assert_rewritten(edits: &str, before: &str, after: &str) {
    let project = with_rule(CALLS, edits, before);
    project.run("--fix").exits(0).prints("in old [custom-r]");
    assert_eq!(project.read("a.cpp").replace(DECLARATIONS, ""), after);
}

#[test]
fn the_example_rules_pass_their_own_examples() {
    let rules = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rules");
    Project::new(&[]).run(&format!("test-rules {rules}")).exits(0).says("6 rules, 0 failed");
}

#[test]
fn a_rule_that_disagrees_with_its_examples_fails() {
    let project = with_rule(CALLS, "[{Replace: root.name, Text: young}]", "");
    let rule = project.read("rules/r.yaml");
    project.run("test-rules rules").exits(1).prints("it has no examples");
    for (examples, fault) in [
        ("Good: ['int a = old();']", "a good example has a finding"),
        ("Bad: ['int a;']", "a bad example has no finding"),
        ("Bad: ['int a = ;']", "does not compile"),
        ("Bad: [{Code: 'int a = old();', Fixed: 'int a = 0;'}]", "int a = young();"),
    ] {
        project.write("rules/r.yaml", format!("{rule}Examples: {{File: a.cpp, Context: 'int old();', {examples}}}\n"));
        project.run("test-rules rules").exits(1).prints(fault);
    }
}

#[test]
fn a_rule_file_reads_the_same_however_it_is_saved() {
    let project = with_rule(CALLS, "[]", "int a = old();\n");
    let rule = project.read("rules/r.yaml");
    for saved in [format!("\u{feff}{rule}"), rule.replace('\n', "\r\n"), format!("---\n{rule}...\n")] {
        project.write("rules/r.yaml", saved);
        assert_eq!(project.places(""), ["a.cpp:2"]);
    }
    project.run("explain custom-r").exits(0).prints("hasName");
    project.write("rules/r.yaml", rule.replace("Edits", "Edit"));
    project.run("").exits(2).says("r.yaml").says("Edit");
}

#[test]
fn edits_reach_the_parts_of_a_node() {
    assert_rewritten("[{Replace: root.name, Text: young}]", "int a = old (1);", "int a = young (1);");
    assert_rewritten(
        "[{Replace: root.arguments, Text: '${root.arguments[1..]}, ${root.arguments[0]}'}]",
        "int a = old(1, 2, 3) + old(4);",
        "int a = old(2, 3, 1) + old(4);",
    );
    assert_rewritten(
        "[{Replace: root, Text: 'f(0, ${root.arguments})'}]",
        "int a = old(), b = old(1, 2);",
        "int a = f(0), b = f(0, 1, 2);",
    );
}

#[test]
fn an_edit_keeps_precedence_comments_and_line_ends() {
    assert_rewritten(
        "[{Replace: root, Text: '${root.arguments[0]} * 2'}]",
        "int a = old(1 + 2);",
        "int a = (1 + 2) * 2;",
    );
    assert_rewritten(
        "[{Replace: root, Text: '${root.arguments[0]} + 1'}]",
        "int a = 3 * old(2), b = old(2);",
        "int a = 3 * (2 + 1), b = 2 + 1;",
    );
    assert_rewritten("[{Replace: root, Text: '0'}]", "int a = old(1, // why\n 2);", "int a = /* why */ 0;");
    let project = with_rule(CALLS, "[{InsertAfter: root.statement, Text: 'young();'}, {Include: <cstddef>}]", "");
    project.write("a.cpp", "int old(), young();\r\nvoid f() {\r\n  old(); // one\r\n  if (1) old();\r\n}\r\n");
    project.run("--fix").exits(0);
    assert_eq!(
        project.read("a.cpp"),
        "#include <cstddef>\r\nint old(), young();\r\nvoid f() {\r\n  old(); // one\r\n  young();\r\n  if (1) { old(); young(); }\r\n}\r\n"
    );
}

#[test]
fn a_removed_statement_takes_its_line_or_leaves_braces() {
    assert_rewritten(
        "[{Remove: root.statement}]",
        "void f() {\n  old();\n  while (1) old();\n}\n",
        "void f() {\n  while (1) {}\n}\n",
    );
}

#[test]
fn a_macro_is_rewritten_in_its_definition_when_all_expansions_agree() {
    let rename = "[{Replace: root.name, Text: young}]";
    assert_rewritten(rename, "#define ID(x) x\nint a = ID(old(1));", "#define ID(x) x\nint a = ID(young(1));");
    assert_rewritten(
        "[{Replace: root, Text: 'f(${root.arguments}, 0)'}]",
        "#define M(x) old(x)\nint a = M(1), b = M(2);",
        "#define M(x) f(x, 0)\nint a = M(1), b = M(2);",
    );
    let project = with_rule("callExpr(hasArgument(0, integerLiteral()))", rename, "#include \"m.h\"\nint a = M(1);");
    project.write("m.h", "#define M(x) old(x)\n");
    project.write("b.cpp", "int old(...);\n#include \"m.h\"\nint b = M(1.5);");
    assert!(project.run("--diff").exits(0).out.contains("+#define M(x) young(x)"));
    project.database(&["a.cpp", "b.cpp"], "");
    let run = project.run("--diff").exits(0).says("1 of the matches not rewritten: the macro's expansions");
    assert_eq!(run.out, "");
}

#[test]
fn a_match_gets_all_of_its_edits_or_none() {
    let project =
        with_rule(CALLS, "[{Replace: root.name, Text: young}, {Remove: 'root.arguments[1]'}]", "int a = old(1);");
    project.run("--fix").exits(0).says("'root' has no such argument");
    assert!(project.read("a.cpp").ends_with("old(1);"));
}

#[test]
fn format_fixes_formats_only_the_changed_lines() {
    let project = with_rule(CALLS, "[{Replace: root, Text: 'young( 1,2 )'}]", "int   untouched;\n\nint a = old();\n");
    project.write(".clang-format", "BasedOnStyle: LLVM\n");
    project.run("--fix --format-fixes").exits(0);
    assert!(project.read("a.cpp").ends_with("int   untouched;\n\nint a = young(1, 2);\n"), "{}", project.read("a.cpp"));
}
