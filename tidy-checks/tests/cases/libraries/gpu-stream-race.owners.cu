// Pointers that outlive the object which owns their memory.
#include <memory>
#include <thrust/device_vector.h>
#include <utility>
__global__ void fill(float *data) { data[threadIdx.x] = 1; }
struct Deleter { void operator()(float *data) const { cudaFree(data); } };
using Owner = std::unique_ptr<float, Deleter>;
static Owner make_owner() { float *data; cudaMalloc(&data, 128); return Owner(data); }
static float *elements_of_local() { thrust::device_vector<float> local(32); return thrust::raw_pointer_cast(local.data()); }

void temporary_vector() {
  float *data = thrust::raw_pointer_cast(thrust::device_vector<float>(32).data());
  fill<<<1, 32>>>(data);  // expect
}
void vector_of_a_helper() {
  fill<<<1, 32>>>(elements_of_local());  // expect
}
void temporary_owner() {
  float *data = make_owner().get();
  fill<<<1, 32>>>(data);  // expect
}
void owner_in_a_block() {
  float *data;
  { Owner owner = make_owner(); data = owner.get(); }
  fill<<<1, 32>>>(data);  // expect
}

// ---- correct
static thrust::device_vector<float> make_vector(float **data) {
  thrust::device_vector<float> made(32);
  *data = thrust::raw_pointer_cast(made.data());
  return made;
}
void returned_vector() {
  float *data;
  auto kept = make_vector(&data);
  fill<<<1, 32>>>(data);
}
void used_within_its_statement() { fill<<<1, 32>>>(make_owner().get()); }
void moved_out_of_its_block() {
  float *data;
  Owner kept;
  { Owner owner = make_owner(); data = owner.get(); kept = std::move(owner); }
  fill<<<1, 32>>>(data);
}
void released() {
  float *data;
  { Owner owner = make_owner(); data = owner.get(); owner.release(); }
  fill<<<1, 32>>>(data);
  cudaFree(data);
}
void swapped_out_of_its_block(thrust::device_vector<float> &kept) {
  float *data;
  { thrust::device_vector<float> local(32); data = thrust::raw_pointer_cast(local.data()); local.swap(kept); }
  fill<<<1, 32>>>(data);
}
void one_in_each_round(int rounds) {
  for (int round = 0; round < rounds; round++) {
    thrust::device_vector<float> local(32);
    fill<<<1, 32>>>(thrust::raw_pointer_cast(local.data()));
  }
}
void reset_by_hand() {
  Owner owner = make_owner();
  fill<<<1, 32>>>(owner.get());
  owner.reset();
}
thrust::device_vector<float> made_elsewhere(int length);
void two_from_one_function() {
  auto first = made_elsewhere(32), second = made_elsewhere(32);
  fill<<<1, 32>>>(thrust::raw_pointer_cast(first.data()));
  fill<<<1, 32>>>(thrust::raw_pointer_cast(second.data()));
}
