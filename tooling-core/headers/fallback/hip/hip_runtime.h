// Stands in for ROCm's HIP headers.
#pragma once
#pragma clang system_header
#define __HIP_PLATFORM_AMD__ 1
#define __GPU(name) hip##name
#define __GPU_STREAM ihipStream_t
#define __GPU_PROPERTIES hipDeviceProp_t
#define __GPU_BALLOT unsigned long long
#include "../runtime.h"

#define hipStreamPerThread ((hipStream_t)2)
extern "C" hipError_t hipHostFree(void *);
template <class T> hipError_t hipHostMalloc(T **, size_t, unsigned = 0);

#ifdef __HIP__
#include "../device.h"
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t bytes = 0, hipStream_t stream = 0);
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) kernel<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__)
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
