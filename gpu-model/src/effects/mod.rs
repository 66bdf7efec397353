//! The effects table: what each call of a runtime, a library or an intrinsic, and each PTX instruction, does.
//!
//! Rows are data. A row names its functions, their effect, and the role of each argument. CUDA and HIP share a row
//! where they agree. Nothing here needs a parse.

pub mod api;
pub mod declared;
mod device;
pub mod hardware;
mod host;
pub mod libraries;
pub mod limits;
pub mod precondition;
pub mod torch;

use crate::arithmetic::{BinaryOp, UnaryOp};
use api::Allocator;

/// Where a function's name is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// After `cuda` or `hip`.
    Runtime,
    /// After `cu` or `hip`.
    Driver,
    /// Functions that device code has without a namespace.
    Intrinsic,
    /// The C and C++ libraries, and the vector types.
    Standard,
    Groups,
    Cub,
    /// libcu++, whose namespace is `cuda`.
    Libcu,
    Wmma,
    /// ATen, c10 and the stable ABI of PyTorch.
    Torch,
    /// Thrust's vectors and iterators.
    Thrust,
    /// The algorithms of Thrust and of the standard library.
    Algorithm,
    /// cuBLAS, cuRAND, cuFFT and NCCL, by their whole names.
    Contract,
    /// Mnemonics of inline assembly.
    Assembly,
}

/// The threads that an operation involves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Thread,
    Warp,
    Block,
    Cluster,
    Grid,
    /// Those of the group that is the call's object or its [`Arg::Group`].
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exchange {
    /// Every lane reads the lane that it names.
    Index,
    Up,
    Down,
    Xor,
    Ballot,
    Any,
    All,
    Count,
    /// All get one result that is computed from the values of all.
    Reduce,
    /// Each gets a result of its own, as in a scan.
    Mix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupQuery {
    Rank,
    Size,
    /// A tile's rank among the tiles of its parent.
    TileRank,
    TileCount,
    ThreadIdx,
    BlockIdx,
    BlockDim,
    BlockRank,
    RankInCluster,
    ClusterSize,
    BlockCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    /// Gives it a new size, which the arguments show.
    Make,
    Reserve,
    Data,
    End,
    Element,
    Size,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerOp {
    /// Takes charge of a plain pointer.
    Take,
    /// Makes an array on the heap.
    Make,
    Get,
    /// Hands the pointer to its deleter.
    Destroy,
}

/// What device code does with the object that stands for an element behind one of Thrust's pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceOp {
    Make,
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IteratorOp {
    /// Gives the same position in another type.
    Same,
    /// As `Same`, in a type that passes each item through a functor.
    Transform,
    Forward,
    Back,
}

/// What an algorithm gives its [`Arg::Functor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// One item of each input range.
    Items,
    Positions,
    /// It has no functor, or calls one in another way.
    Other,
}

/// The kinds of asynchronous operation. A thread commits and waits for each kind apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Copies,
    Bulk,
    /// The matrix products of `wgmma` and `tcgen05`.
    Matrices,
}

/// An operation of a `cuda::pipeline`, in the order in which a stage goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipelineOp {
    Make,
    Acquire,
    Commit,
    Wait,
    Release,
}

