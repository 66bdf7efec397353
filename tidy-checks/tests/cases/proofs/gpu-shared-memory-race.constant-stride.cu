// With no launch in sight, the stride of a loop over `threadIdx.x` says how wide the block is.
__global__ void forgets_barrier(const float *in, float *out) {
  __shared__ float tile[2048];
  for (int i = threadIdx.x; i < 2048; i += 512) tile[i] = in[blockIdx.x * 2048 + i];
  out[blockIdx.x * blockDim.x + threadIdx.x] = tile[2047 - threadIdx.x]; // expect
}

// ---- correct
__global__ void fills(const float *in, float *out) {
  __shared__ float tile[2048];
  for (int i = threadIdx.x; i < 2048; i += 512) tile[i] = in[blockIdx.x * 2048 + i] + threadIdx.x;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = tile[2047 - threadIdx.x];
}

__global__ void fills_by_count(const float *in, float *out) {
  __shared__ float tile[2048];
  int i = threadIdx.x;
  for (int turn = 0; turn < 16; turn++) {
    if (i < 2048) tile[i] = in[blockIdx.x * 2048 + i] + turn;
    i += 128;
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = tile[2047 - threadIdx.x];
}
