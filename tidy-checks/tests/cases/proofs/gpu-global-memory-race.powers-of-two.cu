// Sizes that are powers of two, since a loop doubles or halves them or since the host tests them.
#include <cassert>
__global__ void tripled(int *v, unsigned stride) {
  const unsigned i = blockIdx.x * 256 + threadIdx.x, at = 2 * i - (i & (stride - 1));
  v[at] += v[at + stride];  // expect
}
void run_tripled(int *v, unsigned blocks) {
  for (unsigned stride = 3; stride <= 3000; stride *= 2) tripled<<<blocks, 256>>>(v, stride);
}
// ---- correct
__global__ void doubled(int *v, unsigned stride) {  // proved
  const unsigned i = blockIdx.x * 256 + threadIdx.x, at = 2 * i - (i & (stride - 1));
  v[at] += v[at + stride];
}
void run_doubled(int *v) {
  for (unsigned stride = 1; stride <= 1 << 19; stride <<= 1) doubled<<<2048, 256>>>(v, stride);
}
__global__ void halved(int *v, unsigned stride) {  // proved
  const unsigned i = blockIdx.x * 256 + threadIdx.x, at = 2 * i - (i & (stride - 1));
  v[at] += v[at + stride];
}
void run_halved(int *v) {
  for (unsigned size = 2; size <= 1 << 20; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) halved<<<2048, 256>>>(v, stride);
}
__global__ void tested(int *v, unsigned stride) {  // proved
  const unsigned i = blockIdx.x * 256 + threadIdx.x, at = 2 * i - (i & (stride - 1));
  v[at] += v[at + stride];
}
void run_tested(int *v, unsigned stride) {
  assert(stride > 0 && stride <= 1 << 19 && (stride & (stride - 1)) == 0);
  tested<<<2048, 256>>>(v, stride);
}
