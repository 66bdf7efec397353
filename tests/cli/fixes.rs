//! Fixes apply whole, once, and only where they were asked for.

use crate::support::*;
use std::fs;
use std::os::unix::fs::MetadataExt;

#[test]
fn unsafe_fixes_need_their_flag_and_a_second_run_changes_nothing() {
    let project = Project::new(&[("a.cpp", &format!("{DROPPED}{OLD}")), (".gpu-tidy", WRAP)]);
    project.run("--diff").exits(0).prints(&format!("-{OLD}+{NEW}"));
    assert_eq!(project.read("a.cpp"), format!("{DROPPED}{OLD}"));
    project.run("--fix").exits(0).says("applied 1 fix to 1 file").says("--unsafe-fixes");
    assert_eq!(project.read("a.cpp"), format!("{DROPPED}{NEW}"));
    for applied in ["applied 1 fix", "applied 0 fixes"] {
        project.run("--fix --unsafe-fixes").exits(0).says(applied);
        assert_eq!(project.read("a.cpp"), format!("void f() {{ CHECK(cudaFree(0)); }}\n{NEW}"));
    }
}

#[test]
fn a_fix_applies_once_through_links_jobs_and_instantiations() {
    let project = Project::new(&[
        ("a.cpp", "#include \"h.h\"\nvoid a() { f<int>(); f<char>(); }\n"),
        ("b.cpp", "#include \"link.h\"\nvoid b() { f<long>(); }\n"),
        ("h.h", "template <class T> void f() { cudaFree(0); }\n"),
        (".gpu-tidy", WRAP),
    ]);
    project.tool("ln -s h.h link.h");
    project.run("--fix --unsafe-fixes").exits(0).says("applied 1 fix to 1 file");
    assert_eq!(project.read("h.h"), "template <class T> void f() { CHECK(cudaFree(0)); }\n");
    assert!(project.path("link.h").is_symlink());
}

#[test]
fn a_fixed_file_keeps_its_mode_and_owner() {
    let project = Project::new(&[("a.cpp", OLD)]);
    project.tool("chmod 750 a.cpp");
    // Only root can give the file away; for others the owner stays their own.
    let _ = std::os::unix::fs::chown(project.path("a.cpp"), Some(1234), Some(1234));
    let state = || fs::metadata(project.path("a.cpp")).map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = (state(), files_under(&project.root));
    project.run("--fix").exits(0);
    assert_eq!(project.read("a.cpp"), NEW);
    assert_eq!((state(), files_under(&project.root)), before);
}

#[test]
fn macro_bodies_system_headers_and_broken_code_are_left_alone() {
    let files = [
        ("a.cpp", "#define SYNC cudaThreadSynchronize()\nint a() { return SYNC; }\n"),
        ("b.cpp", "#include <h.h>\n"),
        ("c.cpp", &format!("{OLD}int x = y;\n")),
        ("system/h.h", OLD),
    ];
    let project = Project::new(&files);
    project.run("--fix --unsafe-fixes --extra-arg=-isystemsystem").exits(1).says("applied 0 fixes");
    files.iter().for_each(|(name, text)| assert_eq!(project.read(name), *text));
}

#[test]
fn of_two_conflicting_fixes_one_is_skipped_and_reported() {
    let project = Project::new(&[("a.cpp", OLD)]);
    let mut report = project.report("");
    let mut rival = report["findings"][0].clone();
    rival["check"] = "rival".into();
    rival["fix"]["edits"][0]["text"] = "other".into();
    report["findings"].as_array_mut().unwrap().push(rival);
    project.write("report.json", report.to_string());
    project.run("merge report.json --fix").exits(0).says("fix for rival skipped: it conflicts");
    assert_eq!(project.read("a.cpp"), NEW);
}

#[test]
fn a_run_killed_while_fixing_leaves_each_file_old_or_new() {
    let names: Vec<_> = (0..40).map(|index| format!("h{index:02}.h")).collect();
    let text = |name: &str, code: &str| format!("namespace {} {{ {code} }} // {}\n", &name[..3], "x".repeat(20_000));
    let project =
        Project::new(&[("a.cpp", &names.iter().map(|name| format!("#include \"{name}\"\n")).collect::<String>())]);
    // Once as the first new text is staged, and once as the first file is replaced.
    for waits_for_staging in [true, false] {
        names.iter().for_each(|name| project.write(name, text(name, OLD)));
        let entries = || fs::read_dir(&project.root).unwrap().count();
        let before = entries();
        let mut child = project.command("--fix -o /dev/null").spawn().unwrap();
        eventually("fixing starts", || {
            waits_for_staging && entries() > before || project.read(&names[0]).contains(NEW)
        });
        child.kill().unwrap();
        child.wait().unwrap();
        for name in &names {
            assert!([text(name, OLD), text(name, NEW)].contains(&project.read(name)), "{name} is damaged");
        }
    }
}
