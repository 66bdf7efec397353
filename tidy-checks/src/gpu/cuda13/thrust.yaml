# What Thrust removed in CCCL 3.
Name: thrust-identity
Query: names("::thrust::identity")
Diagnostic: [{BindName: root, Message: "'thrust::identity' is gone in CUDA 13; use cuda::std::identity"}]
Edits: [{Replace: root, Text: "::cuda::std::identity"}, {Include: <cuda/std/functional>}]
NeedsReview: true
---
Name: thrust-optional
Query: |
  names(namedDecl(hasAnyName("::thrust::optional", "::thrust::make_optional",
    "::thrust::nullopt_t")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'thrust::${gone}' is gone in CUDA 13; use its namesake in cuda::std"}]
---
Name: thrust-unary-negate
Query: |
  names(namedDecl(hasAnyName("::thrust::unary_negate", "::thrust::binary_negate", "::thrust::not1",
    "::thrust::not2")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'thrust::${gone}' is gone in CUDA 13; use cuda::std::not_fn"}]
