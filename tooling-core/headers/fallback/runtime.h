/* The common runtime calls, under the prefix that __GPU gives, for a machine with no SDK. */
#pragma once
#pragma clang system_header
#include <stddef.h>

#if defined(__CUDA__) || defined(__HIP__)
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __gt_shrd_ __attribute__((annotate("gpu-tidy:shared")))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device, annotate("gpu-tidy:managed")))
#else
#define __host__
#define __device__
#endif
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __GPU_BOTH __host__ __device__

#define __GPU_VECTORS(name, T)                                                              \
  struct name##1 { T x; };                                                                  \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                      \
  struct name##3 { T x, y, z; };                                                            \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };           \
  __GPU_BOTH name##1 make_##name##1(T);                                                     \
  __GPU_BOTH name##2 make_##name##2(T, T);                                                  \
  __GPU_BOTH name##3 make_##name##3(T, T, T);                                               \
  __GPU_BOTH name##4 make_##name##4(T, T, T, T);
__GPU_VECTORS(char, signed char) __GPU_VECTORS(uchar, unsigned char) __GPU_VECTORS(short, short)
__GPU_VECTORS(ushort, unsigned short) __GPU_VECTORS(int, int) __GPU_VECTORS(uint, unsigned) __GPU_VECTORS(long, long)
__GPU_VECTORS(ulong, unsigned long) __GPU_VECTORS(longlong, long long) __GPU_VECTORS(ulonglong, unsigned long long)
__GPU_VECTORS(float, float) __GPU_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  __GPU_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __GPU_BOTH constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};

typedef enum __GPU(Error) {
  __GPU(Success), __GPU(ErrorInvalidValue), __GPU(ErrorMemoryAllocation), __GPU(ErrorNoDevice), __GPU(ErrorNotReady),
  __GPU(ErrorInvalidConfiguration), __GPU(ErrorPeerAccessAlreadyEnabled), __GPU(ErrorUnknown)
} __GPU(Error_t);
enum __GPU(MemcpyKind) {
  __GPU(MemcpyHostToHost), __GPU(MemcpyHostToDevice), __GPU(MemcpyDeviceToHost), __GPU(MemcpyDeviceToDevice),
  __GPU(MemcpyDefault)
};
enum __GPU(FuncAttribute) { __GPU(FuncAttributeMaxDynamicSharedMemorySize) = 8, __GPU(FuncAttributePreferredSharedMemoryCarveout) };
enum { __GPU(StreamDefault), __GPU(StreamNonBlocking), __GPU(EventDisableTiming), __GPU(HostAllocDefault) = 0, __GPU(HostAllocMapped) = 2 };
typedef struct __GPU_STREAM *__GPU(Stream_t);
typedef struct __GPU(Event) *__GPU(Event_t);
struct __GPU_PROPERTIES {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin, totalConstMem;
  int warpSize, regsPerBlock, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], major, minor, multiProcessorCount,
      maxThreadsPerMultiProcessor;
};

#define __GPU_CALL(name) __GPU(Error_t) __GPU(name)
#define __GPU_ON __GPU(Stream_t) stream = 0
extern "C" {
__GPU_CALL(Malloc)(void **, size_t);
__GPU_CALL(MallocPitch)(void **, size_t *, size_t, size_t);
__GPU_CALL(MallocAsync)(void **, size_t, __GPU(Stream_t) stream);
__GPU_CALL(MallocManaged)(void **, size_t, unsigned = 1);
__GPU_CALL(MallocHost)(void **, size_t);
__GPU_CALL(HostAlloc)(void **, size_t, unsigned);
__GPU_CALL(HostRegister)(void *, size_t, unsigned);
__GPU_CALL(HostUnregister)(void *);
__GPU_CALL(HostGetDevicePointer)(void **, void *, unsigned);
__GPU_CALL(Free)(void *);
__GPU_CALL(FreeAsync)(void *, __GPU(Stream_t) stream);
__GPU_CALL(FreeHost)(void *);
__GPU_CALL(Memcpy)(void *, const void *, size_t, __GPU(MemcpyKind));
__GPU_CALL(MemcpyAsync)(void *, const void *, size_t, __GPU(MemcpyKind), __GPU_ON);
__GPU_CALL(Memcpy2D)(void *, size_t, const void *, size_t, size_t, size_t, __GPU(MemcpyKind));
__GPU_CALL(Memset)(void *, int, size_t);
__GPU_CALL(MemsetAsync)(void *, int, size_t, __GPU_ON);
__GPU_CALL(MemGetInfo)(size_t *, size_t *);
__GPU_CALL(DeviceSynchronize)();
__GPU_CALL(DeviceReset)();
__GPU_CALL(SetDevice)(int);
__GPU_CALL(GetDevice)(int *);
__GPU_CALL(GetDeviceCount)(int *);
__GPU_CALL(GetDeviceProperties)(__GPU_PROPERTIES *, int);
__GPU_CALL(GetLastError)();
__GPU_CALL(PeekAtLastError)();
__GPU_CALL(StreamCreate)(__GPU(Stream_t) *);
__GPU_CALL(StreamCreateWithFlags)(__GPU(Stream_t) *, unsigned);
__GPU_CALL(StreamDestroy)(__GPU(Stream_t));
__GPU_CALL(StreamSynchronize)(__GPU(Stream_t));
__GPU_CALL(StreamQuery)(__GPU(Stream_t));
__GPU_CALL(StreamWaitEvent)(__GPU(Stream_t), __GPU(Event_t), unsigned = 0);
__GPU_CALL(EventCreate)(__GPU(Event_t) *);
__GPU_CALL(EventCreateWithFlags)(__GPU(Event_t) *, unsigned);
__GPU_CALL(EventDestroy)(__GPU(Event_t));
__GPU_CALL(EventRecord)(__GPU(Event_t), __GPU_ON);
__GPU_CALL(EventSynchronize)(__GPU(Event_t));
__GPU_CALL(EventQuery)(__GPU(Event_t));
__GPU_CALL(EventElapsedTime)(float *, __GPU(Event_t), __GPU(Event_t));
__GPU_CALL(LaunchKernel)(const void *, dim3, dim3, void **, size_t = 0, __GPU_ON);
const char *__GPU(GetErrorString)(__GPU(Error_t));
const char *__GPU(GetErrorName)(__GPU(Error_t));
}
template <class T> __GPU_CALL(Malloc)(T **, size_t);
template <class T> __GPU_CALL(MallocPitch)(T **, size_t *, size_t, size_t);
template <class T> __GPU_CALL(MallocAsync)(T **, size_t, __GPU(Stream_t) stream);
template <class T> __GPU_CALL(MallocManaged)(T **, size_t, unsigned = 1);
template <class T> __GPU_CALL(MallocHost)(T **, size_t, unsigned = 0);
template <class T> __GPU_CALL(HostAlloc)(T **, size_t, unsigned);
template <class T> __GPU_CALL(MemcpyToSymbol)(const T &, const void *, size_t, size_t = 0, __GPU(MemcpyKind) = __GPU(MemcpyHostToDevice));
template <class T> __GPU_CALL(MemcpyFromSymbol)(void *, const T &, size_t, size_t = 0, __GPU(MemcpyKind) = __GPU(MemcpyDeviceToHost));
template <class T> __GPU_CALL(FuncSetAttribute)(T *, __GPU(FuncAttribute), int);
template <class T> __GPU_CALL(LaunchKernel)(T *, dim3, dim3, void **, size_t = 0, __GPU_ON);
template <class T> __GPU_CALL(OccupancyMaxPotentialBlockSize)(int *, int *, T, size_t = 0, int = 0);
