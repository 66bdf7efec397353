//! The rows for device code: intrinsics, cooperative groups, CUB, libcu++ and inline assembly.

use super::Arg::*;
use super::{Effect as E, Exchange as X, GroupQuery as Q, Row, Scope, row};
use crate::base::arithmetic::{BinaryOp, UnaryOp};

#[rustfmt::skip]
pub(super) const INTRINSICS: &[Row] = &[
    row("__cudaPushCallConfiguration __hipPushCallConfiguration", E::Configure, &[]),
    row("__syncthreads __builtin_amdgcn_s_barrier __builtin_amdgcn_s_barrier_wait __barrier __nvvm_bar_sync", E::Barrier(Scope::Block), &[]),
    row("__syncthreads_or", E::BarrierVote(X::Any), &[Value]),
    row("__syncthreads_and", E::BarrierVote(X::All), &[Value]),
    row("__syncthreads_count", E::BarrierVote(X::Count), &[Value]),
    row("__syncwarp __nvvm_bar_warp_sync", E::Barrier(Scope::Warp), &[Mask]),
    row("__builtin_amdgcn_wave_barrier", E::Barrier(Scope::Warp), &[]),
    row("__cluster_barrier_wait", E::Barrier(Scope::Cluster), &[]),
    row("__barrier_sync* __nvvm_barrier_sync* __mbarrier_test_wait* __mbarrier_try_wait* __builtin_amdgcn_s_barrier_signal_isfirst", E::PartialBarrier, &[]),
    row("__threadfence* __builtin_amdgcn_fence __builtin_amdgcn_s_barrier_signal* __cluster_barrier_arrive* __mbarrier_*
         __nv_atomic_thread_fence __atomic_thread_fence", E::Fence, &[]),
    row("__shfl_sync", E::Exchange(X::Index), &[Mask, Value, Lane, Width]),
    row("__shfl_up_sync", E::Exchange(X::Up), &[Mask, Value, Lane, Width]),
    row("__shfl_down_sync", E::Exchange(X::Down), &[Mask, Value, Lane, Width]),
    row("__shfl_xor_sync", E::Exchange(X::Xor), &[Mask, Value, Lane, Width]),
    row("__shfl", E::Exchange(X::Index), &[Value, Lane, Width]),
    row("__shfl_up", E::Exchange(X::Up), &[Value, Lane, Width]),
    row("__shfl_down", E::Exchange(X::Down), &[Value, Lane, Width]),
    row("__shfl_xor", E::Exchange(X::Xor), &[Value, Lane, Width]),
    row("__ballot_sync", E::Exchange(X::Ballot), &[Mask, Value]),
    row("__any_sync", E::Exchange(X::Any), &[Mask, Value]),
    row("__all_sync", E::Exchange(X::All), &[Mask, Value]),
    row("__uni_sync __reduce_*", E::Exchange(X::Reduce), &[Mask, Value]),
    row("__match_*", E::Exchange(X::Mix), &[Mask, Value]),
    row("__ballot", E::Exchange(X::Ballot), &[Value]),
    row("__any", E::Exchange(X::Any), &[Value]),
    row("__all", E::Exchange(X::All), &[Value]),
    row("__activemask", E::Exchange(X::Ballot), &[]),
    row("__builtin_amdgcn_readfirstlane", E::Exchange(X::Index), &[Value]),
    row("__lane_id", E::LaneId, &[]),
    row("__hip_atomic_load __atomic_load_n __nv_atomic_load_n", E::AtomicLoad, &[Target]),
    row("atomicAdd_block atomicSub_block atomicExch_block atomicMin_block atomicMax_block atomicInc_block atomicDec_block
         atomicCAS_block atomicAnd_block atomicOr_block atomicXor_block", E::BlockAtomic, &[Target, Value]),
    row("atomicExch* __hip_atomic_store __hip_atomic_exchange __atomic_store_n __nv_atomic_store_n", E::AtomicStore, &[Target, Value]),
    row("atomic* unsafeAtomic* safeAtomic* __hip_atomic_* __atomic_* __nv_atomic_*", E::Atomic, &[Target, Value]),
    row("__ldg __ldca __ldcg __ldcs __ldcv __ldlu __builtin_nontemporal_load", E::Transfer, &[Source]),
    row("__stcg __stcs __stwb __stwt", E::Transfer, &[Target, Value]),
    row("__pipeline_memcpy_async", E::AsyncCopy, &[Target, Source, Bytes, Any]),
    row("__pipeline_commit", E::CommitCopies, &[]),
    row("__pipeline_wait_prior", E::WaitForCopies, &[Count]),
    row("__pipeline_arrive_on", E::Fence, &[]),
    row("surf1Dwrite surf2Dwrite surf3Dwrite surf1DLayeredwrite surf2DLayeredwrite surfCubemapwrite surfCubemapLayeredwrite", E::Unmodelled, &[]),
    row("__trap", E::Exit, &[]),
    row("__cvta_generic_to_shared __cvta_shared_to_generic __cvta_generic_to_global __cvta_global_to_generic __nvvm_get_smem_pointer", E::Identity, &[]),
    row("__mul24 __umul24", E::Binary(BinaryOp::Mul), &[Value, Value]),
    row("__mulhi __umulhi __mul64hi __umul64hi", E::Binary(BinaryOp::MulHigh), &[Value, Value]),
    row("__popc __popcll", E::Unary(UnaryOp::CountOnes), &[Value]),
    row("__clz __clzll", E::Unary(UnaryOp::LeadingZeros), &[Value]),
    row("__ffs __ffsll", E::Unary(UnaryOp::FirstSet), &[Value]),
];

#[rustfmt::skip]
pub(super) const GROUPS: &[Row] = &[
    row("this_thread_block", E::MakeGroup(Scope::Block), &[]),
    row("this_grid this_multi_grid", E::MakeGroup(Scope::Grid), &[]),
    row("this_cluster", E::MakeGroup(Scope::Cluster), &[]),
    row("this_thread", E::MakeGroup(Scope::Thread), &[]),
    row("coalesced_threads labeled_partition binary_partition", E::MakeGroup(Scope::Warp), &[]),
    row("tiled_partition", E::MakeTile, &[Group, Count]),
    row("*::sync *::barrier_wait", E::Barrier(Scope::Group), &[]),
    row("sync synchronize", E::Barrier(Scope::Group), &[Group]),
    row("*::barrier_arrive", E::Fence, &[]),
    row("memcpy_async", E::AsyncCopy, &[Group, Target, Source, Bytes]),
    row("memcpy_async", E::AsyncCopy, &[Group, Target, Any, Source, Any]),
    row("wait wait_prior", E::WaitForGroupCopies, &[Group]),
    row("*::thread_rank", E::Query(Q::Rank), &[]),
    row("thread_rank", E::Query(Q::Rank), &[Group]),
    row("*::size *::num_threads", E::Query(Q::Size), &[]),
    row("group_size", E::Query(Q::Size), &[Group]),
    row("*::meta_group_rank", E::Query(Q::TileRank), &[]),
    row("*::meta_group_size", E::Query(Q::TileCount), &[]),
    row("thread_block::thread_index", E::Query(Q::ThreadIdx), &[]),
    row("thread_block::group_index grid_group::block_index", E::Query(Q::BlockIdx), &[]),
    row("thread_block::group_dim thread_block::dim_threads", E::Query(Q::BlockDim), &[]),
    row("grid_group::block_rank", E::Query(Q::BlockRank), &[]),
    row("grid_group::num_blocks", E::Query(Q::BlockCount), &[]),
    row("*::shfl", E::Exchange(X::Index), &[Value, Lane]),
    row("*::shfl_up", E::Exchange(X::Up), &[Value, Lane]),
    row("*::shfl_down", E::Exchange(X::Down), &[Value, Lane]),
    row("*::shfl_xor", E::Exchange(X::Xor), &[Value, Lane]),
    row("*::ballot", E::Exchange(X::Ballot), &[Value]),
    row("*::any", E::Exchange(X::Any), &[Value]),
    row("*::all", E::Exchange(X::All), &[Value]),
    row("*::match_*", E::Exchange(X::Mix), &[Value]),
    row("reduce", E::Exchange(X::Reduce), &[Group, Value, Any]),
    row("inclusive_scan exclusive_scan", E::Exchange(X::Mix), &[Group, Value]),
];

#[rustfmt::skip]
pub(super) const CUB: &[Row] = &[
    row("BlockReduce::BlockReduce WarpReduce::WarpReduce", E::KeepAddress, &[]),
    row("BlockReduce::*", E::Collective { scope: Scope::Block, only_first_has_result: true }, &[]),
    row("WarpReduce::Sum WarpReduce::Reduce WarpReduce::Max WarpReduce::Min", E::Collective { scope: Scope::Warp, only_first_has_result: true }, &[]),
    row("Block*::Block* Warp*::Warp*", E::KeepAddress, &[]),
    row("Block*::* block_*::*", E::Collective { scope: Scope::Block, only_first_has_result: false }, &[]),
    row("Warp*::* warp_*::*", E::Collective { scope: Scope::Warp, only_first_has_result: false }, &[]),
    row("CTA_SYNC", E::Barrier(Scope::Block), &[]),
    row("LaneId", E::LaneId, &[]),
];

#[rustfmt::skip]
pub(super) const LIBCU: &[Row] = &[
    row("atomic_ref::atomic_ref", E::KeepAddress, &[]),
    // The object of these is the memory, or refers to it.
    row("atomic*::load __atomic*::load", E::AtomicLoad, &[]),
    row("atomic*::operator= atomic*::store atomic*::exchange __atomic*::operator= __atomic*::store __atomic*::exchange", E::AtomicStore, &[Value]),
    row("atomic*::operator* atomic*::fetch_* atomic*::compare_*
         __atomic*::operator* __atomic*::fetch_* __atomic*::compare_*", E::Atomic, &[Value]),
    row("barrier*::arrive_and_wait barrier*::wait* barrier*::try_wait*
         __barrier*::arrive_and_wait __barrier*::wait* __barrier*::try_wait* mbarrier_try_wait* mbarrier_test_wait* barrier_cluster_wait
         pipeline::producer_acquire", E::PartialBarrier, &[]),
    row("barrier*::arrive* __barrier*::arrive* init mbarrier_* atomic_thread_fence fence* pipeline::consumer_release", E::Fence, &[]),
    row("memcpy_async", E::AsyncCopy, &[Target, Source, Bytes, Any]),
    row("memcpy_async", E::AsyncCopy, &[Group, Target, Source, Bytes, Any]),
    row("pipeline::producer_commit", E::CommitCopies, &[]),
    row("pipeline::consumer_wait* pipeline_consumer_wait_prior", E::WaitForStage, &[]),
    row("aligned_size_t::* ceil_div", E::Inline, &[]),
];

#[rustfmt::skip]
pub(super) const WMMA: &[Row] = &[
    row("load_matrix_sync", E::MatrixTransfer, &[Any, Source, Any]),
    row("store_matrix_sync", E::MatrixTransfer, &[Target, Any, Any, Any]),
    row("mma_sync bmma_sync", E::MatrixTransfer, &[]),
];

/// The roles are those of an instruction's operands. Its size is in its mnemonic, unless an operand gives it.
#[rustfmt::skip]
pub(super) const ASSEMBLY: &[Row] = &[
    row("bar.warp.sync", E::Barrier(Scope::Warp), &[Mask]),
    row("barrier.cluster.wait*", E::Barrier(Scope::Cluster), &[]),
    row("bar.sync bar.cta.sync barrier.sync barrier.sync.aligned barrier.cta.sync barrier.cta.sync.aligned", E::Barrier(Scope::Block), &[Any]),
    // With a number of threads, a named barrier involves only some warps.
    row("bar.sync bar.cta.sync barrier.sync barrier.sync.aligned barrier.cta.sync barrier.cta.sync.aligned", E::PartialBarrier, &[Any, Count]),
    row("s_barrier s_barrier_wait", E::Barrier(Scope::Block), &[]),
    row("bar.red* bar.cta.red* barrier.red* barrier.cta.red* mbarrier.try_wait* mbarrier.test_wait*", E::PartialBarrier, &[]),
    row("membar* fence* bar.arrive* bar.cta.arrive* barrier.arrive* barrier.cta.arrive* barrier.cluster.arrive* mbarrier*
         s_barrier_signal* s_waitcnt*", E::Fence, &[]),
    row("cp.async.commit_group", E::CommitCopies, &[]),
    row("cp.async.wait_group", E::WaitForCopies, &[Count]),
    row("cp.async.wait_all", E::WaitForCopies, &[]),
    row("cp.async.ca* cp.async.cg*", E::AsyncCopy, &[Target, Source, Bytes]),
    row("ldmatrix*", E::MatrixTransfer, &[Out, Source]),
    row("stmatrix*", E::MatrixTransfer, &[Target]),
    row("ld.acquire* ld.relaxed* ld.volatile*", E::AtomicLoad, &[Out, Target]),
    row("st.release* st.relaxed* red.* atom.*", E::Atomic, &[Target]),
    row("ld.*", E::Transfer, &[Out, Source]),
    row("st.*", E::Transfer, &[Target]),
    row("cvta.*", E::Identity, &[Out, Value]),
    row("shfl.* vote.* redux.* match.*", E::Exchange(X::Mix), &[]),
    row("trap s_trap exit", E::Exit, &[]),
    row("mov.* add.* addc.* sub.* subc.* mul.* mul24.* mad.* madc.* mad24.* fma.* div.* rem.* abs.* neg.* min.* max.* sad.* rcp.* sqrt.*
         rsqrt.* sin.* cos.* lg2.* ex2.* tanh.* copysign.* testp.* and.* or.* xor.* not.* cnot.* lop3.* shf.* shl.* shr.* popc.* clz.*
         bfind.* fns.* brev.* bfe.* bfi.* szext.* bmsk.* prmt.* dp4a.* dp2a.* set.* setp.* selp.* slct.* cvt.* isspacep.* vadd* vsub*
         vabsdiff* vmin* vmax* vset* mma.* movmatrix.* activemask.* nanosleep.* prefetch* createpolicy.* v_* s_nop s_sleep",
        E::Arithmetic, &[]),
];
