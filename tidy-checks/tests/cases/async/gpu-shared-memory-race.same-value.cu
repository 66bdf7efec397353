// Stores of one value beside asynchronous copies.
#include <cuda_pipeline.h>
__global__ void each_its_own_mark(float *out, const float *in) {
  __shared__ float tile[64], marks[2];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  marks[threadIdx.x / 32] = threadIdx.x;  // expect
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x] + marks[0];
}
void run_own(float *out, const float *in) { each_its_own_mark<<<1, 64>>>(out, in); }
// ---- correct
__global__ void one_mark_for_each_warp(float *out, const float *in) {
  __shared__ float tile[64], marks[2];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  marks[threadIdx.x / 32] = threadIdx.x / 32;
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x] + marks[0];
}
void run_warps(float *out, const float *in) { one_mark_for_each_warp<<<1, 64>>>(out, in); }
__global__ void greatest_of_row(float *out, const float *in, const int *lengths) {
  __shared__ float tile[64], greatest[4];
  float best = -1e30f;
  for (int i = 0; i < lengths[0] / 1000; ++i) {
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[i * 64 + threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    best = fmaxf(best, tile[threadIdx.x]);
    for (int step = 8; step; step /= 2) best = fmaxf(best, __shfl_xor_sync(~0u, best, step));
  }
  greatest[threadIdx.x / 16] = best;
  __syncthreads();
  out[threadIdx.x] = greatest[threadIdx.x % 4];
}
void run_rows(float *out, const float *in, const int *lengths) { greatest_of_row<<<1, 64>>>(out, in, lengths); }
