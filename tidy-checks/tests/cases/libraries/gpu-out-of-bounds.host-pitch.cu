// A dense buffer that is copied with the pitch of a padded one.
#include <vector>
void download(std::vector<float> &result) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, 500 * sizeof(float), 300);
  std::vector<float> dense(500 * 300);
  cudaMemcpy2D(dense.data(), pitch, image, pitch, 500 * sizeof(float), 300, cudaMemcpyDeviceToHost);  // expect
}
void upload(int width, int height) {
  float *image, *dense = (float *)calloc(width * height, sizeof(float));
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  cudaMemcpy2D(image, pitch, dense, pitch, width * sizeof(float), height, cudaMemcpyHostToDevice);  // expect
}
void download_flat(int width, int height) {
  float *image, *dense = new float[width * height];
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  cudaMemcpy(dense, image, pitch * height, cudaMemcpyDeviceToHost);  // expect
}

// ---- correct
void with_its_own_pitch(int width, int height) {
  float *image, *dense = new float[width * height];
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  cudaMemcpy2D(image, pitch, dense, width * sizeof(float), width * sizeof(float), height, cudaMemcpyHostToDevice);
}
void into_a_padded_buffer(int width, int height) {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  std::vector<char> padded(pitch * height);
  cudaMemcpy2D(padded.data(), pitch, image, pitch, width * sizeof(float), height, cudaMemcpyDeviceToHost);
}
void only_without_padding(int width, int height) {
  float *image, *dense = new float[width * height];
  size_t pitch;
  cudaMallocPitch(&image, &pitch, width * sizeof(float), height);
  if (pitch == width * sizeof(float)) cudaMemcpy(dense, image, pitch * height, cudaMemcpyDeviceToHost);
}
