//! Tracing a build: each program that it starts, and each file that it changes.

use super::call::{Call, Verdict, is_watched};
use super::changes;
use super::journal::Journal;
use crate::cli::say;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::collections::{HashMap, HashSet};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

/// A script's path comes after its interpreter and one option of that.
const MAX_WORDS_BEFORE_SCRIPT: usize = 2;
/// Threads too, but only of what this thread has started.
const OWN_CHILDREN: WaitPidFlag = WaitPidFlag::__WALL.union(WaitPidFlag::__WNOTHREAD);

struct Tracer<'t> {
    capture: &'t Path,
    journal: Option<&'t mut Journal>,
    /// The traced processes, each with the status that it must end with, if it is not to run.
    traced: HashMap<Pid, Option<u8>>,
    /// The real compilers that are running.
    compilers: HashSet<Pid>,
}

/// Starts the build, stopped for this thread. `None` where tracing is not allowed.
pub(super) fn start(mut build: Command, reports_changes: bool) -> anyhow::Result<Option<Child>> {
    let filter = reports_changes.then(changes::filter).transpose()?;
    crate::syntax::sys::process::ask_to_be_traced(&mut build, filter);
    match build.spawn() {
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(None),
        child => Ok(Some(child?)),
    }
}

/// Waits for the build. With a journal, none of its processes outlives it, so that nothing changes after the undoing.
pub(super) fn wait(build: Child, capture: &Path, journal: Option<&mut Journal>) -> anyhow::Result<ExitStatus> {
    let mut tracer = Tracer { capture, journal, traced: HashMap::new(), compilers: HashSet::new() };
    let status = tracer.follow(Pid::from_raw(build.id() as i32));
    if tracer.journal.is_some() {
        tracer.end_all();
    }
    status
}

