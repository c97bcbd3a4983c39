#include "layout/splitter.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "base/checked.h"

namespace plica {
namespace {

// The starting values for which `map` stays in `allowed` over the box, not counting the axis
// `ignored`. It may be empty.
Range room(const Box& box, const AffineMap& map, Range allowed,
           std::optional<std::size_t> ignored = std::nullopt) {
  for (std::size_t i = 0; i < box.sizes.size() && allowed.size() > 0; ++i) {
    if (i == ignored) continue;
    const Index reach = std::abs(map.strides[i]) * (box.sizes[i] - 1);
    if (reach >= allowed.size()) return {};
    if (map.strides[i] < 0) {
      allowed.begin += reach;
    } else {
      allowed.end -= reach;
    }
  }
  return allowed;
}

bool fits(const Box& box, const AffineMap& map, Range allowed) {
  return room(box, map, allowed).contains(map.offset);
}

AffineMap remainder_of(const Box& box, const AffineMap& map, Index divisor) {
  AffineMap remainder = box.constant(map.offset % divisor);
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    remainder.strides[i] = remainder_step(remainder.offset, map.strides[i], box.sizes[i], divisor);
  }
  return remainder;
}

Box pop(std::vector<Box>& work) {
  Box box = std::move(work.back());
  work.pop_back();
  return box;
}

}  // namespace

Index remainder_step(Index remainder, Index stride, Index count, Index divisor) {
  if (count == 1) return 0;
  const Index forward = floor_mod(stride, divisor);
  const Index backward = forward - divisor;
  // One step always stays within the divisor in one direction. More steps need the shorter one.
  if (count == 2 || forward == -backward) return remainder + backward < 0 ? forward : backward;
  return forward < -backward ? forward : backward;
}

Index steps_within(Index start, Index step, Index count, Range allowed) {
  if (step == 0) return count;
  const Index distance = step > 0 ? allowed.end - 1 - start : start - allowed.begin;
  return std::min(count, distance / std::abs(step) + 1);
}

Range between_edges(std::span<const Index> edges, Index value) {
  const auto above = std::ranges::upper_bound(edges, value);
  return {above == edges.begin() ? 0 : above[-1],
          above == edges.end() ? std::numeric_limits<Index>::max() : *above};
}

void Splitter::cut(Box box, std::size_t axis, Index count, std::vector<Box>& work) {
  --budget_;
  work.push_back(box.cut(axis, count));
  work.push_back(std::move(box));
}

// Cuts the axis with the longest step after the most indices that fit, or else after its first.
void Splitter::cut_to_fit(Box box, const AffineMap& map, Range allowed, std::vector<Box>& work) {
  const auto rank = [&](std::size_t i) {
    return std::pair(box.sizes[i] > 1 ? std::abs(map.strides[i]) : 0, box.sizes[i]);
  };
  std::size_t axis = 0;
  for (std::size_t i = 1; i < box.sizes.size(); ++i) {
    if (rank(i) > rank(axis)) axis = i;
  }
  const Range starts = room(box, map, allowed, axis);
  const Index count = starts.contains(map.offset)
                          ? steps_within(map.offset, map.strides[axis], box.sizes[axis], starts)
                          : 1;
  cut(std::move(box), axis, count, work);
}

// The remainder repeats along an axis. If the axis is longer than that period, this makes the
// repeats an axis of their own, along which the remainder is constant.
bool Splitter::factor_period(Box& box, const AffineMap& remainder, Index divisor,
                             std::vector<Box>& work) {
  const auto moving = std::ranges::count_if(remainder.strides, [](Index s) { return s != 0; });
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    const Index step = remainder.strides[i];
    const Index period = divisor / std::gcd(step, divisor);
    const Index size = box.sizes[i];
    if (step == 0 || size <= period) continue;
    const Index head = steps_within(remainder.offset, step, size, {0, divisor});
    if (moving == 1 && divisor % step == 0 && head < period) {
      cut(std::move(box), i, head, work);  // The rest starts on a whole period.
    } else if (size % period != 0) {
      cut(std::move(box), i, size - size % period, work);
    } else {
      box.factor(i, period);
      work.push_back(std::move(box));
    }
    return true;
  }
  return false;
}

std::vector<Box> Splitter::divide(Box box, std::size_t map, Index divisor) {
  std::vector<Box> pieces;
  std::vector<Box> work;
  work.push_back(std::move(box));
  while (!work.empty() && !exhausted()) {
    Box piece = pop(work);
    AffineMap remainder = remainder_of(piece, piece.maps[map], divisor);
    if (fits(piece, remainder, {0, divisor})) {
      AffineMap& quotient = piece.maps[map];
      quotient.offset /= divisor;
      for (std::size_t i = 0; i < piece.sizes.size(); ++i) {
        Index& stride = quotient.strides[i];
        stride = piece.sizes[i] > 1 ? (stride - remainder.strides[i]) / divisor : 0;
      }
      piece.maps.push_back(std::move(remainder));
      pieces.push_back(std::move(piece));
    } else if (!factor_period(piece, remainder, divisor, work)) {
      cut_to_fit(std::move(piece), remainder, {0, divisor}, work);
    }
  }
  return pieces;
}

std::vector<Box> Splitter::separate(Box box, std::size_t map, std::span<const Index> edges) {
  std::vector<Box> pieces;
  std::vector<Box> work;
  work.push_back(std::move(box));
  while (!work.empty() && !exhausted()) {
    Box piece = pop(work);
    AffineMap values = piece.maps[map];
    const Range allowed = between_edges(edges, values.offset);
    if (!fits(piece, values, allowed)) {
      cut_to_fit(std::move(piece), values, allowed, work);
      continue;
    }
    for (std::size_t i = 0; i < piece.sizes.size(); ++i) {
      if (piece.sizes[i] == 1) piece.maps[map].strides[i] = 0;  // So that scaling it is safe.
    }
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

void Splitter::read_through(Box box, std::size_t map, const Runs& view, std::vector<Box>& valid,
                            std::vector<Box>& padding) {
  if (view.all_padding) {
    padding.push_back(std::move(box));
    return;
  }
  // Three maps are borrowed: the position so far, the index of the runs still to do, and the
  // index along the current run.
  const std::size_t position = box.maps.size();
  const std::size_t outer = position + 1;
  const std::size_t along = position + 2;
  box.maps.reserve(along + 1);
  box.maps.push_back(box.constant(view.first));
  box.maps.push_back(box.maps[map]);

  std::vector<Box> pieces;
  pieces.push_back(std::move(box));
  for (const View::Axis& run : view.axes) {
    const std::array edges = {run.valid.begin, run.valid.end};
    for (Box& whole : std::exchange(pieces, {})) {
      for (Box& divided : divide(std::move(whole), outer, run.size)) {
        for (Box& piece : separate(std::move(divided), along, edges)) {
          const bool inside = run.valid.contains(piece.maps[along].offset);
          if (inside) piece.maps[position].add(piece.maps[along], run.valid.begin, run.stride);
          piece.maps.resize(inside ? along : position);
          (inside ? pieces : padding).push_back(std::move(piece));
        }
      }
    }
  }
  for (Box& piece : pieces) {
    piece.maps[map] = std::move(piece.maps[position]);
    piece.maps.resize(position);
    valid.push_back(std::move(piece));
  }
}

}  // namespace plica
