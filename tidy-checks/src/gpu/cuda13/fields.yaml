# The fields that cudaDeviceProp lost. The struct does not say which device it is of, so the edits ask the current one.
Name: clock-rate
Query: memberExpr(names("::cudaDeviceProp::clockRate"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::clockRate' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrClockRate"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, device); return value; }())
NeedsReview: true
---
Name: memory-clock-rate
Query: memberExpr(names("::cudaDeviceProp::memoryClockRate"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::memoryClockRate' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrMemoryClockRate"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrMemoryClockRate, device); return value; }())
NeedsReview: true
---
Name: compute-mode
Query: memberExpr(names("::cudaDeviceProp::computeMode"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::computeMode' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrComputeMode"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrComputeMode, device); return value; }())
NeedsReview: true
---
Name: device-overlap
Query: memberExpr(names("::cudaDeviceProp::deviceOverlap"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::deviceOverlap' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrGpuOverlap"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrGpuOverlap, device); return value; }())
NeedsReview: true
---
Name: kernel-exec-timeout-enabled
Query: memberExpr(names("::cudaDeviceProp::kernelExecTimeoutEnabled"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::kernelExecTimeoutEnabled' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrKernelExecTimeout"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrKernelExecTimeout, device); return value; }())
NeedsReview: true
---
Name: single-to-double-precision-perf-ratio
Query: memberExpr(names("::cudaDeviceProp::singleToDoublePrecisionPerfRatio"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::singleToDoublePrecisionPerfRatio' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrSingleToDoublePrecisionPerfRatio"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrSingleToDoublePrecisionPerfRatio, device); return value; }())
NeedsReview: true
---
Name: max-texture1dlinear
Query: memberExpr(names("::cudaDeviceProp::maxTexture1DLinear"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::maxTexture1DLinear' is gone in CUDA 13; ask cudaDeviceGetAttribute for cudaDevAttrMaxTexture1DLinearWidth"}]
Rewrite: >-
  ([] { int device = 0, value = 0; (void)cudaGetDevice(&device);
  (void)cudaDeviceGetAttribute(&value, cudaDevAttrMaxTexture1DLinearWidth, device); return value; }())
NeedsReview: true
---
Name: cooperative-multi-device-launch
Query: memberExpr(names("::cudaDeviceProp::cooperativeMultiDeviceLaunch"))
Diagnostic: [{BindName: root, Message: "'cudaDeviceProp::cooperativeMultiDeviceLaunch' is gone in CUDA 13"}]
