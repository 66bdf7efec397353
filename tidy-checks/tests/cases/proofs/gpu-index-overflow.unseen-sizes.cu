// A size that the program takes from a table of its own is not the caller's to make large.
#include <cstdlib>
#include <vector>

__global__ void from_callers_table(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0; // expect
}
void run_from_callers_table(float *v, const int *sizes, int i) { from_callers_table<<<(sizes[i] + 255) / 256, 256>>>(v, sizes[i]); }

__global__ void from_command_line(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0; // expect
}
void run_from_command_line(float *v, char **argv) {
  int n = atoi(argv[1]);
  from_command_line<<<(n + 255) / 256, 256>>>(v, n);
}

// ---- correct
__global__ void from_array(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0;
}
void run_from_array(float *v) {
  int count = 24;
  int sizes[count];
  for (int i = 0; i < count; i++) sizes[i] = 256 * (i + 1);
  for (int i = 0; i < count; i++) from_array<<<(sizes[i] + 255) / 256, 256>>>(v, sizes[i]);
}

__global__ void from_long_array(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0;
}
void run_from_long_array(float *v) {
  int sizes[100];
  for (int i = 0; i < 100; i++) sizes[i] = 16 * (i + 1);
  for (int size : sizes) from_long_array<<<(size + 255) / 256, 256>>>(v, size);
}

__global__ void from_vector(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0;
}
void run_from_vector(float *v) {
  std::vector<int> sizes = {128, 256, 512, 1024};
  for (int size : sizes) from_vector<<<(size + 255) / 256, 256>>>(v, size);
}

__global__ void from_indexed_vector(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + row * n) = 0;
}
void run_from_indexed_vector(float *v) {
  std::vector<int> sizes = {128, 256, 512, 1024};
  for (size_t i = 0; i < sizes.size(); i++) from_indexed_vector<<<(sizes[i] + 255) / 256, 256>>>(v, sizes[i]);
}

// Whoever launches it through the pointer decides its sizes, and is not seen.
template <class Index> __global__ void handed_out(float *v, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row < n) *(v + Index(row) * n) = 0;
}
void *choose(bool is_large) { return is_large ? (void *)handed_out<long> : (void *)handed_out<int>; }
