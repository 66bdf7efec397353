// Loops over ranges, placement `new`, ranges of cases, and lists of buffers.
#include <cuda/std/array>
#include <cuda/std/span>
#include <new>
struct Row {
  float *first;
  int length;
  __device__ float *begin() const { return first; }
  __device__ float *end() const { return first + length; }
};
struct Strided {
  struct Iterator {
    int index, step;
    __device__ int operator*() const { return index; }
    __device__ Iterator &operator++() { index += step; return *this; }
    __device__ bool operator!=(const Iterator &end) const { return index < end.index; }
  };
  int count;
  __device__ Iterator begin() const { return {int(threadIdx.x), int(blockDim.x)}; }
  __device__ Iterator end() const { return {count, 0}; }
};
struct Point { float x; __device__ Point(float x) : x(x) {} };

__global__ void row_too_long(float *out) {
  __shared__ float tile[64];
  for (float value : Row{tile, 65}) *out += value;  // expect
}
__global__ void strides_too_far() {
  __shared__ float tile[64];
  for (int index : Strided{65}) tile[index] = 0;  // expect
}
__global__ void array_too_long(float *out) {
  __shared__ float tile[64];
  for (float value : *reinterpret_cast<cuda::std::array<float, 65> *>(tile)) *out += value;  // expect
}
__global__ void span_too_long() {
  __shared__ float tile[64];
  cuda::std::span<float>(tile, 65)[threadIdx.x + 1] = 0;  // expect
}
__global__ void placed_past_the_end() {
  __shared__ float tile[64];
  new (tile + threadIdx.x + 1) float(1);  // expect
}
__global__ void in_a_range_of_cases() {
  __shared__ float tile[2];
  switch (threadIdx.x) {
    case 0 ... 2: tile[threadIdx.x] = 0;  // expect
  }
}
__global__ void second_buffer_too_late(int which) {
  __shared__ float tile[128];
  float *buffers[2] = {tile, tile + 65};
  buffers[which & 1][threadIdx.x] = 0;  // expect
}
void run(float *out, int which) {
  row_too_long<<<1, 1>>>(out);
  strides_too_far<<<1, 64>>>();
  array_too_long<<<1, 1>>>(out);
  span_too_long<<<1, 64>>>();
  placed_past_the_end<<<1, 64>>>();
  in_a_range_of_cases<<<1, 64>>>();
  second_buffer_too_late<<<1, 64>>>(which);
}

// ---- correct
__global__ void row(float *out) {  // proved
  __shared__ float tile[64];
  for (float value : Row{tile, 64}) *out += value;
}
__global__ void strides() {  // proved
  __shared__ float tile[100];
  for (int index : Strided{100}) tile[index] = 0;
}
__global__ void placed() {  // proved
  __shared__ float tile[64];
  new (tile + threadIdx.x) Point(1);
}
__global__ void range_of_cases() {  // proved
  __shared__ float tile[3];
  switch (threadIdx.x) {
    case 0 ... 2: tile[threadIdx.x] = 0;
  }
}
__global__ void two_buffers(int which) {  // proved
  __shared__ float tile[128];
  float *buffers[2] = {tile, tile + 64};
  buffers[which & 1][threadIdx.x] = 0;
}
void run_correct(float *out, int which) {
  row<<<1, 1>>>(out);
  strides<<<1, 64>>>();
  placed<<<1, 64>>>();
  range_of_cases<<<1, 64>>>();
  two_buffers<<<1, 64>>>(which);
}
