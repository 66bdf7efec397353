// Which thread stores which item depends on the algorithm.
#include <cub/block/block_store.cuh>
template <cub::BlockStoreAlgorithm ALGORITHM> using Store = cub::BlockStore<int, 64, 4, ALGORITHM>;

__global__ void adds_to_anothers_item(int *out) {
  __shared__ Store<cub::BLOCK_STORE_DIRECT>::TempStorage storage;
  int items[4] = {1, 2, 3, int(threadIdx.x)};
  Store<cub::BLOCK_STORE_DIRECT>(storage).Store(out, items);
  out[threadIdx.x] += 1;  // expect
}
void run(int *out) { adds_to_anothers_item<<<1, 64>>>(out); }

// ---- correct
__global__ void adds_to_its_own_item(int *out) {
  __shared__ Store<cub::BLOCK_STORE_STRIPED>::TempStorage storage;
  int items[4] = {1, 2, 3, int(threadIdx.x)};
  Store<cub::BLOCK_STORE_STRIPED>(storage).Store(out, items);
  out[threadIdx.x] += 1;
}
void run_correct(int *out) { adds_to_its_own_item<<<1, 64>>>(out); }
