// Layouts in the style of CuTe: values that are types, tuples that store only the rest, and guards that are templates.
template <int N> struct Int {
  __device__ constexpr operator int() const { return N; }
};
template <class First, class Second> struct Stored : Second {
  First first;
  __device__ constexpr Stored(const First &a, const Second &b) : first(a) { static_cast<Second &>(*this) = b; }
};
template <class First, class Second> struct tuple : Stored<First, Second> {
  __device__ constexpr tuple(const First &a, const Second &b = {}) : Stored<First, Second>(a, b) {}
  template <int I> __device__ constexpr decltype(auto) get() const {
    if constexpr (I == 0) return (this->first);
    else return Second{};
  }
};
#include <utility>
template <class A, class B> struct std::tuple_size<::tuple<A, B>> : std::integral_constant<size_t, 2> {};
template <class A, class B> struct std::tuple_element<0, ::tuple<A, B>> { using type = const A; };
template <class A, class B> struct std::tuple_element<1, ::tuple<A, B>> { using type = B; };

template <class A, class B> __device__ constexpr B size(const tuple<A, B> &) { return {}; }
__device__ tuple<int, Int<64>> mirrored(int thread) { return {63 - thread}; }
template <bool Waits> struct Phase {
  __device__ ~Phase() {
    if (Waits) __syncthreads();
  }
};
// It gives an empty object, but each call has something to do.
__device__ Int<0> put(float *cell, float value) {
  *cell = value;
  return {};
}

template <bool Waits> __device__ float exchange(float *tile, float value) {
  {
    Phase<Waits> phase;
    put(&value, value + 1);
    put(tile + threadIdx.x, value);
  }
  auto [other, width] = mirrored(threadIdx.x);
  return tile[other % size(mirrored(0)) % size(mirrored(1)) % width]; // expect
}
__global__ void no_barrier(float *out) {
  __shared__ float tile[64];
  out[threadIdx.x] = exchange<false>(tile, threadIdx.x);
}
void run(float *out) { no_barrier<<<1, 64>>>(out); }

// ---- correct
__global__ void barrier_in_destructor(float *out) { // proved
  __shared__ float tile[64];
  {
    Phase<true> phase;
    put(tile + threadIdx.x, threadIdx.x);
  }
  auto [other, width] = mirrored(threadIdx.x);
  out[threadIdx.x] = tile[other % width];
}
void run_correct(float *out) { barrier_in_destructor<<<1, 64>>>(out); }
