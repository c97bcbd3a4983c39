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

#include "backend/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// Makes `kPicks` picks, which share their `kLoads` loads, for each of `turns`. Wider vectors serve
// two turns at once.
template <int kLoads, int kPicks>
HWY_INLINE void repeat_picks(const Pick* picks, const std::byte* from, std::byte* to,
                             std::span<const Turn> turns) {
#if HWY_TARGET == HWY_SCALAR
  for (const Turn turn : turns) {
    for (const Pick& pick : std::span(picks, kPicks)) {
      for (int k = 0; k < kLoads; ++k) {
        for (Index b = 0; b < kBlock; ++b) {
          if (pick.bytes[k][b] == Pick::kNothing) continue;
          to[turn.to + pick.to + b] = from[turn.from + pick.from[k] + pick.bytes[k][b]];
        }
      }
    }
  }
#else
  constexpr std::size_t kTurns = HWY_MAX_BYTES >= 2 * kBlock ? 2 : 1;
  const hn::FixedTag<std::uint8_t, kBlock * kTurns> d;
  hn::Vec<decltype(d)> shuffles[kPicks][kLoads];
  const std::byte* sources[kLoads];
  std::byte* targets[kPicks];
  for (int p = 0; p < kPicks; ++p) {
    targets[p] = to + picks[p].to;
    for (int k = 0; k < kLoads; ++k) shuffles[p][k] = hn::LoadDup128(d, picks[p].bytes[k].data());
  }
  for (int k = 0; k < kLoads; ++k) sources[k] = from + picks->from[k];
  const auto make = [&](Turn first, Turn second) HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<decltype(d)> made[kPicks];
    _Pragma("GCC unroll 16") for (int k = 0; k < kLoads; ++k) {
      const auto loaded = load_blocks(d, sources[k] + first.from, sources[k] + second.from);
      _Pragma("GCC unroll 4") for (int p = 0; p < kPicks; ++p) {
        const auto picked = hn::TableLookupBytesOr0(loaded, shuffles[p][k]);
        made[p] = k == 0 ? picked : hn::Or(made[p], picked);
      }
    }
    _Pragma("GCC unroll 4") for (int p = 0; p < kPicks; ++p) {
      store_blocks(made[p], d, targets[p] + first.to, targets[p] + second.to);
    }
  };
  const Turn* turn = turns.data();
  for (const Turn* const end = turn + turns.size() / kTurns * kTurns; turn != end; turn += kTurns) {
    make(turn[0], turn[kTurns - 1]);
  }
  if (turns.size() % kTurns != 0) make(*turn, *turn);
#endif
}

template <int kLoads = 1>
HWY_INLINE void run_pick(const Pick& pick, const std::byte* from, std::byte* to,
                         std::span<const Turn> turns) {
  if constexpr (kLoads < Pick::kMostLoads) {
    if (pick.loads > kLoads) return run_pick<kLoads + 1>(pick, from, to, turns);
  }
  repeat_picks<kLoads, 1>(&pick, from, to, turns);
}

template <int kBlocks>
void shared_shuffle(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  Lookahead ahead = flow.ahead;
  const std::size_t most = ahead.is_idle() ? move.turns.size() : kShuffleBatch / 2;
  for (std::span<const Turn> left = move.turns; !left.empty();) {
    const std::span<const Turn> batch = left.first(std::min(left.size(), most));
    left = left.subspan(batch.size());
    repeat_picks<kBlocks, kBlocks>(move.picks.data(), from, to, batch);
    ahead.progress(std::ssize(batch) * move.cell_bytes);
  }
  flow.ahead = ahead;
}

inline void shuffle(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  Lookahead ahead = flow.ahead;
  const Index bytes = move.cell_bytes / std::ssize(move.picks);
  for (std::span<const Turn> left = move.turns; !left.empty();) {
    const std::span<const Turn> batch = left.first(std::min(left.size(), kShuffleBatch));
    left = left.subspan(batch.size());
    for (const Pick& pick : move.picks) {
      run_pick(pick, from, to, batch);
      ahead.progress(std::ssize(batch) * bytes);
    }
  }
  flow.ahead = ahead;
}

template <int kBlocks = Pick::kMostShared>
MoveKernel shuffle_kernel(const Move& move) {
  if (!move.shares_loads) return shuffle;
  if constexpr (kBlocks > 1) {
    if (move.picks.size() < kBlocks) return shuffle_kernel<kBlocks - 1>(move);
  }
  return shared_shuffle<kBlocks>;
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
