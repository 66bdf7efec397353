// Indices that a loop chooses by data: searches, the best item so far, and counts of kept items.
__global__ void search_before_start(const float *keys, int n, float *out) {
  int low = -1, high = n;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (keys[low] < out[threadIdx.x]) low = middle + 1; else high = middle;  // expect
  }
}
void run_faulty() {
  float *keys, *out;
  cudaMalloc(&keys, 100 * sizeof(float));
  cudaMalloc(&out, 32 * sizeof(float));
  search_before_start<<<1, 32>>>(keys, 100, out);
}
// ---- correct
__global__ void lower_bound(const float *keys, int n, float *out) {  // proved
  int low = 0, high = n;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (keys[middle] < out[threadIdx.x]) low = middle + 1; else high = middle;
  }
  out[threadIdx.x] = low < n ? keys[low] : 0;
}
__global__ void closed_range(const float *keys, int n, float *out) {  // proved
  for (int low = 0, high = n - 1; low <= high;) {
    const int middle = low + ((high - low) >> 1);
    if (keys[middle] == out[threadIdx.x]) return;
    if (keys[middle] < out[threadIdx.x]) low = middle + 1; else high = middle - 1;
  }
}
__global__ void row_of(const float *starts, unsigned n, float *out) {  // proved
  unsigned low = 0, high = n;
  while (high - low > 1) {
    const unsigned middle = low + (high - low) / 2;
    if (starts[middle] <= out[threadIdx.x]) low = middle; else high = middle;
  }
  out[threadIdx.x] = starts[low];
}
__global__ void halving_steps(const float *keys, unsigned n, float *out) {  // proved
  unsigned position = 0;
  for (unsigned step = 1u << (32 - __clz(n - 1)); step > 0; step >>= 1) {
    const unsigned next = min(position + step, n);
    if (keys[next - 1] < out[threadIdx.x]) position = next;
  }
}
__global__ void best(const float *keys, int n, float *out) {  // proved
  int chosen = 0;
  for (int i = 1; i < n; i++)
    if (keys[i] * out[threadIdx.x] > keys[chosen]) chosen = i;
  out[threadIdx.x] = keys[chosen];
}
__global__ void first_sixteen(const float *keys, int n, float *out) {  // proved
  float kept[16];
  int count = 0;
  for (int i = 0; i < n; i++) {
    if (keys[i] > out[threadIdx.x]) kept[count++] = keys[i];
    if (count >= 16) break;
  }
  for (int i = 0; i < count; i++) out[threadIdx.x] += kept[i];
}
__global__ void compact(const float *keys, int n, float *packed) {  // proved
  for (int i = 0, count = 0; i < n; i++)
    if (keys[i] > 0) packed[count++] = keys[i];
}
void run_correct(int n) {
  if (n < 2 || n > 1 << 20) return;
  float *keys, *packed, *out;
  cudaMalloc(&keys, n * sizeof(float));
  cudaMalloc(&packed, n * sizeof(float));
  cudaMalloc(&out, 32 * sizeof(float));
  lower_bound<<<1, 32>>>(keys, n, out);
  closed_range<<<1, 32>>>(keys, n, out);
  row_of<<<1, 32>>>(keys, n, out);
  halving_steps<<<1, 32>>>(keys, n, out);
  best<<<1, 32>>>(keys, n, out);
  first_sixteen<<<1, 32>>>(keys, n, out);
  compact<<<1, 1>>>(keys, n, packed);
}
