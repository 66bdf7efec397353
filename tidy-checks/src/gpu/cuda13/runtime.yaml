# The calls and types that the runtime lost.
# A project's own stand-in for a successor would call itself, so 'call' is not bound there and nothing is renamed.
Name: cuda-thread-synchronize
Query: |
  expr(names(functionDecl(hasName("::cudaThreadSynchronize"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceSynchronize")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadSynchronize' is gone in CUDA 13; use cudaDeviceSynchronize"}]
Edits: [{Replace: call.name, Text: cudaDeviceSynchronize}]
---
Name: cuda-thread-exit
Query: |
  expr(names(functionDecl(hasName("::cudaThreadExit"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceReset")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadExit' is gone in CUDA 13; use cudaDeviceReset"}]
Edits: [{Replace: call.name, Text: cudaDeviceReset}]
---
Name: cuda-thread-set-limit
Query: |
  expr(names(functionDecl(hasName("::cudaThreadSetLimit"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceSetLimit")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadSetLimit' is gone in CUDA 13; use cudaDeviceSetLimit"}]
Edits: [{Replace: call.name, Text: cudaDeviceSetLimit}]
---
Name: cuda-thread-get-limit
Query: |
  expr(names(functionDecl(hasName("::cudaThreadGetLimit"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceGetLimit")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadGetLimit' is gone in CUDA 13; use cudaDeviceGetLimit"}]
Edits: [{Replace: call.name, Text: cudaDeviceGetLimit}]
---
Name: cuda-thread-set-cache-config
Query: |
  expr(names(functionDecl(hasName("::cudaThreadSetCacheConfig"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceSetCacheConfig")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadSetCacheConfig' is gone in CUDA 13; use cudaDeviceSetCacheConfig"}]
Edits: [{Replace: call.name, Text: cudaDeviceSetCacheConfig}]
---
Name: cuda-thread-get-cache-config
Query: |
  expr(names(functionDecl(hasName("::cudaThreadGetCacheConfig"), isFromLibrary("CUDA runtime"))),
    optionally(expr(unless(forCallable(hasName("cudaDeviceGetCacheConfig")))).bind("call")))
Diagnostic: [{BindName: root, Message: "'cudaThreadGetCacheConfig' is gone in CUDA 13; use cudaDeviceGetCacheConfig"}]
Edits: [{Replace: call.name, Text: cudaDeviceGetCacheConfig}]
---
Name: cuda-launch-cooperative-kernel-multi-device
Query: names(functionDecl(hasName("::cudaLaunchCooperativeKernelMultiDevice"), isFromLibrary("CUDA runtime")))
Diagnostic: [{BindName: root, Message: "'cudaLaunchCooperativeKernelMultiDevice' is gone in CUDA 13; use a cooperative launch on each device"}]
---
Name: cuda-set-double-for-device
Query: |
  names(functionDecl(hasAnyName("::cudaSetDoubleForDevice", "::cudaSetDoubleForHost"),
    isFromLibrary("CUDA runtime")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'${gone}' is gone in CUDA 13; use the value as it is"}]
---
Name: cuda-bind-texture
Query: |
  names(functionDecl(hasAnyName("::cudaBindTexture", "::cudaBindTexture2D", "::cudaBindTextureToArray",
    "::cudaBindTextureToMipmappedArray", "::cudaUnbindTexture", "::cudaGetTextureReference",
    "::cudaGetTextureAlignmentOffset"), isFromLibrary("CUDA runtime")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'${gone}' is gone in CUDA 12; use a texture object"}]
---
Name: cuda-bind-surface-to-array
Query: |
  names(functionDecl(hasAnyName("::cudaBindSurfaceToArray", "::cudaGetSurfaceReference"),
    isFromLibrary("CUDA runtime")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'${gone}' is gone in CUDA 12; use a surface object"}]
---
Name: shfl
Query: |
  names(functionDecl(hasAnyName("::__shfl", "::__shfl_up", "::__shfl_down", "::__shfl_xor"),
    isFromLibrary("device intrinsics")).bind("gone"))
Diagnostic: [{BindName: root, Message: "'${gone}' is gone in CUDA 13; use its _sync form with a mask"}]
---
Name: ballot
Query: names(functionDecl(hasName("::__ballot"), isFromLibrary("device intrinsics")))
Diagnostic: [{BindName: root, Message: "'__ballot' is gone in CUDA 13; use __ballot_sync with a mask"}]
---
Name: any
Query: names(functionDecl(hasName("::__any"), isFromLibrary("device intrinsics")))
Diagnostic: [{BindName: root, Message: "'__any' is gone in CUDA 13; use __any_sync with a mask"}]
---
Name: all
Query: names(functionDecl(hasName("::__all"), isFromLibrary("device intrinsics")))
Diagnostic: [{BindName: root, Message: "'__all' is gone in CUDA 13; use __all_sync with a mask"}]
---
Name: device-synchronize-on-device
Query: expr(names("::cudaDeviceSynchronize"), unless(inHostCode()))
Diagnostic: [{BindName: root, Message: "'cudaDeviceSynchronize' is gone from device code in CUDA 12; use a tail launch"}]
---
Name: texture-reference
Query: writtenType(names(cxxRecordDecl(hasName("::texture"), isDerivedFrom("textureReference"))))
Diagnostic: [{BindName: root, Message: "'texture' is gone in CUDA 12; use a texture object"}]
