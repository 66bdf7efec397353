Name: cached-loads
Description: Loads in inline PTX go through the read-only cache. Review each edit, since the kernel must not write the data.
Query: asmStmt(matchesAssembly("\bld\.global\.f32\b"))
Diagnostic:
  - BindName: root
    Message: use ld.global.nc
Edits:
  - Replace: root.assembly
    Matching: '\bld\.global\.f32\b'
    Text: ld.global.nc.f32
NeedsReview: true
Examples:
  Good:
    - '__device__ void f(float v, float *p) { asm("ld.global.nc.f32 %0, [%1];" : "=f"(v) : "l"(p)); }'
  Bad:
    - Code: '__device__ void f(float v, float *p) { asm("ld.global.f32 %0, [%1];" : "=f"(v) : "l"(p)); }'
      Fixed: '__device__ void f(float v, float *p) { asm("ld.global.nc.f32 %0, [%1];" : "=f"(v) : "l"(p)); }'
