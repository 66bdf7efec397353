// Functions that nvcc declares in every CUDA file and clang does not, or not on both sides.
#pragma clang system_header

#define __GPU_TIDY_MIXED(side, result, a, b) \
  side result min(a, b);                     \
  side result max(a, b);
#define __GPU_TIDY_SIGNS(side, type)                               \
  __GPU_TIDY_MIXED(side, unsigned type, unsigned type, unsigned type) \
  __GPU_TIDY_MIXED(side, unsigned type, type, unsigned type)          \
  __GPU_TIDY_MIXED(side, unsigned type, unsigned type, type)
__GPU_TIDY_MIXED(__host__, int, int, int)
__GPU_TIDY_MIXED(__host__, long, long, long)
__GPU_TIDY_MIXED(__host__, long long, long long, long long)
__GPU_TIDY_SIGNS(__host__, int)
__GPU_TIDY_SIGNS(__host__, long)
__GPU_TIDY_SIGNS(__host__, long long)
__GPU_TIDY_MIXED(__host__, float, float, float)
__GPU_TIDY_MIXED(__host__, double, double, double)
__GPU_TIDY_MIXED(__host__, double, float, double)
__GPU_TIDY_MIXED(__host__, double, double, float)
__host__ unsigned umin(unsigned, unsigned), umax(unsigned, unsigned);
__host__ long long llmin(long long, long long), llmax(long long, long long);
__host__ unsigned long long ullmin(unsigned long long, unsigned long long), ullmax(unsigned long long, unsigned long long);

// nvcc puts the host's overloads of the math functions in the global namespace.
#include <math.h>
