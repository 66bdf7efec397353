// Pipelines that a block shares, with and without separate producers.
#include <cooperative_groups.h>
#include <cuda/pipeline>
namespace cg = cooperative_groups;
using State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>;
constexpr int TILE = 64;
#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void released_before_the_read(const float *in, float *out, int tiles) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int used = 0, fetched = 0; used < tiles; ++used) {
    for (; fetched < tiles && fetched < used + 2; ++fetched) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stage[fetched % 2], in + fetched * TILE, sizeof(float) * TILE, pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    pipe.consumer_release();
    out[used * TILE + threadIdx.x] = stage[used % 2][TILE - 1 - threadIdx.x];  // expect
  }
}
__global__ void never_released(const float *in, float *out) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int tile = 0; tile < 4; ++tile) {
    pipe.producer_acquire();  // expect
    cuda::memcpy_async(block, stage[tile % 2], in + tile * TILE, sizeof(float) * TILE, pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    out[tile * TILE + threadIdx.x] = stage[0][threadIdx.x];
  }
}
__global__ void reads_the_next_stage(const float *in, float *out) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, TILE);
  for (int tile = 0; tile < 6; ++tile) {
    if (threadIdx.x < TILE) {
      pipe.producer_acquire();
      cuda::memcpy_async(&stage[tile % 2][threadIdx.x], in + tile * TILE + threadIdx.x, sizeof(float), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      out[tile * TILE + threadIdx.x - TILE] = stage[(tile + 1) % 2][threadIdx.x - TILE];  // expect
      pipe.consumer_release();
    }
  }
}
__global__ void counts_too_many_producers(const float *in, float *out) {
  __shared__ float stage[TILE];
  __shared__ State state;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, TILE + 32);
  if (threadIdx.x < TILE) {
    pipe.producer_acquire();
    cuda::memcpy_async(&stage[threadIdx.x], in + threadIdx.x, sizeof(float), pipe);
    pipe.producer_commit();
  } else {
    pipe.consumer_wait();  // expect
    out[threadIdx.x - TILE] = stage[threadIdx.x - TILE];
    pipe.consumer_release();
  }
}
void run(const float *in, float *out, int tiles) {
  released_before_the_read<<<1, TILE>>>(in, out, tiles);
  never_released<<<1, TILE>>>(in, out);
  reads_the_next_stage<<<1, 2 * TILE>>>(in, out);
  counts_too_many_producers<<<1, 2 * TILE>>>(in, out);
}

// ---- correct
__global__ void released_after_the_read(const float *in, float *out, int tiles) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int used = 0, fetched = 0; used < tiles; ++used) {
    for (; fetched < tiles && fetched < used + 2; ++fetched) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stage[fetched % 2], in + fetched * TILE, sizeof(float) * TILE, pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    out[used * TILE + threadIdx.x] = stage[used % 2][TILE - 1 - threadIdx.x];
    pipe.consumer_release();
  }
}
__global__ void producers_and_consumers(const float *in, float *out) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, TILE);
  for (int tile = 0; tile < 6; ++tile) {
    if (threadIdx.x < TILE) {
      pipe.producer_acquire();
      cuda::memcpy_async(&stage[tile % 2][threadIdx.x], in + tile * TILE + threadIdx.x, sizeof(float), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      out[tile * TILE + threadIdx.x - TILE] = stage[tile % 2][threadIdx.x - TILE];
      pipe.consumer_release();
    }
  }
}
__global__ void roles_of_their_own(const float *in, float *out) {
  __shared__ float stage[2][TILE];
  __shared__ State state;
  const auto role = threadIdx.x < TILE ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, role);
  for (int tile = 0; tile < 6; ++tile) {
    if (role == cuda::pipeline_role::producer) {
      pipe.producer_acquire();
      cuda::memcpy_async(&stage[tile % 2][threadIdx.x], in + tile * TILE + threadIdx.x, sizeof(float), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      out[tile * TILE + threadIdx.x - TILE] = stage[tile % 2][threadIdx.x - TILE];
      pipe.consumer_release();
    }
  }
}
void run_correct(const float *in, float *out, int tiles) {
  released_after_the_read<<<1, TILE>>>(in, out, tiles);
  producers_and_consumers<<<1, 2 * TILE>>>(in, out);
  roles_of_their_own<<<1, 2 * TILE>>>(in, out);
}
