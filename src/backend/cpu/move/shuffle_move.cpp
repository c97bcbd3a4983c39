// Finds the smallest cell of a box that is a block wide on both sides, and works out byte by byte
// where each block of its output comes from. The kernel repeats that cell over the box.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "backend/cpu/move/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Building the tables costs tens of nanoseconds a byte of the cell, so it must be small and repeat.
constexpr Index kLargestCell = 1024;
constexpr Index kFewestCells = 4;
// A load may pass over a gap between two wanted bytes if it is too short to hold an unmapped page.
constexpr Index kLongestGap = 64;

// Starting a batch of one mask, with its mispredicted branches, counted in instructions.
constexpr double kBatchCost = 64;

struct Byte {
  Index to;
  Index from;
};

// Widens the cell until it writes runs of a block or more: whole blocks, if the box is long enough.
bool widen_output(const Box& box, Index element, Shape& widths) {
  Index run = element;
  for (std::size_t i = box.sizes.size(); i-- > 0 && box.maps[kTo].strides[i] == run;) {
    if (run * box.sizes[i] >= kBlock) {
      const Index period = kBlock / std::gcd(run, kBlock);
      widths[i] = std::min(box.sizes[i], round_up(widths[i], period));
      return true;
    }
    widths[i] = box.sizes[i];
    run *= box.sizes[i];
  }
  return false;
}

// Widens the cell until each stretch of source that it reads spans a block.
bool widen_input(const Box& box, Index element, Shape& widths) {
  Index span = element;
  for (const Index axis : axes_by_stride(box, kFrom)) {
    const Index stride = std::abs(box.maps[kFrom].strides[axis]);
    if (stride - span > kLongestGap) return false;
    widths[axis] = std::clamp(ceil_div(kBlock - span, stride) + 1, widths[axis], box.sizes[axis]);
    span += (widths[axis] - 1) * stride;
    if (span >= kBlock) return true;
  }
  return false;
}

// In the order of the destination.
std::vector<Byte> bytes_of_cell(const Box& box, Index element, const Shape& widths) {
  std::vector<Byte> bytes;
  Indices index(widths.size(), 0);
  do {
    Byte first{0, 0};
    for (std::size_t i = 0; i < index.size(); ++i) {
      first.to += index[i] * box.maps[kTo].strides[i];
      first.from += index[i] * box.maps[kFrom].strides[i];
    }
    for (Index k = 0; k < element; ++k) bytes.push_back({first.to + k, first.from + k});
  } while (next_index(index, widths));
  return bytes;
}

// The ends of the stretches of source that may be loaded, ascending.
std::vector<Index> readable_ends(std::vector<Byte> bytes) {
  std::ranges::sort(bytes, {}, &Byte::from);
  std::vector<Index> ends;
  for (const Byte& byte : bytes) {
    if (ends.empty() || byte.from - ends.back() > kLongestGap) ends.emplace_back();
    ends.back() = byte.from + 1;
  }
  return ends;
}

// The starts of the fewest blocks that hold all of `wanted`, ascending.
Indices loads_for(std::vector<Byte> wanted, const std::vector<Index>& ends) {
  std::ranges::sort(wanted, {}, &Byte::from);
  Indices loads;
  for (const Byte& byte : wanted) {
    if (!loads.empty() && byte.from < loads.back() + kBlock) continue;
    loads.push_back(std::min(byte.from, *std::ranges::upper_bound(ends, byte.from) - kBlock));
  }
  return loads;
}

ShuffleMask mask_from(const Byte* first, const Indices& loads) {
  ShuffleMask mask{};
  mask.to = first->to;
  for (const Index load : loads) {
    mask.from[mask.loads] = load;
    mask.bytes[mask.loads++].fill(ShuffleMask::kNothing);
  }
  for (const Byte& byte : std::span(first, kBlock)) {
    const auto k = std::ranges::upper_bound(loads, byte.from) - loads.begin() - 1;
    mask.bytes[k][byte.to - mask.to] = static_cast<std::uint8_t>(byte.from - loads[k]);
  }
  return mask;
}

// Where in `bytes` the blocks of output start. None if interleaved axes break a run short.
std::optional<Indices> blocks_of(const std::vector<Byte>& bytes) {
  Indices starts;
  for (Index begin = 0, end = 0; begin < std::ssize(bytes); begin = end) {
    while (end < std::ssize(bytes) && bytes[end].to - bytes[begin].to == end - begin) ++end;
    if (end - begin < kBlock) return std::nullopt;
    for (Index at = begin; at < end; at += kBlock) starts.push_back(std::min(at, end - kBlock));
  }
  return starts;
}

}  // namespace

std::optional<Move> shuffle_move(const Box& box, Index element) {
  Shape widths(box.sizes.size(), 1);
  if (!widen_input(box, element, widths) || !widen_output(box, element, widths))
    return std::nullopt;
  const Index cell = product(widths);
  if (cell * element > kLargestCell || cell * kFewestCells > box.volume()) return std::nullopt;

  const std::vector<Byte> bytes = bytes_of_cell(box, element, widths);
  const std::vector<Index> ends = readable_ends(bytes);
  const std::optional<Indices> starts = blocks_of(bytes);
  if (!starts) return std::nullopt;
  const Indices shared = loads_for(bytes, ends);
  const auto masks = static_cast<double>(starts->size());

  Move move = move_over(Family::kShuffle, box, widths, element);
  move.shares_loads = starts->size() == shared.size() && shared.size() <= ShuffleMask::kMostShared;
  move.cell_cost = move.shares_loads ? 3 + masks * (2 + masks) : 0;
  const auto batch = static_cast<double>(std::min(move.offset_table.size(), kShuffleBatch));
  for (const Index start : *starts) {
    const Byte* const first = &bytes[start];
    const Indices loads = move.shares_loads ? shared : loads_for({first, first + kBlock}, ends);
    if (loads.size() > ShuffleMask::kMostLoads) return std::nullopt;
    move.masks.push_back(mask_from(first, loads));
    if (!move.shares_loads) move.cell_cost += 4 + 2.0 * std::ssize(loads) + kBatchCost / batch;
  }
  move.purpose = purpose_of(box, element);
  return move;
}

}  // namespace plica::cpu
