// A pipeline over a sequence whose length is loaded. Its main loop runs only for sequences of several tiles.
#include <cuda_pipeline.h>
constexpr int TILE = 128;
template <int PENDING> __device__ void sum_tiles(float *out, const float *in, const int *starts) {
  __shared__ float tiles[2][TILE];
  const int t = threadIdx.x, first = starts[blockIdx.x], count = (starts[blockIdx.x + 1] - first) / TILE;
  float sum = 0;
  __pipeline_memcpy_async(&tiles[0][t], &in[first + t], 4);
  __pipeline_commit();
  for (int tile = 1; tile < count - 1; ++tile) {
    __pipeline_memcpy_async(&tiles[tile % 2][t], &in[first + tile * TILE + t], 4);  // expect
    __pipeline_commit();
    __pipeline_wait_prior(PENDING);
    __syncthreads();
    sum += tiles[(tile - 1) % 2][TILE - 1 - t];  // expect
    __syncthreads();
  }
  out[blockIdx.x * TILE + t] = sum;
}
__global__ void waits_for_nothing(float *out, const float *in, const int *starts) { sum_tiles<2>(out, in, starts); }
void run_faulty(float *out, const float *in, const int *starts, int n) { waits_for_nothing<<<n, TILE>>>(out, in, starts); }
// ---- correct
__global__ void waits_for_last_tile(float *out, const float *in, const int *starts) {
  __shared__ float tiles[2][TILE];
  const int t = threadIdx.x, first = starts[blockIdx.x], count = (starts[blockIdx.x + 1] - first) / TILE;
  float sum = 0;
  __pipeline_memcpy_async(&tiles[0][t], &in[first + t], 4);
  __pipeline_commit();
  for (int tile = 1; tile < count - 1; ++tile) {
    __pipeline_memcpy_async(&tiles[tile % 2][t], &in[first + tile * TILE + t], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += tiles[(tile - 1) % 2][TILE - 1 - t];
    __syncthreads();
  }
  out[blockIdx.x * TILE + t] = sum;
}
void run_correct(float *out, const float *in, const int *starts, int n) { waits_for_last_tile<<<n, TILE>>>(out, in, starts); }
