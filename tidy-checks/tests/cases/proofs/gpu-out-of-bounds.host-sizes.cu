// Sizes that the host reads from its command line, halves in a loop, or tests to be equal.
#include <cstdlib>
#include <cstring>
static int option(int argc, char **argv, const char *name, int usual) {
  int value = usual;
  for (int i = 1; i + 1 < argc; ++i)
    if (!strcmp(argv[i], name)) value = atoi(argv[i + 1]);
  return value;
}
__global__ void unguarded(float *v) { v[blockIdx.x * blockDim.x + threadIdx.x] = 0; }  // expect
void from_command_line(int argc, char **argv) {
  const int n = option(argc, argv, "-n", 1024);
  float *v;
  cudaMalloc(&v, n * sizeof(float));
  unguarded<<<(n + 255) / 256, 256>>>(v);
}
__global__ void one_state_short(float *states) { states[blockIdx.x * blockDim.x + threadIdx.x] = 0; }  // expect
void halved_after_allocating(unsigned n, unsigned most) {
  unsigned blocks = (n + 127) / 128;
  while (blocks > most) blocks >>= 1;
  float *states;
  cudaMalloc(&states, blocks * 128 * sizeof(float));
  one_state_short<<<blocks + 1, 128>>>(states);
}

// ---- correct
__global__ void guarded(float *v, int n) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = 0;
}
void guarded_from_command_line(int argc, char **argv) {
  const int n = option(argc, argv, "-n", 1024);
  float *v;
  cudaMalloc(&v, n * sizeof(float));
  guarded<<<(n + 255) / 256, 256>>>(v, n);
}
__global__ void seed(float *states) { states[blockIdx.x * blockDim.x + threadIdx.x] = 0; }  // proved
void halved(unsigned n, unsigned threads, unsigned most) {
  unsigned blocks = (n + threads - 1) / threads;
  while (blocks > most) blocks >>= 1;
  float *states;
  cudaMalloc(&states, blocks * threads * sizeof(float));
  seed<<<blocks, threads>>>(states);
}
__global__ void flip(float *v, int w, int h) {  // proved
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) v[x * w + y] = 0;
}
void only_squares(int w, int h) {
  if (w != h) return;
  float *v;
  cudaMalloc(&v, w * h * sizeof(float));
  flip<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(v, w, h);
}
__global__ void fill(char *v) {  // proved
  for (int i = threadIdx.x; i < 5000; i += blockDim.x) v[i] = 0;
}
void rounded_to_pages(size_t page) {
  char *v;
  cudaMalloc(&v, ((5000 - 1) / page + 1) * page);
  fill<<<1, 64>>>(v);
}
__shared__ float table[3][32];
__global__ void a_row_of_threads_for_each_row() { table[threadIdx.y][threadIdx.x % 32] = 0; }
