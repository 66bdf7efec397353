// Code that only runs for one value of a switch in global memory.
__device__ unsigned errors, has_failed;
__global__ void count_errors(const char *data, char expected) {
  if (data[blockIdx.x * 256 + threadIdx.x] != expected && !has_failed) errors++;  // expect
}
__global__ void by_mode(const int *mode, float *sum, const float *items) {
  if (*mode == 77) *sum += items[threadIdx.x];  // expect
}
void run_faulty(const char *data, const int *mode, float *sum, const float *items) {
  count_errors<<<8, 256>>>(data, 9);
  by_mode<<<1, 256>>>(mode, sum, items);
}
// ---- correct
__global__ void by_mode_atomically(const int *mode, float *sum, const float *items) {  // proved
  if (*mode == 77) atomicAdd(sum, items[threadIdx.x]);
}
void run_correct(const int *mode, float *sum, const float *items) { by_mode_atomically<<<1, 256>>>(mode, sum, items); }
