// Sizes that the constructor of an object on the heap sets.
__global__ void clear_short(float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = 0;  // expect
}
struct ShortField {
  float *v;
  int n;
  explicit ShortField(int count) : n(count) { cudaMalloc(&v, n); }
  ~ShortField() { cudaFree(v); }
  void clear() { clear_short<<<(n + 255) / 256, 256>>>(v, n); }
};
void run_short() {
  ShortField *field = new ShortField(1000);
  field->clear();
  delete field;
}
struct Shape { int rows, columns; };
__global__ void clear_rows(float *v, int columns) { v[blockIdx.x * columns + threadIdx.x] = 0; }  // expect
void run_rows() {
  const Shape *shape = new Shape{8, 32};
  float *v;
  cudaMalloc(&v, shape->rows * shape->rows * sizeof(float));
  clear_rows<<<shape->rows, shape->columns>>>(v, shape->columns);
}
// ---- correct
__global__ void clear_all(float *v, int n) {  // proved
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = 0;
}
template <class T> struct Field {
  T *v;
  int n;
  explicit Field(int count) : n(count) { cudaMalloc(&v, n * sizeof(T)); }
  void clear() { clear_all<<<(n + 255) / 256, 256>>>(v, n); }
};
void run_all() { (new Field<float>(1000))->clear(); }
