// A lambda that captures by value has the value from when it was made, and a field has its class's default.
template <class F> __global__ void each(F f) { f(threadIdx.x); }

__global__ void changed_too_late() {
  __shared__ int s[64];
  int i = threadIdx.x + 1;
  auto store = [=] { s[i] = 1; };  // expect
  i = threadIdx.x;
  store();
}
__global__ void changed_through_reference() {
  __shared__ int s[64];
  int i = threadIdx.x, one = 1;
  auto store = [=, &i] { s[i] = one; };  // expect
  i += 1;
  store();
}
struct Cursor { int start = 64; };
__global__ void default_of_field() {
  __shared__ int s[64];
  Cursor cursor;
  s[cursor.start] = 1;  // expect
}
void run_faulty() {
  int *out, offset = 1;
  if (cudaMalloc(&out, 64 * sizeof(int))) return;
  auto store = [out, offset] __device__(int t) { out[offset + t] = 1; };  // expect
  offset = 0;
  each<<<1, 64>>>(store);
  changed_too_late<<<1, 64>>>();
  changed_through_reference<<<1, 64>>>();
}

// ---- correct
__global__ void changed_afterwards() {  // proved
  __shared__ int s[64];
  int i = threadIdx.x;
  auto outer = [i] { [&] { s[i] = 1; }(); };
  i = 5000;
  outer();
}
void run_correct() { changed_afterwards<<<1, 64>>>(); }
