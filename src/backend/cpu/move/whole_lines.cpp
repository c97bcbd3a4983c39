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
  return transposes_whole_lines(move) && starts_line(std::ssize(move.from_rows) * move.element) &&
         std::ranges::all_of(move.to_rows, starts_line);
}

}  // namespace plica::cpu
