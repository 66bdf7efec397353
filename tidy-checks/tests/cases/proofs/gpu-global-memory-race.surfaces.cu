// Threads race on a surface exactly if their coordinates meet.
__global__ void one_row(cudaSurfaceObject_t image) {
  surf2Dwrite(float(threadIdx.y), image, 4 * threadIdx.x, 0);  // expect
}
__global__ void x_in_elements(cudaSurfaceObject_t image) {
  surf2Dwrite(float(threadIdx.x), image, threadIdx.x / 4 * 4, threadIdx.y);  // expect
}
__global__ void in_place(cudaSurfaceObject_t image) {
  float right;
  surf2Dread(&right, image, 4 * threadIdx.x + 4, threadIdx.y);
  surf2Dwrite(right, image, 4 * threadIdx.x, threadIdx.y);  // expect
}
void run(cudaSurfaceObject_t image) {
  one_row<<<1, dim3(16, 16)>>>(image);
  x_in_elements<<<1, dim3(16, 16)>>>(image);
  in_place<<<1, dim3(16, 16)>>>(image);
}

// ---- correct
__global__ void shift(cudaSurfaceObject_t from, cudaSurfaceObject_t to, int w, int h) {  // proved
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) surf2Dwrite(surf2Dread<float>(from, 4 * x + 4, y), to, 4 * x, y);
}
void run_correct(cudaSurfaceObject_t from, cudaSurfaceObject_t to, int w, int h) {
  shift<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(from, to, w, h);
}
