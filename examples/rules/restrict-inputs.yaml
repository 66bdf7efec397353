Name: restrict-inputs
Description: A kernel's pointers to constant data are __restrict__. Review each edit, since a caller may pass one buffer twice.
Query: |
  parmVarDecl(hasParent(functionDecl(isKernel())),
    hasType(pointerType(pointee(isConstQualified()))), unless(hasType(isRestrictQualified())))
Diagnostic:
  - BindName: root
    Message: the input '${root}' is not __restrict__
Edits:
  - InsertAfter: root.type
    Text: "__restrict__ "
NeedsReview: true
Examples:
  Good:
    - "__global__ void k(const float *__restrict__ in, float *out) {}"
    - "__device__ float first(const float *in) { return *in; }"
  Bad:
    - Code: "__global__ void k(const float *in, float *out) {}"
      Fixed: "__global__ void k(const float *__restrict__ in, float *out) {}"
