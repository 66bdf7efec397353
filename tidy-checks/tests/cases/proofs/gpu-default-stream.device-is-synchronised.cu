// All of a function's work is on the default stream, between two synchronisations of the device.
#include <cuda_runtime.h>
__global__ void twice(int *v) { v[threadIdx.x] *= 2; }

cudaError_t mixed(int *d, const int *h, cudaStream_t stream) {
  const cudaError_t status = cudaMemcpyAsync(d, h, 32 * sizeof(int), cudaMemcpyHostToDevice, stream);
  twice<<<1, 32>>>(d);  // expect
  return status;
}

void sometimes_fenced(int *d, bool waits, cudaStream_t stream) {
  if (waits) cudaDeviceSynchronize();
  twice<<<1, 32>>>(d);  // expect
  cudaDeviceSynchronize();
}
void stream_inside_fence(int *d, cudaStream_t stream) {
  cudaDeviceSynchronize();
  twice<<<1, 32, 0, stream>>>(d);
  twice<<<1, 32>>>(d);  // expect
  cudaDeviceSynchronize();
}
void only_afterwards(int *d, cudaStream_t stream) {
  twice<<<1, 32>>>(d);  // expect
  cudaDeviceSynchronize();
}

// ---- correct
cudaError_t fenced(int *d, const int *h, cudaStream_t stream) {
  if (cudaError_t e = cudaDeviceSynchronize()) return e;
  if (cudaError_t e = cudaMemcpyAsync(d, h, 32 * sizeof(int), cudaMemcpyHostToDevice)) return e;
  twice<<<1, 32>>>(d);
  return cudaDeviceSynchronize();
}
