// Kernels that write one run after another: copies and fills.
#if defined(PLICA_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_ROWS_INL_H_
#undef PLICA_ROWS_INL_H_
#else
#define PLICA_ROWS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backend/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A line that a streamed row shares is fetched this many rows before it is written.
inline constexpr Index kSharedLineLead = 8;

HWY_INLINE const std::uint8_t* lanes(const std::byte* bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes);
}
HWY_INLINE std::uint8_t* lanes(std::byte* bytes) { return reinterpret_cast<std::uint8_t*>(bytes); }

#if HWY_TARGET != HWY_SCALAR
// The block at `first`, and beside it the one at `second` if the vector has room for two.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag d, const std::byte* first, const std::byte* second) {
  const hn::Full128<std::uint8_t> block;
  if constexpr (hn::MaxLanes(d) == kBlock) {
    return hn::LoadU(d, lanes(first));
  } else {
    return hn::Combine(d, hn::LoadU(block, lanes(second)), hn::LoadU(block, lanes(first)));
  }
}

template <class Tag>
HWY_INLINE void store_blocks(hn::Vec<Tag> blocks, Tag d, std::byte* first, std::byte* second) {
  const hn::Full128<std::uint8_t> block;
  if constexpr (hn::MaxLanes(d) == kBlock) {
    hn::StoreU(blocks, d, lanes(first));
  } else {
    hn::StoreU(hn::LowerHalf(blocks), block, lanes(first));
    hn::StoreU(hn::UpperHalf(block, blocks), block, lanes(second));
  }
}
#endif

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

// Copies fewer than `2 * kBytes`.
template <Index kBytes = kCacheLine / 2>
HWY_INLINE void copy_short(const std::byte* from, std::byte* to, Index bytes) {
  if (bytes >= kBytes) return copy_at_least<kBytes>(from, to, bytes);
  if constexpr (kBytes > 1) copy_short<kBytes / 2>(from, to, bytes);
}

// Calls `body(from, to)` for each cell, and reports progress about once in `kReportBytes`.
template <class Body>
HWY_INLINE void for_each_cell(const Move& move, const std::byte* from, std::byte* to, Flow& flow,
                              Index bytes, Body body) {
  const Index batch = bytes < kReportBytes ? kReportBytes / bytes : 1;
  const Offsets* const end = move.offset_table.data() + move.offset_table.size();
  for (const Offsets* cell = move.offset_table.data(); cell != end;) {
    const Index count = std::min(batch, end - cell);
    _Pragma("GCC unroll 4") for (const Offsets* const stop = cell + count; cell != stop; ++cell) {
      body(from + cell->from, to + cell->to);
    }
    flow.progress(count * bytes);
  }
}

template <Index kBytes>
void exact_rows(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  for_each_cell(move, from, to, flow, kBytes,
                [](const std::byte* source, std::byte* target)
                    HWY_ATTR { copy_bytes<kBytes>(source, target); });
}

template <Index kBytes>
void longer_rows(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const Index bytes = move.element;
  for_each_cell(move, from, to, flow, bytes,
                [bytes](const std::byte* source, std::byte* target)
                    HWY_ATTR { copy_at_least<kBytes>(source, target, bytes); });
}

template <Index kBytes = kCacheLine>
MoveKernel rows_kernel(Index element) {
  if constexpr (kBytes > 1) {
    if (element < kBytes) return rows_kernel<kBytes / 2>(element);
    if (element > kBytes) return longer_rows<kBytes>;
  }
  return exact_rows<kBytes>;
}

