//! The worker processes: this same program again, answering one request a line on its standard streams.

use super::{Request, Response, analyse};
use crate::syntax::sys::process::{die_with_parent, take_standard_output};
use crate::{Check, Status};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// Marks a worker, and names the libclang that it loads.
const VARIABLE: &str = "GPU_TIDY_WORKER";
/// clang recurses once for each level of an expression, and generated code has very deep ones.
pub(crate) const STACK_BYTES: usize = 1 << 30;
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    pub(crate) memory_mib: Option<u64>,
}

/// Why a job has no result.
#[derive(Clone, Debug)]
pub(crate) struct Lost(pub(crate) Status, pub(crate) String);

pub(crate) fn is_worker() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

pub(crate) fn serve(checks: Vec<Arc<dyn Check>>) -> ExitCode {
    let answer_all = move || -> anyhow::Result<()> {
        let mut output = take_standard_output()?;
        crate::syntax::sys::load(Path::new(&std::env::var_os(VARIABLE).unwrap_or_default()))
            .map_err(anyhow::Error::msg)?;
        for line in std::io::stdin().lines() {
            let mut answer = serde_json::to_vec(&analyse(&serde_json::from_str(&line?)?, &checks))?;
            answer.push(b'\n');
            output.write_all(&answer)?;
        }
        Ok(())
    };
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(answer_all).map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Has glibc back a child's heap with huge pages and keep it between jobs, which takes a fifth off a parse.
pub(crate) fn tune_allocator(command: &mut Command) {
    let ours = "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.top_pad=33554432:\
        glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=1073741824:glibc.malloc.tcache_count=512";
    let theirs = std::env::var("GLIBC_TUNABLES").map(|theirs| format!(":{theirs}")).unwrap_or_default();
    die_with_parent(command.env("GLIBC_TUNABLES", format!("{ours}{theirs}")));
}

/// Calls `poll` until it has a value, and kills the child if it passes a limit first.
pub(crate) fn watch<T>(
    child: &mut Child,
    limits: Limits,
    mut poll: impl FnMut(&mut Child, Duration) -> Option<T>,
) -> Result<T, Lost> {
    let start = Instant::now();
    loop {
        if let Some(value) = poll(child, POLL) {
            return Ok(value);
        }
        let lost = match limits.memory_mib {
            Some(limit) if resident_mib(child.id()).is_some_and(|used| used > limit) => {
                Lost(Status::Crashed, format!("it passed the memory limit of {limit} MiB (--memory-limit)"))
            }
            _ if start.elapsed() > limits.time => Lost(
                Status::Timeout,
                format!("it passed the time limit of {} s (--timeout)", limits.time.as_secs_f64()),
            ),
            _ => continue,
        };
        let _ = child.kill().and_then(|()| child.wait());
        return Err(lost);
    }
}

fn resident_mib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

/// A worker, started when it is first needed and again after it is lost.
pub(crate) struct Worker<'a> {
    libclang: &'a Path,
    limits: Limits,
    running: Option<(Child, Receiver<String>)>,
}

impl<'a> Worker<'a> {
    pub(crate) fn new(libclang: &'a Path, limits: Limits) -> Self {
        Self { libclang, limits, running: None }
    }

    fn start(&self) -> std::io::Result<(Child, Receiver<String>)> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(std::env::args_os().skip(1))
            .env(VARIABLE, self.libclang)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // libclang would otherwise parse on a small stack of its own, and limp on after a crash.
        tune_allocator(command.env("LIBCLANG_NOTHREADS", "1").env("LIBCLANG_DISABLE_CRASH_RECOVERY", "1"));
        let mut child = command.spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?);
        let (sender, answers) = channel();
        std::thread::Builder::new()
            .spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)))?;
        Ok((child, answers))
    }

    pub(crate) fn ask(&mut self, request: &Request) -> Result<Response, Lost> {
        let failed = |error: &dyn std::fmt::Display| Lost(Status::Failed, format!("cannot run a worker: {error}"));
        let mut line = serde_json::to_vec(request).map_err(|error| failed(&error))?;
        line.push(b'\n');
        self.running.take_if(|(child, _)| !matches!(child.try_wait(), Ok(None)));
        let (mut child, answers) =
            self.running.take().map_or_else(|| self.start(), Ok).map_err(|error| failed(&error))?;
        // If the worker is gone, the wait below says how it ended.
        let _ = child.stdin.as_mut().map(|input| input.write_all(&line));
        let answer = watch(&mut child, self.limits, |_, wait| {
            Some(answers.recv_timeout(wait)).filter(|answer| *answer != Err(RecvTimeoutError::Timeout))
        })?;
        match answer.ok().and_then(|line| serde_json::from_str::<Result<Response, String>>(&line).ok()) {
            Some(answer) => {
                // A worker keeps its heap, and the next job must not be blamed for this one's.
                if self.limits.memory_mib.is_some_and(|limit| resident_mib(child.id()) > Some(limit)) {
                    let _ = child.kill().and_then(|()| child.wait());
                } else {
                    self.running = Some((child, answers));
                }
                answer.map_err(|why| Lost(Status::Failed, why))
            }
            None => {
                drop(child.stdin.take());
                let ending = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
                Err(Lost(Status::Crashed, format!("the worker died while analysing it ({ending})")))
            }
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some((mut child, _)) = self.running.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