impl Tracer<'_> {
    fn follow(&mut self, build: Pid) -> anyhow::Result<ExitStatus> {
        let mut options = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        options |= Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESYSGOOD;
        options.set(Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_EXITKILL, self.journal.is_some());
        loop {
            // A process may die at any time, and then the request to go on fails harmlessly.
            let _ = match waitpid(None, Some(OWN_CHILDREN)) {
                Ok(WaitStatus::Exited(process, code)) if process == build => {
                    self.traced.remove(&build);
                    return Ok(ExitStatus::from_raw(code << 8));
                }
                Ok(WaitStatus::Signaled(process, signal, _)) if process == build => {
                    self.traced.remove(&build);
                    return Ok(ExitStatus::from_raw(signal as i32));
                }
                Ok(WaitStatus::Exited(process, _) | WaitStatus::Signaled(process, ..)) => {
                    self.traced.remove(&process);
                    self.compilers.remove(&process);
                    Ok(())
                }
                Ok(WaitStatus::Stopped(process, Signal::SIGTRAP)) if process == build && self.traced.is_empty() => {
                    ptrace::setoptions(build, options).and_then(|()| self.meet_program(build))
                }
                // A new process starts with this signal, which is the tracer's alone.
                Ok(WaitStatus::Stopped(process, Signal::SIGSTOP)) if !self.traced.contains_key(&process) => {
                    self.traced.insert(process, None);
                    ptrace::cont(process, None)
                }
                Ok(WaitStatus::Stopped(process, signal)) => self.resume(process, Some(signal)),
                Ok(WaitStatus::PtraceEvent(process, _, libc::PTRACE_EVENT_EXEC)) => {
                    // A thread that starts a program takes over the number of its process, and its own is free again.
                    ptrace::getevent(process)
                        .into_iter()
                        .for_each(|former| _ = self.traced.remove(&Pid::from_raw(former as i32)));
                    self.meet_program(process)
                }
                Ok(WaitStatus::PtraceEvent(process, _, libc::PTRACE_EVENT_SECCOMP)) => self.meet_change(process),
                Ok(WaitStatus::PtraceEvent(process, ..)) => ptrace::cont(process, None),
                Ok(WaitStatus::PtraceSyscall(process)) => self.end_at_call(process),
                Ok(_) | Err(nix::Error::EINTR) => Ok(()),
                Err(error) => return Err(error.into()),
            };
        }
    }

    fn end_all(&self) {
        self.traced.keys().for_each(|process| _ = kill(*process, Signal::SIGKILL));
        loop {
            match waitpid(None, Some(OWN_CHILDREN)) {
                // It was started too late to be known.
                Ok(WaitStatus::Stopped(process, _) | WaitStatus::PtraceEvent(process, ..)) => {
                    _ = kill(process, Signal::SIGKILL)
                }
                Err(nix::Error::ECHILD) => return,
                _ => {}
            }
        }
    }

    fn ending_of(&self, process: Pid) -> Option<u8> {
        self.traced.get(&process).copied().flatten()
    }

    fn resume(&self, process: Pid, signal: Option<Signal>) -> nix::Result<()> {
        if self.ending_of(process).is_some() { ptrace::syscall(process, signal) } else { ptrace::cont(process, signal) }
    }

    /// Turns the first system call of a new program into its exit.
    fn end_at_call(&self, process: Pid) -> nix::Result<()> {
        let mut registers = ptrace::getregs(process)?;
        // The stop before that one is the return from starting the program.
        let is_entering = registers.rax as i64 == -i64::from(libc::ENOSYS);
        if let Some(status) = self.ending_of(process)
            && is_entering
        {
            (registers.orig_rax, registers.rdi) = (libc::SYS_exit_group as u64, status.into());
            ptrace::setregs(process, registers)?;
        }
        self.resume(process, None)
    }

    /// Lets a call change a file once the journal has that file, and else makes the call fail.
    fn meet_change(&mut self, process: Pid) -> nix::Result<()> {
        let mut registers = ptrace::getregs(process)?;
        if let Some(Err(error)) = self.journal.as_mut().map(|journal| changes::remember(process, &registers, journal)) {
            (registers.orig_rax, registers.rax) =
                (u64::MAX, -i64::from(error.raw_os_error().unwrap_or(libc::EIO)) as u64);
            ptrace::setregs(process, registers)?;
        }
        ptrace::cont(process, None)
    }

    fn meet_program(&mut self, process: Pid) -> nix::Result<()> {
        let verdict = call_of(process, self.capture).filter(|_| !self.is_part_of_compiler(process)).map(|call| {
            call.record(&mut |path| self.journal.as_mut().map_or(Ok(()), |journal| journal.remember(path)))
        });
        let ending = match verdict {
            Some(Ok(Verdict::Answered)) => Some(0),
            Some(Ok(Verdict::Compiles)) => {
                self.compilers.insert(process);
                None
            }
            Some(Err(error)) => {
                say(&format!("cannot record a call: {error:#}"));
                Some(2)
            }
            Some(Ok(Verdict::Runs)) | None => None,
        };
        self.traced.insert(process, ending);
        self.resume(process, None)
    }

    fn is_part_of_compiler(&self, process: Pid) -> bool {
        let parent_of = |process: &Pid| {
            let status = std::fs::read(about(*process).join("status")).ok()?;
            let number =
                String::from_utf8_lossy(&status).split_once("\nPPid:")?.1.split_whitespace().next()?.parse().ok()?;
            Some(Pid::from_raw(number)).filter(|parent| self.traced.contains_key(parent))
        };
        !self.compilers.is_empty()
            && std::iter::successors(Some(process), parent_of).any(|it| self.compilers.contains(&it))
    }
}

fn about(process: Pid) -> PathBuf {
    Path::new("/proc").join(process.to_string())
}

/// The call that a process has just made, if it is one of a build tool.
fn call_of(process: Pid, capture: &Path) -> Option<Call<'_>> {
    let about = about(process);
    if std::fs::read_link(about.join("exe")).ok()? == std::env::current_exe().ok()? {
        return None;
    }
    let list = |name: &str| -> Option<Vec<String>> {
        let bytes = std::fs::read(about.join(name)).ok()?;
        Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
    };
    let words = list("cmdline")?;
    // The kernel keeps the start of the name of the file that was run, be it a script.
    let started = std::fs::read_to_string(about.join("comm")).ok()?;
    let is_tool = |word: &String| {
        word.rsplit('/').next().is_some_and(|name| name.starts_with(started.trim_end()) && is_watched(name))
    };
    let (program, arguments) =
        words[words.iter().take(MAX_WORDS_BEFORE_SCRIPT + 1).position(is_tool)?..].split_first()?;
    let environment = list("environ")?;
    let variable =
        |name: &str| environment.iter().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()));
    Some(Call::new(capture, std::fs::read_link(about.join("cwd")).ok()?, program.clone(), arguments, variable))
}
