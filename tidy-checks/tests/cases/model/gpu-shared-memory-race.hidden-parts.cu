// What libclang does not show: the arguments that a call leaves out, and the steps into anonymous members.
template <int N> struct Storage {
  int count;
  union {
    struct {
      float keys[N];
      union {
        float values[N];
        float sums[N];
      };
    };
    float output[2 * N];
  };
};
__device__ int mirrored() { return 63 - threadIdx.x; }
template <class T> __device__ void put(T *tile, T value, const dim3 thread = threadIdx) { tile[thread.x] = value; }
__device__ float take(const float *tile, int from = mirrored()) { return tile[from]; }

__global__ void reads_other_thread(float *out) {
  __shared__ float tile[64];
  put(tile, out[threadIdx.x]);
  out[threadIdx.x] = take(tile); // expect
}
__global__ void members_overlap(float *out) {
  __shared__ Storage<64> storage;
  storage.values[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = storage.output[64 + mirrored()]; // expect
}
void run(float *out) {
  reads_other_thread<<<1, 64>>>(out);
  members_overlap<<<1, 64>>>(out);
}

// ---- correct
__global__ void waits(float *out) { // proved
  __shared__ float tile[64];
  put(tile, out[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = take(tile);
}
__global__ void members_apart(float *out) { // proved
  __shared__ Storage<64> storage;
  storage.keys[threadIdx.x] = 1;
  __syncthreads();
  storage.sums[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = storage.output[mirrored()];
}
void run_correct(float *out) {
  waits<<<1, 64>>>(out);
  members_apart<<<1, 64>>>(out);
}
