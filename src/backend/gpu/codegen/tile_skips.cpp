// Local memory has 32 banks of 4 bytes, and work-items that meet in one are served one after
// another. This counts those cycles for the first 32 work-items, under each of a few ways to pad a
// tile.
#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "backend/gpu/codegen/tile_walk.h"
#include "base/checked.h"

namespace plica::gpu {
namespace {

constexpr Index kBanks = 32;
constexpr Index kBankBytes = 4;
constexpr Index kAllBanksBytes = kBanks * kBankBytes;

// For one access of `bytes` by each work-item. Wider ones are served fewer at a time.
Index cycles_for(std::span<const Index> dense, Index bytes, Skips skips) {
  const Index unit = std::max(bytes, kBankBytes);
  const Index together = kAllBanksBytes / unit;
  Index cycles = 0;
  for (Index first = 0; first < std::ssize(dense); first += together) {
    std::array<Index, kBanks> units{};
    std::array<Index, kBanks> crowds{};
    const Index count = std::min(together, std::ssize(dense) - first);
    for (Index i = 0; i < count; ++i) {
      units[i] = skips.place(dense[first + i]) / unit;
      if (std::find(units.begin(), units.begin() + i, units[i]) == units.begin() + i) {
        ++crowds[units[i] % together];
      }
    }
    cycles += std::ranges::max(crowds);
  }
  return cycles;
}

}  // namespace

Index Skips::place(Index dense) const { return dense + floor_div(dense, period) * gap; }

Index Skips::piece(Index word) const { return gap == 0 ? word : std::min(word, gap); }

Skips choose_skips(const Walk& staged, const Walk& written) {
  std::vector<Index> stored;
  stored.reserve(kBanks);
  for (Index item = 0; item < std::min(kBanks, staged.items); ++item)
    stored.push_back(item * staged.word);
  std::vector<std::vector<Index>> loaded(std::min<Index>(written.per_word(), 4));
  for (Index k = 0; k < std::ssize(loaded); ++k) {
    for (Index item = 0; item < std::min(kBanks, written.items); ++item) {
      loaded[k].push_back(staged.dense(written.coordinates(item * written.per_word() + k)));
    }
  }
  const auto cost_of = [&](Skips skips) {
    const Index piece = skips.piece(staged.word);
    Index loads = 0;
    for (const std::vector<Index>& each : loaded) loads += cycles_for(each, staged.itemsize, skips);
    return cycles_for(stored, piece, skips) * (staged.word / piece) *
               std::ssize(staged.iterations) * staged.items +
           loads * (written.per_word() / std::ssize(loaded)) * std::ssize(written.iterations) *
               written.items;
  };

  const Index bytes = staged.size * staged.itemsize;
  Skips best{bytes, 0};
  Index least = cost_of(best);
  std::vector<Index> tried;
  for (const Index axis : staged.axes) {
    for (Index period = std::lcm(staged.pitches[axis] * staged.itemsize, kWidestWord);
         period < bytes; period *= 2) {
      if (period < kAllBanksBytes || std::ranges::count(tried, period) > 0) continue;
      tried.push_back(period);
      for (Index gap = std::max(kBankBytes, staged.itemsize); gap <= kWidestWord; gap *= 2) {
        // Among equals, long periods spare work-items a test.
        if (const Index cost = cost_of({period, gap});
            cost < least || (cost == least && period > best.period)) {
          best = {period, gap};
          least = cost;
        }
      }
    }
  }
  return best;
}

}  // namespace plica::gpu
