// The block that draws the last ticket finishes the work of all.
__global__ void counts_too_early(float *parts, float *total, unsigned *count) {
  __shared__ bool is_last;
  parts[blockIdx.x * 128 + threadIdx.x] = blockIdx.x;
  __threadfence();
  if (threadIdx.x == 0) is_last = atomicInc(count, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (is_last)
    for (int block = 0; block < gridDim.x; ++block) total[threadIdx.x] += parts[block * 128 + threadIdx.x];  // expect
}
void run_counts_too_early(float *parts, float *total, unsigned *count) { counts_too_early<<<8, 128>>>(parts, total, count); }
__global__ void adds_and_counts(float *in, float *sums, float *means, int *count, int n) {
  __shared__ int ticket;
  atomicAdd(&sums[threadIdx.x], in[blockIdx.x * 64 + threadIdx.x]);
  __threadfence();
  if (threadIdx.x == 0) ticket = atomicAdd(count, 1);
  __syncthreads();
  if (ticket == gridDim.x - 1) means[threadIdx.x] = sums[threadIdx.x] / n;  // expect
}
void run_adds_and_counts(float *in, float *sums, float *means, int *count, int n) { adds_and_counts<<<n, 64>>>(in, sums, means, count, n); }

// ---- correct
__global__ void waits_and_counts(float *parts, float *total, unsigned *count) {
  __shared__ bool is_last;
  parts[blockIdx.x * 128 + threadIdx.x] = blockIdx.x;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(count, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (is_last)
    for (int block = 0; block < gridDim.x; ++block) total[threadIdx.x] += parts[block * 128 + threadIdx.x];
}
void run_waits_and_counts(float *parts, float *total, unsigned *count) { waits_and_counts<<<8, 128>>>(parts, total, count); }
__global__ void one_thread_writes(float *parts, float *total, unsigned *count) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x;
    __threadfence();
    is_last = atomicAdd(count, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) total[threadIdx.x] = parts[threadIdx.x];
}
void run_one_thread_writes(float *parts, float *total, unsigned *count) { one_thread_writes<<<8, 128>>>(parts, total, count); }
