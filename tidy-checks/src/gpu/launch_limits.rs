use crate::support::is_dead;
use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::Launch;
use tooling_core::{Check, Context, Meta};

pub(crate) struct LaunchLimits;

const MAX_THREADS: i64 = 1024;
const MAX_BLOCK: [i64; 3] = [1024, 1024, 64];
const MAX_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];

fn fault(launch: Launch<'_>) -> Option<String> {
    let (grid, block) = (launch.grid()?, launch.block()?);
    let max_block = if launch.node().unit().is_hip() { [MAX_THREADS; 3] } else { MAX_BLOCK };
    let over_limit =
        [("block", block, max_block), ("grid", grid, MAX_GRID)].into_iter().find_map(|(name, size, limits)| {
            ["x", "y", "z"].into_iter().zip(limits).enumerate().find_map(|(axis, (letter, limit))| {
                match size.extent(axis)? {
                    0 => Some(format!("the {name}'s {letter} size is 0")),
                    extent if extent > limit => {
                        Some(format!("the {name}'s {letter} size is {extent}, over the limit of {limit}"))
                    }
                    _ => None,
                }
            })
        });
    // An extent that is not known is at least 1.
    let threads = (0..3).filter_map(|axis| block.extent(axis)).fold(1, i64::saturating_mul);
    over_limit
        .or_else(|| {
            (threads > MAX_THREADS).then(|| format!("the block has {threads} threads, over the limit of {MAX_THREADS}"))
        })
        .or_else(|| {
            // In a template the name may yet mean another overload.
            let bound = launch.kernel().filter(|_| threads > 1 && !launch.node().is_in_template())?.max_threads()?;
            (threads as u64 > bound)
                .then(|| format!("the block has {threads} threads, over the {bound} of the kernel's __launch_bounds__"))
        })
}

impl Check for LaunchLimits {
    fn meta(&self) -> Meta {
        Meta::new("gpu-launch-limits", include_str!("launch_limits.md")).on(&[Kind::Call])
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        if let Some(fault) = Launch::cast(node).and_then(fault).filter(|_| !is_dead(node)) {
            cx.report(node, format!("this launch always fails: {fault}"));
        }
    }
}
