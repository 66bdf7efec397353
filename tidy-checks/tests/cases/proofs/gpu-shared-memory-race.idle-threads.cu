// A barrier that idle threads skip is gpu-divergent-barrier's to report. It still orders the others.
__global__ void no_barrier(float *out, int n) {
  __shared__ float tile[64];
  if (threadIdx.x < n) {
    tile[threadIdx.x] = 1;
    out[threadIdx.x] = tile[0];  // expect
  }
}
void run_no_barrier(float *out, int n) { no_barrier<<<1, 64>>>(out, n); }
// ---- correct
__global__ void barrier_of_the_busy(float *out, int n) {  // proved
  __shared__ float tile[64];
  if (threadIdx.x < n) {
    tile[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[0];
  }
}
void run_barrier_of_the_busy(float *out, int n) { barrier_of_the_busy<<<1, 64>>>(out, n); }
