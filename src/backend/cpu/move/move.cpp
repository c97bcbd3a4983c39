#include "backend/cpu/move/move.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend/cpu/kernels.h"
#include "backend/cpu/move/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

bool fits_block_evenly(Index element) {
  return element <= kBlock && std::has_single_bit(static_cast<std::uint64_t>(element));
}

std::optional<Move> fill_move(const Box& box, Index element) {
  if (box.sizes.empty() || box.maps[kFrom].strides.back() != 0 ||
      box.maps[kTo].strides.back() != element) {
    return std::nullopt;
  }
  Shape widths(box.sizes.size(), 1);
  widths.back() = box.sizes.back();
  Move move = move_over(Family::kFill, box, widths, element);
  move.cell_cost = 10 + static_cast<double>(move.cell_bytes) / kBlock;
  return move;
}

// It leaves alone the sources that have elements between the steps, which others share loads for.
std::optional<Move> stepped_move(const Box& box, Index element) {
  constexpr Index kLongestCell = 1024;  // In bytes.
  constexpr Index kShortestCell = 128;
  if (box.sizes.empty() || box.maps[kTo].strides.back() != element ||
      box.sizes.back() * element < kShortestCell)
    return std::nullopt;
  const Index step = box.maps[kFrom].strides.back();
  if (step <= element || axes_by_stride(box, kFrom)[0] + 1 != std::ssize(box.sizes))
    return std::nullopt;
  Shape widths(box.sizes.size(), 1);
  widths.back() = ceil_div(box.sizes.back(), ceil_div(box.sizes.back() * element, kLongestCell));
  Move move = move_over(Family::kStepped, box, widths, element);
  move.step = step;
  const bool is_every_other = step == 2 * element && element < kBlock;
  move.cell_cost =
      16 + static_cast<double>(is_every_other ? move.cell_bytes / kBlock : 2 * widths.back());
  return move;
}

// A row takes its two offsets, and a load and a store, or two of each if its size is odd.
Move rows_move(const Box& box, Index element) {
  Move move = move_over(Family::kRows, box, Shape(box.sizes.size(), 1), element);
  move.cell_cost = (fits_block_evenly(element) ? 4 : 6) + static_cast<double>(element) / 8;
  return move;
}

// Orders and fuses the axes, and takes a contiguous inner run off the box as one wider element.
Index widest_element(Box& box, Index itemsize) {
  box.order_by(kTo);
  box.fuse();
  if (box.sizes.empty() || box.maps[kTo].strides.back() != itemsize ||
      box.maps[kFrom].strides.back() != itemsize) {
    return itemsize;
  }
  const Index element = itemsize * box.sizes.back();
  box.erase(box.sizes.size() - 1);
  return element;
}

}  // namespace

const char* purpose_of(const Box& box, Index element) {
  const Index stride = box.maps[kFrom].strides.back();
  const bool short_axis = box.sizes.back() * element <= 2 * kBlock;
  if (box.maps[kTo].strides.back() != element) return "scatter";
  if (stride == -element) return "reversal";
  if (stride == 0) return "broadcast";
  if (std::abs(stride) <= kCacheLine && !short_axis) return "de-interleave";
  return short_axis ? "interleave" : "transpose";
}

Move prepare_move(Box box, Index itemsize) {
  const Index element = widest_element(box, itemsize);
  Move best = rows_move(box, element);
  const auto consider = [&](std::optional<Move> move) {
    if (move && cost_per_byte(*move) < cost_per_byte(best)) best = std::move(*move);
  };
  if (fits_block_evenly(element)) {
    consider(transpose_move(box, element));
    consider(fill_move(box, element));
    consider(stepped_move(box, element));
  }
  if (has_butterflies()) {
    consider(butterfly_move(box, element, cost_per_byte(best)));
    return best;
  }
  // Shuffles take long to prepare, and seldom beat a whole block per store.
  const bool fast =
      best.family != Family::kRows && best.family != Family::kStepped && best.cell_bytes >= kBlock;
  if (element < kBlock && !fast) consider(shuffle_move(box, element));
  return best;
}

Move prepare_stream(Box box, Index itemsize) {
  const Index element = widest_element(box, itemsize);
  return move_over(Family::kStream, box, Shape(box.sizes.size(), 1), element);
}

Row row_of(const Shape& sizes, const Strides& strides, Index itemsize) {
  Row row{itemsize, sizes.size()};
  for (std::size_t& i = row.outer_axes;
       i > 0 && (sizes[i - 1] == 1 || strides[i - 1] == row.bytes);) {
    row.bytes *= sizes[--i];
  }
  return row;
}

Strides dense_strides(const Shape& sizes, Index itemsize) {
  Strides strides = contiguous_strides(sizes);
  for (Index& stride : strides) stride *= itemsize;
  return strides;
}

Move move_between(const Shape& sizes, const Strides& from, const Strides& to, Index itemsize) {
  return prepare_move({sizes, {{0, to}, {0, from}}}, itemsize);
}

bool is_dense(const Shape& sizes, const Strides& strides, Index itemsize) {
  return row_of(sizes, strides, itemsize).outer_axes == 0;
}

std::string describe(const Move& move) {
  switch (move.family) {
    case Family::kRows:
    case Family::kStream:
      return fmt::format("{} of {} B", move.element < kBlock ? "strided elements" : "rows",
                         move.element);
    case Family::kStepped:
      return fmt::format("elements of {} B, {} B apart", move.element, move.step);
    case Family::kFill:
      return fmt::format("fill with {} B elements", move.element);
    case Family::kTranspose:
      return fmt::format("{} of {} x {} elements of {} B", move.purpose, move.from_rows.size(),
                         move.to_rows.size(), move.element);
    case Family::kButterfly:
    case Family::kShuffle:
      return fmt::format("{} of {} B elements, by byte shuffles", move.purpose, move.element);
  }
  return {};
}

}  // namespace plica::cpu
