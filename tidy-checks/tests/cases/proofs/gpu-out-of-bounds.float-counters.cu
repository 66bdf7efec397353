// Loops that count with a float.
__global__ void wide_window(float *out) {
  __shared__ float weights[64];
  weights[threadIdx.x] = 1;
  __syncthreads();
  int next = 0;
  for (float y = -4; y <= 4; y++)
    for (float x = -3; x <= 4; x++) out[threadIdx.x] += weights[next++] * x * y;  // expect
}
void run_wide_window(float *out) { wide_window<<<1, 64>>>(out); }
// ---- correct
__global__ void window(float *out) {  // proved
  __shared__ float weights[64];
  weights[threadIdx.x] = 1;
  __syncthreads();
  int next = 0;
  for (float y = -3; y <= 4; y++)
    for (float x = 2; x > -2; x -= 0.5f) out[threadIdx.x] += weights[next++] * x * y;
}
void run_window(float *out) { window<<<1, 64>>>(out); }
