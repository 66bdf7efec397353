//! Which work the host, each stream and each event know to be done.

use crate::analysis::program::{ObjectKind, Program, Term};
use rustc_hash::FxHashMap;

/// `cudaStreamNonBlocking`.
const NON_BLOCKING: i64 = 1;
/// `cudaStreamLegacy` and `cudaStreamPerThread`.
const LEGACY: i64 = 1;
const PER_THREAD: i64 = 2;

/// For each stream, the number of the last work on it that is known to be done.
#[derive(Clone, Default)]
struct Clock(FxHashMap<Stream, usize>);

impl Clock {
    fn learn(&mut self, other: &Self) {
        for (stream, done) in &other.0 {
            let known = self.0.entry(*stream).or_default();
            *known = (*known).max(*done);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stream {
    Default,
    /// The host thread's own default stream, which waits only for the legacy one.
    PerThread,
    /// One that the function creates. A blocking one and the default stream wait for each other.
    Created {
        handle: Term,
        is_blocking: bool,
    },
    Given(Term),
    /// One that may be any of the others.
    Unknown,
}

impl Stream {
    pub(super) fn of(program: &Program<'_>, handle: Option<Term>) -> Self {
        let usual = if program.unit.has_per_thread_stream { Self::PerThread } else { Self::Default };
        let Some(handle) = handle else { return usual };
        match program.object_at(handle).map(|object| program.object(object).kind) {
            Some(ObjectKind::Handle { flags, .. }) => {
                Self::Created { handle, is_blocking: program.terms.value(flags) != Some(NON_BLOCKING) }
            }
            _ if let Some(number) = program.terms.value(handle) => match number {
                0 => usual,
                LEGACY => Self::Default,
                PER_THREAD => Self::PerThread,
                _ => Self::Unknown,
            },
            _ if program.terms.is_given(handle) => Self::Given(handle),
            _ => Self::Unknown,
        }
    }

    fn may_wait_for(self, other: Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::Default, Self::Created { is_blocking, .. }) | (Self::Created { is_blocking, .. }, Self::Default) => {
                is_blocking
            }
            (Self::Default, _) | (_, Self::Default) => true,
            // A caller may pass stream 0.
            (Self::PerThread, Self::Given(_)) | (Self::Given(_), Self::PerThread) => true,
            _ => self == other,
        }
    }
}

#[derive(Default)]
pub(super) struct Order {
    host: Clock,
    streams: FxHashMap<Stream, Clock>,
    events: FxHashMap<Term, Clock>,
    issued: usize,
}

impl Order {
    /// What is done before the next work on a stream starts.
    fn before(&self, stream: Stream) -> Clock {
        let mut clock = self.host.clone();
        self.streams.iter().filter(|(other, _)| stream.may_wait_for(**other)).for_each(|(_, other)| clock.learn(other));
        clock
    }

    /// Adds work to a stream, and returns its number.
    pub(super) fn issue(&mut self, stream: Stream) -> usize {
        self.issued += 1;
        let mut clock = self.before(stream);
        clock.0.insert(stream, self.issued);
        self.streams.insert(stream, clock);
        self.issued
    }

    /// Whether some work is done for the latest work on a stream, or with `None` for the host.
    pub(super) fn is_done(&self, stream: Stream, number: usize, observer: Option<Stream>) -> bool {
        let clock = observer.and_then(|observer| self.streams.get(&observer)).unwrap_or(&self.host);
        clock.0.get(&stream).is_some_and(|done| *done >= number)
    }

    /// Adds work that may first wait for anything, as a graph does.
    pub(super) fn issue_after_all(&mut self, stream: Stream) {
        let all = self.before(Stream::Unknown);
        self.streams.entry(stream).or_default().learn(&all);
    }

    pub(super) fn wait_for_stream(&mut self, stream: Stream) {
        self.host = self.before(stream);
    }

    pub(super) fn record(&mut self, event: Term, stream: Stream) {
        self.events.insert(event, self.before(stream));
    }

    pub(super) fn recorded(&self) -> impl Iterator<Item = Term> {
        self.events.keys().copied()
    }

    /// Makes a stream, or with `None` the host, wait. An event that was not seen recorded may stand for anything.
    pub(super) fn wait_for_event(&mut self, event: Term, waiter: Option<Stream>) {
        let done = self.events.get(&event).cloned().unwrap_or_else(|| self.before(Stream::Unknown));
        match waiter {
            Some(stream) => self.streams.entry(stream).or_default().learn(&done),
            None => self.host.learn(&done),
        }
    }
}
