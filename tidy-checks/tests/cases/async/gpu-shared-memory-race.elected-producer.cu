// nvcc: -arch=sm_90a
// A pipeline in the style of CuTe: an elected lane copies tensors' boxes, and matrix products take packed descriptors.
#include <cstdint>
__device__ uint32_t shared(const void *p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }
__device__ bool is_producer() {
  uint32_t is_elected = 0;
  asm volatile("{ .reg .pred chosen; elect.sync _|chosen, -1; @chosen mov.u32 %0, 1; }" : "+r"(is_elected));
  return is_elected && threadIdx.x < 32;
}
union Descriptor { uint64_t whole; uint32_t halves[2]; };
__device__ uint64_t describe(const void *tiles, int stage) {
  Descriptor descriptor{shared(tiles) >> 4 & 0x3FFF | uint64_t(1) << 62};
  descriptor.halves[0] += stage * 256;
  return descriptor.whole;
}
__device__ void initialise(uint64_t *barrier, int count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared(barrier)), "r"(count));
}
__device__ void wait(uint64_t *barrier, int parity) {
  asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN; }"
               ::"r"(shared(barrier)), "r"(parity));
}
__device__ void load(const void *map, float *tile, uint64_t *full, int k) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 4096;" ::"r"(shared(full)));
  asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3}], [%2];"  // expect
               ::"r"(shared(tile)), "l"(map), "r"(shared(full)), "r"(k) : "memory");
}
template <int FLIP, int ARRIVALS, int PENDING> __device__ void pipeline(const void *map, float *out) {
  __shared__ alignas(128) float tiles[2][1024];
  __shared__ uint64_t full[2], empty[2];
  const bool produces = is_producer();
  for (int stage = 0; stage < 2 && produces; ++stage) initialise(&full[stage], 1), initialise(&empty[stage], ARRIVALS);
  __syncthreads();
  for (int stage = 0; stage < 2 && produces; ++stage) load(map, tiles[stage], &full[stage], stage);
  float d[4] = {};
  for (int k = 0; k < 6; ++k) {
    wait(&full[k % 2], k / 2 % 2 ^ FLIP);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 1, 1, 1;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(describe(tiles, k % 2)));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared(&empty[k % 2])));
    if (produces && k < 4) wait(&empty[k % 2], k / 2 % 2), load(map, tiles[k % 2], &full[k % 2], k + 2);
  }
  out[threadIdx.x] = d[0];
}
__global__ void wrong_parity(const void *map, float *out) { pipeline<1, 128, 0>(map, out); }  // found
__global__ void released_by_one_warp(const void *map, float *out) { pipeline<0, 32, 0>(map, out); }  // found
__global__ void released_while_read(const void *map, float *out) { pipeline<0, 128, 1>(map, out); }  // found
// ---- correct
__global__ void in_order(const void *map, float *out) { pipeline<0, 128, 0>(map, out); }
void run(const void *map, float *out) {
  wrong_parity<<<1, 128>>>(map, out);
  released_by_one_warp<<<1, 128>>>(map, out);
  released_while_read<<<1, 128>>>(map, out);
  in_order<<<1, 128>>>(map, out);
}
