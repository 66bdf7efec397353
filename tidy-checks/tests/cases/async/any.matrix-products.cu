// nvcc: -arch=sm_90a
// Bulk copies and matrix products read shared memory on their own, after a proxy fence and until a wait.
#include <cstdint>
__device__ uint32_t shared(const void *p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }
__device__ uint64_t describe(const void *tile) { return (shared(tile) & 0x3FFFF) >> 4 | uint64_t(8) << 16; }
__device__ void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ void multiply(float *d, uint64_t a, uint64_t b) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %5, 1, 1, 1;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b));
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int N> __device__ void wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(N) : "memory"); }
__device__ void store(float *out, const float *tile) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;" ::"l"(out), "r"(shared(tile)) : "memory");
  asm volatile("cp.async.bulk.commit_group;");
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

__global__ void store_without_fence(float *out) {
  __shared__ alignas(128) float t[128];
  t[threadIdx.x] = threadIdx.x;  // expect
  __syncthreads();
  if (threadIdx.x == 0) store(out, t);
}
__global__ void fence_before_the_write(float *out) {
  __shared__ alignas(128) float t[128];
  proxy_fence();
  t[threadIdx.x] = threadIdx.x;  // expect
  __syncthreads();
  if (threadIdx.x == 0) store(out, t);
}
__global__ void product_still_reads(const float *in, float *out) {
  __shared__ alignas(128) float t[1024];
  float d[4] = {};
  for (int k = 0; k < 4; ++k) {
    for (int i = threadIdx.x; i < 1024; i += 128) t[i] = in[1024 * k + i];  // expect
    proxy_fence();
    __syncthreads();
    multiply(d, describe(t), describe(t + 512));
    wait<1>();
    __syncthreads();
  }
  wait<0>();
  out[threadIdx.x] = d[0];
}
__global__ void product_without_barrier(const float *in, float *out) {
  __shared__ alignas(128) float t[1024];
  float d[4] = {};
  for (int i = threadIdx.x; i < 1024; i += 128) t[i] = in[i];  // expect
  proxy_fence();
  multiply(d, describe(t), describe(t + 512));
  wait<0>();
  out[threadIdx.x] = d[0];
}
void run(float *a, float *b) {
  store_without_fence<<<1, 128>>>(a);
  fence_before_the_write<<<1, 128>>>(a);
  product_still_reads<<<1, 128>>>(a, b);
  product_without_barrier<<<1, 128>>>(a, b);
}

// ---- correct
__global__ void fenced_store(float *out) {
  __shared__ alignas(128) float t[128];
  t[threadIdx.x] = threadIdx.x;
  proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) store(out, t);
}
__global__ void two_stages(const float *in, float *out) {
  __shared__ alignas(128) float t[2][1024];
  float d[4] = {};
  for (int k = 0; k < 4; ++k) {
    for (int i = threadIdx.x; i < 1024; i += 128) t[k % 2][i] = in[1024 * k + i];
    proxy_fence();
    __syncthreads();
    multiply(d, describe(t[k % 2]), describe(t[k % 2] + 512));
    wait<1>();
    __syncthreads();
  }
  wait<0>();
  out[threadIdx.x] = d[0];
}
void run_correct(float *a, float *b) {
  fenced_store<<<1, 128>>>(a);
  two_stages<<<1, 128>>>(a, b);
}
