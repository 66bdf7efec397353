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
    Project::new(&[]).run(&format!("test-rules {rules}")).exits(0).says("10 rules, 0 failed");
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

/// The code after `--fix`, with the standard error of that run.
#[track_caller]
fn fixed(query: &str, edits: &str, code: &str) -> (String, String) {
    let project = with_rule(query, edits, code);
    let run = project.run("--fix").exits(0);
    (project.read("a.cpp").replace(DECLARATIONS, ""), run.err)
}

#[test]
fn includes_are_renamed_and_removed_also_among_the_leading_ones() {
    let project =
        with_rule(r#"includeDirective(hasHeader("old.h", "stdio.h"))"#, "[{Replace: root.name, Text: new.h}]", "");
    let before =
        "#include <stdio.h>\n#include <vector>\n#  include \"old.h\" // why\n#if 0\n#include \"old.h\"\n#endif\n";
    for (name, text) in
        [("a.cpp", before), ("b.cpp", before), ("old.h", "#pragma once\n#include <stdio.h>\n"), ("new.h", "")]
    {
        project.write(name, text);
    }
    project.database(&["a.cpp", "b.cpp"], "-I.");
    assert_eq!(project.places(""), ["a.cpp:1", "a.cpp:3", "b.cpp:1", "b.cpp:3", "old.h:2"]);
    project.run("--fix").exits(0).prints("in stdio.h [custom-r]");
    assert_eq!(project.read("b.cpp"), before.replacen("stdio.h", "new.h", 1).replacen("old.h", "new.h", 1));
    let removed =
        fixed(r#"includeDirective(matchesHeader("^c"))"#, "[{Remove: root}]", "#include <cstdio>\n#include <new>\n");
    assert_eq!(removed.0, "#include <new>\n");
}

#[test]
fn a_written_type_is_replaced_with_its_scope_and_its_arguments() {
    let types = "namespace n { template <class T> struct Old { struct In {}; }; }\ntemplate <class T> struct Box {};\n";
    for (name, place, before, after) in [
        ("n::Old", "root", "Box<::n::Old<Box<int>>> a;", "Box<long> a;"),
        (
            "n::Old",
            "root",
            "void g(n::Old<int> (&all)[2]) { for (n::Old<int> &each : all) {} }",
            "void g(long (&all)[2]) { for (long &each : all) {} }",
        ),
        ("In", "root.qualifiedName", "n::Old<Box<int>>::In a;", "long a;"),
        ("n::Old", "root", "#define OLD n::Old<int>\nOLD a;", "#define OLD long\nOLD a;"),
    ] {
        let (query, edits) =
            (format!(r#"writtenType(names("{name}"))"#), format!("[{{Replace: {place}, Text: long}}]"));
        assert_eq!(fixed(&query, &edits, &format!("{types}{before}")).0, format!("{types}{after}"));
    }
}

#[test]
fn the_type_of_a_declaration_or_a_cast_is_a_place() {
    let query =
        r#"anyOf(namedDecl(hasName("x")), parmVarDecl(hasParent(functionDecl(hasName("g")))), explicitCastExpr())"#;
    let edits = "[{Replace: root.type, Text: float}]";
    for (before, after) in [
        ("static constexpr unsigned long x = 1;", "static constexpr float x = 1;"),
        (
            "[[nodiscard]] inline const int * __attribute__((pure)) x();",
            "[[nodiscard]] inline float __attribute__((pure)) x();",
        ),
        (
            "struct S { double x(); }; double S::x() { return 0; }",
            "struct S { float x(); }; float S::x() { return 0; }",
        ),
        ("void g(double a[4], decltype(1 + 1), long = 2);", "void g(float a[4], float, float = 2);"),
        ("const int *x;", "float x;"),
        ("int a = (long)1 + static_cast<long>(1) + long(1);", "int a = (float)1 + static_cast<float>(1) + float(1);"),
    ] {
        assert_eq!(fixed(query, edits, before).0, after);
    }
    for shared in ["int x, y;", "int y, x;", "struct S { int y, x; };", "void (*x)();", "const static int x = 1;"] {
        let (text, said) = fixed(query, edits, shared);
        assert!(text == shared && said.contains("no type of its own"), "{text}: {said}");
    }
}

#[test]
fn a_pattern_narrows_a_place() {
    let restricted = "parmVarDecl(hasType(isRestrictQualified()))";
    let edits = "[{Remove: root.type, Matching: '__restrict(__)?'}]";
    let (text, said) =
        fixed(restricted, edits, "typedef int *__restrict P;\nvoid g(int *__restrict__ a, int *b, P c);");
    assert_eq!(text, "typedef int *__restrict P;\nvoid g(int * a, int *b, P c);");
    assert!(said.contains("nothing that matches"), "{said}");
    let before = r#"#define WAIT asm("nop")
void g(int nop) { WAIT; asm volatile("no" "p\n\t" /* : */ "nop;nop" :: "r"(nop)); asm(""); }"#;
    let (text, _) = fixed(
        r#"asmStmt(matchesAssembly("(?m)^nop$"))"#,
        "[{Replace: root.assembly, Matching: nop, Text: pause}]",
        before,
    );
    assert_eq!(text, before.replace("\"nop\"", "\"pause\"").replace("nop;nop", "pause;pause"));
    with_rule(CALLS, "[{Remove: root, Matching: '('}]", "").run("").exits(2).says("not a valid regular expression");
}

#[test]
fn edits_that_need_a_review_wait_for_unsafe_fixes() {
    let project = with_rule(CALLS, "[{Replace: root.name, Text: young}]\nNeedsReview: true", "int a = old();");
    project.run("--fix").exits(0);
    assert!(project.read("a.cpp").ends_with("old();"));
    project.run("--fix --unsafe-fixes").exits(0);
    assert!(project.read("a.cpp").ends_with("young();"));
}
