// Finds the smallest cell of a box that is a block wide on both sides, and works out byte by byte
// where each block of its output comes from. The kernel repeats that cell over the box.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "backend/cpu/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Building the tables costs tens of nanoseconds a byte of the cell, so it must be small and repeat.
constexpr Index kLargestCell = 1024;
constexpr Index kFewestCells = 4;
// A load may pass over a gap between two wanted bytes if it is too short to hold an unmapped page.
constexpr Index kLongestGap = 64;

struct Byte {
  Index to;
  Index from;
};

// Widens the cell until it writes runs of a block or more: whole blocks, if the box is long enough.
bool widen_output(const Box& box, Index element, Shape& widths) {
  Index run = element;
  for (std::size_t i = box.sizes.size(); i-- > 0 && box.tracks[kTo].strides[i] == run;) {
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
    const Index stride = std::abs(box.tracks[kFrom].strides[axis]);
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
      first.to += index[i] * box.tracks[kTo].strides[i];
      first.from += index[i] * box.tracks[kFrom].strides[i];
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

std::optional<Pick> pick_block(const Byte* first, const std::vector<Index>& ends) {
  std::array<Byte, kBlock> wanted;
  std::copy_n(first, kBlock, wanted.begin());
  std::ranges::sort(wanted, {}, &Byte::from);
  Pick pick{};
  pick.to = first->to;
  for (const Byte& byte : wanted) {
    if (pick.loads == 0 || byte.from >= pick.from[pick.loads - 1] + kBlock) {
      if (pick.loads == Pick::kMostLoads) return std::nullopt;
      pick.from[pick.loads] =
          std::min(byte.from, *std::ranges::upper_bound(ends, byte.from) - kBlock);
      pick.bytes[pick.loads++].fill(Pick::kNothing);
    }
    pick.bytes[pick.loads - 1][byte.to - pick.to] =
        static_cast<std::uint8_t>(byte.from - pick.from[pick.loads - 1]);
  }
  return pick;
}

const char* purpose_of(const Box& box, Index element) {
  const Index stride = box.tracks[kFrom].strides.back();
  const bool short_axis = box.sizes.back() * element <= 2 * kBlock;
  if (stride == -element) return "reversal";
  if (stride == 0) return "broadcast";
  if (std::abs(stride) <= kLongestGap && !short_axis) return "de-interleave";
  return short_axis ? "interleave" : "transpose";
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
  Move move = move_over(Family::kShuffle, box, widths);
  Index loads = 0;
  for (Index begin = 0, end = 0; begin < std::ssize(bytes); begin = end) {
    while (end < std::ssize(bytes) && bytes[end].to - bytes[begin].to == end - begin) ++end;
    // Interleaved destination axes can break a run short.
    if (end - begin < kBlock) return std::nullopt;
    for (Index at = begin; at < end; at += kBlock) {
      const std::optional<Pick> pick = pick_block(&bytes[std::min(at, end - kBlock)], ends);
      if (!pick) return std::nullopt;
      move.picks.push_back(*pick);
      loads += pick->loads;
    }
  }
  // Without shuffles an element takes one load, or two if its size is odd.
  const Index plain_loads =
      std::has_single_bit(static_cast<std::uint64_t>(element)) ? cell : 2 * cell;
  if (loads > plain_loads) return std::nullopt;
  move.purpose = purpose_of(box, element);
  return move;
}

}  // namespace plica::cpu
