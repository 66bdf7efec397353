// Waits that wait for nothing, memory that the host shares with a kernel, and graphs that outlive their memory.
__global__ void fill(int *data) { data[threadIdx.x] = 1; }
__global__ void count(int *total) { atomicAdd(total, 1); }

void waits_before_the_record(int *data) {
  cudaStream_t first, second;
  cudaEvent_t filled;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&filled);
  fill<<<1, 32, 0, first>>>(data);
  cudaStreamWaitEvent(second, filled);
  cudaEventRecord(filled, first);
  cudaMemsetAsync(data, 0, 128, second);  // expect
  cudaEventDestroy(filled);
}
int reads_a_count_too_early() {
  int *total;
  cudaMallocManaged(&total, sizeof(int));
  *total = 0;
  count<<<1, 32>>>(total);
  return *total;  // expect
}
int reads_mapped_memory_too_early() {
  int *on_host, *on_device;
  cudaHostAlloc(&on_host, 128, cudaHostAllocMapped);
  cudaHostGetDevicePointer(&on_device, on_host, 0);
  fill<<<1, 32>>>(on_device);
  return on_host[0];  // expect
}
void frees_before_the_replay(cudaStream_t stream) {
  int *data;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaMalloc(&data, 128);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  fill<<<1, 32, 0, stream>>>(data);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph, 0);
  cudaFree(data);
  cudaGraphLaunch(instance, stream);  // expect
}

// ---- correct
void record_elsewhere(cudaEvent_t, cudaStream_t);
void waits_for_a_record_elsewhere(int *data) {
  cudaStream_t first, second;
  cudaEvent_t filled;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&filled);
  fill<<<1, 32, 0, first>>>(data);
  record_elsewhere(filled, first);
  cudaStreamWaitEvent(second, filled);
  cudaMemsetAsync(data, 0, 128, second);
}
void waits_for_the_round_before(int *data, int rounds) {
  cudaStream_t first, second;
  cudaEvent_t filled, cleared;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&filled), cudaEventCreate(&cleared);
  for (int round = 0; round < rounds; round++) {
    cudaStreamWaitEvent(first, cleared);
    fill<<<1, 32, 0, first>>>(data);
    cudaEventRecord(filled, first);
    cudaStreamWaitEvent(second, filled);
    cudaMemsetAsync(data, 0, 128, second);
    cudaEventRecord(cleared, second);
  }
}
void counts_on_two_streams(int *total, cudaStream_t first, cudaStream_t second) {
  count<<<1, 32, 0, first>>>(total);
  count<<<1, 32, 0, second>>>(total);
}
void graph_with_its_own_memory(cudaStream_t stream) {
  int *data;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&data, 128, stream);
  fill<<<1, 32, 0, stream>>>(data);
  cudaFreeAsync(data, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph, 0);
  cudaGraphLaunch(instance, stream);
}
void waits_from_the_second_round(int *data, int rounds) {
  cudaStream_t first, second;
  cudaEvent_t filled, counted;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&filled), cudaEventCreate(&counted);
  cudaMemsetAsync(data, 0, 128, first);
  for (int round = 0; round < rounds; round++) {
    if (round > 0) {
      cudaStreamWaitEvent(second, filled);
      cudaMemsetAsync(data, 0, 128, second);
      cudaEventRecord(counted, second);
      cudaStreamWaitEvent(first, counted);
    }
    fill<<<1, 32, 0, first>>>(data);
    cudaEventRecord(filled, first);
  }
}
