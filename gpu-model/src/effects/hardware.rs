//! What decides a kernel's speed on each GPU, from NVIDIA's programming guide and AMD's hardware manuals.

use compile_db::Arch;

/// Shared memory has this many banks of one word each, on both vendors' GPUs.
pub const BANKS: i64 = 32;
pub const BANK_BYTES: i64 = 4;

/// The least that is fetched from global memory.
pub fn sector_bytes(is_amd: bool) -> i64 {
    if is_amd { 64 } else { 32 }
}

/// What one multiprocessor can hold at a time. Registers are left out, since the source does not show them.
#[derive(Clone, Copy, Debug)]
pub struct Multiprocessor {
    pub warps: i64,
    pub blocks: i64,
    pub shared_bytes: i64,
    /// What the system keeps of that for each block, and the unit in which it is handed out.
    pub reserved_bytes: i64,
    pub granule_bytes: i64,
}

/// By compute capability: the warps, the blocks and the KiB of shared memory.
const MULTIPROCESSORS: [(&[u16], i64, i64, i64); 7] = [
    (&[70, 72], 64, 32, 96),
    (&[75], 32, 16, 64),
    (&[80], 64, 32, 164),
    (&[86], 48, 16, 100),
    (&[87], 48, 16, 164),
    (&[89, 120, 121], 48, 24, 100),
    (&[90, 100, 103], 64, 32, 228),
];

impl Multiprocessor {
    pub fn of(arch: Arch) -> Option<Self> {
        let number = arch.compute_capability()?;
        let &(_, warps, blocks, kib) = MULTIPROCESSORS.iter().find(|(numbers, ..)| numbers.contains(&number))?;
        let (reserved_bytes, granule_bytes) = if number >= 80 { (1024, 128) } else { (0, 256) };
        Some(Self { warps, blocks, shared_bytes: kib << 10, reserved_bytes, granule_bytes })
    }

    /// The blocks that fit, as their shared memory allows.
    pub fn blocks_by_memory(self, shared_bytes: i64) -> i64 {
        let granules = (shared_bytes + self.reserved_bytes + self.granule_bytes - 1) / self.granule_bytes;
        self.shared_bytes.checked_div(granules * self.granule_bytes).unwrap_or(self.blocks)
    }

    pub fn resident_blocks(self, threads: i64, shared_bytes: i64) -> i64 {
        (self.warps / ((threads.max(1) + 31) / 32)).min(self.blocks).min(self.blocks_by_memory(shared_bytes))
    }
}
