// Copies and fills in three dimensions.
#include <cuda_runtime.h>
void pitch_in_elements(float *host, int w, int h, int d) {
  cudaPitchedPtr device;
  cudaMalloc3D(&device, make_cudaExtent(w * sizeof(float), h, d));
  cudaMemcpy3DParms copy = {0};
  copy.srcPtr = make_cudaPitchedPtr(host, w, w, h);
  copy.dstPtr = device;
  copy.extent = make_cudaExtent(w * sizeof(float), h, d);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);  // expect
  cudaFree(device.ptr);
}
void one_slice_too_many(float *host, cudaStream_t stream) {
  float *device;
  cudaMalloc(&device, 64 * 8 * 4 * sizeof(float));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 256, 64, 8);
  copy.dstPtr = make_cudaPitchedPtr(device, 256, 64, 8);
  copy.dstPos = make_cudaPos(0, 0, 1);
  copy.extent = make_cudaExtent(256, 8, 4);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3DAsync(&copy, stream);  // expect
  cudaFree(device);
}
void fill_past_the_end(int w, int h, int d) {
  char *device;
  cudaMalloc(&device, size_t(w) * h * d);
  cudaMemset3D(make_cudaPitchedPtr(device, 4 * w, w, h), 0, make_cudaExtent(4 * w, h, d));  // expect
  cudaFree(device);
}

// ---- correct
void there_and_back(float *host, int w, int h, int d) {
  const cudaExtent extent = make_cudaExtent(w * sizeof(float), h, d);
  cudaPitchedPtr device;
  cudaMalloc3D(&device, extent);
  cudaMemset3D(device, 0, extent);
  cudaMemcpy3DParms copy = {0};
  copy.srcPtr = device;
  copy.dstPtr = make_cudaPitchedPtr(host, w * sizeof(float), w, h);
  copy.extent = extent;
  copy.kind = cudaMemcpyDeviceToHost;
  cudaMemcpy3D(&copy);
  cudaFree(device.ptr);
}
void to_array(float *host, cudaArray_t array, int w, int h, int d) {
  cudaMemcpy3DParms copy = {0};
  copy.srcPtr = make_cudaPitchedPtr(host, w * sizeof(float), w, h);
  copy.dstArray = array;
  copy.extent = make_cudaExtent(w, h, d);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
}
void last_slices(float *host) {
  float *device;
  cudaMalloc(&device, 64 * 8 * 4 * sizeof(float));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 256, 64, 8);
  copy.dstPtr = make_cudaPitchedPtr(device, 256, 64, 8);
  copy.dstPos = make_cudaPos(0, 0, 1);
  copy.extent = make_cudaExtent(256, 8, 3);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  cudaFree(device);
}
