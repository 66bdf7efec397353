// Built-in variables, math, atomics and warp intrinsics, for a machine with no SDK.
#pragma once
#pragma clang system_header
#include "../bounds.h"

#include <__clang_cuda_math_forward_declares.h>
#include <cmath>
#include <cstdlib>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __HIP__
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, __GPU_TIDY_BOUND(__VA_ARGS__)), __GPU_TIDY_BOUND_TEXT(__VA_ARGS__)))
#else
#define __launch_bounds__(...) __attribute__((launch_bounds(__GPU_TIDY_BOUND(__VA_ARGS__)), __GPU_TIDY_BOUND_TEXT(__VA_ARGS__)))
#endif
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
__device__ const int warpSize = __GPU_TIDY_WARP_SIZE;

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
__device__ void __assert_fail(const char *, const char *, unsigned, const char *);
}

#ifdef __HIP__
__device__ void __syncthreads();
#endif
__device__ int __syncthreads_count(int), __syncthreads_and(int), __syncthreads_or(int);
__device__ void __syncwarp(unsigned = ~0u), __threadfence(), __threadfence_block(), __threadfence_system(), __trap();
__device__ unsigned __activemask(), __ballot_sync(unsigned, int), __brev(unsigned), __umulhi(unsigned, unsigned);
__device__ int __any_sync(unsigned, int), __all_sync(unsigned, int), __any(int), __all(int);
__device__ __GPU_BALLOT __ballot(int);
__device__ int __popc(unsigned), __popcll(unsigned long long), __clz(int), __ffs(int), __ffsll(long long), __mul24(int, int);
__device__ int __float_as_int(float), __float2int_rn(float);
__device__ unsigned __float_as_uint(float), __umul24(unsigned, unsigned);
__device__ float __int_as_float(int), __uint_as_float(unsigned);
__device__ long long clock64();
template <class T> __device__ T __ldg(const T *);

#define __GPU_SHUFFLE(name)                                            \
  template <class T> __device__ T name(T, int, int width = warpSize); \
  template <class T> __device__ T name##_sync(unsigned long long, T, int, int width = warpSize);
__GPU_SHUFFLE(__shfl) __GPU_SHUFFLE(__shfl_up) __GPU_SHUFFLE(__shfl_down) __GPU_SHUFFLE(__shfl_xor)

#define __GPU_ATOMICS(T)                                                                                            \
  __device__ T atomicAdd(T *, T), atomicSub(T *, T), atomicExch(T *, T), atomicMin(T *, T), atomicMax(T *, T),      \
      atomicAnd(T *, T), atomicOr(T *, T), atomicXor(T *, T), atomicCAS(T *, T, T), atomicInc(T *, T), atomicDec(T *, T);
__GPU_ATOMICS(int) __GPU_ATOMICS(unsigned) __GPU_ATOMICS(unsigned long long)
__device__ float atomicAdd(float *, float), atomicExch(float *, float);
__device__ double atomicAdd(double *, double);

__device__ float sqrtf(float), cbrtf(float), expf(float), exp2f(float), expm1f(float), logf(float), log2f(float),
    log10f(float), log1pf(float), sinf(float), cosf(float), tanf(float), asinf(float), acosf(float), atanf(float),
    sinhf(float), coshf(float), tanhf(float), erff(float), fabsf(float), floorf(float), ceilf(float), truncf(float),
    roundf(float), rintf(float), powf(float, float), fminf(float, float), fmaxf(float, float), fmodf(float, float),
    atan2f(float, float), hypotf(float, float), copysignf(float, float), fmaf(float, float, float), rsqrtf(float),
    __expf(float), __logf(float), __sinf(float), __cosf(float), __saturatef(float), __powf(float, float),
    __fdividef(float, float);
__device__ void sincosf(float, float *, float *);
__device__ double rsqrt(double);

#define __GPU_MIN_MAX(R, A, B) __GPU_BOTH R min(A, B), max(A, B);
#define __GPU_MIN_MAX_SIGNS(T)                                                               \
  __GPU_MIN_MAX(T, T, T) __GPU_MIN_MAX(unsigned T, unsigned T, unsigned T)                   \
  __GPU_MIN_MAX(unsigned T, T, unsigned T) __GPU_MIN_MAX(unsigned T, unsigned T, T)
__GPU_MIN_MAX_SIGNS(int) __GPU_MIN_MAX_SIGNS(long) __GPU_MIN_MAX_SIGNS(long long)
__GPU_MIN_MAX(float, float, float) __GPU_MIN_MAX(double, double, double)
__GPU_MIN_MAX(double, float, double) __GPU_MIN_MAX(double, double, float)
