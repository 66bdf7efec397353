//! Whatever goes wrong ends in a message and the right status, with no stray process and no damaged file.

use crate::support::*;
use serde_json::json;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, Stdio};

/// `a.cpp` stops at a gate; `b.cpp` has a finding.
fn gated() -> Project {
    let project = Project::new(&[("a.cpp", ""), ("b.cpp", DROPPED)]);
    project.write("a.cpp", project.gate("gate") + OLD);
    project
}

fn workers(project: &Project, parent: &Child) -> Vec<String> {
    project.tool(&format!("pgrep -P {}", parent.id())).out.lines().map(str::to_owned).collect()
}

fn has_ended(process: &str) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn a_killed_worker_costs_one_job() {
    let project = gated();
    let child = project.command("-j1 --no-pch --format json").spawn().unwrap();
    let _held = project.hold("gate");
    project.tool(&format!("kill -KILL {}", workers(&project, &child)[0]));
    let report = Run::end_of(child).exits(2).says("a.cpp: crashed").says("1 NOT analysed").json();
    assert_eq!(each(&report["jobs"], "status"), ["crashed", "ok"]);
    assert_eq!(project.places_in(&report), ["b.cpp:1"]);
    assert_eq!(project.places(""), ["a.cpp:3", "b.cpp:1"], "the crash must not be cached");
}

#[test]
fn each_hanging_job_times_out() {
    let project = gated();
    project.write("b.cpp", project.gate("other"));
    let report = project.run("-j1 --timeout 0.3 --format json").exits(2).says("--timeout").json();
    assert_eq!(each(&report["jobs"], "status"), ["timeout", "timeout"]);
}

#[test]
fn a_worker_over_the_memory_limit_is_stopped() {
    let project = gated();
    project.run("a.cpp --memory-limit 1").exits(2).says("crashed").says("memory limit of 1 MiB");
    assert_eq!(project.places("b.cpp --memory-limit 4G"), ["b.cpp:1"]);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn libclang_allocates_and_frees_with_the_programs_own_allocator() {
    let project = Project::new(&[]);
    let log = project.command("doctor").env("LD_DEBUG", "bindings").env("LD_BIND_NOW", "1").output().unwrap().stderr;
    let log = String::from_utf8_lossy(&log);
    for function in ["`malloc'", "`realloc'", "`free'"] {
        let bindings: Vec<_> =
            log.lines().filter(|line| line.contains("libclang") && line.contains(function)).collect();
        assert!(!bindings.is_empty() && bindings.iter().all(|line| line.contains(BINARY)), "{function}: {bindings:?}");
    }
}

#[test]
fn no_worker_outlives_a_signal_to_the_parent() {
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(130)), ("KILL", None)] {
        let project = gated();
        fs::create_dir(project.path("tmp")).unwrap();
        let mut command = project.program("env");
        command.args(["--default-signal", BINARY, "a.cpp", "--no-cache", "--fix"]).env("TMPDIR", project.path("tmp"));
        let child = command.spawn().unwrap();
        let _held = project.hold("gate");
        let workers = workers(&project, &child);
        project.tool(&format!("kill -{signal} {}", child.id()));
        eventually("the workers end", || workers.iter().all(|worker| has_ended(worker)));
        let run = Run::end_of(child);
        assert_eq!(run.status, status, "{run:?}");
        assert!(project.read("a.cpp").ends_with(OLD));
        if status.is_some() {
            run.says("interrupted");
            assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_server_works_without_its_cache_and_leaves_nothing_after_a_signal() {
    let project = gated();
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command("server --cache-dir b.cpp/cache --no-pch");
    let mut child = command.env("TMPDIR", project.path("tmp")).stdin(Stdio::piped()).spawn().unwrap();
    let [root, file] = [&project.root, &project.path("a.cpp")].map(|path| format!("file://{}", path.display()));
    let document = json!({"uri": file, "languageId": "cpp", "version": 1, "text": project.read("a.cpp")});
    let mut input = child.stdin.take().unwrap();
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}, "rootUri": root}}),
        json!({"jsonrpc": "2.0", "method": "initialized", "params": {}}),
        json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}}),
    ] {
        write!(input, "Content-Length: {}\r\n\r\n{message}", message.to_string().len()).unwrap();
    }
    let _held = project.hold("gate");
    let workers = workers(&project, &child);
    project.tool(&format!("kill -TERM {}", child.id()));
    eventually("the workers end", || workers.iter().all(|worker| has_ended(worker)));
    Run::end_of(child).exits(130);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_killed_worker_leaves_no_result_in_the_remote_cache() {
    let project = gated();
    let child = project.command("-j1 --no-pch --remote-cache ../store").spawn().unwrap();
    let _held = project.hold("gate");
    project.tool(&format!("kill -KILL {}", workers(&project, &child)[0]));
    Run::end_of(child).exits(2).says("a.cpp: crashed");
    let report = project.report("--no-pch --remote-cache ../store --cache-dir ../other");
    assert_eq!(each(&report["jobs"], "cached"), [false, true]);
    assert_eq!(project.places_in(&report), ["a.cpp:3", "b.cpp:1"]);
}

