// The sizes are constants, so the grid no longer shows what it was rounded up from.
__global__ void unguarded(float *v, int n) {
  v[blockIdx.x * blockDim.x + threadIdx.x] = n;  // expect
}
__global__ void inclusive(float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) v[i] = 0;  // expect
}
void run_faulty(float *v) {
  unguarded<<<(10000 + 255) / 256, 256>>>(v, 10000);
  inclusive<<<(10000 + 255) / 256, 256>>>(v, 10000);
}

// ---- correct
__global__ void guarded(float *v, int n) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n - 1) v[i] = 0;
}
__global__ void whole_blocks(float *v, int n, int rounds) {  // proved
  v[blockIdx.x * blockDim.x + threadIdx.x] = n + rounds;
}
void run_correct(float *v) {
  guarded<<<(10000 + 255) / 256, 256>>>(v, 10000);
  whole_blocks<<<4, 256>>>(v, 1024, 1000);
}
