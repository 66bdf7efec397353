// A count of arrivals that follows the block's size is wrong or right whatever the launch.
#include <cuda/barrier>
#pragma nv_diag_suppress static_var_with_dynamic_init
using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void one_too_many() {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x + 1);
  __syncthreads();
  barrier.arrive_and_wait();  // expect
}
void run(int threads) { one_too_many<<<1, threads>>>(); }

// ---- correct
__global__ void all_threads() {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  barrier.arrive_and_wait();
}
__global__ void for_one_size_of_block() {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1000);
  __syncthreads();
  barrier.arrive_and_wait();
}
void run_correct(int threads) {
  all_threads<<<1, threads>>>();
  for_one_size_of_block<<<1, threads>>>();
}