/// An operation on a barrier object. Its operands are the barrier's address and some numbers, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signalling {
    Initialise,
    Arrive,
    ArriveAndWait,
    ExpectBytes,
    ArriveExpecting,
    /// The phase also waits for the thread's copies so far.
    ArriveAfterCopies,
    /// The end of those copies counts as an arrival.
    CountCopies,
    /// The end of the thread's matrix products counts as an arrival.
    CountProducts,
    Wait,
    WaitForParity,
    /// As the waits, but they return whether the phase has ended.
    Test,
    TestParity,
    NamedArrive,
    NamedSync,
    ClusterArrive,
    ClusterWait,
    /// Its addresses are the target, the source and maybe a barrier, and its number is the bytes.
    BulkCopy,
    TensorCopy,
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    Allocate(Allocator),
    Free(Allocator),
    /// Makes plain host memory reachable from the device.
    Register,
    /// Moves or advises on memory, which shows that the device is meant to reach it.
    Advise,
    /// Copies on the device's side. With an [`Arg::Stream`] the host does not wait for it.
    Copy,
    Fill,
    /// Reads or writes memory where the caller runs, as `memcpy` does.
    Touch,
    /// Shows its arguments, and neither changes nor keeps them.
    Print,
    Launch,
    /// The call that clang makes of `<<<...>>>`.
    Configure,
    /// Waits on the host for the [`Arg::Stream`], the [`Arg::Event`], or else the device.
    Synchronize,
    /// Asks whether a stream or an event is done.
    Poll,
    QueryError,
    SetKernelAttribute,
    /// Gives a handle that stands for a kernel.
    GetKernel,
    /// Gives the device's address of pinned memory.
    MapToDevice,
    CreateStream,
    DestroyStream,
    CreateEvent,
    RecordEvent,
    WaitForEvent,
    SetDevice,
    GetDevice,
    /// Reads a property of the [`Arg::Device`].
    QueryDevice,
    BeginCapture,
    EndCapture,
    RunGraph,
    /// Gives the host something of the device's, and so waits for it.
    ReadBack,
    /// A member of `std::vector` or of Thrust's vectors.
    Vector(VectorOp),
    Iterator(IteratorOp),
    /// A member of a smart pointer, or a function that makes one.
    Owner(OwnerOp),
    Algorithm(Visit),
    /// A call of CUB for the whole device.
    DeviceWide,
    /// Runs its [`Arg::Functor`] on the device for each number below its [`Arg::Count`].
    ForEachIndex,
    Contract(&'static [libraries::Operand]),
    Handle(libraries::HandleOp),
    /// Seeds the state of a random number generator, or draws from it.
    Generator {
        is_seeded: bool,
    },
    /// Makes a `std::optional` that holds its argument.
    Wrap,
    Tensor(torch::TensorOp),
    Describe(torch::DescriptionOp),
    /// A member of an object that makes a device the current one for as long as it lives.
    GuardDevice,
    /// Gives PyTorch's stream for the current device.
    CurrentStream,
    /// Does nothing that the analyses follow, though its arguments have roles.
    Other,

    /// Every thread of the scope must come, and their earlier accesses are then done.
    Barrier(Scope),
    /// A barrier of the block that also combines a value.
    BarrierVote(Exchange),
    /// Waits on a barrier whose threads are chosen at run time. It is taken to order the whole block.
    PartialBarrier,
    /// Signals a barrier and goes on, or orders one thread's own accesses. Neither makes a thread wait for another.
    Fence,
    /// Lets bulk copies and matrix products see the thread's earlier stores.
    ProxyFence,
    /// Passes values between lanes. It orders no memory.
    Exchange(Exchange),
    Atomic,
    /// An operation that is atomic only among the threads of one block.
    BlockAtomic,
    AtomicLoad,
    /// An atomic operation whose new value does not depend on the old.
    AtomicStore,
    /// Reads the [`Arg::Source`] and writes the [`Arg::Target`].
    Transfer,
    /// Reads or writes an element of a surface.
    Surface {
        is_write: bool,
    },
    /// As `Transfer`, by a whole warp for a matrix fragment.
    MatrixTransfer,
    /// Reads tiles of shared memory, which descriptors name, until a wait covers it.
    MatrixProduct,
    /// Uses tensor memory, whose contents are not followed.
    TensorMemory,
    /// A copy to shared memory that is done only after a wait.
    AsyncCopy,
    /// Closes a batch of asynchronous copies.
    CommitCopies(Queue),
    /// Waits for the thread's own asynchronous copies, but for the last [`Arg::Count`] batches.
    WaitForCopies(Queue),
    Pipeline(PipelineOp),
    Reference(ReferenceOp),
    /// Waits for a group's asynchronous copies, and for the group.
    WaitForGroupCopies,
    Signal(Signalling),
    /// Gives the address that shared memory has in another block of the cluster.
    MapToPeer,
    MakeGroup(Scope),
    MakeTile,
    Query(GroupQuery),
    LaneId,
    /// A collective of CUB. Its object was built from its scratch memory.
    Collective {
        scope: Scope,
        only_first_has_result: bool,
    },

    /// Touches memory or orders threads in a way that has no model.
    Unmodelled,
    /// Computes only on its operands.
    Arithmetic,

    /// Never returns.
    Exit,
    /// The caller promises that the argument holds.
    Assume,
    /// Returns its first argument.
    Identity,
    /// A constructor that keeps the address of its first argument.
    KeepAddress,
    /// Builds a vector from its components.
    Pack,
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The library's own body is simple enough to follow.
    Inline,
}

/// The role of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Any,
    /// Where the call stores what it makes or finds.
    Out,
    /// Memory that the call writes, frees or updates.
    Target,
    /// Memory that it reads.
    Source,
    /// Memory that must be the device's, or the host's, whatever the direction of a copy.
    DeviceTarget,
    DeviceSource,
    HostTarget,
    HostSource,
    /// A device variable, given by its name, that a copy writes or reads.
    SymbolTarget,
    SymbolSource,
    /// A range that the call reads and writes.
    Updated,
    /// The end of the first range.
    End,
    Functor,
    Scratch,
    /// The bytes from one row to the next of the pointer before it.
    Pitch,
    Height,
    Bytes,
    Count,
    Direction,
    Stream,
    Event,
    Device,
    Flags,
    Kernel,
    /// A `dim3`, or one of three numbers in a row.
    Grid,
    Block,
    SharedBytes,
    /// An array of pointers to a kernel's arguments.
    ArgumentArray,
    /// A struct that starts with the grid, the block, the shared bytes and the stream.
    Configuration,
    /// A pointer to the parameters of a copy in three dimensions.
    Volume,
    /// A `cudaPitchedPtr` that the call writes through, and the `cudaExtent` that it fills there.
    PitchedTarget,
    Extent,
    Attribute,
    Value,
    Mask,
    Lane,
    Width,
    Group,
}

