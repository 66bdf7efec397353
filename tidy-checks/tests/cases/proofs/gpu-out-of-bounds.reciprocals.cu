// Division by a reciprocal that the host has computed, and sizes that the host computes in a loop.
#include <cstdint>
struct Divider { uint32_t divisor, multiplier, shift; };
Divider divider(uint32_t divisor, uint32_t rounding) {
  uint32_t shift = 0;
  while (shift < 32 && (1u << shift) < divisor) ++shift;
  return {divisor, uint32_t((uint64_t(1) << 32) * ((uint64_t(1) << shift) - divisor) / divisor + rounding), shift};
}
__device__ uint32_t rest_of(uint32_t n, Divider by) { return n - ((__umulhi(n, by.multiplier) + n) >> by.shift) * by.divisor; }
__global__ void rounded_down(float *out, const float *row, Divider width) {
  out[threadIdx.x] = row[rest_of(threadIdx.x, width)];  // expect
}
void run_rounded_down(float *out, uint32_t width) {
  float *row;
  if (width < 65 || width > 100 || cudaMalloc(&row, width * sizeof(float))) return;
  rounded_down<<<1, 256>>>(out, row, divider(width, 0));
}
__global__ void other_width(float *out, const float *row, Divider width) {
  out[threadIdx.x] = row[rest_of(threadIdx.x, width)];  // expect
}
void run_other_width(float *out, uint32_t width) {
  float *row;
  if (width < 1 || width > 100 || cudaMalloc(&row, width * sizeof(float))) return;
  other_width<<<1, 256>>>(out, row, divider(width + 1, 1));
}
int highest_bit(int size) {
  int bit = 30;
  while (bit > 0 && !(size & (1 << bit))) --bit;
  return 1 << bit;
}
__global__ void padded_short(float *v) { v[threadIdx.x] = 0; }  // expect
void run_padded_short() {
  float *v;
  cudaMalloc(&v, highest_bit(1000) * sizeof(float));
  padded_short<<<1, 1000>>>(v);
}
// ---- correct
__global__ void repeated(float *out, const float *row, Divider width) {  // proved
  out[threadIdx.x] = row[rest_of(threadIdx.x, width)];
}
void run_repeated(float *out, uint32_t width, uint32_t other, bool is_wide) {
  float *row;
  const uint32_t chosen = is_wide ? width : other;
  if (chosen < 1 || chosen > 100000 || cudaMalloc(&row, chosen * sizeof(float))) return;
  repeated<<<1, 256>>>(out, row, divider(chosen, 1));
}
__global__ void padded(float *v) { v[threadIdx.x] = 0; }  // proved
void run_padded() {
  float *v;
  cudaMalloc(&v, 2 * highest_bit(1000) * sizeof(float));
  padded<<<1, 1000>>>(v);
}
