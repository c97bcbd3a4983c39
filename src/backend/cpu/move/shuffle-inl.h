// The kernel that makes each block of output from a few shuffled blocks of input.
#if defined(PLICA_SHUFFLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_SHUFFLE_INL_H_
#undef PLICA_SHUFFLE_INL_H_
#else
#define PLICA_SHUFFLE_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <span>

#include "backend/cpu/move/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// Applies `kMasks` masks, which share their `kLoads` loads, at each of `table`. Wider vectors serve
// two cells at once.
template <int kLoads, int kMasks>
HWY_INLINE void apply_masks(const ShuffleMask* masks, const std::byte* from, std::byte* to,
                            std::span<const Offsets> table) {
#if HWY_TARGET == HWY_SCALAR
  for (const Offsets cell : table) {
    for (const ShuffleMask& mask : std::span(masks, kMasks)) {
      for (int k = 0; k < kLoads; ++k) {
        for (Index b = 0; b < kBlock; ++b) {
          if (mask.bytes[k][b] == ShuffleMask::kNothing) continue;
          to[cell.to + mask.to + b] = from[cell.from + mask.from[k] + mask.bytes[k][b]];
        }
      }
    }
  }
#else
  constexpr std::size_t kCells = HWY_MAX_BYTES >= 2 * kBlock ? 2 : 1;
  const hn::FixedTag<std::uint8_t, kBlock * kCells> d;
  hn::Vec<decltype(d)> shuffles[kMasks][kLoads];
  const std::byte* sources[kLoads];
  std::byte* targets[kMasks];
  for (int p = 0; p < kMasks; ++p) {
    targets[p] = to + masks[p].to;
    for (int k = 0; k < kLoads; ++k) shuffles[p][k] = hn::LoadDup128(d, masks[p].bytes[k].data());
  }
  for (int k = 0; k < kLoads; ++k) sources[k] = from + masks->from[k];
  const auto make = [&](Offsets first, Offsets second) HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<decltype(d)> made[kMasks];
    _Pragma("GCC unroll 16") for (int k = 0; k < kLoads; ++k) {
      const auto loaded = load_blocks(d, sources[k] + first.from, sources[k] + second.from);
      _Pragma("GCC unroll 4") for (int p = 0; p < kMasks; ++p) {
        const auto shuffled = hn::TableLookupBytesOr0(loaded, shuffles[p][k]);
        made[p] = k == 0 ? shuffled : hn::Or(made[p], shuffled);
      }
    }
    _Pragma("GCC unroll 4") for (int p = 0; p < kMasks; ++p) {
      store_blocks(made[p], d, targets[p] + first.to, targets[p] + second.to);
    }
  };
  const Offsets* cell = table.data();
  for (const Offsets* const end = cell + table.size() / kCells * kCells; cell != end;
       cell += kCells) {
    make(cell[0], cell[kCells - 1]);
  }
  if (table.size() % kCells != 0) make(*cell, *cell);
#endif
}

template <int kLoads = 1>
HWY_INLINE void apply_mask(const ShuffleMask& mask, const std::byte* from, std::byte* to,
                           std::span<const Offsets> table) {
  if constexpr (kLoads < ShuffleMask::kMostLoads) {
    if (mask.loads > kLoads) return apply_mask<kLoads + 1>(mask, from, to, table);
  }
  apply_masks<kLoads, 1>(&mask, from, to, table);
}

template <int kBlocks>
void shared_shuffle(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const std::size_t most = flow.ahead.is_idle() ? move.offset_table.size() : kShuffleBatch / 2;
  for (std::span<const Offsets> left = move.offset_table; !left.empty();) {
    const std::span<const Offsets> batch = left.first(std::min(left.size(), most));
    left = left.subspan(batch.size());
    apply_masks<kBlocks, kBlocks>(move.masks.data(), from, to, batch);
    flow.progress(std::ssize(batch) * move.cell_bytes);
  }
}

inline void shuffle(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const Index bytes = move.cell_bytes / std::ssize(move.masks);
  for (std::span<const Offsets> left = move.offset_table; !left.empty();) {
    const std::span<const Offsets> batch = left.first(std::min(left.size(), kShuffleBatch));
    left = left.subspan(batch.size());
    for (const ShuffleMask& mask : move.masks) {
      apply_mask(mask, from, to, batch);
      flow.progress(std::ssize(batch) * bytes);
    }
  }
}

template <int kBlocks = ShuffleMask::kMostShared>
MoveKernel shuffle_kernel(const Move& move) {
  if (!move.shares_loads) return shuffle;
  if constexpr (kBlocks > 1) {
    if (move.masks.size() < kBlocks) return shuffle_kernel<kBlocks - 1>(move);
  }
  return shared_shuffle<kBlocks>;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
