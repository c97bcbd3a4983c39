#include "backend/cpu/move.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend/cpu/move_builders.h"
#include "base/checked.h"

namespace plica::cpu {
namespace {

// A kernel's inner loop should have this many turns, or its start-up shows.
constexpr Index kShortLoop = 8;

bool fits_block_evenly(Index element) {
  return element <= kBlock && std::has_single_bit(static_cast<std::uint64_t>(element));
}

std::optional<Move> fill_move(const Box& box, Index element) {
  if (box.sizes.empty() || box.tracks[kFrom].strides.back() != 0 ||
      box.tracks[kTo].strides.back() != element || box.sizes.back() * element < kBlock) {
    return std::nullopt;
  }
  Shape widths(box.sizes.size(), 1);
  widths.back() = box.sizes.back();
  Move move = move_over(Family::kFill, box, widths);
  move.length = box.sizes.back() * element;
  return move;
}

std::optional<Move> vector_move(const Box& box, Index element) {
  if (fits_block_evenly(element)) {
    if (std::optional<Move> move = fill_move(box, element)) return move;
    if (std::optional<Move> move = transpose_move(box, element)) return move;
  }
  return element < kBlock ? shuffle_move(box, element) : std::nullopt;
}

}  // namespace

Loop Loop::over(Index count, Index from, Index to, Index width) {
  return {ceil_div(count, width), from * width, to * width, (count - width) * from,
          (count - width) * to};
}

Axes axes_by_stride(const Box& box, std::size_t track) {
  const Strides& strides = box.tracks[track].strides;
  Axes axes;
  for (std::size_t i = strides.size(); i-- > 0;) {
    if (strides[i] == 0 || box.sizes[i] == 1) continue;
    const auto longer = [&](Index axis) { return std::abs(strides[axis]) > std::abs(strides[i]); };
    axes.insert(std::ranges::find_if(axes, longer), static_cast<Index>(i));
  }
  return axes;
}

Move move_over(Family family, const Box& box, const Shape& widths) {
  Move move;
  move.family = family;
  move.from = box.tracks[kFrom].offset;
  move.to = box.tracks[kTo].offset;
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    if (widths[i] == box.sizes[i]) continue;
    move.outer.push_back(Loop::over(box.sizes[i], box.tracks[kFrom].strides[i],
                                    box.tracks[kTo].strides[i], widths[i]));
  }
  // The destination's order, except that a long loop goes inside a short one.
  for (Loop* loop : {&move.inner, &move.middle}) {
    if (move.outer.empty()) break;
    const Loop* chosen = &move.outer.back();
    for (std::size_t i = move.outer.size(); loop == &move.inner && i-- > 0;) {
      if (chosen->size < kShortLoop && move.outer[i].size > chosen->size) chosen = &move.outer[i];
    }
    *loop = *chosen;
    move.outer.erase(chosen);
  }
  return move;
}

Move prepare_move(Box box, Index itemsize, bool streaming) {
  box.order_by(kTo);
  box.fuse();
  Index element = itemsize;
  if (!box.sizes.empty() && box.tracks[kTo].strides.back() == element &&
      box.tracks[kFrom].strides.back() == element) {
    element *= box.sizes.back();
    box.erase(box.sizes.size() - 1);
  }
  std::optional<Move> move = vector_move(box, element);
  if (!move) {
    const Family family = streaming && element >= kCacheLine ? Family::kStream : Family::kRows;
    move = move_over(family, box, Shape(box.sizes.size(), 1));
  }
  move->element = element;
  return std::move(*move);
}

std::string describe(const Move& move) {
  switch (move.family) {
    case Family::kRows:
    case Family::kStream:
      return fmt::format("{} of {} B", move.element < kBlock ? "strided elements" : "rows",
                         move.element);
    case Family::kFill:
      return fmt::format("fill with {} B elements", move.element);
    case Family::kTranspose:
      return fmt::format("{} of {} x {} elements of {} B", move.purpose, move.from_rows.size(),
                         move.to_rows.size(), move.element);
    case Family::kShuffle:
      return fmt::format("{} of {} B elements, by byte shuffles", move.purpose, move.element);
  }
  return {};
}

}  // namespace plica::cpu
