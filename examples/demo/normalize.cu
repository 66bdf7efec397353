#include "reduce.cuh"

__global__ void __launch_bounds__(kThreads) normalize(float *data, int columns) {
  __shared__ float scratch[kThreads];
  float *row = data + blockIdx.x * columns;
  const float x = threadIdx.x < columns ? row[threadIdx.x] : 0.0f;
  const float mean = block_sum(x, scratch) / columns;
  const float variance = block_sum((x - mean) * (x - mean), scratch) / columns;
  if (threadIdx.x < columns) row[threadIdx.x] = (x - mean) * rsqrtf(variance);
}

cudaError_t normalize_rows(float *data, int rows, int columns, cudaStream_t stream) {
  normalize<<<rows, kThreads>>>(data, columns);
  return cudaGetLastError();
}
