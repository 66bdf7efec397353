// Widths that count elements where bytes are meant, and the address of a pointer in place of its buffer.
struct Buffer { float *data; int length; };
void volume_by_elements(float *host) {
  cudaPitchedPtr volume;
  cudaMalloc3D(&volume, make_cudaExtent(64, 32, 16));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 64 * sizeof(float), 64, 32);
  copy.dstPtr = volume;
  copy.extent = make_cudaExtent(64 * sizeof(float), 32, 16);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);  // expect
}
void image_by_elements(float *host, int width, int height) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width, height);
  cudaMemcpy2D(image, pitch, host, width * sizeof(float), width * sizeof(float), height, cudaMemcpyHostToDevice);  // expect
}
void address_of_the_field(Buffer *buffer, float *host) {
  cudaMemcpy(&buffer->data, host, 400, cudaMemcpyHostToDevice);  // expect
}
void cleared_through_the_field(Buffer &buffer) {
  cudaMemset(&buffer.data, 0, buffer.length * sizeof(float));  // expect
}

// ---- correct
void volume_by_bytes(int width) {
  cudaPitchedPtr volume;
  const cudaExtent extent = make_cudaExtent(width * sizeof(float), 32, 16);
  cudaMalloc3D(&volume, extent);
  cudaMemset3D(volume, 0, extent);
}
void whole_rows_with_their_padding(int width, int height) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  cudaMemset2D(image, pitch, 0, pitch, height);
}
void part_of_each_row(int width, int height, int used) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  cudaMemset2D(image, pitch, 0, used * sizeof(float), height);
}
void sets_the_pointer(Buffer *on_device, float *data) {
  cudaMemcpy(&on_device->data, &data, sizeof data, cudaMemcpyHostToDevice);
}
struct Either { long kind; union { float *floats; int *integers; }; };
void sets_a_pointer_of_a_union(Either *on_device, float *data) {
  cudaMemcpy(&on_device->floats, &data, sizeof data, cudaMemcpyHostToDevice);
}
void sets_the_pointer_of_each(Buffer *on_device, float **all) {
  cudaMemcpy2D(&on_device->data, sizeof(Buffer), all, 8, 8, 16, cudaMemcpyHostToDevice);
}
void square_with_its_padding(int side) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, side * sizeof(float), side);
  cudaMemset2D(image, pitch, 0, pitch, side);
}
