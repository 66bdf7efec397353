//! The worker processes: this same program again, answering one request a line on its standard streams.

use super::answers::AnswerLog;
use super::{Request, Response, analyse};
use crate::syntax::sys::process::{die_with_parent, take_standard_output, trim_heap};
use crate::{Check, Status};
use gpu_model::logic::{Answer, learn_answers, take_new_answers};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Marks a worker, and names the libclang that it loads.
const VARIABLE: &str = "GPU_TIDY_WORKER";
/// clang recurses once for each level of an expression, and generated code has very deep ones.
pub(crate) const STACK_BYTES: usize = 1 << 30;
/// A worker keeps a heap up to this size between requests. Few need more, and the next may map large prefixes.
const KEPT_HEAP_MIB: u64 = 128;
const POLL: Duration = Duration::from_millis(20);
/// Beyond two for each entry, since one may have many device jobs.
const SPARE_THREADS: usize = 64;

/// Ends a run early. Its clones are the same switch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub(crate) fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub(crate) cancellation: Cancellation,
    pub(crate) time: Duration,
    pub(crate) memory_mib: Option<u64>,
}

/// Why a job has no result.
#[derive(Clone, Debug)]
pub(crate) struct Lost(pub(crate) Status, pub(crate) String);

pub(crate) fn is_worker() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// What became of a request, and what the solver has answered for it.
type Reply = (Result<Response, String>, Vec<Answer>);

pub(crate) fn serve(checks: Vec<Arc<dyn Check>>) -> ExitCode {
    let answer_all = move || -> anyhow::Result<()> {
        let mut output = take_standard_output()?;
        crate::syntax::sys::load(Path::new(&std::env::var_os(VARIABLE).unwrap_or_default()))
            .map_err(anyhow::Error::msg)?;
        for line in std::io::stdin().lines() {
            let (request, answers) = serde_json::from_str(&line?)?;
            learn_answers(answers);
            let mut reply = serde_json::to_vec::<Reply>(&(analyse(&request, &checks), take_new_answers()))?;
            reply.push(b'\n');
            output.write_all(&reply)?;
            if memory_mib(std::process::id(), "RssAnon:") > Some(KEPT_HEAP_MIB) {
                trim_heap();
            }
        }
        Ok(())
    };
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(answer_all).map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Has glibc back a child's heap with huge pages and keep it between jobs, which takes a fifth off a parse. That is for
/// clang-tidy, and for the workers of a tool without mimalloc.
pub(crate) fn tune_allocator(command: &mut Command) {
    let ours = "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.top_pad=33554432:\
        glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=1073741824:glibc.malloc.tcache_count=512";
    let theirs = std::env::var("GLIBC_TUNABLES").map(|theirs| format!(":{theirs}")).unwrap_or_default();
    die_with_parent(command.env("GLIBC_TUNABLES", format!("{ours}{theirs}")));
}

/// Calls `poll` until it has a value, and kills the child if it passes a limit first.
pub(crate) fn watch<T>(
    child: &mut Child,
    limits: &Limits,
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
            _ if limits.cancellation.is_cancelled() => cancelled(),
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
    memory_mib(process, "VmRSS:")
}

fn memory_mib(process: u32, label: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

fn cancelled() -> Lost {
    Lost(Status::Timeout, "the run was cancelled".to_owned())
}

/// The threads that drive workers, and the workers that wait for a request. A worker dies with the thread that started it.
pub(crate) struct Workers {
    idle: Mutex<Vec<Worker>>,
    answers: Mutex<AnswerLog>,
    pub(crate) threads: rayon::ThreadPool,
}

impl Workers {
    /// No `threads` stands for one for each core.
    pub(crate) fn new(threads: usize, entries: usize) -> anyhow::Result<Self> {
        // Thousands of idle threads take minutes to start.
        let threads = rayon::ThreadPoolBuilder::new().num_threads(threads.min(2 * entries + SPARE_THREADS)).build()?;
        Ok(Self { idle: Mutex::default(), answers: Mutex::default(), threads })
    }

    pub(crate) fn ask(&self, request: &Request, libclang: &Path, limits: &Limits) -> Result<Response, Lost> {
        if limits.cancellation.is_cancelled() {
            return Err(cancelled());
        }
        let failed = |error: &dyn std::fmt::Display| Lost(Status::Failed, format!("cannot run a worker: {error}"));
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut waiting = idle().pop();
        waiting.take_if(|worker| !matches!(worker.child.try_wait(), Ok(None)));
        let mut worker = waiting.map_or_else(|| Worker::start(libclang), Ok).map_err(|error| failed(&error))?;
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let news = answers().news_for(worker.child.id(), &mut worker.answers_told);
        let mut line = serde_json::to_vec(&(request, news)).map_err(|error| failed(&error))?;
        line.push(b'\n');
        // If the worker is gone, the wait below says how it ended.
        let _ = worker.child.stdin.as_mut().map(|input| input.write_all(&line));
        // A prefix is worth finishing, since the run that cancelled this one needs it too.
        let limits = if request.save_as.is_some() {
            &Limits { cancellation: Cancellation::default(), ..*limits }
        } else {
            limits
        };
        let reply = watch(&mut worker.child, limits, |_, wait| {
            Some(worker.replies.recv_timeout(wait)).filter(|reply| *reply != Err(RecvTimeoutError::Timeout))
        })?;
        let Some((response, new_answers)) = reply.ok().and_then(|line| serde_json::from_str::<Reply>(&line).ok())
        else {
            drop(worker.child.stdin.take());
            let ending = worker.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            return Err(Lost(Status::Crashed, format!("the worker died while analysing it ({ending})")));
        };
        answers().add(worker.child.id(), new_answers);
        // A worker keeps its heap, and the next job must not be blamed for this one's.
        if limits.memory_mib.is_none_or(|limit| resident_mib(worker.child.id()) <= Some(limit)) {
            idle().push(worker);
        }
        response.map_err(|why| Lost(Status::Failed, why))
    }
}

struct Worker {
    child: Child,
    replies: Receiver<String>,
    /// How many of the solver's answers there were at its last request.
    answers_told: usize,
}

impl Worker {
    fn start(libclang: &Path) -> std::io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).env(VARIABLE, libclang).stdin(Stdio::piped()).stdout(Stdio::piped());
        // libclang would otherwise parse on a small stack of its own, and limp on after a crash.
        tune_allocator(command.env("LIBCLANG_NOTHREADS", "1").env("LIBCLANG_DISABLE_CRASH_RECOVERY", "1"));
        // Huge pages would make mimalloc a few percent quicker, and the worker a tenth larger.
        let mut child = command.env("MIMALLOC_ALLOW_THP", "0").spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?);
        let (sender, replies) = channel();
        std::thread::Builder::new()
            .spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)))?;
        Ok(Self { child, replies, answers_told: 0 })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
