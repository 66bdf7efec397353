// A tile's barrier orders only the threads of that tile.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void across_halves(int *out) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x;
  cg::tiled_partition<16>(cg::this_thread_block()).sync();
  out[threadIdx.x] = s[threadIdx.x ^ 16];  // expect
}
void run_across(int *out) { across_halves<<<1, 64>>>(out); }

// ---- correct
__global__ void within_half(int *out) {  // proved
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x;
  cg::tiled_partition<16>(cg::this_thread_block()).sync();
  cg::tiled_partition<4>(cg::this_thread_block()).sync();
  out[threadIdx.x] = s[threadIdx.x ^ 8];
}
void run_within(int *out) { within_half<<<1, 64>>>(out); }
