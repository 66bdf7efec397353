// An index that is decoded into coordinates, which are then put together again.
__global__ void wrong_plane(float *out, int w, int h, int planes) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= w * h * planes) return;
  const int x = i % w, y = i / w % h, z = i / (w * h);
  out[(z + y) * w + x] = i;  // expect
}
void run_wrong_plane(float *out, int w, int h, int planes) { wrong_plane<<<(w * h * planes + 255) / 256, 256>>>(out, w, h, planes); }
__global__ void lost_digit(float *out, int w, int h, int planes, long row, long plane) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= w * h * planes) return;
  const int z = i / (w * h), rest = i - z * w * h;
  out[z * plane + rest / w * row] = i;  // expect
}
void run_lost_digit(float *out, int w, int h, int planes, long row, long plane) {
  lost_digit<<<(w * h * planes + 255) / 256, 256>>>(out, w, h, planes, row, plane);
}
__global__ void one_stride_twice(float *out, long row, long plane) {
  out[blockIdx.z * plane + blockIdx.y * row + blockIdx.x * row + threadIdx.x] = blockIdx.x;  // expect
}
void run_one_stride_twice(float *out, long row, long plane) { one_stride_twice<<<dim3(2, 2, 2), 32>>>(out, row, plane); }
// ---- correct
__global__ void inner_first(float *out, long w, long h, long c, long total) {  // proved
  const long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= total) return;
  const long x = i % w, y = i / w % h, k = i / (w * h) % c, n = i / (w * h * c);
  out[((n * c + k) * h + y) * w + x] = i;
}
void run_inner_first(float *out, long w, long h, long c, long total) { inner_first<<<(total + 255) / 256, 256>>>(out, w, h, c, total); }
__global__ void outer_first(float *out, int w, int h, int total) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= total) return;
  const int z = i / (w * h), y = i % (w * h) / w, x = i % (w * h) % w;
  (out + z * w * h)[y * w + x] = i;
}
void run_outer_first(float *out, int w, int h, int total) { outer_first<<<(total + 255) / 256, 256>>>(out, w, h, total); }
__global__ void strided(float *out, int w, int h, int total, long column, long row, long plane) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= total) return;
  const int z = i / (w * h), y = (i - z * w * h) / w, x = i - z * w * h - y * w;
  out[x * column + y * row + z * plane] = i;
}
void run_strided(float *out, int w, int h, int total, long column, long row, long plane) {
  strided<<<(total + 255) / 256, 256>>>(out, w, h, total, column, row, plane);
}
