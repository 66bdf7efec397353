// The device's side of texture references, which CUDA 12 removed. With it, an older kernel in a Python file can be checked.
#pragma once
#if CUDART_VERSION >= 12000 && __has_include(<texture_types.h>)

struct textureReference {};
template <class T, int Dimensions = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {};

template <class T, cudaTextureReadMode Mode> struct __gpu_tidy_texel { typedef T type; };
template <class T> struct __gpu_tidy_normalized {
  template <class V> static auto __of(V *v, int, int) -> decltype(v->w, float4());
  template <class V> static auto __of(V *v, int, long) -> decltype(v->y, float2());
  template <class V> static float __of(V *, long, long);
  typedef decltype(__of((T *)0, 0, 0)) type;
};
template <class T> struct __gpu_tidy_texel<T, cudaReadModeNormalizedFloat> : __gpu_tidy_normalized<T> {};

#define __GPU_TIDY_FETCH(name, kind, ...)        \
  template <class T, cudaTextureReadMode Mode> \
  __device__ typename __gpu_tidy_texel<T, Mode>::type name(texture<T, kind, Mode>, __VA_ARGS__);
__GPU_TIDY_FETCH(tex1Dfetch, cudaTextureType1D, int)
__GPU_TIDY_FETCH(tex1D, cudaTextureType1D, float)
__GPU_TIDY_FETCH(tex2D, cudaTextureType2D, float, float)
__GPU_TIDY_FETCH(tex3D, cudaTextureType3D, float, float, float)
__GPU_TIDY_FETCH(tex1DLayered, cudaTextureType1DLayered, float, int)
__GPU_TIDY_FETCH(tex2DLayered, cudaTextureType2DLayered, float, float, int)
__GPU_TIDY_FETCH(texCubemap, cudaTextureTypeCubemap, float, float, float)
#undef __GPU_TIDY_FETCH

#endif
