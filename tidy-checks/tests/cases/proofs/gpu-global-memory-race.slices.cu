// Rows within a slice that the host chooses, and coordinates whose last one is taken modulo its size too.
#include <cstdint>
__global__ void short_rows(float *state, int length, int heads) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i <= length) state[(blockIdx.z * heads + blockIdx.y) * length + i] = i;  // expect
}
void run_short_rows(float *all, size_t start) {
  short_rows<<<dim3(2, 4, 3), 256>>>(all + start, 300, 4);
}
__global__ void one_plane_too_many(float *out, int64_t w, int64_t h, int64_t d) {
  const int64_t i = int64_t(blockIdx.x) * 256 + threadIdx.x;
  if (i < w * h * (d + 1)) out[(i / (w * h) % d * h + i / w % h) * w + i % w] = i;  // expect
}
void run_one_plane_too_many(float *out, int w, int h, int d) {
  one_plane_too_many<<<(w * h * (d + 1) + 255) / 256, 256>>>(out, w, h, d);
}
// ---- correct
__global__ void rows(float *state, int length, int heads) {  // proved
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < length) state[(blockIdx.z * heads + blockIdx.y) * length + i] = i;
}
void run_rows(float *all, size_t start, int length, int heads, int count) {
  rows<<<dim3((length + 255) / 256, heads, count), 256>>>(all + start, length, heads);
}
__global__ void planes(float *out, int64_t w, int64_t h, int64_t d) {  // proved
  const int64_t i = int64_t(blockIdx.x) * 256 + threadIdx.x;
  if (i < w * h * d) out[(i / (w * h) % d * h + i / w % h) * w + i % w] = i;
}
void run_planes(float *out, int w, int h, int d) { planes<<<(w * h * d + 255) / 256, 256>>>(out, w, h, d); }
