//! `--shard` and `merge`.

use crate::support::*;

/// Four sources that share a template, and the reports `1.json` to `3.json` of three shards.
fn sharded() -> Project {
    let source = |ty: &str| format!("#include \"h.h\"\n{OLD}void u() {{ t<{ty}>(); cudaFree(0); }} // NOLINT\n");
    let project = Project::new(&[
        ("a.cpp", &source("int")),
        ("b.cpp", &source("char")),
        ("c.cpp", &source("long")),
        ("d.cpp", &source("int")),
        ("h.h", "template <class T> void t() { cudaFree((T*)0); }\n"),
    ]);
    for shard in 1..=3 {
        project.run(&format!("--shard {shard}/3 --format json -o {shard}.json")).exits(0);
    }
    project
}

#[test]
fn even_shards_merge_into_the_single_run() {
    let project = sharded();
    assert_eq!(["1.json", "2.json", "3.json"].map(|file| project.read(file).matches("\"status\"").count()), [2, 1, 1]);
    let (merged, single) = (project.report("merge 3.json 1.json 2.json"), project.report("--no-cache"));
    assert_eq!(project.places_in(&merged), ["a.cpp:2", "b.cpp:2", "c.cpp:2", "d.cpp:2", "h.h:1"]);
    assert_eq!(merged, single);
    project
        .run("merge 1.json 2.json 3.json --warnings-as-errors=* --format github")
        .exits(1)
        .prints("::error file=h.h");
    project.run("merge 1.json 2.json 3.json --write-baseline accepted.json").exits(0);
    assert_eq!(project.places("--baseline accepted.json"), NONE);
    project.run("merge 1.json 2.json 3.json --fix").exits(0).says("applied 4 fixes to 4 files");
}

#[test]
fn merge_refuses_a_wrong_set_of_reports() {
    let project = sharded();
    project.run("--shard 3/3 --checks=-gpu-warp-size --format json -o other.json").exits(0);
    project.write("cut.json", &project.read("3.json")[..50]);
    for (reports, message) in [
        ("1.json 3.json", "shard 2/3 is missing"),
        ("1.json 2.json 2.json 3.json", "shard 2/3 is repeated"),
        ("1.json 2.json other.json", "different runs"),
        ("1.json 2.json cut.json", "'cut.json' is not a JSON report"),
    ] {
        project.run(&format!("merge {reports}")).exits(2).says(message);
    }
}

#[test]
fn an_empty_shard_is_fine_and_a_failure_reaches_the_merge() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    project.database(&["a.cpp", "gone.cpp"], "");
    project.run("--shard 1/2 --format json -o 1.json").exits(2);
    project.run("--shard 2/2 --format json -o 2.json").exits(0);
    project.run("merge 1.json 2.json").exits(2).says("gone.cpp: failed").prints("a.cpp:1:12");
}

#[test]
fn what_needs_every_finding_is_refused_in_a_shard() {
    let project = Project::new(&[("a.cpp", OLD)]);
    for flag in ["--fix", "--baseline=x", "--write-baseline=x"] {
        project.run(&format!("--shard 1/2 {flag}")).exits(2).says("cannot be used with");
    }
}
