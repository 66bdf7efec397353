// An object from `new` is in host memory, unless its class says otherwise.
struct Plain { int count; };
__global__ void count_plain(Plain *plain) { plain->count = 1; }
void run_plain() { count_plain<<<1, 1>>>(new Plain{0}); }  // expect
// ---- correct
struct Managed {
  void *operator new(size_t bytes) {
    void *memory;
    cudaMallocManaged(&memory, bytes);
    return memory;
  }
};
struct Item : Managed { int count; };
__global__ void count_item(Item *item) { item->count = 1; }
void run_item() { count_item<<<1, 1>>>(new Item()); }
