// Tiles whose rows are as long as the block and a halo of any width together.
__global__ void one_halo_short(int radius) {
  extern __shared__ int tile[];
  const int x = threadIdx.x, y = threadIdx.y, length = 16 + radius;
  tile[(radius + y) * length + radius + x] = x;
  if (x < radius) tile[(radius + y) * length + radius + 16 + x] = y;  // expect
  if (x < radius) tile[(radius + y) * length + x] = x + y;  // expect
}
void run_one_halo_short(int radius) {
  if (radius > 0 && radius <= 16) one_halo_short<<<1, dim3(16, 16), 48 * 48 * sizeof(int)>>>(radius);
}
// ---- correct
__global__ void both_halos(int radius) {  // proved
  extern __shared__ int tile[];
  const int x = threadIdx.x, y = threadIdx.y, length = 16 + 2 * radius;
  tile[(radius + y) * length + radius + x] = x;
  if (x < radius) tile[(radius + y) * length + radius + 16 + x] = y;
  if (x < radius) tile[(radius + y) * length + x] = x + y;
  if (y < radius) tile[y * length + radius + x] = x;
  if (y < radius) tile[(radius + 16 + y) * length + radius + x] = y;
}
void run_both_halos(int radius, int bytes) { if (radius >= 0) both_halos<<<1, dim3(16, 16), bytes>>>(radius); }
