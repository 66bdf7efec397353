// Indices that are made of a thread's number by bit tricks, and copies that end before the next barrier.
#include <cuda_pipeline.h>
__device__ void order(int &a, int &b, unsigned is_rising) {
  if ((a > b) == is_rising) { const int kept = a; a = b; b = kept; }
}
__global__ void merge_and_read(int *v, unsigned is_rising) {
  __shared__ int s[512];
  s[threadIdx.x] = v[threadIdx.x], s[threadIdx.x + 256] = v[threadIdx.x + 256];
  for (unsigned stride = 256; stride > 0; stride >>= 1) {
    __syncthreads();
    const unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
    order(s[at], s[at + stride], is_rising);
  }
  v[threadIdx.x] = s[threadIdx.x];  // expect
}
void run_merge_and_read(int *v, unsigned is_rising) { merge_and_read<<<1, 256>>>(v, is_rising); }
__global__ void swizzle_that_folds(int *v) {
  __shared__ int s[1024];
  s[threadIdx.y * 32 + (threadIdx.x | (threadIdx.y & 1))] = v[threadIdx.y * 32 + threadIdx.x];  // expect
}
void run_swizzle_that_folds(int *v) { swizzle_that_folds<<<1, dim3(32, 32)>>>(v); }
__global__ void reads_own_copy_early(const int *in, int *out, int n) {
  __shared__ int s[64];
  for (int tile = 0; tile < n; ++tile) {
    __pipeline_memcpy_async(&s[threadIdx.x], &in[tile * 64 + threadIdx.x], 4);
    __pipeline_commit();
    out[tile * 64 + threadIdx.x] = s[threadIdx.x];  // expect
    __pipeline_wait_prior(0);
  }
}
void run_reads_own_copy_early(int *in, int *out, int n) { reads_own_copy_early<<<1, 64>>>(in, out, n); }

// ---- correct
__global__ void sort(int *v) {  // proved
  __shared__ int s[1024];
  s[threadIdx.x] = v[threadIdx.x], s[threadIdx.x + 512] = v[threadIdx.x + 512];
  for (unsigned size = 2; size <= 1024; size <<= 1) {
    for (unsigned stride = size / 2; stride > 0; stride >>= 1) {
      __syncthreads();
      const unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      order(s[at], s[at + stride], (threadIdx.x & (size / 2)) != 0);
    }
  }
  __syncthreads();
  v[threadIdx.x] = s[threadIdx.x];
}
void run_sort(int *v) { sort<<<1, 512>>>(v); }
__global__ void swizzle(int *v) {  // proved
  __shared__ int s[1024];
  s[threadIdx.y * 32 + (threadIdx.x ^ threadIdx.y)] = v[threadIdx.y * 32 + threadIdx.x];
}
void run_swizzle(int *v) { swizzle<<<1, dim3(32, 32)>>>(v); }
__global__ void copies_any_number_of_tiles(const int *in, int *out, int n) {  // proved
  __shared__ int s[128];
  for (int tile = 0; tile < n; ++tile) {
    for (int part = 0; part < 2; ++part)
      __pipeline_memcpy_async(&s[part * 64 + threadIdx.x], &in[tile * 128 + part * 64 + threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[tile * 64 + threadIdx.x] = s[127 - threadIdx.x];
    __syncthreads();
  }
}
void run_copies(int *in, int *out, int n) { copies_any_number_of_tiles<<<1, 64>>>(in, out, n); }
