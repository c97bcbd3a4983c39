// The instruction sets that the kernels are compiled for: SSE4, AVX2, AVX-512, NEON, and Highway's
// portable fallback. Include this before any header of Highway.
#pragma once

// Highway numbers its targets by bit. The kernels need vectors whose size is known when compiling,
// which rules out SVE and RVV, and the others that are left out would add build time, not speed.
// Under a sanitizer, each takes minutes to build.
#if defined(__SANITIZE_THREAD__)
#define HWY_DISABLED_TARGETS (~(HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#elif defined(__SANITIZE_ADDRESS__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#endif
