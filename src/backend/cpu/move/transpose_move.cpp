// Groups the axes that are contiguous on either side into the two sides of one matrix.
#include <bit>
#include <cstdlib>

#include "backend/cpu/kernels.h"
#include "backend/cpu/move/move_builders.h"
#include "base/checked.h"

namespace plica::cpu {
namespace {

// Of one step on one block, in instructions. The first was fitted on Zen 5.
constexpr double kLineSquareCost = 0.2;
constexpr double kSquareCost = 0.5;

// The axes that continue one another in the memory of one side, innermost first.
struct Group {
  Axes candidates;
  std::size_t taken = 0;
  Index count = 1;
};

}  // namespace

std::optional<Move> transpose_move(Box box, Index element) {
  Shape widths(box.sizes.size(), 1);
  std::array<Group, 2> groups = {Group{axes_by_stride(box, kTo)},
                                 Group{axes_by_stride(box, kFrom)}};
  const auto grow = [&](std::size_t side) {
    Group& group = groups[side];
    if (group.taken == group.candidates.size()) return false;
    const Index axis = group.candidates[group.taken];
    const Index stride = box.maps[side].strides[axis];
    if (widths[axis] > 1 || std::abs(stride) != group.count * element) return false;
    if (stride < 0) box.reverse(axis);
    widths[axis] = box.sizes[axis];
    group.count *= box.sizes[axis];
    ++group.taken;
    return true;
  };
  // An axis that both sides want goes to the shorter one.
  for (bool grown = true; grown;) {
    const std::size_t shorter = groups[kFrom].count < groups[kTo].count ? kFrom : kTo;
    grown = grow(shorter) || grow(1 - shorter);
  }
  for (const Group& group : groups) {
    if (group.taken == 0 || group.count * element < kBlock) return std::nullopt;
  }

  Move move = move_over(Family::kTranspose, box, widths, element);
  for (const std::size_t side : {kTo, kFrom}) {
    std::vector<Index>& rows = side == kTo ? move.from_rows : move.to_rows;
    rows = {0};
    for (std::size_t i = 0; i < groups[side].taken; ++i) {
      const Index axis = groups[side].candidates[i];
      add_axis(rows, box.sizes[axis], box.maps[1 - side].strides[axis]);
    }
  }
  // Each block is loaded, shuffled once for each halving of the square, and stored. Where a side is
  // no multiple of the square, some are moved twice. Squares of whole lines take four at once.
  const bool has_lines = transposes_whole_lines(move);
  const Index side = (has_lines ? kCacheLine : kBlock) / element;
  const Index blocks =
      round_up(groups[kTo].count, side) * round_up(groups[kFrom].count, side) * element / kBlock;
  move.cell_cost =
      (has_lines ? kLineSquareCost : kSquareCost) *
      static_cast<double>(blocks * (5 + std::bit_width<std::uint64_t>(kBlock / element)));
  move.panel = groups[kFrom].count;
  move.purpose = groups[kTo].taken + groups[kFrom].taken > 2 ? "grouped transpose" : "transpose";
  return move;
}

}  // namespace plica::cpu
