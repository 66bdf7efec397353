//! The report formats, and the stored files that every later release must open.

use crate::support::*;
use serde_json::json;

/// A finding with a fix, and a job that fails.
fn incomplete() -> Project {
    let project = Project::new(&[("src/a, b.cpp", OLD)]);
    project.database(&["src/a, b.cpp", "gone.cpp"], "");
    project
}

#[test]
fn sarif_has_relative_paths_fixes_failures_and_lasting_fingerprints() {
    let project = incomplete();
    let run = || project.run("--format sarif").exits(2).json()["runs"][0].take();
    let first = run();
    let result = &first["results"][0];
    assert_eq!(first["tool"]["driver"]["rules"][0]["id"], result["ruleId"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "src/a%2C%20b.cpp");
    let region = json!({"startLine": 1, "startColumn": 18, "endLine": 1, "endColumn": 39});
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"], region);
    assert_eq!(first["invocations"][0]["executionSuccessful"], false);
    project.write("src/a, b.cpp", format!("\n\n{OLD}"));
    assert_eq!(run()["results"][0]["partialFingerprints"], result["partialFingerprints"]);
}

#[test]
fn ci_formats_show_findings_and_what_was_not_analysed() {
    let project = incomplete();
    let github = project.run("--format github").exits(2).prints("::error file=gone.cpp,title=not analysed::");
    github.prints("::warning file=src/a%2C b.cpp,line=1,col=18,title=gpu-deprecated-api::");
    let gitlab = project.run("--format gitlab").exits(2).json();
    assert_eq!(each(&gitlab, "check_name"), ["gpu-deprecated-api", "not-analysed"]);
    assert_eq!(gitlab[0]["location"], json!({"path": "src/a, b.cpp", "lines": {"begin": 1}}));
}

#[test]
fn equal_lines_get_distinct_fingerprints() {
    let issues =
        Project::new(&[("a.cpp", "void f() {\ncudaFree(0);\ncudaFree(0);\n}\n")]).run("--format gitlab").json();
    let fingerprints = each(&issues, "fingerprint");
    assert_ne!(fingerprints[0], fingerprints[1]);
}

#[test]
fn text_goes_where_it_is_told() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    let text =
        project.run("--statistics").exits(0).says("1  gpu-unchecked-status").says("1 job: 1 warning, 0 errors").out;
    assert!(text.starts_with(&format!("{}:1:12: warning: ", project.path("a.cpp").display())), "{text}");
    let quiet = project.run("-quiet --output out/report.txt").exits(0);
    assert_eq!((quiet.out + &quiet.err, project.read("out/report.txt")), (String::new(), text.clone()));
    project.run("--use-color").prints("\x1b[1m");
    project.write("log", "earlier\n");
    let log = std::fs::File::options().append(true).open(project.path("log")).unwrap();
    Run::of(project.command("--output /dev/stdout").stdout(log)).exits(0);
    assert_eq!(project.read("log"), format!("earlier\n{text}"));
}

#[test]
fn a_stored_report_opens() {
    let stored = include_str!("../fixtures/stored/report-v1.json");
    let project = Project::new(&[("report.json", stored)]);
    let original: serde_json::Value = serde_json::from_str(stored).unwrap();
    let merged = project.run("merge report.json --format json").exits(2).json();
    for (list, fields) in
        [("jobs", "file target status reason"), ("findings", "check severity message file line column targets notes")]
    {
        fields.split(' ').for_each(|field| assert_eq!(each(&merged[list], field), each(&original[list], field)));
    }
    project.write("report.json", stored.replacen("\"version\": 1", "\"version\": 999", 1));
    project.run("merge report.json").exits(2).says("later release");
}

#[test]
fn a_stored_baseline_opens() {
    let stored = include_str!("../fixtures/stored/baseline-v1.json");
    let project = Project::new(&[("src/a.cpp", &format!("{DROPPED}{OLD}")), ("accepted.json", stored)]);
    assert_eq!(project.places("--baseline accepted.json"), ["src/a.cpp:2"]);
    project.write("accepted.json", stored.replacen("\"version\": 1", "\"version\": 999", 1));
    project.run("--baseline accepted.json").exits(2).says("later release");
}

#[test]
fn a_fix_in_sarif_has_the_line_ends_of_its_file() {
    let rule = "CustomChecks: [{Name: r, Query: 'match returnStmt()', Diagnostic: [{BindName: root, Message: m}], \
                Edits: [{Include: <cstddef>}]}]\n";
    let project = Project::new(&[("a.cpp", "int f() { return 1; }\r\n"), (".gpu-tidy", rule)]);
    project.run("--format sarif").exits(0).prints(r"#include <cstddef>\r\n");
}
