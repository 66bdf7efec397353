// A guard that lets an index equal a size which the code rounds up as a number of items.
__global__ void in_rounds(const float *v, float *sums, int n) {
  float sum = 0;
  for (int round = 0; round < (n - 1) / 256 + 1; ++round) {
    const int i = round * 256 + threadIdx.x;
    if (i <= n) sum += v[i];  // expect
  }
  sums[threadIdx.x] = sum;
}
void run_in_rounds(const float *v, float *sums, int n) { in_rounds<<<1, 256>>>(v, sums, n); }
__global__ void rounds_from_host(const float *a, const float *b, float *sums, int n, int rounds) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const int i = round * blockDim.x + threadIdx.x;
    if (blockIdx.x == 0 && i < n) sum += a[i];
    if (blockIdx.x == 1 && i <= n) sum += b[i];  // expect
  }
  sums[blockIdx.x * 128 + threadIdx.x] = sum;
}
void run_rounds_from_host(float *a, float *b, float *sums, int n) { rounds_from_host<<<2, 128>>>(a, b, sums, n, (n + 127) / 128); }
__global__ void rounded_by_remainder(float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) v[i] = 0;  // expect
}
void run_rounded_by_remainder(float *v, int n) { rounded_by_remainder<<<n / 64 + (n % 64 ? 1 : 0), 64>>>(v, n); }

// ---- correct
__global__ void from_one(float *v, int n) {  // proved
  for (int round = 0; round < (n + 255) / 256; ++round) {
    const int i = round * 256 + threadIdx.x + 1;
    if (i <= n) v[i - 1] = 0;
  }
}
void run_from_one(float *v, int n) { from_one<<<1, 256>>>(v, n); }
__global__ void ends_of_rows(int *ends, int *lengths, int n) {
  for (int round = 0; round <= (n + 255) / 256; ++round) {
    const int i = round * 256 + threadIdx.x;
    if (i <= n) {
      ends[i] = 4 * i;
      if (i < n) lengths[i] = 4;
    }
  }
}
void run_ends_of_rows(int *ends, int *lengths, int n) { ends_of_rows<<<1, 256>>>(ends, lengths, n); }
__global__ void after_loop(float *v, int n) {  // proved
  int end = threadIdx.x;
  for (int row = 0; row < n; ++row) end += 32;
  v[end] = 0;
}