#[derive(Debug)]
pub struct Row {
    /// Separated by spaces. A trailing `*` stands for any ending, and `Class::name` for a member.
    pub names: &'static str,
    pub effect: Effect,
    pub arguments: &'static [Arg],
}

impl Effect {
    /// Whether a call is made for what it does to memory, to the device or to the order of threads.
    pub fn changes_state(self) -> bool {
        use Effect::*;
        let is_on_host = matches!(
            self,
            Allocate(_)
                | Free(_)
                | Copy
                | Fill
                | Launch
                | Synchronize
                | RecordEvent
                | WaitForEvent
                | SetDevice
                | SetKernelAttribute
        );
        is_on_host || matches!(self, Atomic | BlockAtomic | BarrierVote(_))
    }
}

/// What the table knows of one declared function.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub library: Option<api::Library>,
    pub row: Option<&'static Row>,
}

/// The row of a `delete` expression.
pub static DELETE: Row = row("delete", Effect::Free(Allocator::New), &[Arg::Target]);
/// What the destructor of Thrust's vector does with its elements.
pub static FREE_ELEMENTS: Row = row("~device_vector", Effect::Free(Allocator::Device), &[Arg::Target]);

const fn row(names: &'static str, effect: Effect, arguments: &'static [Arg]) -> Row {
    Row { names, effect, arguments }
}

impl Row {
    /// The position of the first argument with a role.
    pub fn position(&self, role: Arg) -> Option<usize> {
        self.arguments.iter().position(|argument| *argument == role)
    }

    /// PTX takes an instruction's qualifiers in any order, so a pattern names the first part and some of the others.
    fn has_instruction(&self, mnemonic: &str) -> bool {
        let parts = || mnemonic.split('.').map(|part| part.split("::").next().unwrap_or(part));
        self.names.split_ascii_whitespace().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => mnemonic.starts_with(start),
            None => {
                pattern.split('.').next() == parts().next()
                    && pattern.split('.').all(|wanted| parts().any(|part| part == wanted))
            }
        })
    }

    fn has_name(&self, class: Option<&str>, name: &str) -> bool {
        let fits = |pattern: &str, text: &str| {
            pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
        };
        self.names.split_ascii_whitespace().any(|pattern| match (pattern.split_once("::"), class) {
            (Some((owner, member)), Some(class)) => fits(owner, class) && fits(member, name),
            (None, None) => fits(pattern, name),
            _ => false,
        })
    }
}

impl Family {
    pub fn rows(self) -> &'static [Row] {
        match self {
            Self::Runtime => host::RUNTIME,
            Self::Driver => host::DRIVER,
            Self::Standard => host::STANDARD,
            Self::Intrinsic => device::INTRINSICS,
            Self::Groups => device::GROUPS,
            Self::Cub => device::CUB,
            Self::Libcu => device::LIBCU,
            Self::Wmma => device::WMMA,
            Self::Torch => torch::TORCH,
            Self::Thrust => libraries::THRUST,
            Self::Algorithm => libraries::ALGORITHMS,
            Self::Contract => libraries::CONTRACTS,
            Self::Assembly => device::ASSEMBLY,
        }
    }

    /// The row of a function. Where a name has several signatures, the number of arguments decides.
    pub fn find(self, class: Option<&str>, name: &str, arity: usize) -> Option<&'static Row> {
        if self == Self::Assembly {
            // A barrier with a number of threads is another operation than one without.
            let fits = |row: &&Row| row.effect != Effect::Barrier(Scope::Block) || arity <= row.arguments.len();
            return self.rows().iter().filter(fits).find(|row| row.has_instruction(name));
        }
        let mut named = self.rows().iter().filter(|row| row.has_name(class, name));
        let first = named.next()?;
        let mut same_name = std::iter::once(first).chain(named.filter(|row| !row.names.contains('*')));
        Some(same_name.find(|row| row.arguments.len() == arity).unwrap_or(first))
    }
}

/// A runtime function's name without the endings that the SDK's macros add for a version or a default stream.
pub fn plain_name(name: &str) -> &str {
    ["_ptsz", "_ptds", "_spt", "_v2", "_v3", "_v4"]
        .iter()
        .fold(name, |name, ending| name.strip_suffix(ending).unwrap_or(name))
}
