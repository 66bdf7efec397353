#include <cstdlib>

__global__ void histogram(const unsigned char *bytes, int count, int *totals) {
  __shared__ int bins[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  bins[threadIdx.x] = 0;
  __syncthreads();
  if (i < count) {
    atomicAdd(&bins[bytes[i]], 1);
    __syncthreads();
  }
  atomicAdd(&totals[threadIdx.x], bins[threadIdx.x]);
}

__global__ void clear(int *totals) { totals[threadIdx.x] = 0; }

cudaError_t count_bytes(const unsigned char *bytes, int count, int *result) {
  int *totals;
  if (cudaMalloc(&totals, 256 * sizeof(int)) != cudaSuccess) return cudaErrorMemoryAllocation;
  cudaMemset(totals, 0, 256 * sizeof(int));
  histogram<<<(count + 255) / 256, 256>>>(bytes, count, totals);
  const cudaError_t status = cudaMemcpy(result, totals, 256 * sizeof(int), cudaMemcpyDeviceToHost);
  std::free(totals);
  return status;
}
