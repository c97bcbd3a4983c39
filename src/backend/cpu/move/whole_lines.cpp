// Finds the moves that can bypass the cache as they are, with no staging buffer.
#include <algorithm>

#include "backend/cpu/kernels.h"
#include "backend/cpu/move/move.h"

namespace plica::cpu {

bool writes_whole_lines(const Move& move) {
  const auto starts_line = [](Index offset) { return offset % kCacheLine == 0; };
  const auto keeps_lines = [&](const Loop& loop) {
    return starts_line(loop.stride.to) && starts_line(loop.last.to);
  };
  if (!starts_line(move.start.to) || !std::ranges::all_of(move.loops, keeps_lines) ||
      !std::ranges::all_of(move.offset_table, starts_line, &Offsets::to)) {
    return false;
  }
  if (move.family == Family::kRows) return starts_line(move.element);
  if (move.family == Family::kButterfly)
    return ~move.butterfly.stored == 0 && std::ranges::all_of(move.to_rows, starts_line);
  return transposes_whole_lines(move) && starts_line(std::ssize(move.from_rows) * move.element) &&
         std::ranges::all_of(move.to_rows, starts_line);
}

// Lines that are streamed a large power of two apart meet in one bank of the memory, unless their
// neighbours follow soon. Otherwise it is faster to read whole rows.
Index panel_for(const Move& move) {
  constexpr Index kBankBytes = 4096;
  constexpr Index kCrowdedShare = 8;
  constexpr Index kPanel = 32;
  const auto in_one_bank =
      std::ranges::count(move.to_rows, 0, [](Index row) { return row % kBankBytes; });
  if (in_one_bank * kCrowdedShare < std::ssize(move.to_rows)) return move.panel;
  return std::max(kPanel, kCacheLine / move.element);
}

}  // namespace plica::cpu
