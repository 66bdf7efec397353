// Stands in for the block and tile groups of cooperative groups.
#pragma once
#pragma clang system_header
namespace cooperative_groups {
struct thread_group {
  __device__ void sync() const;
  __device__ unsigned thread_rank() const, size() const, num_threads() const;
};
struct thread_block : thread_group {
  __device__ void sync() const;
  __device__ unsigned thread_rank() const, size() const, num_threads() const;
  __device__ dim3 group_index() const, thread_index() const, group_dim() const;
};
struct grid_group : thread_group {
  __device__ void sync() const;
};
template <unsigned Size> struct thread_block_tile : thread_group {
  __device__ void sync() const;
  __device__ unsigned thread_rank() const, size() const, meta_group_rank() const, meta_group_size() const, ballot(int) const;
  __device__ int any(int) const, all(int) const;
  template <class T> __device__ T shfl(T, int) const;
  template <class T> __device__ T shfl_up(T, unsigned) const;
  template <class T> __device__ T shfl_down(T, unsigned) const;
  template <class T> __device__ T shfl_xor(T, unsigned) const;
};
__device__ thread_block this_thread_block();
__device__ grid_group this_grid();
template <unsigned Size, class Parent> __device__ thread_block_tile<Size> tiled_partition(const Parent &);
template <class Group> __device__ void sync(const Group &);
}
