//! A team's rule about accesses: each block writes only its own slice of a buffer that is named `out`.
//!
//!     cargo run --example own-slice -- -p build
//!
//! The solver proves the rule for all sizes and all threads, or finds a thread that breaks it.

use tooling_core::analysis::{LaunchedKernel, Memory};
use tooling_core::{Check, Context, Meta, Tool};

const RULE: &str = "offset / bytes >= blockIdx.x * blockDim.x && offset / bytes < (blockIdx.x + 1) * blockDim.x";

struct OwnSlice;

impl Check for OwnSlice {
    fn meta(&self) -> Meta {
        Meta::new("team-own-slice", "Each block writes only its own slice of `out`.").with_verdicts()
    }

    fn visit_launch(&self, kernel: LaunchedKernel<'_, '_>, cx: &mut Context<'_>) {
        let writes = kernel.accesses().filter(|access| {
            access.is_write() && access.memory() == Some(Memory::Global) && access.buffer().as_deref() == Some("out")
        });
        for breach in cx.faults(kernel.require(RULE, writes)) {
            let (block, element) = (breach.values["blockIdx.x"], breach.values["offset"] / breach.values["bytes"]);
            let finding = cx.report_breach(&breach, format!("block {block} writes out[{element}], which is another's"));
            if let Some(launch) = kernel.launch() {
                finding.note(launch, "the kernel is launched here");
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    Tool::new("own-slice").about("Proves that blocks keep to their slices").check(OwnSlice).main()
}
