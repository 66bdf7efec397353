#pragma once

constexpr int kThreads = 256;

// Every thread gets the sum of `value` over the block.
template <class T> __device__ T block_sum(T value, T *scratch) {
  scratch[threadIdx.x] = value;
  __syncthreads();
  for (int half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) scratch[threadIdx.x] += scratch[threadIdx.x + half];
    __syncthreads();
  }
  return scratch[0];
}
