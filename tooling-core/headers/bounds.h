// libclang cannot evaluate an attribute's arguments, but it prints an array's size evaluated.
#pragma clang system_header
#if __cplusplus >= 201103L
typedef char __gpu_tidy_bound;
constexpr long long __gpu_tidy_first(long long first, long long = 0, long long = 0) { return first; }
#define __GPU_TIDY_BOUND(...) (sizeof(__gpu_tidy_bound[__gpu_tidy_first(__VA_ARGS__) + 1]) - 1)
#else
#define __GPU_TIDY_BOUND(first, ...) first
#endif
#define __GPU_TIDY_QUOTE(...) #__VA_ARGS__
#define __GPU_TIDY_BOUND_TEXT(...) annotate("gpu-tidy:bounds " __GPU_TIDY_QUOTE(__VA_ARGS__))
