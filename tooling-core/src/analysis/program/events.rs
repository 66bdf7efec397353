//! What a program does, and the computations that questions look at.

use super::{EventId, FrameId, LoopId, PathId, Term};
use crate::syntax::ast::{Call, Decl, Node};
pub use gpu_model::effects::Queue;
use gpu_model::effects::{Arg, Effect, Exchange, Row};

/// A point of the program: a node, and the call, the conditions and the loop around it.
#[derive(Clone, Copy)]
pub struct Site<'u> {
    pub node: Node<'u>,
    pub frame: FrameId,
    pub path: PathId,
    pub within: Option<LoopId>,
}

pub struct Event<'u> {
    pub site: Site<'u>,
    pub action: Action<'u>,
}

pub enum Action<'u> {
    Access(Access),
    /// Memory is handed to code whose use of it is not modelled.
    Escape {
        address: Term,
        may_write: bool,
    },
    Barrier {
        reach: Reach,
        mask: Option<Term>,
    },
    Exchange(LaneExchange),
    Collective(Collective),
    /// All lanes of a warp must make the operation that follows.
    WholeWarp,
    Signal(Signal),
    /// The thread's earlier stores become visible to bulk copies and matrix products.
    ProxyFence,
    CommitCopies(Queue),
    WaitForCopies(Queue, Batches),
    /// The events of a loop's body follow.
    Loop(LoopId),
    /// The thread or the program stops, as a failed assertion makes it.
    Exit,
    /// A call of the host that has a row in the effects table, or whose body is not followed.
    Call(HostCall<'u>),
    Launch(Launch<'u>),
}

#[derive(Clone, Copy, Hash)]
pub struct Access {
    pub address: Term,
    pub bytes: Term,
    pub kind: AccessKind,
    /// What is stored, if that is known.
    pub value: Option<Term>,
    /// What it leaves there does not depend on what was there.
    pub replaces: bool,
    pub is_volatile: bool,
    /// What its address must be a multiple of.
    pub alignment: u64,
    /// What ends it, if it is asynchronous. It may happen at any time until then.
    pub completion: Option<Completion<Term>>,
    /// It is atomic only among the threads of one block.
    pub is_for_block_only: bool,
    /// The index into a field that is an array, and that array's length.
    pub field: Option<(Term, u64)>,
}

impl Access {
    /// A collective's use of its scratch memory, of which only the start is known.
    pub(in crate::analysis) fn of_storage(address: Term) -> Self {
        Self {
            address,
            bytes: Term::TRUE,
            kind: AccessKind::Collective,
            value: None,
            replaces: true,
            is_volatile: false,
            alignment: 1,
            completion: None,
            is_for_block_only: false,
            field: None,
        }
    }
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AccessKind {
    /// It reads.
    Read,
    /// It writes.
    Write,
    /// It writes what it computed from the old value, as `+=` does.
    Update,
    /// It is an atomic operation.
    Atomic,
    /// A collective of the block uses it as temporary storage.
    Collective,
}

/// The threads that a barrier makes wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Each run of this many threads: a warp, or a tile.
    Tile(u32),
    /// Threads that are chosen at run time. They are taken to be the whole block, though not all need come.
    Partial,
    Block,
    /// The blocks of a cluster. Where its size is not known, a run takes them for the whole grid, and a proof for one block.
    Cluster,
    Grid,
}

#[derive(Clone, Copy, Hash)]
pub struct LaneExchange {
    pub kind: Exchange,
    pub value: Term,
    pub lane: Term,
    /// The number of threads that exchange with each other; `None` for the whole block.
    pub width: Option<Term>,
    pub mask: Option<Term>,
}

impl LaneExchange {
    pub(in crate::analysis) fn is_block_vote(&self) -> bool {
        self.width.is_none() && matches!(self.kind, Exchange::Any | Exchange::All | Exchange::Count)
    }
}

#[derive(Clone, Copy, Hash)]
pub struct Collective {
    /// Its scratch memory. A block's collective that has some waits inside, but not at its ends.
    pub storage: Option<Term>,
    pub storage_bytes: Term,
    pub is_for_block: bool,
    /// The number of threads that its type was built for.
    pub threads: Option<i64>,
    pub only_first_has_result: bool,
    /// The call says how many threads have a valid input.
    pub has_count: bool,
}

/// How an asynchronous access is known to be over. `B` is the place of a barrier.
#[derive(Clone, Copy, Hash)]
pub enum Completion<B> {
    /// Its thread commits it to a batch, and waits for that.
    InGroup(Queue),
    AtBarrier(B, Counting),
}

impl<B> Completion<B> {
    /// Whether the access is made by a unit of its own, which sees a thread's stores only after a proxy fence.
    pub(in crate::analysis) fn needs_proxy_fence(&self) -> bool {
        !matches!(self, Self::InGroup(Queue::Copies) | Self::AtBarrier(_, Counting::Nothing))
    }

    pub(in crate::analysis) fn barrier(self) -> Option<B> {
        if let Self::AtBarrier(place, _) = self { Some(place) } else { None }
    }
}

/// What a copy takes off the bytes that a barrier expects.
#[derive(Clone, Copy, Hash)]
pub enum Counting {
    Bytes,
    UnknownBytes,
    /// The library announces the bytes itself.
    Nothing,
}

/// An operation on a barrier that only some threads may take part in.
#[derive(Clone, Copy, Hash)]
pub struct Signal {
    pub kind: SignalKind,
    /// Its address, or the number of a named barrier.
    pub barrier: Term,
    /// The arrivals that a phase needs or that each thread makes, or the parity that is waited for.
    pub count: Term,
    /// The bytes that each thread announces.
    pub bytes: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignalKind {
    Initialise,
    Arrive,
    /// The phase also waits for the thread's operations so far in a queue.
    ArriveAfterCopies(Queue),
    /// Waits for the phase of the thread's last arrival.
    Wait,
    WaitForParity,
    NamedArrive,
    NamedSync,
    ClusterArrive,
    ClusterWait,
}

/// Which of its asynchronous copies a thread waits for.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Batches {
    All,
    AllButLast(usize),
    Oldest,
}

pub struct HostCall<'u> {
    /// `None` for `new`, `delete`, and a call through an unknown pointer.
    pub callee: Option<Decl<'u>>,
    pub row: Option<&'static Row>,
    pub this: Option<Term>,
    pub arguments: Vec<Term>,
    pub result: Term,
    /// The memory that it is known to use.
    pub buffers: Vec<Buffer>,
    pub work: Option<LibraryWork>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

/// A range of memory that a call of the host is given.
#[derive(Clone, Copy)]
pub struct Buffer {
    /// Its place among the arguments.
    pub position: usize,
    pub address: Term,
    pub bytes: Option<Term>,
    pub reads: bool,
    pub writes: bool,
    /// The side that uses it, if the call can only use it there.
    pub side: Option<Side>,
}

/// What a library's call has the device do.
#[derive(Clone, Copy)]
pub struct LibraryWork {
    /// `None` if it is not known.
    pub stream: Option<Term>,
    /// The work is done when the call returns.
    pub waits: bool,
}

/// An object whose call operator a library runs on the device, once for each of some items.
#[derive(Clone)]
pub struct Functor {
    pub object: Term,
    pub count: Term,
    /// What each parameter is given.
    pub items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub enum Item {
    Number { first: Term },
    Element { first: Term, bytes: u64 },
    Unknown,
}

#[derive(Clone)]
pub struct Launch<'u> {
    /// `None` if it is chosen in a way that is not followed.
    pub kernel: Option<Decl<'u>>,
    pub grid: [Term; 3],
    pub block: [Term; 3],
    pub shared_bytes: Term,
    pub stream: Term,
    /// Those that are missing at the end are unknown.
    pub arguments: Vec<Term>,
    /// What runs, if the kernel is a call operator.
    pub functor: Option<Functor>,
    /// `None` if a list of attributes says so, which is not followed.
    pub is_cooperative: Option<bool>,
    /// The host's variables, which a lambda among the arguments may have captured.
    pub(in crate::analysis) state: super::State,
}

/// A precondition from the settings, at one call.
pub struct Requirement<'u> {
    pub site: Site<'u>,
    pub function: Decl<'u>,
    pub text: String,
    /// `None` if it states the size of a buffer that is not known otherwise.
    pub holds: Option<Term>,
    /// It is from a library's contract, and not from the settings.
    pub is_of_library: bool,
}

