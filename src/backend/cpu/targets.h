// The instruction sets that the kernels are compiled for: SSE4, AVX2, AVX-512, NEON, and Highway's
// portable fallback. Include this before any header of Highway.
#pragma once

// No kernel uses AES, so the NEON that every AArch64 CPU has is the only one. Highway 1.0.3 has no
// such target, but there HWY_NEON is the baseline, which runs without asking the CPU.
#define PLICA_NEON (HWY_NEON_WITHOUT_AES != 0 ? HWY_NEON_WITHOUT_AES : HWY_NEON)

// Highway numbers its targets by bit. The kernels need vectors whose size is known when compiling,
// which rules out SVE and RVV, and the others that are left out would add build time, not speed.
// Under a sanitizer, each takes minutes to build.
#if defined(__SANITIZE_THREAD__)
#define HWY_DISABLED_TARGETS (~(PLICA_NEON | HWY_EMU128 | HWY_SCALAR))
#elif defined(__SANITIZE_ADDRESS__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | PLICA_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | PLICA_NEON | HWY_EMU128 | HWY_SCALAR))
#endif

#include <hwy/detect_targets.h>

#ifndef HWY_NEON_WITHOUT_AES
#define HWY_NEON_WITHOUT_AES 0
#endif

#if HWY_ARCH_ARM_A64 && HWY_STATIC_TARGET != PLICA_NEON
#error "an AArch64 CPU without AES would get scalar kernels"
#endif
