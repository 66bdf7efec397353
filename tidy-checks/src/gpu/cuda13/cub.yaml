# What CUB removed in CCCL 3. The edits need a review, since the oldest SDKs may lack the successors.
Name: cub-sum
Query: names("::cub::Sum")
Diagnostic: [{BindName: root, Message: "'cub::Sum' is gone in CUDA 13; use cuda::std::plus<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::std::plus<>"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: cub-difference
Query: names("::cub::Difference")
Diagnostic: [{BindName: root, Message: "'cub::Difference' is gone in CUDA 13; use cuda::std::minus<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::std::minus<>"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: cub-division
Query: names("::cub::Division")
Diagnostic: [{BindName: root, Message: "'cub::Division' is gone in CUDA 13; use cuda::std::divides<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::std::divides<>"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: cub-equality
Query: names("::cub::Equality")
Diagnostic: [{BindName: root, Message: "'cub::Equality' is gone in CUDA 13; use cuda::std::equal_to<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::std::equal_to<>"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: cub-inequality
Query: names("::cub::Inequality")
Diagnostic: [{BindName: root, Message: "'cub::Inequality' is gone in CUDA 13; use cuda::std::not_equal_to<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::std::not_equal_to<>"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: cub-max
Query: names("::cub::Max")
Diagnostic: [{BindName: root, Message: "'cub::Max' is gone in CUDA 13; use cuda::maximum<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::maximum<>"}, {Include: <cuda/functional>}]
NeedsReview: true
---
Name: cub-min
Query: names("::cub::Min")
Diagnostic: [{BindName: root, Message: "'cub::Min' is gone in CUDA 13; use cuda::minimum<>"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::minimum<>"}, {Include: <cuda/functional>}]
NeedsReview: true
---
Name: cub-lane-id
Query: names("::cub::LaneId")
Diagnostic: [{BindName: root, Message: "'cub::LaneId' is gone in CUDA 13; use cuda::ptx::get_sreg_laneid"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_laneid"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-warp-id
Query: names("::cub::WarpId")
Diagnostic: [{BindName: root, Message: "'cub::WarpId' is gone in CUDA 13; use cuda::ptx::get_sreg_warpid"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_warpid"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-lane-mask-lt
Query: names("::cub::LaneMaskLt")
Diagnostic: [{BindName: root, Message: "'cub::LaneMaskLt' is gone in CUDA 13; use cuda::ptx::get_sreg_lanemask_lt"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_lanemask_lt"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-lane-mask-le
Query: names("::cub::LaneMaskLe")
Diagnostic: [{BindName: root, Message: "'cub::LaneMaskLe' is gone in CUDA 13; use cuda::ptx::get_sreg_lanemask_le"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_lanemask_le"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-lane-mask-gt
Query: names("::cub::LaneMaskGt")
Diagnostic: [{BindName: root, Message: "'cub::LaneMaskGt' is gone in CUDA 13; use cuda::ptx::get_sreg_lanemask_gt"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_lanemask_gt"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-lane-mask-ge
Query: names("::cub::LaneMaskGe")
Diagnostic: [{BindName: root, Message: "'cub::LaneMaskGe' is gone in CUDA 13; use cuda::ptx::get_sreg_lanemask_ge"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ptx::get_sreg_lanemask_ge"}, {Include: <cuda/ptx>}]
NeedsReview: true
---
Name: cub-cta-sync
Query: names("::cub::CTA_SYNC")
Diagnostic: [{BindName: root, Message: "'cub::CTA_SYNC' is gone in CUDA 13; use __syncthreads"}]
Edits: [{Replace: root.qualifiedName, Text: "__syncthreads"}]
NeedsReview: true
---
Name: cub-cta-sync-and
Query: names("::cub::CTA_SYNC_AND")
Diagnostic: [{BindName: root, Message: "'cub::CTA_SYNC_AND' is gone in CUDA 13; use __syncthreads_and"}]
Edits: [{Replace: root.qualifiedName, Text: "__syncthreads_and"}]
NeedsReview: true
---
Name: cub-cta-sync-or
Query: names("::cub::CTA_SYNC_OR")
Diagnostic: [{BindName: root, Message: "'cub::CTA_SYNC_OR' is gone in CUDA 13; use __syncthreads_or"}]
Edits: [{Replace: root.qualifiedName, Text: "__syncthreads_or"}]
NeedsReview: true
---
Name: cub-warp-sync
Query: names("::cub::WARP_SYNC")
Diagnostic: [{BindName: root, Message: "'cub::WARP_SYNC' is gone in CUDA 13; use __syncwarp"}]
Edits: [{Replace: root.qualifiedName, Text: "__syncwarp"}]
NeedsReview: true
---
Name: cub-divide-and-round-up
Query: names("::cub::DivideAndRoundUp")
Diagnostic: [{BindName: root, Message: "'cub::DivideAndRoundUp' is gone in CUDA 13; use cuda::ceil_div"}]
Edits: [{Replace: root.qualifiedName, Text: "::cuda::ceil_div"}, {Include: <cuda/cmath>}]
NeedsReview: true
---
Name: cub-transform-input-iterator
Query: names("::cub::TransformInputIterator")
Diagnostic: [{BindName: root, Message: "'cub::TransformInputIterator' is gone in CUDA 13; use thrust::transform_iterator, which takes the functor and then the iterator"}]
---
Name: cub-discard-output-iterator
Query: names("::cub::DiscardOutputIterator")
Diagnostic: [{BindName: root, Message: "'cub::DiscardOutputIterator' is gone in CUDA 13; use thrust::discard_iterator"}]
---
Name: cub-warp-all
Query: |
  names(namedDecl(hasAnyName("::cub::WARP_ALL", "::cub::WARP_ANY", "::cub::WARP_BALLOT",
    "::cub::SHFL_IDX_SYNC")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'cub::${gone}' is gone in CUDA 13; use the intrinsic, which takes its mask first"}]
---
Name: cub-bar
Query: |
  names(namedDecl(hasAnyName("::cub::BAR", "::cub::PRMT", "::cub::IADD3", "::cub::SHL_ADD", "::cub::SHR_ADD",
    "::cub::FFMA_RZ", "::cub::FMUL_RZ", "::cub::ThreadTrap")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'cub::${gone}' is gone in CUDA 13; use an intrinsic or plain C++"}]
---
Name: cub-int2type
Query: names("::cub::Int2Type")
Diagnostic: [{BindName: root, Message: "'cub::Int2Type' is gone in CUDA 13; use cuda::std::integral_constant"}]
---
Name: cub-fp-limits
Query: names("::cub::FpLimits")
Diagnostic: [{BindName: root, Message: "'cub::FpLimits' is gone in CUDA 13; use cuda::std::numeric_limits"}]
---
Name: cub-swap
Query: names("::cub::Swap")
Diagnostic: [{BindName: root, Message: "'cub::Swap' is gone in CUDA 13; use cuda::std::swap"}]
---
Name: cub-grid-barrier
Query: names(namedDecl(hasAnyName("::cub::GridBarrier", "::cub::GridBarrierLifetime")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'cub::${gone}' is gone in CUDA 13; use cooperative groups"}]
---
Name: cub-device-spmv
Query: names("::cub::DeviceSpmv")
Diagnostic: [{BindName: root, Message: "'cub::DeviceSpmv' is gone in CUDA 13; use cuSPARSE"}]
