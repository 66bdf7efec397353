// Stands before the C library's header. Like that one, it may be included again with another NDEBUG.
#pragma clang system_header
#include_next <assert.h>
#if defined(NDEBUG) && !defined(__GPU_TIDY_DROP_ASSERTIONS)
#include "gpu_tidy_assumed.h"
#endif
