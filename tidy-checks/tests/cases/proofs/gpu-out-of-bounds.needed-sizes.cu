// The sizes that buffers need where indices are scaled, wrapped, signed or only growing.
#include <cassert>
#include <cstdint>
__global__ void falls(float *out, const float *in, int n) {
  int at = 0;
  for (int i = 0; i < n; ++i)
    if (i % 2) at += -1;
    else out[0] += in[at];  // expect
}
void run_falls(float *out) {
  float *in;
  cudaMalloc(&in, 4096);
  falls<<<1, 1>>>(out, in, 100);
}
__global__ void stretched(float *out, const float *in, float scale) {
  out[threadIdx.x] = in[int(threadIdx.x * scale)];  // expect
}
void run_stretched(float *out) {
  float *in;
  cudaMalloc(&in, 256 * sizeof(float));
  stretched<<<1, 256>>>(out, in, 1.7f);
}
__global__ void mirrored(float *out, const float *in, float scale) {
  out[threadIdx.x] = in[int(threadIdx.x * scale)];  // expect
}
void run_mirrored(float *out) {
  float *in;
  cudaMalloc(&in, 256 * sizeof(float));
  mirrored<<<1, 256>>>(out, in, -0.3f);
}
struct Pack { char bytes[32]; };
__global__ void half_packs(Pack *out, int width) {
  const int x = blockIdx.x * 256 + threadIdx.x, at = blockIdx.y * width + x;
  if (x < width) out[at / 32].bytes[at % 32] = 0;  // expect
}
void run_half_packs(int width, int height) {
  Pack *out;
  if (width < 32 || height < 1 || width % 16 || cudaMalloc(&out, width / 32 * height * sizeof(Pack))) return;
  half_packs<<<dim3((width + 255) / 256, height), 256>>>(out, width);
}
// ---- correct
__global__ void packs(Pack *out, int width) {  // proved
  const int x = blockIdx.x * 256 + threadIdx.x, at = blockIdx.y * width + x;
  if (x < width) out[at / 32].bytes[at % 32] = 0;
}
void run_packs(int width, int height) {
  Pack *out;
  if (width < 1 || height < 1 || width % 32 || cudaMalloc(&out, width / 32 * height * sizeof(Pack))) return;
  packs<<<dim3((width + 255) / 256, height), 256>>>(out, width);
}
__global__ void nearest(float *out, const float *in, int width, int height, int pitch, float across, float down) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < width * height) out[i] = in[int(floorf(down * (i / width))) * pitch + int(i % width / across)];
}
__global__ void unrolled(float *sums, const float *in, int n) {  // proved
  float sum = 0;
  for (int i = threadIdx.x; i < n;)
    for (int j = 0; j < 8; ++j, i += blockDim.x)
      if (i < n) sum += in[blockIdx.x * n + i];
  sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
__global__ void compacted(int *out, const int *in, int n) {  // proved
  int count = 0;
  for (int i = 0; i < n && count < 100; ++i)
    if (in[i] > 0) out[count++] = i;
}
__device__ int64_t wrapped(int64_t at, int64_t size) { return at < 0 ? at + size : at >= size ? at - size : at; }
__global__ void rolled(float *out, const float *in, int64_t w, int64_t h, int64_t d, int dx, int dy, int dz) {  // proved
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= w * h * d) return;
  out[i] = in[(wrapped(i / (w * h) % d - dz, d) * h + wrapped(i / w % h - dy, h)) * w + wrapped(i % w - dx, w)];
}
__global__ void joined(float *out, const float *right, int64_t left_width, int64_t width, int64_t height) {  // proved
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x, row = i / width, column = i % width;
  if (i < width * height && column >= left_width) out[i] = right[row * (width - left_width) + (column - left_width)];
}
struct Shape { unsigned width, height; };
__global__ void broadcast(float *out, const float *row, Shape shape) {  // proved
  out[threadIdx.x] = row[threadIdx.x % shape.width];
}
struct Tensor { float *data; int sizes[2]; };
void run_broadcast(float *out, const Tensor *a, const Tensor *b) {
  const Tensor *other = a->data == out ? b : a;
  broadcast<<<1, 256>>>(out, other->data, {unsigned(other->sizes[0]), 1});
}
__global__ void view_added(float *out, const float *part, int64_t start, int64_t plane, int64_t row, int w, int h, int d) {  // proved
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x, at = i - start;
  const int64_t z = at / plane, y = at % plane / row, x = at % plane % row;
  if (at >= 0 && x < w && y < h && z < d) out[i] += part[(z * h + y) * w + x];
}
