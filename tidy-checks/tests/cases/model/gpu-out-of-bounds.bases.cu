// Each base of a class has its own place in it, and inherited constructors run.
struct Rows { int rows; };
struct Columns {
  int columns;
  __device__ int last_column() const { return columns - 1; }
};
struct Shape : Rows, Columns {
  __device__ Shape(int r, int c) : Rows{r}, Columns{c} {}
  __device__ int width() const { return columns; }
};
struct Plain : Rows, Columns {};
template <class P> struct Pointer {
  P raw;
  __device__ Pointer(P p) : raw(p) {}
};
template <class P> struct SharedPointer : Pointer<P> { using Pointer<P>::Pointer; };

__global__ void second_base(float *out) {
  __shared__ float tile[8];
  const Shape shape(8, 64);
  tile[shape.last_column()] = 0; // expect
}
__global__ void through_this(float *out) {
  __shared__ float tile[8];
  tile[Shape(4, 8).width()] = 0; // expect
}
__global__ void through_pointer(float *out) {
  __shared__ float tile[8];
  Plain plain{{4}, {9}};
  const Columns *columns = &plain;
  tile[columns->columns] = 0; // expect
}
__global__ void inherited(float *out) {
  __shared__ float tile[8];
  SharedPointer<float *> pointer(tile);
  pointer.raw[8] = 0; // expect
}
void run(float *out) {
  second_base<<<1, 1>>>(out);
  through_this<<<1, 1>>>(out);
  through_pointer<<<1, 1>>>(out);
  inherited<<<1, 1>>>(out);
}

// ---- correct
__global__ void fits(float *out) { // proved
  __shared__ float tile[8];
  Shape shape(64, 8);
  Columns &columns = shape;
  SharedPointer<float *> pointer(tile);
  pointer.raw[shape.last_column()] = 0;
  tile[static_cast<Shape &>(columns).rows - 60] = 0;
}
void run_correct(float *out) { fits<<<1, 1>>>(out); }
