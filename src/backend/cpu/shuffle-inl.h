// The kernel that makes each block of output from a few shuffled blocks of input.
#if defined(PLICA_SHUFFLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_SHUFFLE_INL_H_
#undef PLICA_SHUFFLE_INL_H_
#else
#define PLICA_SHUFFLE_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backend/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// The picks of a cell share their input, so they take turns while it is in the first-level cache.
inline constexpr Index kShuffleBatch = 32;

// Makes one pick `count` times along `loop`, with its shuffles held in registers.
template <int kLoads>
HWY_INLINE void repeat_pick(const Pick& pick, const std::byte* from, std::byte* to, Index count,
                            Index from_stride, Index to_stride) {
  to += pick.to;
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < count; ++i) {
    for (int k = 0; k < kLoads; ++k) {
      for (Index b = 0; b < kBlock; ++b) {
        if (pick.bytes[k][b] == Pick::kNothing) continue;
        to[i * to_stride + b] = from[i * from_stride + pick.from[k] + pick.bytes[k][b]];
      }
    }
  }
#else
  const hn::Full128<std::uint8_t> d;
  hn::Vec<decltype(d)> shuffles[kLoads];
  Index offsets[kLoads];
  for (int k = 0; k < kLoads; ++k) {
    shuffles[k] = hn::LoadU(d, pick.bytes[k].data());
    offsets[k] = pick.from[k];
  }
  for (Index i = 0; i < count; ++i) {
    auto block = hn::Zero(d);
    _Pragma("GCC unroll 8") for (int k = 0; k < kLoads; ++k) {
      const auto loaded = hn::LoadU(d, lanes(from + i * from_stride + offsets[k]));
      block = hn::Or(block, hn::TableLookupBytesOr0(loaded, shuffles[k]));
    }
    hn::StoreU(block, d, lanes(to + i * to_stride));
  }
#endif
}

template <int kLoads = 1>
HWY_INLINE void run_pick(const Pick& pick, const std::byte* from, std::byte* to, Index count,
                         const Loop& loop) {
  if constexpr (kLoads < Pick::kMostLoads) {
    if (pick.loads > kLoads) return run_pick<kLoads + 1>(pick, from, to, count, loop);
  }
  repeat_pick<kLoads>(pick, from, to, count, loop.from, loop.to);
}

inline void shuffle(const Move& move, const std::byte* from, std::byte* to) {
  const Loop& inner = move.inner;
  const Index evenly = inner.last_to == (inner.size - 1) * inner.to ? inner.size : inner.size - 1;
  for (Index m = 0; m < move.middle.size; ++m) {
    const std::byte* source = from + move.middle.from_at(m);
    std::byte* target = to + move.middle.to_at(m);
    for (Index i = 0, count = 0; i < inner.size; i += count) {
      count = std::clamp<Index>(evenly - i, 1, kShuffleBatch);
      for (const Pick& pick : move.picks) {
        run_pick(pick, source + inner.from_at(i), target + inner.to_at(i), count, inner);
      }
    }
  }
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
