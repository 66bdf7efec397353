//! What can be known about a function of a GPU library. It is a coarse view of the table's rows.

/// The library that a function belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Library(#[doc(hidden)] pub &'static str);

impl Library {
    /// The CUDA runtime.
    pub const CUDA: Self = Self("CUDA runtime");
    /// The CUDA driver.
    pub const DRIVER: Self = Self("CUDA driver");
    /// The HIP runtime.
    pub const HIP: Self = Self("HIP runtime");
    /// Functions built into device code.
    pub const INTRINSIC: Self = Self("device intrinsics");
    /// Cooperative groups.
    pub const GROUPS: Self = Self("cooperative groups");
    /// CUB, hipCUB and rocPRIM.
    pub const CUB: Self = Self("CUB");
    /// The C library.
    pub const C: Self = Self("C library");
    #[doc(hidden)]
    pub const THRUST: Self = Self("Thrust");
    #[doc(hidden)]
    pub const LIBCU: Self = Self("libcu++");
    #[doc(hidden)]
    pub const WMMA: Self = Self("WMMA");

    /// Its name for people.
    pub fn name(self) -> &'static str {
        self.0
    }
}

/// A family of functions that allocate and free together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allocator {
    /// `cudaMalloc` and `cudaFree`.
    Device,
    /// `cudaMallocManaged` and `cudaFree`.
    Managed,
    /// `cudaMallocHost` and `cudaFreeHost`.
    Pinned,
    /// `malloc` and `free`.
    Malloc,
    /// `new` and `delete`.
    New,
    /// `cudaMallocArray` and `cudaFreeArray`.
    Array,
    /// `cudaMallocMipmappedArray` and `cudaFreeMipmappedArray`.
    MipmappedArray,
    /// `cuMemCreate` and `cuMemRelease`.
    Handle,
    /// `cuMemAddressReserve` and `cuMemAddressFree`.
    Reservation,
}

impl Allocator {
    /// Whether the memory comes from a GPU runtime.
    #[doc(hidden)]
    pub fn is_gpus(self) -> bool {
        !matches!(self, Self::Malloc | Self::New)
    }
}

/// What a call does, as far as analyses care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Allocates: into its first argument, or for the C library as its result.
    Allocate(Allocator),
    /// Frees its first argument.
    Free(Allocator),
    /// Makes its first argument, plain host memory, reachable from the device.
    Register,
    /// Copies memory.
    Copy,
    /// Fills memory.
    Fill,
    /// Launches a kernel.
    Launch,
    /// The call that clang makes of `<<<...>>>`.
    Configure,
    /// Waits on the host for device work, and returns its errors.
    Synchronize,
    /// Returns the last error.
    QueryError,
    /// Waits for the whole block.
    BlockBarrier,
    /// Waits for, or exchanges values within, a warp.
    WarpSync,
    /// A warp operation without a mask.
    Warp,
    /// Waits for the group that is its object or first argument.
    GroupSync,
    /// An atomic access through its first argument.
    Atomic,
    /// A collective of the block, which uses the temporary storage given to its constructor.
    BlockCollective,
    /// Orders accesses in ways that the analyses do not follow, as pipelines and split barriers do.
    OtherSync,
    /// Never returns.
    Exit,
    /// Anything else.
    Other,
}

/// What is known about a function of a GPU library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Api {
    /// Whose function it is.
    pub library: Library,
    /// What it does.
    pub role: Role,
    /// Whether its result says if it failed.
    pub returns_status: bool,
}

impl Api {
    #[doc(hidden)]
    pub fn new(library: Library, role: Role, returns_status: bool) -> Self {
        Self { library, role, returns_status }
    }
}
