// The kernel that transposes squares of elements in registers.
#if defined(PLICA_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_TRANSPOSE_INL_H_
#undef PLICA_TRANSPOSE_INL_H_
#else
#define PLICA_TRANSPOSE_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backend/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// Transposes `kSquares` squares whose rows are a block long. The squares lie one above the other in
// the source, and side by side in the destination.
template <Index kElement, Index kSquares>
HWY_INLINE void transpose_squares(const std::byte* from, const Index* from_rows, std::byte* to,
                                  const Index* to_rows) {
  constexpr Index kSide = kBlock / kElement;
#if HWY_TARGET == HWY_SCALAR
  for (Index a = 0; a < kSide * kSquares; ++a) {
    for (Index b = 0; b < kSide; ++b) {
      copy_bytes<kElement>(from + from_rows[a] + b * kElement, to + to_rows[b] + a * kElement);
    }
  }
#else
  const hn::Full128<std::uint8_t> block;
  const hn::FixedTag<std::uint8_t, kBlock * kSquares> bytes;
  const hn::Repartition<hwy::UnsignedFromSize<std::min<Index>(kElement, 8)>, decltype(bytes)> d;
  hn::Vec<decltype(d)> rows[kSide];
  _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) {
    const auto first = hn::LoadU(block, lanes(from + from_rows[k]));
    if constexpr (kSquares == 1) {
      rows[k] = hn::BitCast(d, first);
    } else {
      const auto second = hn::LoadU(block, lanes(from + from_rows[kSide + k]));
      rows[k] = hn::BitCast(d, hn::Combine(bytes, second, first));
    }
  }
  // Each perfect shuffle moves one bit of the row number into the column number.
  _Pragma("GCC unroll 4") for (Index done = 1; done < kSide; done *= 2) {
    hn::Vec<decltype(d)> mixed[kSide];
    _Pragma("GCC unroll 8") for (Index k = 0; k < kSide / 2; ++k) {
      mixed[2 * k] = hn::InterleaveLower(d, rows[k], rows[k + kSide / 2]);
      mixed[2 * k + 1] = hn::InterleaveUpper(d, rows[k], rows[k + kSide / 2]);
    }
    _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) rows[k] = mixed[k];
  }
  _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) {
    hn::StoreU(hn::BitCast(bytes, rows[k]), bytes, lanes(to + to_rows[k]));
  }
#endif
}

// A last, incomplete square moves back to overlap its neighbour.
template <Index kElement, Index kSquares>
void transpose(const Move& move, const std::byte* from, std::byte* to) {
  constexpr Index kWidth = kBlock / kElement;
  constexpr Index kHeight = kWidth * kSquares;
  const Index* const from_rows = move.from_rows.data();
  const Index* const to_rows = move.to_rows.data();
  const Index height = std::ssize(move.from_rows);
  const Index width = std::ssize(move.to_rows);
  for_each_turn(move, from, to, [=](const std::byte* source, std::byte* target) HWY_ATTR {
    for (Index top = 0; top < height; top += kHeight) {
      const Index a = std::min(top, height - kHeight);
      Index rows[kHeight];  // A copy that the stores cannot alias, and so can stay in registers.
      std::copy_n(from_rows + a, kHeight, rows);
      for (Index left = 0; left < width; left += kWidth) {
        const Index b = std::min(left, width - kWidth);
        transpose_squares<kElement, kSquares>(source + b * kElement, rows, target + a * kElement,
                                              to_rows + b);
      }
    }
  });
}

template <Index kElement = kBlock>
MoveKernel transpose_kernel(const Move& move) {
  if constexpr (kElement > 1) {
    if (move.element < kElement) return transpose_kernel<kElement / 2>(move);
  }
  if constexpr (HWY_MAX_BYTES >= 2 * kBlock) {
    if (std::ssize(move.from_rows) * kElement >= 2 * kBlock) return transpose<kElement, 2>;
  }
  return transpose<kElement, 1>;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
