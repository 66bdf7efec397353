// Accesses that a library makes for device code.
#include <cub/block/block_load.cuh>
#include <cub/block/block_store.cuh>
#include <thrust/device_ptr.h>
using Load = cub::BlockLoad<float, 32, 4>;
using Store = cub::BlockStore<float, 32, 4>;

__global__ void stores_whole_tiles(float *data, int count) {
  __shared__ Load::TempStorage loading;
  __shared__ Store::TempStorage storing;
  float items[4], *tile = data + blockIdx.x * 128;
  Load(loading).Load(tile, items, count - blockIdx.x * 128, 0.f);
  Store(storing).Store(tile, items);  // expect
}
__global__ void reads_the_next(thrust::device_ptr<float> data, float *out) {
  out[threadIdx.x] = data[threadIdx.x + 1];  // expect
}
__global__ void writes_after_the_end(thrust::device_ptr<float> data) {
  *(data + 200) = 1.f;  // expect
}
void run(float *out) {
  float *data;
  cudaMalloc(&data, 200 * sizeof(float));
  stores_whole_tiles<<<2, 32>>>(data, 200);
  reads_the_next<<<1, 200>>>(thrust::device_pointer_cast(data), out);
  writes_after_the_end<<<1, 1>>>(thrust::device_pointer_cast(data));
}

// ---- correct
__global__ void stores_valid_items(float *data, int count) {
  __shared__ Load::TempStorage loading;
  __shared__ Store::TempStorage storing;
  float items[4], *tile = data + blockIdx.x * 128;
  Load(loading).Load(tile, items, count - blockIdx.x * 128, 0.f);
  Store(storing).Store(tile, items, count - blockIdx.x * 128);
}
__global__ void doubles_its_own(thrust::device_ptr<float> data) {  // proved
  data[threadIdx.x] = 2 * data[threadIdx.x];
}
void run_correct() {
  float *data;
  cudaMalloc(&data, 200 * sizeof(float));
  stores_valid_items<<<2, 32>>>(data, 200);
  doubles_its_own<<<1, 200>>>(thrust::device_pointer_cast(data));
}
