// The kernel that transposes squares of elements in registers.
#if defined(PLICA_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_TRANSPOSE_INL_H_
#undef PLICA_TRANSPOSE_INL_H_
#else
#define PLICA_TRANSPOSE_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backend/cpu/move/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// A strip is this many bytes of its source rows, or at the end up to twice as many. An odd number
// of lines in between spreads packed rows over the cache.
template <Index kElement>
inline constexpr Index kStripBytes = std::min<Index>(kElement, 4) * 192;

#if HWY_TARGET != HWY_SCALAR
// Vectors of bytes, as lanes that an interleave moves whole.
template <Index kElement, class Bytes>
using LanesOf = hn::Repartition<hwy::UnsignedFromSize<std::min<Index>(kElement, 8)>, Bytes>;

// Transposes the square in each block of these rows. Each perfect shuffle moves one bit of the row
// number into the column number.
template <Index kSide, class D>
HWY_INLINE void transpose_blocks(D d, hn::Vec<D>* rows) {
  _Pragma("GCC unroll 4") for (Index done = 1; done < kSide; done *= 2) {
    hn::Vec<D> mixed[kSide];
    _Pragma("GCC unroll 8") for (Index k = 0; k < kSide / 2; ++k) {
      mixed[2 * k] = hn::InterleaveLower(d, rows[k], rows[k + kSide / 2]);
      mixed[2 * k + 1] = hn::InterleaveUpper(d, rows[k], rows[k + kSide / 2]);
    }
    _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) rows[k] = mixed[k];
  }
}
#endif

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
  const hn::FixedTag<std::uint8_t, kBlock * kSquares> bytes;
  const LanesOf<kElement, decltype(bytes)> d;
  hn::Vec<decltype(d)> rows[kSide];
  _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) {
    rows[k] = hn::BitCast(
        d, load_blocks(bytes, from + from_rows[k], from + from_rows[(kSquares - 1) * kSide + k]));
  }
  transpose_blocks<kSide>(d, rows);
  _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) {
    hn::StoreU(hn::BitCast(bytes, rows[k]), bytes, lanes(to + to_rows[k]));
  }
#endif
}

// Transposes `kHeight` rows. A last, incomplete square moves back to overlap its neighbour.
template <Index kElement, Index kHeight>
HWY_INLINE void transpose_strip(const std::byte* from, const Index* from_rows, std::byte* to,
                                const Index* to_rows, Index width, Flow& flow) {
  constexpr Index kSide = kBlock / kElement;
  constexpr Index kSquares = HWY_MAX_BYTES >= 2 * kBlock && kHeight > kSide ? 2 : 1;
  const auto column = [&](Index b) HWY_ATTR __attribute__((always_inline)) {
    _Pragma("GCC unroll 4") for (Index a = 0; a < kHeight; a += kSide * kSquares) {
      transpose_squares<kElement, kSquares>(from + b * kElement, from_rows + a, to + a * kElement,
                                            to_rows + b);
    }
  };
  constexpr Index kBatch = std::max(kReportBytes / (kHeight * kElement), kSide);
  for (Index left = 0; left < width;) {
    const Index count = std::min(width - left, kBatch);
    for (const Index end = left + count; left < end; left += kSide) {
      column(kSide == 1 ? left : std::min(left, width - kSide));
    }
    flow.progress(count * kHeight * kElement);
  }
}

// Squares of bytes take a little of each of many rows. If those share the sets of the
// cache, each line would be fetched again and again, so the rows are first copied side by side.
template <Index kElement, Index kHeight>
HWY_INLINE void transpose_packed_strip(const std::byte* from, const Index* from_rows, std::byte* to,
                                       const Index* to_rows, Index width, Flow& flow) {
  constexpr Index kPitch = 2 * kStripBytes<kElement> + kCacheLine;
  HWY_ALIGN std::byte packed[kHeight * kPitch];
  Index rows[kHeight];
  for (Index k = 0; k < kHeight; ++k) {
    rows[k] = k * kPitch;
    copy_at_least<kCacheLine>(from + from_rows[k], packed + rows[k], width * kElement);
  }
  transpose_strip<kElement, kHeight>(packed, rows, to, to_rows, width, flow);
}

// The strips of a band write the same cache lines, and so run one right after the other.
template <Index kElement, Index kHeight, bool kPacks>
void transpose(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  constexpr Index kWidth = kStripBytes<kElement> / kElement;
  constexpr Index kBand = 2 * kCacheLine / kElement;
  const Index height = std::ssize(move.from_rows);
  const Index width = std::ssize(move.to_rows);
  const Index* const from_rows = move.from_rows.data();
  const Index* const to_rows = move.to_rows.data();
  const auto run_band = [&](Offsets cell, Range band, Range columns) HWY_ATTR {
    for (Index top = band.begin; top < band.end; top += kHeight) {
      const Index a = std::min(top, height - kHeight);
      Index rows[kHeight];  // A copy that the stores cannot alias, and so can stay in registers.
      std::copy_n(from_rows + a, kHeight, rows);
      (kPacks ? transpose_packed_strip<kElement, kHeight>
              : transpose_strip<kElement, kHeight>)(from + cell.from + columns.begin * kElement,
                                                    rows, to + cell.to + a * kElement,
                                                    to_rows + columns.begin, columns.size(), flow);
    }
  };
  for (const Offsets cell : move.offset_table) {
    for (Index top = 0; top < height; top += kBand) {
      for (Range columns; columns.end < width;) {
        columns = {columns.end, width - columns.end < 2 * kWidth ? width : columns.end + kWidth};
        run_band(cell, {top, std::min(top + kBand, height)}, columns);
      }
    }
  }
}

