//! Running a build command, and undoing it if its compilers only pretended.

use super::call::{CALLS, COMPILES};
use super::generated::Generated;
use super::guardian::Guardian;
use super::journal::{self, Journal};
use super::{Record, environment};
use crate::base::files::real;
use anyhow::{Context as _, bail};
use nix::sys::signal::{Signal, kill};
use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

const CANNOT_TRACE: &str = "the build cannot be traced here, so it could not be undone; that needs x86-64 Linux where \
    ptrace is allowed. Give --compile to build for real, or use --from-log";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static BUILD_PROCESS: AtomicI32 = AtomicI32::new(0);

pub(super) enum Ending {
    Succeeded,
    Failed(String),
    Interrupted,
}

/// With `generated`, nothing is compiled, and that takes the files which the commands need from the build.
pub(super) fn run(command: &[String], generated: Option<&mut Generated>) -> anyhow::Result<(BTreeSet<Record>, Ending)> {
    let (program, arguments) = command.split_first().context("give the build command after `--`, or --from-log")?;
    // An interrupt goes on to the build. This process waits for that, and then cleans up.
    ctrlc::set_handler(|| {
        IS_INTERRUPTED.store(true, Ordering::SeqCst);
        stop_build();
    })?;
    // It will hold copies of the user's files.
    let private = PermissionsExt::from_mode(0o700);
    let temporary = tempfile::Builder::new().prefix("gpu-tidy-").permissions(private).tempdir();
    let mut temporary = temporary.context("cannot make a temporary folder")?;
    let capture = real(temporary.path());
    std::fs::create_dir(capture.join(CALLS))?;
    let build = || {
        let mut build = Command::new(program);
        build.args(arguments);
        build
    };
    let cannot_run = || format!("cannot run '{program}'");

    let (records, status) = match generated {
        None => {
            let status = compile(build, &capture).with_context(cannot_run)?;
            (recorded(&capture)?, status)
        }
        Some(generated) => {
            let mut build = build();
            environment::prepare_pretence(&mut build, &capture).context("cannot make the stand-ins")?;
            let mut journal = Journal::create(&capture)?;
            let _guardian = Guardian::start(&capture)?;
            let status = traced(build, &capture, Some(&mut journal)).with_context(cannot_run);
            let adopt =
                |records: BTreeSet<_>| records.into_iter().map(|record| generated.adopt(record, &journal)).collect();
            let records = recorded(&capture).map(adopt);
            journal::undo(&capture).inspect_err(|_| temporary.disable_cleanup(true))?;
            let Some(status) = status? else { bail!(CANNOT_TRACE) };
            (records?, status)
        }
    };
    let ending = match status.success() {
        _ if IS_INTERRUPTED.load(Ordering::SeqCst) => Ending::Interrupted,
        true => Ending::Succeeded,
        false => Ending::Failed(format!("'{program}' failed ({status})")),
    };
    Ok((records, ending))
}

/// Runs a real build. Where it can be traced, it gets its environment unchanged.
fn compile(build: impl Fn() -> Command, capture: &Path) -> anyhow::Result<ExitStatus> {
    std::fs::write(capture.join(COMPILES), "")?;
    if let Some(status) = traced(build(), capture, None)? {
        return Ok(status);
    }
    let mut build = build();
    environment::add_stand_ins(&mut build, capture).context("cannot make the stand-ins")?;
    attend(build.spawn()?, |mut child| Ok(child.wait()?))
}

/// `None` where tracing is not possible, and then the build has not started.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn traced(build: Command, capture: &Path, journal: Option<&mut Journal>) -> anyhow::Result<Option<ExitStatus>> {
    use super::trace;
    // The tracer waits for all children of its thread, and the guardian must not be one.
    std::thread::scope(|scope| {
        let tracer = scope.spawn(|| {
            let child = trace::start(build, journal.is_some())?;
            child.map(|child| attend(child, |child| trace::wait(child, capture, journal))).transpose()
        });
        tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn traced(_build: Command, _capture: &Path, _journal: Option<&mut Journal>) -> anyhow::Result<Option<ExitStatus>> {
    Ok(None)
}

/// Waits for the build, and meanwhile passes interrupts on to it.
fn attend(child: Child, wait: impl FnOnce(Child) -> anyhow::Result<ExitStatus>) -> anyhow::Result<ExitStatus> {
    BUILD_PROCESS.store(child.id() as i32, Ordering::SeqCst);
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        stop_build();
    }
    let status = wait(child);
    BUILD_PROCESS.store(0, Ordering::SeqCst);
    status
}

fn stop_build() {
    let process = BUILD_PROCESS.load(Ordering::SeqCst);
    if process != 0 {
        let _ = kill(nix::unistd::Pid::from_raw(process), Signal::SIGTERM);
    }
}

fn recorded(capture: &Path) -> anyhow::Result<BTreeSet<Record>> {
    let mut records = BTreeSet::new();
    for call in std::fs::read_dir(capture.join(CALLS))? {
        let record: Record = serde_json::from_slice(&std::fs::read(call?.path())?)?;
        // The sources of a build's own probes are gone by now.
        if record.file.exists() {
            records.insert(record);
        }
    }
    Ok(records)
}
