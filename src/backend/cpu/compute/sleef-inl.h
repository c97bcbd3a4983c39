// SLEEF's functions on Highway's vectors. Its header declares only those of the instruction set
// that the whole file is compiled for, so this declares them by its scheme of names.
#if defined(PLICA_SLEEF_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_SLEEF_INL_H_
#undef PLICA_SLEEF_INL_H_
#else
#define PLICA_SLEEF_INL_H_
#endif

#include "backend/cpu/lanes-inl.h"

#if PLICA_HAS_VECTORS
#undef PLICA_FLOATS
#undef PLICA_DOUBLES
#if HWY_TARGET == HWY_AVX3
#define PLICA_FLOATS(name, bound) Sleef_##name##f16_##bound##avx512f
#define PLICA_DOUBLES(name, bound) Sleef_##name##d8_##bound##avx512f
#elif HWY_TARGET == HWY_AVX2
#define PLICA_FLOATS(name, bound) Sleef_##name##f8_##bound##avx2
#define PLICA_DOUBLES(name, bound) Sleef_##name##d4_##bound##avx2
#elif HWY_TARGET == HWY_SSE4
#define PLICA_FLOATS(name, bound) Sleef_##name##f4_##bound##sse4
#define PLICA_DOUBLES(name, bound) Sleef_##name##d2_##bound##sse4
#else
#define PLICA_FLOATS(name, bound) Sleef_##name##f4_##bound##advsimd
#define PLICA_DOUBLES(name, bound) Sleef_##name##d2_##bound##advsimd
#endif

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE::sleef {

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): these are names.
#define PLICA_UNARY(name, symbol, T)                                    \
  extern "C" decltype(Vector<T>::raw) symbol(decltype(Vector<T>::raw)); \
  HWY_INLINE Vector<T> name(Vector<T> x) { return Vector<T>{symbol(x.raw)}; }
#define PLICA_BINARY(name, symbol, T)                                                             \
  extern "C" decltype(Vector<T>::raw) symbol(decltype(Vector<T>::raw), decltype(Vector<T>::raw)); \
  HWY_INLINE Vector<T> name(Vector<T> x, Vector<T> y) { return Vector<T>{symbol(x.raw, y.raw)}; }
// The bounds are SLEEF's, in tenths of an ULP. The looser one serves where its measured error is
// within NumPy's bound.
#define PLICA_X(form, name, for_floats, for_doubles) \
  form(name, PLICA_FLOATS(name, for_floats), float)  \
      form(name, PLICA_DOUBLES(name, for_doubles), double)
// clang-format off
PLICA_X(PLICA_UNARY, acosh, u10, u10)
PLICA_X(PLICA_UNARY, asin, u10, u10)
PLICA_X(PLICA_UNARY, asinh, u10, u10)
PLICA_X(PLICA_UNARY, atan, u10, u10)
PLICA_X(PLICA_UNARY, atanh, u10, u10)
PLICA_X(PLICA_UNARY, cos, u10, u10)
PLICA_X(PLICA_UNARY, cosh, u35, u10)
PLICA_X(PLICA_UNARY, erf, u10, u10)
PLICA_X(PLICA_UNARY, expm1, u10, u10)
PLICA_X(PLICA_UNARY, log10, u10, u10)
PLICA_X(PLICA_UNARY, log1p, u10, u10)
PLICA_X(PLICA_UNARY, log2, u10, u10)
PLICA_X(PLICA_UNARY, sin, u10, u10)
PLICA_X(PLICA_UNARY, sinh, u10, u10)
PLICA_X(PLICA_UNARY, tan, u35, u10)
PLICA_X(PLICA_UNARY, tanh, u10, u10)
PLICA_X(PLICA_BINARY, atan2, u35, u10)
PLICA_X(PLICA_BINARY, fmod, , )
PLICA_X(PLICA_BINARY, hypot, u05, u05)
PLICA_X(PLICA_BINARY, nextafter, , )
PLICA_X(PLICA_BINARY, pow, u10, u10)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
#undef PLICA_X
#undef PLICA_UNARY
#undef PLICA_BINARY

}  // namespace plica::cpu::HWY_NAMESPACE::sleef
HWY_AFTER_NAMESPACE();
#endif

#endif
