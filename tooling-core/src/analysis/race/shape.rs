//! Guessing the shape of the block that a kernel is launched with.

use crate::analysis::trace::terms::{Expr, Op};
use crate::analysis::{Access, AccessKind, Trace};
use crate::syntax::gpu::Kernel;

pub(super) type Shape = [u32; 3];

/// The largest block of any GPU.
pub(super) const MAX_THREADS: u32 = 1024;

/// The most threads that the kernel's `__launch_bounds__` allows.
pub(super) fn launch_bound(trace: &Trace<'_>) -> Option<u32> {
    Some(Kernel::cast(trace.function)?.max_threads()?.min(MAX_THREADS.into()) as u32)
}

/// The least block for which each `threadIdx.x < N` or `== N` around an access tells some threads from others.
fn implied_by_conditions(trace: &Trace<'_>) -> Option<u32> {
    let literals = trace.accesses().flat_map(|access| trace.literals(access.site));
    let limits = literals.filter_map(|(term, _)| match trace.terms.expr(term) {
        Expr::Binary(Op::Less | Op::LessUnsigned | Op::Equal, thread, limit)
            if trace.terms.expr(thread) == Expr::Thread(0) =>
        {
            u16::try_from(trace.terms.value(limit)?).ok()
        }
        _ => None,
    });
    limits.max().map(|limit| (u32::from(limit) + 1).next_power_of_two())
}

/// Whether no store shows that the threads of a row do different work on one element.
fn may_be_one_column(trace: &Trace<'_>) -> bool {
    let along_x = |term| trace.terms.traits(term).along_x;
    let stores = trace.accesses().filter(|access| matches!(access.kind, AccessKind::Write | AccessKind::Update));
    let mut by_whole_rows = stores.filter(|store| {
        !along_x(store.offset) && !trace.guards_from(store.site.guard).any(|guard| along_x(guard.term))
    });
    !by_whole_rows.any(|store| along_x(store.value))
}

/// The block shapes that a kernel may be launched with, likeliest first.
pub(super) fn shapes(trace: &Trace<'_>) -> Vec<Shape> {
    let (kernel, warp) = (Kernel::cast(trace.function), trace.warp_size());
    let is_unsized = |access: &Access<'_>| access.object.ty().size().is_none();
    // A bound that cannot be evaluated may be small, and dynamic memory does not show that a guess is too large.
    let least = || (kernel?.has_launch_bounds() && trace.accesses.iter().all(is_unsized)).then_some(2 * warp);
    let bound = launch_bound(trace).or_else(least);
    let mut shapes: Vec<Shape> = Vec::new();
    if trace.axes[1] || trace.axes[2] {
        let flat = [
            [warp, 8],
            [16, 16],
            [warp, 4],
            [16, 8],
            [warp, 2],
            [8, 8],
            [16, 4],
            [64, 2],
            [128, 1],
            [64, 1],
            [32, 1],
            [4, 4],
        ];
        let exact = bound.into_iter().flat_map(|threads| [warp, 16].map(|x| [x, threads / x]));
        for [x, y] in exact.chain(flat) {
            shapes.extend(trace.axes[2].then_some([x, if trace.axes[1] { y / 2 } else { 1 }, 2]));
            shapes.push([x, y, 1]);
        }
        shapes.extend(may_be_one_column(trace).then_some([1, bound.unwrap_or(MAX_THREADS).min(128), 1]));
    } else {
        let indexed = trace.accesses.iter().filter(|access| trace.terms.traits(access.offset).varies);
        let mut lengths: Vec<u32> =
            indexed.filter_map(|access| u32::try_from(access.object.ty().size()? / access.size.max(1)).ok()).collect();
        // Nothing bounds the block of a kernel with only dynamic or small arrays, and a small one shows most races.
        let most =
            lengths.iter().copied().chain(implied_by_conditions(trace)).max().unwrap_or(0).clamp(128, MAX_THREADS);
        lengths.retain(|length| length % 32 == 0);
        lengths.extend([1024, 512, 256, 128, 64, 32, 16, 8]);
        lengths.sort_by_key(|length| std::cmp::Reverse(*length));
        lengths.dedup();
        shapes.extend(bound.into_iter().chain(lengths.into_iter().filter(|length| *length <= most)).map(|x| [x, 1, 1]));
    }
    shapes.retain(|shape| (1..=bound.unwrap_or(MAX_THREADS)).contains(&shape.iter().product()));
    shapes
}
