// Included before each HIP file: clang's own wrapper, and what older ROCm headers expect of the compiler.
#pragma clang system_header
#include "bounds.h"

#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE __GPU_TIDY_WARP_SIZE
#endif
#if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__)
#define __HIP_PLATFORM_AMD__ 1
#endif

#include <__clang_hip_runtime_wrapper.h>

#include <hip/hip_version.h>
#if HIP_VERSION_MAJOR < 6
#define __llvm_amdgcn_rcp_f16(x) (x)
#define __llvm_amdgcn_rcp_2f16(x) (x)
#endif

// `__launch_bounds__` expands to this attribute.
#define amdgpu_flat_work_group_size(least, ...) \
  amdgpu_flat_work_group_size(least, __GPU_TIDY_BOUND(__VA_ARGS__)), __GPU_TIDY_BOUND_TEXT(__VA_ARGS__)
