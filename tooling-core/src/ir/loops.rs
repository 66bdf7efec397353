//! Finds the loops of a body, those made with `goto` included.

use super::{BlockId, Body};

/// Marks each loop as a range of blocks that is entered only at its first. Ranges nest or lie apart.
pub(super) fn mark(body: &mut Body<'_>) {
    let count = body.blocks.len();
    for source in 0..count {
        for target in body.blocks[source].exit.targets() {
            if target.index() <= source {
                body.blocks[target.index()].loop_end = Some(BlockId::new(source));
            }
        }
    }
    // Two `goto` loops may overlap. The one that starts first then grows to hold the other.
    let mut open: Vec<usize> = Vec::new();
    let mut innermost = vec![None; count];
    for (index, home) in innermost.iter_mut().enumerate() {
        while open.pop_if(|header| body.blocks[*header].loop_end < Some(BlockId::new(index))).is_some() {}
        *home = open.last().copied();
        if let Some(end) = body.blocks[index].loop_end {
            for &outer in &open {
                body.blocks[outer].loop_end = body.blocks[outer].loop_end.max(Some(end));
            }
            open.push(index);
        }
    }
    for (source, block) in body.blocks.iter().enumerate() {
        if block.exit.targets().iter().any(|target| innermost[target.index()].is_some_and(|header| source < header)) {
            body.unsupported = Some("it jumps into the middle of a loop");
        }
    }
}
