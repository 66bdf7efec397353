// Loops over a tile carry swizzled offsets, so a run must not cut them short.
__device__ void copy(uint4 *to, const uint4 *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from));
}
template <int Left> __device__ void wait() { asm volatile("cp.async.wait_group %0;" ::"n"(Left)); }
__device__ void fetch(uint4 *tile, const uint4 *from, unsigned *offset) {
  for (int row = 0; row < 8; row++) {
    for (int half = 0; half < 2; half++) {
      copy(tile + *offset, from + 256 * row + 128 * half + threadIdx.x);
      *offset ^= 128;
    }
    *offset = (*offset ^ 4) + 256;
  }
  *offset -= 2048;
  asm volatile("cp.async.commit_group;");
}
__device__ unsigned last_rows(const uint4 *tile) {
  unsigned sum = 0, offset = 1536 + 127 - threadIdx.x;
  for (int step = 0; step < 4; step++) {
    sum += tile[offset].x;
    offset = (offset ^ 2) + 128;
  }
  return sum;
}

__global__ void waits_for_too_little(const uint4 *in, unsigned *out, int tiles) {
  __shared__ uint4 tile[2048];
  unsigned offset = threadIdx.x, sum = 0;
  for (int turn = 0; turn < tiles; turn++) {
    fetch(tile, in + 2048 * turn, &offset);
    wait<1>();
    __syncthreads();
    sum += last_rows(tile); // expect
    wait<0>();
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run(const uint4 *in, unsigned *out, int tiles) { waits_for_too_little<<<1, 128>>>(in, out, tiles); }

// ---- correct
__global__ void waits_for_all(const uint4 *in, unsigned *out, int tiles) {
  __shared__ uint4 tile[2048];
  unsigned offset = threadIdx.x, sum = 0;
  for (int turn = 0; turn < tiles; turn++) {
    fetch(tile, in + 2048 * turn, &offset);
    wait<0>();
    __syncthreads();
    sum += last_rows(tile);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_correct(const uint4 *in, unsigned *out, int tiles) { waits_for_all<<<1, 128>>>(in, out, tiles); }
