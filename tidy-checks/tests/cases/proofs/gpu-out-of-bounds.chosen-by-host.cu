// Sizes that come from the command line, from globals, from floats and from loops that double them.
#include <cmath>
#include <cooperative_groups.h>
#include <cstdlib>
#include <cstring>
namespace cg = cooperative_groups;
int option(int argc, char **argv, const char *name) {
  for (int i = 1; i + 1 < argc; i++)
    if (!strcmp(argv[i], name)) return atoi(argv[i + 1]);
  return 64;
}
int few = 64, many = 128, grown = 64;
dim3 shape(64);
void grow() { grown *= 2; }
__global__ void tiles(const float *a, float *c, int inner, int columns) {
  float sum = 0;
  for (int start = 0; start < inner; start += 16) sum += a[(blockIdx.y * 16 + threadIdx.y) * inner + start + threadIdx.x];  // expect
  c[(blockIdx.y * 16 + threadIdx.y) * columns + blockIdx.x * 16 + threadIdx.x] = sum;
}
__global__ void one_stride_too_many(unsigned stride) {
  __shared__ int s[512];
  s[2 * threadIdx.x - (threadIdx.x & (stride - 1)) + stride] = 1;  // expect
}
__global__ void of_many() {
  __shared__ int s[64];
  s[threadIdx.x] = 1;  // expect
}
__global__ void of_grown() {
  __shared__ int s[64];
  s[threadIdx.x] = 1;  // expect
}
__device__ void mark(cg::thread_group group, int *row) { row[group.thread_rank()] = 1; }  // expect
__global__ void wide_tile() {
  __shared__ int s[8];
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(cg::this_thread_block());
  mark(tile, s);
}
// ---- correct
__global__ void strides(unsigned stride) {  // proved
  __shared__ int s[512];
  s[2 * threadIdx.x - (threadIdx.x & (stride - 1)) + stride] = 1;
}
__global__ void of_few() {  // proved
  __shared__ int s[64];
  s[threadIdx.x] = 1;
}
__global__ void scaled_down() {  // proved
  __shared__ int s[64];
  s[threadIdx.x] = 1;
}
__device__ void clear(cg::thread_group group, int *row) { row[group.thread_rank()] = 0; }
__global__ void narrow_tile() {  // proved
  __shared__ int s[16];
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(cg::this_thread_block());
  clear(tile, s);
}
__global__ void release(int **rows) {  // proved
  free(rows[threadIdx.x]);
}
int main(int argc, char **argv) {
  for (unsigned stride = 1; stride <= 256; stride <<= 1) strides<<<1, 256>>>(stride);
  for (unsigned stride = 1; stride <= 512; stride <<= 1) one_stride_too_many<<<1, 256>>>(stride);
  of_few<<<1, few>>>();
  of_few<<<1, shape>>>();
  of_many<<<1, many>>>();
  grown = 64;
  grow();
  of_grown<<<1, grown>>>();
  scaled_down<<<1, (int)rintf(64 / fmaxf(atof(argv[1]), 1))>>>();
  wide_tile<<<1, 32>>>();
  narrow_tile<<<1, 32>>>();
  const int rows = option(argc, argv, "rows"), inner = option(argc, argv, "inner"), columns = option(argc, argv, "columns");
  float *a, *c;
  cudaMalloc(&a, rows * inner * sizeof(float));
  cudaMalloc(&c, rows * columns * sizeof(float));
  tiles<<<dim3(columns / 16, rows / 16), dim3(16, 16)>>>(a, c, inner, columns);
}
