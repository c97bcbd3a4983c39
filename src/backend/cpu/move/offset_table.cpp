// Orders the cells of a move. An offset table takes the place of its inner loops, so that short
// loops cost no more than long ones, and covers a block whose cache lines all get used up.
#include <algorithm>

#include "backend/cpu/move/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// The table, and the block that it covers, stay in the first-level cache.
constexpr Index kLongestTable = 512;
constexpr Index kLargestBlock = 16384;

// Covers `count` items, `width` at a time.
Loop loop_over(const Box& box, std::size_t axis, Index count, Index width) {
  const Index from = box.maps[kFrom].strides[axis];
  const Index to = box.maps[kTo].strides[axis];
  return {ceil_div(count, width),
          {from * width, to * width},
          {(count - width) * from, (count - width) * to}};
}

Index cells_in(const Shape& block, const Shape& cell) {
  Index cells = 1;
  for (std::size_t i = 0; i < block.size(); ++i) cells *= ceil_div(block[i], cell[i]);
  return cells;
}

// The least whole number of cells, of at least `wanted` items, that covers `size` in as many
// blocks with little overlap.
Index even_width(Index wanted, Index cell, Index size) {
  const Index cells = ceil_div(size, cell);
  for (Index width = ceil_div(wanted, cell); 2 * width <= cells; ++width) {
    if ((round_up(cells, width) - cells) * 16 <= cells) return width * cell;
  }
  return size;
}

// Lengthens the runs on both sides in step.
Shape block_of(const Box& box, const Shape& cell, Index element) {
  Shape block = cell;
  const Axes sides[] = {axes_by_stride(box, kTo), axes_by_stride(box, kFrom)};
  for (Index bytes = 2 * element; bytes <= kLargestBlock; bytes *= 2) {
    for (const Axes& axes : sides) {
      Shape wider = block;
      Index run = element;
      for (const Index axis : axes) {
        if (run * wider[axis] < bytes) {
          wider[axis] = even_width(ceil_div(bytes, run), cell[axis], box.sizes[axis]);
        }
        run *= wider[axis];
        if (run >= bytes) break;
      }
      if (cells_in(wider, cell) <= kLongestTable && product(wider) * element <= kLargestBlock) {
        block = wider;
      }
    }
  }
  return block;
}

}  // namespace

void add_axis(std::vector<Index>& offsets, Index size, Index stride) {
  const std::size_t inner = offsets.size();
  offsets.reserve(inner * size);
  for (Index i = 1; i < size; ++i) {
    for (std::size_t j = 0; j < inner; ++j) offsets.push_back(offsets[j] + i * stride);
  }
}

Move move_over(Family family, const Box& box, const Shape& cell, Index element) {
  Move move;
  move.family = family;
  move.element = element;
  move.cell_bytes = product(cell) * element;
  move.start = {box.maps[kFrom].offset, box.maps[kTo].offset};
  // A streamed row is not written twice, as blocks that overlap would have it.
  const Shape block = family == Family::kStream ? box.sizes : block_of(box, cell, element);
  move.offset_table.reserve(cells_in(block, cell));
  move.offset_table.emplace_back();
  for (std::size_t i = box.sizes.size(); i-- > 0;) {
    repeat_over(loop_over(box, i, block[i], cell[i]), move.offset_table);
    if (block[i] == box.sizes[i]) continue;
    move.loops.insert(move.loops.begin(), loop_over(box, i, box.sizes[i], block[i]));
  }
  return move;
}

}  // namespace plica::cpu
