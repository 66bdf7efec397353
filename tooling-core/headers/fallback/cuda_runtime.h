// Stands in for the CUDA SDK.
#pragma once
#pragma clang system_header
#define CUDART_VERSION 12090
#define CUDA_VERSION 12090
#define __GPU(name) cuda##name
#define __GPU_STREAM CUstream_st
#define __GPU_PROPERTIES cudaDeviceProp
#define __GPU_BALLOT unsigned
#include "runtime.h"

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
extern "C" cudaError_t cudaThreadSynchronize(), cudaThreadExit();

#ifdef __CUDA__
#define __CUDACC__
#include "device.h"
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes = 0, void *stream = 0);
#endif
