// The bytes and the items of one part of a buffer are two quotients with one divisor.
__global__ void clear_wide(double *v) {
  v[blockIdx.x * blockDim.x + threadIdx.x] = 0; // expect
}
void run_wide(unsigned rows, unsigned parts) {
  unsigned n = rows * 8192;
  double *v;
  cudaMalloc(&v, n * sizeof(int) / parts);
  clear_wide<<<n / (128 * parts), 128>>>(v);
}

// ---- correct
__global__ void clear(int *v) { // proved
  v[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}
void run(unsigned rows, unsigned parts) {
  unsigned n = rows * 8192;
  int *v;
  cudaMalloc(&v, n * sizeof(int) / parts);
  clear<<<n / (128 * parts), 128>>>(v);
}
