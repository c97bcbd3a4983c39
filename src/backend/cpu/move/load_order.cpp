#include "backend/cpu/move/load_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "backend/cpu/kernels.h"
#include "base/checked.h"

namespace plica::cpu {
namespace {

// Leaves out the lines that it remembers.
class LineList {
 public:
  LineList() { recent_.fill(std::numeric_limits<Index>::min()); }

  void add(Index first, Index bytes) {
    for (Index at = 0; at < bytes; at += kCacheLine) add_line(first + at);
    add_line(first + bytes - 1);
  }

  std::vector<Index> lines;

 private:
  static constexpr Index kRemembered = 1021;  // A prime, as strides are often powers of two.

  void add_line(Index offset) {
    const Index line = floor_div(offset, kCacheLine);
    if (std::exchange(recent_[floor_mod(line, kRemembered)], line) != line) lines.push_back(offset);
  }

  std::array<Index, kRemembered> recent_;
};

void add_transpose(const Move& move, Index cell, LineList& list) {
  const Index height = (transposes_whole_lines(move) ? kCacheLine : 2 * kBlock) / move.element;
  const Index rows = std::ssize(move.from_rows);
  const Index bytes = std::ssize(move.to_rows) * move.element;
  const Index panel = move.panel * move.element;
  for (Index first = 0; first < bytes; first += panel)
    for (Index top = 0; top < rows; top += height) {
      for (Index left = first; left < std::min(bytes, first + panel); left += kCacheLine) {
        for (Index row = top; row < std::min(top + height, rows); ++row)
          list.add(cell + move.from_rows[row] + left, std::min(kCacheLine, bytes - left));
      }
    }
}

void add_cell(const Move& move, Index cell, LineList& list) {
  switch (move.family) {
    case Family::kTranspose:
      return add_transpose(move, cell, list);
    case Family::kButterfly:
      for (const Index row : move.from_rows)
        list.add(cell + row, std::bit_width(move.butterfly.loaded));
      return;
    case Family::kShuffle:
      for (const ShuffleMask& mask : move.masks) {
        for (int k = 0; k < mask.loads; ++k) list.add(cell + mask.from[k], kBlock);
      }
      return;
    case Family::kStepped:
      for (Index i = 0; i < move.cell_bytes / move.element; ++i) list.add(cell + i * move.step, 1);
      return;
    case Family::kRows:
    case Family::kStream:
    case Family::kFill:
      return list.add(cell, move.element);
  }
}

}  // namespace

std::vector<Index> lines_in_load_order(const Move& move) {
  LineList block;
  for (const Offsets cell : move.offset_table) add_cell(move, move.start.from + cell.from, block);
  std::vector<Index> lines = std::move(block.lines);
  for (std::size_t depth = move.loops.size(); depth-- > 0;)
    repeat_over(move.loops[depth], lines, &Offsets::from);
  return lines;
}

}  // namespace plica::cpu
