//! The files that each release wrote open whole, and the flags, checks and exit statuses stay.

use crate::support::*;
use serde_json::Value;
use std::path::Path;

const RELEASES: [&str; 2] = ["first-release", "second-release"];

/// A project with the settings, the baseline and the reports that a release wrote for it.
fn stored(release: &str) -> Project {
    let (project, folder) = (Project::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stored"));
    for file in files_under(&folder.join(release)) {
        let text = std::fs::read_to_string(&file).unwrap().replace("/project", project.root.to_str().unwrap());
        project.write(file.strip_prefix(folder.join(release)).unwrap().to_str().unwrap(), text);
    }
    project
}

/// Whether all that an old value holds is in a new one. `same` compares what is neither a list nor an object.
fn is_kept(old: &Value, new: &Value, same: fn(&Value, &Value) -> bool) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let documented = old.iter().filter(|(key, _)| *key != "origin");
            documented.into_iter().all(|(key, value)| new.get(key).is_some_and(|now| is_kept(value, now, same)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter().all(|value| new.iter().any(|now| is_kept(value, now, same)))
        }
        _ => same(old, new),
    }
}

#[test]
fn reports_and_audits_open_whole() {
    RELEASES.map(stored).iter().for_each(assert_reports_open);
}

fn assert_reports_open(project: &Project) {
    for (given, whole) in [("report.json", "report.json"), ("audit-shard.json", "audit.json")] {
        let mut old: Value = serde_json::from_str(&project.read(whole)).unwrap();
        old["jobs"][0].as_object_mut().unwrap().remove("cached");
        let merged = project.run(&format!("merge {given} --format json")).exits(0).json();
        assert!(is_kept(&old, &merged, PartialEq::eq), "{given}: {merged:#}");
        project.run(&format!("merge {given} --format html")).exits(0).prints("gpu-shared-memory-race");
    }
    project.run("merge audit.json").exits(0).prints("gpu-shared-memory-race");
}

#[test]
fn a_new_audit_has_every_field_of_the_first_releases() {
    let project = stored(RELEASES[0]);
    let old: Value = serde_json::from_str(&project.read("audit.json")).unwrap();
    let new = project.report("audit --no-sdk");
    assert!(is_kept(&old, &new, |old, new| std::mem::discriminant(old) == std::mem::discriminant(new)), "{new:#}");
}

#[test]
fn rule_files_and_a_baseline_of_format_2_still_apply() {
    let project = stored(RELEASES[1]);
    project.run("test-rules rules").exits(0);
    project.run("--no-sdk").exits(0).prints("free v on a stream [custom-no-free]").prints("gpu-shared-memory-race");
    assert_eq!(project.places("--no-sdk --baseline accepted.json"), NONE);
}

#[test]
fn the_first_settings_and_a_baseline_of_format_1_still_apply() {
    let project = stored(RELEASES[0]);
    project.run("--no-sdk").exits(0).prints("costs $5, or ${more} [custom-no-free]").prints("gpu-shared-memory-race");
    assert_eq!(project.places("--no-sdk --baseline accepted.json"), NONE);
    project.run("--no-sdk --checks=-*,custom-* --diff").exits(0).prints("+  release(v);");
    let dumped = project.run("--dump-config").exits(0).out;
    assert!(project.read(".gpu-tidy").lines().all(|line| dumped.contains(line)), "{dumped}");
}

#[test]
fn flags_checks_and_exit_statuses_stay() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    for line in include_str!("../fixtures/stored/flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = project.run(&format!("{command} --help")).exits(0).out;
        let known: Vec<_> = help.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        assert_eq!(flags.split(' ').find(|flag| !known.contains(flag)), None, "{command}");
    }
    for check in include_str!("../fixtures/stored/checks.txt").lines() {
        project.run(&format!("explain {check}")).exits(0);
    }
    for (arguments, status) in [("", 0), ("--warnings-as-errors=*", 1), ("--no-such-flag", 2), ("missing.cpp", 2)] {
        project.run(arguments).exits(status);
    }
}
