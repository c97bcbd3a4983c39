// Kernels that write one run after another: copies and fills.
#if defined(PLICA_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_ROWS_INL_H_
#undef PLICA_ROWS_INL_H_
#else
#define PLICA_ROWS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "backend/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE const std::uint8_t* lanes(const std::byte* bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes);
}
HWY_INLINE std::uint8_t* lanes(std::byte* bytes) { return reinterpret_cast<std::uint8_t*>(bytes); }

// Copies a fixed number of bytes, in the widest vectors that fit.
template <Index kBytes>
HWY_INLINE void copy_bytes(const std::byte* from, std::byte* to) {
  if constexpr (kBytes <= kBlock || HWY_MAX_BYTES <= kBlock) {
    std::memcpy(to, from, kBytes);
  } else {
    const hn::CappedTag<std::uint8_t, kBytes> d;
    for (std::size_t i = 0; i < kBytes; i += hn::Lanes(d)) {
      hn::StoreU(hn::LoadU(d, lanes(from + i)), d, lanes(to + i));
    }
  }
}

// Copies `kBytes` or more, in pieces of `kBytes` of which the last overlaps the one before.
template <Index kBytes>
HWY_INLINE void copy_at_least(const std::byte* from, std::byte* to, Index bytes) {
  copy_bytes<kBytes>(from, to);
  if constexpr (kBytes == kCacheLine) {
    for (Index i = kBytes; i + kBytes < bytes; i += kBytes) copy_bytes<kBytes>(from + i, to + i);
  }
  copy_bytes<kBytes>(from + bytes - kBytes, to + bytes - kBytes);
}

// Calls `body(from, to)` for each turn of the middle and inner loops, neither of which overlaps.
template <class Body>
HWY_INLINE void for_each_turn(const Move& move, const std::byte* from, std::byte* to, Body body) {
  const Loop middle = move.middle;
  const Loop inner = move.inner;
  for (Index m = 0; m < middle.size; ++m) {
    const std::byte* source = from + m * middle.from;
    std::byte* target = to + m * middle.to;
    for (Index i = 0; i < inner.size; ++i) body(source + i * inner.from, target + i * inner.to);
  }
}

template <Index kBytes>
void exact_rows(const Move& move, const std::byte* from, std::byte* to) {
  for_each_turn(move, from, to, [](const std::byte* source, std::byte* target) HWY_ATTR {
    copy_bytes<kBytes>(source, target);
  });
}

template <Index kBytes>
void longer_rows(const Move& move, const std::byte* from, std::byte* to) {
  const Index bytes = move.element;
  for_each_turn(move, from, to, [bytes](const std::byte* source, std::byte* target) HWY_ATTR {
    copy_at_least<kBytes>(source, target, bytes);
  });
}

template <Index kBytes = kCacheLine>
MoveKernel rows_kernel(Index element) {
  if constexpr (kBytes > 1) {
    if (element < kBytes) return rows_kernel<kBytes / 2>(element);
    if (element > kBytes) return longer_rows<kBytes>;
  }
  return exact_rows<kBytes>;
}

// A line that the row shares with its neighbours gets plain stores.
inline void stream_rows(const Move& move, const std::byte* from, std::byte* to) {
  const Index bytes = move.element;
  for_each_turn(move, from, to, [bytes](const std::byte* source, std::byte* target) HWY_ATTR {
    const hn::ScalableTag<std::uint8_t> d;
    Index i = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(target) % kCacheLine);
    if (i > 0) std::memcpy(target, source, i);
    for (; i + kCacheLine <= bytes; i += kCacheLine) {
      for (std::size_t k = 0; k < kCacheLine; k += hn::Lanes(d)) {
        hn::Stream(hn::LoadU(d, lanes(source + i + k)), d, lanes(target + i + k));
      }
    }
    if (i < bytes) std::memcpy(target + i, source + i, bytes - i);
  });
}

template <Index kElement>
void fill(const Move& move, const std::byte* from, std::byte* to) {
  const Index length = move.length;
  for_each_turn(move, from, to, [length](const std::byte* source, std::byte* target) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
    for (Index i = 0; i < length; i += kElement) copy_bytes<kElement>(source, target + i);
#else
    const auto store_all = [&](auto d) HWY_ATTR {
      const auto width = static_cast<Index>(hn::Lanes(d));
      auto pattern = hn::Zero(d);
      if constexpr (kElement == kBlock) {
        HWY_ALIGN std::uint8_t value[kBlock];
        std::memcpy(value, source, kBlock);
        pattern = hn::LoadDup128(d, value);
      } else {
        hwy::UnsignedFromSize<kElement> value;
        std::memcpy(&value, source, kElement);
        pattern = hn::BitCast(d, hn::Set(hn::Repartition<decltype(value), decltype(d)>(), value));
      }
      for (Index i = 0; i + width < length; i += width) hn::StoreU(pattern, d, lanes(target + i));
      hn::StoreU(pattern, d, lanes(target + length - width));
    };
    if (length >= HWY_MAX_BYTES) {  // NOLINT(bugprone-branch-clone): alike on 128-bit targets.
      store_all(hn::ScalableTag<std::uint8_t>());
    } else {
      store_all(hn::Full128<std::uint8_t>());
    }
#endif
  });
}

template <Index kElement = kBlock>
MoveKernel fill_kernel(Index element) {
  if constexpr (kElement > 1) {
    if (element < kElement) return fill_kernel<kElement / 2>(element);
  }
  return fill<kElement>;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