#if HWY_MAX_BYTES == 64
// Where a vector is a cache line, a square of those loads and stores each line once, and so does
// not mind rows that share the sets of the cache.
// A large one passes through the stack, and reports on the way.
template <Index kElement, bool kStreams, bool kIsLarge>
HWY_INLINE void transpose_line_square(const std::byte* from, const Index* from_rows, std::byte* to,
                                      const Index* to_rows, Flow& flow) {
  constexpr Index kSide = kBlock / kElement;
  const hn::ScalableTag<std::uint8_t> bytes;
  const LanesOf<kElement, decltype(bytes)> d;
  hn::Vec<decltype(d)> groups[4][kSide];
  const auto load_group = [&](Index g) HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<decltype(d)> rows[kSide];
    _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) {
      rows[k] = hn::BitCast(d, hn::LoadU(bytes, lanes(from + *from_rows++)));
    }
    transpose_blocks<kSide>(d, rows);
    _Pragma("GCC unroll 16") for (Index k = 0; k < kSide; ++k) groups[g][k] = rows[k];
  };
  // Block `j` of group `g` becomes block `g` of row `j * kSide + k`.
  const auto store_rows = [&](Index k) HWY_ATTR __attribute__((always_inline)) {
    const auto store = [&](auto line, Index row) HWY_ATTR {
      if constexpr (kStreams) {
        hn::Stream(hn::BitCast(bytes, line), bytes, lanes(to + to_rows[row]));
      } else {
        hn::StoreU(hn::BitCast(bytes, line), bytes, lanes(to + to_rows[row]));
      }
    };
    const auto store_two = [&](auto even, auto odd, Index row) HWY_ATTR {
      const hn::Repartition<std::uint64_t, decltype(bytes)> wide;
      const auto a = hn::BitCast(wide, even);
      const auto b = hn::BitCast(wide, odd);
      store(hn::OddEvenBlocks(hn::SwapAdjacentBlocks(b), a), row);
      store(hn::OddEvenBlocks(b, hn::SwapAdjacentBlocks(a)), row + kSide);
    };
    store_two(hn::ConcatLowerLower(d, groups[2][k], groups[0][k]),
              hn::ConcatLowerLower(d, groups[3][k], groups[1][k]), k);
    store_two(hn::ConcatUpperUpper(d, groups[2][k], groups[0][k]),
              hn::ConcatUpperUpper(d, groups[3][k], groups[1][k]), 2 * kSide + k);
  };
  if constexpr (kIsLarge) {
    _Pragma("GCC unroll 1") for (Index g = 0; g < 4; ++g) {
      load_group(g);
      flow.progress(kSide * kCacheLine / 2);
    }
    _Pragma("GCC unroll 1") for (Index k = 0; k < kSide; k += 4) {
      _Pragma("GCC unroll 4") for (Index i = 0; i < 4; ++i) store_rows(k + i);
      flow.progress(8 * kCacheLine);
    }
  } else {
    _Pragma("GCC unroll 4") for (Index g = 0; g < 4; ++g) load_group(g);
    _Pragma("GCC unroll 4") for (Index k = 0; k < kSide; ++k) store_rows(k);
    flow.progress(4 * kSide * kCacheLine);
  }
}

template <Index kElement, bool kStreams, bool kIsLarge = kElement == 1>
void transpose_lines(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  if constexpr (kElement == 2 && !kIsLarge) {
    if (flow.is_fetching()) return transpose_lines<kElement, kStreams, true>(move, from, to, flow);
  }
  constexpr Index kSide = kCacheLine / kElement;
  const Index height = std::ssize(move.from_rows);
  const Index width = std::ssize(move.to_rows);
  const Index* const from_rows = move.from_rows.data();
  const Index* const to_rows = move.to_rows.data();
  const Index panel = move.panel;
  for (const Offsets cell : move.offset_table) {
    for (Index first = 0; first < width; first += panel) {
      for (Index top = 0; top < height; top += kSide) {
        const Index a = std::min(top, height - kSide);
        for (Index left = first; left < std::min(first + panel, width); left += kSide) {
          const Index b = std::min(left, width - kSide);
          transpose_line_square<kElement, kStreams, kIsLarge>(
              from + cell.from + b * kElement, from_rows + a, to + cell.to + a * kElement,
              to_rows + b, flow);
        }
      }
    }
  }
}
#endif

inline bool has_line_squares(const Move& move) {
  return HWY_MAX_BYTES == kCacheLine && move.family == Family::kTranspose &&
         std::min(std::ssize(move.from_rows), std::ssize(move.to_rows)) * move.element >=
             kCacheLine;
}

template <Index kElement = kBlock>
MoveKernel transpose_kernel(const Move& move, [[maybe_unused]] bool streams) {
  if constexpr (kElement > 1) {
    if (move.element < kElement) return transpose_kernel<kElement / 2>(move, streams);
  }
#if HWY_MAX_BYTES == 64
  // Whole blocks need no shuffles, and are faster by themselves unless they stream.
  if (has_line_squares(move) && (streams || kElement < kBlock))
    return streams ? transpose_lines<kElement, true> : transpose_lines<kElement, false>;
#endif
  // Strips write whole lines of the destination if that takes few rows of the source.
  constexpr Index kSide = kBlock / kElement;
  const Index height = std::ssize(move.from_rows);
  if (height < 2 * kSide) return transpose<kElement, kSide, false>;
  if constexpr (kElement >= 8) {
    if (height >= 4 * kSide) return transpose<kElement, 4 * kSide, false>;
  } else if constexpr (kElement == 1) {
    if (std::ssize(move.to_rows) >= kCacheLine) return transpose<kElement, 2 * kSide, true>;
  }
  return transpose<kElement, 2 * kSide, false>;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