/// That a buffer goes on for some bytes after a pointer, on a path.
pub(in crate::analysis) struct StatedSize {
    pub(in crate::analysis) pointer: Term,
    pub(in crate::analysis) bytes: Term,
    pub(in crate::analysis) path: PathId,
}

/// A computation that can go wrong, or that shows what its author expects.
pub struct Use<'u> {
    pub site: Site<'u>,
    pub term: Term,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It is the value of its node. These are noted only on request.
    Value,
    /// It is a 32-bit product.
    Product,
    /// It has 32 bits, and is converted to 64.
    Widened,
    /// It has 64 bits, and is converted to 32.
    Narrowed,
    /// It is the index in `base[term]` or `base + term`, which gives `address`.
    Offset {
        address: Term,
        scale: i64,
        is_subscript: bool,
    },
    /// It is the address of an element of a variable whose contents are followed, so that the access is no event.
    Element {
        bytes: Term,
        /// As [`Access::field`].
        field: Option<(Term, u64)>,
    },
    /// It is the address of plain memory of the host, which device code reads or writes.
    HostMemory,
    /// It is the amount of a shift to the left, which gives `result`.
    ShiftAmount {
        result: Term,
    },
    /// It says that a compare-and-swap found the constant that it expects, and so replaced it by another.
    Claim {
        swap: EventId,
    },
    Dividend,
    Divisor,
    /// It is a pointer that is compared with null.
    NullTest,
    /// It is on both sides of `==` or `!=`.
    ComparedWithItself,
}

impl<'u> HostCall<'u> {
    pub fn effect(&self) -> Option<Effect> {
        self.row.map(|row| row.effect)
    }

    pub fn name(&self) -> &'u str {
        self.callee.map_or("delete", |callee| gpu_model::effects::plain_name(callee.name()))
    }

    /// The first argument that has a role.
    pub fn argument(&self, role: Arg) -> Option<Term> {
        self.arguments.get(self.row?.position(role)?).copied()
    }

    /// Whether it only asks CUB how much scratch memory a call needs.
    pub fn is_size_query(&self) -> bool {
        self.effect() == Some(Effect::DeviceWide) && self.work.is_none()
    }

    /// The expression of an argument, or else the call.
    pub fn written(&self, node: Node<'u>, position: usize) -> Node<'u> {
        Call::cast(node).and_then(|call| call.arguments().get(position).copied()).unwrap_or(node)
    }

    /// Each argument's role and term, with its expression at the call.
    pub fn roles(&self, node: Node<'u>) -> Vec<(Arg, Term, Node<'u>)> {
        let written = Call::cast(node).map_or_else(|| node.operands().collect(), Call::arguments);
        let roles = self.row.map_or(&[][..], |row| row.arguments);
        roles.iter().zip(&self.arguments).zip(written).map(|((role, term), node)| (*role, *term, node)).collect()
    }
}

impl AccessKind {
    pub(in crate::analysis) fn writes(self) -> bool {
        self != Self::Read
    }
}
