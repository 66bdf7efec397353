//! What the hardware allows a launch, by architecture.

use compile_db::Arch;

pub const MAX_THREADS: i64 = 1024;
/// NVIDIA's limits of a grid. AMD allows more, but witnesses keep to these, as portable code does.
pub const USUAL_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];
const KIB: u64 = 1024;

/// The most that a kernel may declare, by the start of the processor's name. NVIDIA's larger figures hold only for
/// code that is built for one architecture alone with CUDA 13, as `ptxas` shows. AMD's is the size of its local data share.
const STATIC_SHARED: [(&str, u64); 8] = [
    ("sm_90a", 227 * KIB),
    ("sm_100a", 227 * KIB),
    ("sm_103a", 227 * KIB),
    ("sm_110a", 227 * KIB),
    ("sm_120a", 99 * KIB),
    ("sm_121a", 99 * KIB),
    ("gfx950", 160 * KIB),
    ("gfx125", 320 * KIB),
];

/// The most that a block can be given after an opt-in, by compute capability. No other has more than the last.
const RAISED_SHARED: [(&[u16], u64); 5] = [
    (&[75], 64 * KIB),
    (&[70, 72], 96 * KIB),
    (&[86, 89, 120, 121], 99 * KIB),
    (&[80, 87], 163 * KIB),
    (&[90, 100, 103, 110], 227 * KIB),
];

/// The limits that hold on all of a file's architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub block: [i64; 3],
    pub grid: [i64; 3],
    /// HIP limits the threads along each axis of the grid, and not only its blocks.
    pub threads_along_axis: Option<i64>,
    pub static_shared_bytes: u64,
    /// Static and dynamic together, unless the kernel's attribute is raised.
    pub default_shared_bytes: u64,
    /// The most that any of the architectures allows once it is raised.
    pub most_shared_bytes: u64,
    pub warp_size: usize,
    /// The lanes of a warp run each instruction together, so they need no barrier among themselves.
    pub is_lockstep: bool,
}

impl Limits {
    pub fn of(archs: &[Arch], is_amd: bool, warp_size: u32, sdk_major: u32) -> Self {
        let usual = if is_amd { 64 * KIB } else { 48 * KIB };
        let static_shared = |arch: &Arch| {
            let name = arch.to_string();
            STATIC_SHARED.iter().find(|(start, _)| name.starts_with(start)).map_or(usual, |(_, bytes)| *bytes)
        };
        let allows_more = is_amd || sdk_major >= 13;
        let static_shared_bytes =
            if allows_more { archs.iter().map(static_shared).min().unwrap_or(usual) } else { usual };
        let most = RAISED_SHARED[RAISED_SHARED.len() - 1].1;
        let raised = |arch: &Arch| match arch.compute_capability() {
            Some(number) => {
                RAISED_SHARED.iter().find(|(numbers, _)| numbers.contains(&number)).map_or(most, |(_, bytes)| *bytes)
            }
            None => static_shared(arch),
        };
        Self {
            most_shared_bytes: archs.iter().map(raised).max().unwrap_or(most),
            block: if is_amd { [MAX_THREADS; 3] } else { [MAX_THREADS, MAX_THREADS, 64] },
            grid: if is_amd { [u32::MAX.into(); 3] } else { USUAL_GRID },
            threads_along_axis: is_amd.then_some(u32::MAX.into()),
            static_shared_bytes,
            default_shared_bytes: if is_amd { static_shared_bytes } else { usual },
            warp_size: warp_size as usize,
            is_lockstep: is_amd,
        }
    }
}
