// A release build does not test an assertion, but its author still promises that it holds.
#pragma clang system_header
#undef assert
#define assert(...) __builtin_assume(!!(__VA_ARGS__))
