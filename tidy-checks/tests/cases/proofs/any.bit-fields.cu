// Bit-fields, and unions whose members are read in other widths than they were written in.
#include <cstdint>
struct Slot { unsigned row : 5, : 2, column : 3; int shift : 4; };
union Descriptor {
  uint64_t whole;
  uint32_t halves[2];
  struct { uint16_t start : 14, : 2; uint16_t stride : 14, : 2; uint8_t : 6, mode : 2; } fields;
};
__global__ void wide_row(float *out) {
  __shared__ float s[16];
  Slot slot{};
  slot.row = threadIdx.x;
  s[slot.row] = 1;  // expect
}
__global__ void negative_shift(float *out) {
  __shared__ float s[32];
  Slot slot = {1, 2, 7};
  slot.shift++;
  s[threadIdx.x + slot.shift] = 1;  // expect
}
__global__ void neighbours(Slot *slot) {
  if (threadIdx.x == 0) slot->row = 1;  // expect
  if (threadIdx.x == 32) slot->column = 2;  // expect
}
__global__ void through_union(float *out) {
  __shared__ float s[32];
  Descriptor descriptor{0};
  descriptor.fields.start = threadIdx.x;
  descriptor.fields.mode = 3;
  descriptor.halves[0] += 1;
  s[descriptor.whole & 0x3fff] = 1;  // expect
}
void run_faulty(float *out, Slot *slot) {
  wide_row<<<1, 32>>>(out);
  negative_shift<<<1, 8>>>(out);
  neighbours<<<1, 64>>>(slot);
  through_union<<<1, 32>>>(out);
}
// ---- correct
struct Window { unsigned first : 4, last : 4; __host__ __device__ Window(int from) : first(from), last(from + 1) {} };
__global__ void in_range(float *out, Slot given) {
  __shared__ float s[32];
  Slot slot;
  slot.row = threadIdx.x;
  slot.column = 9;
  s[slot.row] = slot.column;
  __syncthreads();
  out[threadIdx.x] = s[given.row] + s[Window(threadIdx.x).last * 2 + 1] + s[slot.column * 31];
}
void run_correct(float *out, int row) {
  Slot given;
  given.row = row;
  given.column = given.shift = 0;
  in_range<<<1, 32>>>(out, given);
}
