// A parameter that is written as an array is a pointer, and can be moved.
__device__ void after_start(float row[], int skipped) {
  row += skipped;
  row[threadIdx.x] = 0;  // expect
}
__device__ void stepped(float row[8]) {
  for (int i = 0; i <= 32; ++i) *row++ = 0;  // expect
}
__device__ void replaced(float row[], float *other) {
  row = other - 1;
  row[threadIdx.x] = 0;  // expect
}
__global__ void moves_past_the_end() {
  __shared__ float a[32], b[32], c[32], d[64];
  after_start(a, 1), stepped(b), replaced(d, c);
}
void run_moves() { moves_past_the_end<<<1, 32>>>(); }

// ---- correct
__device__ void from_the_end(float row[]) {
  row -= 32;
  (++row)[threadIdx.x % 31] = 0;
}
__global__ void moves_back() {  // proved
  __shared__ float a[32];
  from_the_end(a + 32);
}
void run_moves_back() { moves_back<<<1, 32>>>(); }
