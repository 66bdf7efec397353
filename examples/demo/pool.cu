// The host side of an operator that finds the largest value of each row. It passes on one GPU with ordinary inputs.
#include <cuda_runtime.h>

void check(cudaError_t status);

__global__ void row_maximum(const float *rows, float *largest, int count, int columns) {
  for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < count; row += gridDim.x * blockDim.x) {
    const float *values = rows + static_cast<long long>(row) * columns;
    float best = values[0];
    for (int column = 1; column < columns; ++column) best = fmaxf(best, values[column]);
    largest[row] = best;
  }
}

float first_maximum(const float *rows, float *largest, int values, int columns, cudaStream_t stream) {
  const int count = values / columns;
  if (columns == 0) return 0;

  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  row_maximum<<<device.multiProcessorCount, 256, 0, stream>>>(rows, largest, count, columns);

  float *result;
  check(cudaMallocHost(&result, sizeof(float)));
  check(cudaMemcpyAsync(result, largest, sizeof(float), cudaMemcpyDeviceToHost, stream));
  const float first = *result;
  check(cudaFreeHost(result));
  return first;
}