#[test]
fn a_run_under_nohup_survives_a_hangup() {
    let project = gated();
    let child = project.program("nohup").args([BINARY, "a.cpp"]).spawn().expect("this test needs nohup");
    let held = project.hold("gate");
    project.tool(&format!("kill -HUP {}", child.id()));
    drop(held);
    Run::end_of(child).exits(0).prints("[gpu-deprecated-api]");
}

#[test]
fn a_source_edited_in_mid_run_is_neither_fixed_nor_stale() {
    let project = gated();
    let child = project.command("a.cpp --fix --no-pch").spawn().unwrap();
    let held = project.hold("gate");
    project.write("a.cpp", DROPPED);
    drop(held);
    Run::end_of(child).exits(0).says("changed since it was analysed");
    assert_eq!(project.read("a.cpp"), DROPPED);
    assert_eq!(project.places("a.cpp"), ["a.cpp:1"]);
}

#[test]
fn an_unwritable_cache_is_done_without() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    project.run("--cache-dir a.cpp/cache").exits(0).says("running without a cache").prints("a.cpp:1:12");
}

#[test]
fn an_unwritable_output_is_an_error() {
    let project = Project::new(&[("a.cpp", OLD)]);
    for flag in ["--output", "--export-fixes", "--write-baseline"] {
        for path in ["a.cpp/below", "/dev/full"] {
            project.run(&format!("--fix {flag} {path}")).exits(2).says("cannot write").says(path);
        }
    }
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    Run::of(project.command("").stdout(full)).exits(2).says("standard output");
    assert_eq!(project.read("a.cpp"), OLD);
}

#[test]
fn closed_pipes_keep_the_exit_status() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    for (arguments, status) in [("", 0), ("--warnings-as-errors=*", 1), ("jobs", 0), ("completions bash", 0)] {
        let (_, closed) = std::io::pipe().unwrap();
        Run::of(project.command(arguments).stdout(closed.try_clone().unwrap()).stderr(closed)).exits(status);
    }
}

#[test]
fn runs_at_once_share_a_cache() {
    let project = Project::new(&[("a.cpp", DROPPED), ("b.cpp", OLD)]);
    for child in [(); 3].map(|()| project.command("--format json").spawn().unwrap()) {
        assert_eq!(project.places_in(&Run::end_of(child).exits(0).json()), ["a.cpp:1", "b.cpp:1"]);
    }
    project.run("").says("2 cached");
}

#[test]
fn a_bad_entry_or_a_missing_file_fails_alone() {
    let project = Project::new(&[("a.cpp", DROPPED), ("b.cpp", "")]);
    project.database(&["a.cpp", "gone.cpp"], "");
    let bad = r#"[{"directory": ".", "file": "b.cpp", "command": "g++ @gone.rsp -c b.cpp"},"#;
    project.write("compile_commands.json", project.read("compile_commands.json").replacen('[', bad, 1));
    let report = project.run("--format json").exits(2).says("gone.rsp").says("does not exist").json();
    assert_eq!(each(&report["jobs"], "status"), ["ok", "failed", "failed"]);
    assert_eq!(project.places_in(&report), ["a.cpp:1"]);
}

#[test]
fn a_useless_database_is_an_error() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    let whole = project.read("compile_commands.json");
    for text in [&whole[..whole.len() / 2], "", "{}", &"[".repeat(100_000)] {
        project.write("compile_commands.json", text);
        project.run("").exits(2).says("compile_commands.json");
    }
    project.write("compile_commands.json", "[]");
    project.run("").exits(2).says("error");
}

#[test]
fn bad_flags_are_usage_errors() {
    let project = Project::new(&[("a.cpp", DROPPED)]);
    for flags in [
        "--timeout=0",
        "--timeout=1e99",
        "--shard=0/2",
        "--shard=3/2",
        "--memory-limit=lots",
        "--format=xml",
        "--header-filter=(",
        "--line-filter=[1]",
        "--baseline=gone.json",
        "--config-file=gone",
        "--changed-since=HEAD",
        "nothing.cpp",
        "[",
    ] {
        assert_eq!(project.run(flags).exits(2).says("error").out, "", "{flags}");
    }
    assert_eq!(project.places("-j 65535"), ["a.cpp:1"]);
}

#[test]
fn a_path_that_is_not_unicode_is_refused() {
    let project = Project::new(&[]);
    let folder = project.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("a.cpp"), "").unwrap();
    for arguments in ["a.cpp --", "jobs a.cpp --format json --", "export-db a.cpp --"] {
        Run::of(project.command(arguments).current_dir(&folder)).exits(2).says("not valid UTF-8");
    }
}

#[test]
fn deep_expressions_are_analysed_up_to_the_limit() {
    let sum = |terms: usize| format!("int s(int x) {{ cudaFree(0); return x{}; }}\n", "+x".repeat(terms));
    let project = Project::new(&[("a.cpp", &sum(5_000)), ("b.cpp", &sum(26_000))]);
    let report = project.run("--no-pch --format json").exits(2).says("limit of 25000 levels").json();
    assert_eq!(each(&report["jobs"], "status"), ["ok", "failed"]);
    assert_eq!(project.places_in(&report), ["a.cpp:1"]);
}
