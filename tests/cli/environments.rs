//! The tests in `tests/python`, which drive the binary with other people's clients: editors, browsers, pre-commit, stores.

use crate::support::*;
use std::process::Command;

fn pytest(selection: &str) {
    let python = std::env::var("GPU_TIDY_TEST_PYTHON")
        .expect("GPU_TIDY_TEST_PYTHON names a Python environment; scripts/test makes one");
    let mut command = Command::new(format!("{python}/bin/python"));
    command.args(["-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider"]).args(selection.split(' '));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python")).env("GPU_TIDY", BINARY);
    let output = command.output().expect("the environment has a python");
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn the_server_works_with_pytest_lsp() {
    pytest("test_server.py");
}

#[test]
fn the_gate_and_a_running_server_see_every_kind_of_change() {
    pytest("test_changes.py");
}

#[test]
fn the_settings_for_editors_work() {
    pytest("test_editors.py");
}

#[test]
fn the_page_works_in_chromium() {
    pytest("test_page.py -k chromium");
}

#[test]
fn the_page_works_in_firefox() {
    pytest("test_page.py -k firefox");
}

#[test]
fn the_hook_works_under_pre_commit() {
    pytest("test_hook.py");
}

#[test]
fn the_remote_cache_works_with_real_servers() {
    pytest("test_stores.py");
}