template <Index kBytes>
void stepped(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const Index step = move.step;
  const Index bytes = move.cell_bytes;
  for_each_cell(
      move, from, to, flow, bytes, [=](const std::byte* source, std::byte* target) HWY_ATTR {
#if HWY_TARGET != HWY_SCALAR
        if constexpr (kBytes < kBlock) {
          const hn::ScalableTag<std::uint8_t> all;
          const hn::Repartition<hwy::UnsignedFromSize<kBytes>, decltype(all)> d;
          constexpr Index kWhole = hn::MaxLanes(all);
          const auto at = [&](Index offset) HWY_ATTR {
            return hn::BitCast(d, hn::LoadU(all, lanes(source + offset)));
          };
          if (step == 2 * kBytes && bytes > kWhole) {
            for (Index done = 0; done + kWhole < bytes; done += kWhole)
              hn::StoreU(hn::BitCast(all, hn::ConcatEven(d, at(2 * done + kWhole), at(2 * done))),
                         all, lanes(target + done));
            // The last vector is read one element early, so that it ends with one that is needed.
            const Index last = 2 * (bytes - kWhole) - kBytes;
            return hn::StoreU(hn::BitCast(all, hn::ConcatOdd(d, at(last + kWhole), at(last))), all,
                              lanes(target + bytes - kWhole));
          }
        }
#endif
        const Index count = bytes / kBytes;
        _Pragma("GCC unroll 8") for (Index i = 0; i < count; ++i)
            std::memcpy(target + i * kBytes, source + i * step, kBytes);
      });
}

HWY_INLINE Index place_in_line(const std::byte* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kCacheLine);
}

HWY_INLINE void stream_line(const std::byte* from, std::byte* to) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t k = 0; k < kCacheLine; k += hn::Lanes(d))
    hn::Stream(hn::LoadU(d, lanes(from + k)), d, lanes(to + k));
}

// A line that a row shares with other memory gets plain stores, which cost as much as reading it
// and hold up the streaming stores behind them.
template <class Report>
HWY_INLINE void stream_some(Drain::Rows& rows, Index lines, Report report) {
  const std::byte* const from = rows.from;
  std::byte* const to = rows.to;
  std::byte* const heir = rows.heir;
  const bool takes_over = rows.takes_over;
  const Index bytes = rows.bytes;
  const Offsets* cell = rows.left.data();
  const Offsets* const end = cell + rows.left.size();
  Index i = rows.done;
  for (; cell != end && lines > 0; ++cell, i = 0) {
    const std::byte* const source = from + cell->from;
    std::byte* const target = to + cell->to;
    if (i == 0) {
      if (end - cell > kSharedLineLead) {
        const std::byte* const later = to + cell[kSharedLineLead].to;
        if (!takes_over && place_in_line(later) != 0) __builtin_prefetch(later, 1);
        if (!heir && place_in_line(later + bytes) != 0) __builtin_prefetch(later + bytes, 1);
      }
      i = -place_in_line(target);
      if (i < 0 && !takes_over) {
        i = std::min(i + kCacheLine, bytes);
        copy_short(source, target, i);
        --lines;
      }
    }
    const Index count = std::min((bytes - i) / kCacheLine, lines);
    for (const Index stop = i + count * kCacheLine; i < stop; i += kCacheLine) {
      stream_line(source + i, target + i);
      report();
    }
    lines -= count;
    if (i + kCacheLine <= bytes) break;
    if (i == bytes) continue;
    if (heir != nullptr) {
      copy_bytes<kCacheLine>(source + bytes - kCacheLine, heir + cell->from - kCacheLine);
    } else {
      copy_short(source + i, target + i, bytes - i);
    }
  }
  rows.left = {cell, end};
  rows.done = i;
}

inline void drain_rows(Drain::Rows& rows, Index lines) {
  stream_some(rows, lines, [] {});
}

inline void stream_rows(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  Lookahead ahead = flow.ahead;
  Lookahead second = flow.second;
  Drain::Rows rows{move.offset_table, from, to, move.element};
  stream_some(rows, std::numeric_limits<Index>::max(), [&] {
    ahead.progress(kCacheLine);
    second.progress(kCacheLine);
  });
  flow.ahead = ahead;
  flow.second = second;
}

template <Index kElement>
void fill(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const Index length = move.cell_bytes;
  for_each_cell(move, from, to, flow, length,
                [length](const std::byte* source, std::byte* target) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
                  for (Index i = 0; i < length; i += kElement)
                    copy_bytes<kElement>(source, target + i);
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
      if (length < kBlock) {
        HWY_ALIGN std::byte cell[HWY_MAX_BYTES];
        hn::Store(pattern, d, lanes(cell));
        return copy_short<kBlock / 2>(cell, target, length);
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
