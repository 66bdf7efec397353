// A record on the device that still holds a host pointer, behind a guard on a count in that record.
#include <cstdlib>
struct Items { float *values; int count; bool is_used; };
__global__ void guarded_by_count(const Items *items) {
  if (threadIdx.x < items->count) items->values[threadIdx.x] = 0;  // expect
}
void run() {
  Items items = {(float *)malloc(128), 32, true}, *on_device;
  cudaMalloc(&on_device, sizeof items);
  cudaMemcpy(on_device, &items, sizeof items, cudaMemcpyHostToDevice);
  guarded_by_count<<<1, 32>>>(on_device);
}

// ---- correct
__global__ void guarded_by_flag(const Items *items) {
  if (items->is_used) items->values[threadIdx.x] = 0;
}
void run_correct() {
  Items items = {(float *)malloc(128), 32, false}, *on_device;
  cudaMalloc(&on_device, sizeof items);
  cudaMemcpy(on_device, &items, sizeof items, cudaMemcpyHostToDevice);
  guarded_by_flag<<<1, 32>>>(on_device);
}
