// Indices that count bits, which are in range unless no bit is set.
__global__ void of_any_mask(unsigned mask) {
  __shared__ int lanes[32];
  lanes[__ffs(mask) - 1] = 1;  // expect
}
void run_of_any_mask() { of_any_mask<<<1, 1>>>(0); }
// ---- correct
__global__ void of_some_lanes(unsigned mask) {  // proved
  __shared__ int lanes[32];
  if (mask != 0) lanes[__ffs(mask) - 1] = lanes[__clz(mask)] + lanes[__popc(mask) - 1];
}
__global__ void of_stride() {  // proved
  __shared__ int levels[32];
  levels[__ffs(gridDim.x * 64) - 2] = 1;
}
void run_of_stride(int blocks) { if (blocks <= 1024) of_stride<<<blocks, 1>>>(); }
