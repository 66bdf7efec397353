// An array that only a dropped arm uses takes no room.
extern __shared__ char dynamic[];

template <int KB> __global__ void chooses_wrongly(float *out) { // expect
  float *tile;
  if (KB > 96) {
    tile = (float *)dynamic;
  } else {
    __shared__ float fixed[KB * 256];
    tile = fixed;
  }
  tile[threadIdx.x] = 1;
  out[threadIdx.x] = tile[threadIdx.x];
}
template __global__ void chooses_wrongly<96>(float *);

// ---- correct
template <int KB> __global__ void chooses(float *out) {
  float *tile;
  if (KB <= 48) {
    __shared__ float fixed[KB > 48 ? 1 << 24 : 1024];
    tile = fixed;
  } else {
    tile = (float *)dynamic;
  }
  tile[threadIdx.x] = 1;
  out[threadIdx.x] = tile[threadIdx.x];
}
template __global__ void chooses<96>(float *);
