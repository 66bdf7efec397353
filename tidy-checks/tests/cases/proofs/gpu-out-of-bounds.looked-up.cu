// Tables of settings that the host looks up more than once.
struct Config {
  int threads, blocks;
};
constexpr Config config_of(int kind) {
  if (kind == 0) return {32, 1};
  return {64, 2};
}
__global__ void other_row() {
  __shared__ int s[32];
  s[threadIdx.x] = 1;  // expect
}
void run_other_row() { other_row<<<config_of(0).threads, config_of(1).threads>>>(); }

__global__ void same_row_in_loop() {
  __shared__ int s[32];
  s[threadIdx.x] = 1;  // expect
}
void run_same_row_in_loop(int rounds) {
  int blocks = 1;
  for (int round = 0; round < rounds; ++round) blocks += config_of(1).blocks;
  same_row_in_loop<<<blocks, config_of(1).threads>>>();
}

static int chosen_threads;
constexpr int threads_of(int kind) { return kind == 0 ? 32 : chosen_threads; }
__global__ void row_of_global() {
  __shared__ int s[32];
  s[threadIdx.x] = 1;  // expect
}
void run_row_of_global() {
  chosen_threads = 32;
  const int blocks = threads_of(1);
  chosen_threads = 64;
  row_of_global<<<blocks, threads_of(1)>>>();
}

// ---- correct
__global__ void same_row() {  // proved
  __shared__ int s[32];
  s[threadIdx.x] = 1;
}
void run_same_row() { same_row<<<config_of(0).blocks + config_of(1).threads, config_of(0).threads>>>(); }
