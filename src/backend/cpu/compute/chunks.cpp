#include "backend/cpu/compute/chunks.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// A multiple of this many elements fills whole cache lines and vectors of most types.
constexpr Index kRound = 32;
// Fewer lines stay in the cache until the following chunks have used them up.
constexpr Index kManyLines = 8;

}  // namespace

Chunks::Chunks(const Box& box, const Shape& chunk) : shapes_{chunk} {
  for (const AffineMap& map : box.maps) origins_.push_back(map.offset);
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    if (chunk[i] == box.sizes[i]) continue;
    Axis& axis = axes_.emplace_back(Axis{ceil_div(box.sizes[i], chunk[i]), 0, {}});
    count_ *= axis.count;
    for (const AffineMap& map : box.maps) axis.steps.push_back(map.strides[i] * chunk[i]);
    if (box.sizes[i] % chunk[i] == 0) continue;
    axis.ragged = shapes_.size();
    for (std::size_t s = 0; s < axis.ragged; ++s) {
      shapes_.emplace_back(Shape(shapes_[s]))[i] = box.sizes[i] % chunk[i];
    }
  }
}

Chunks::Cursor Chunks::at(Index number) const {
  Cursor cursor{origins_, 0, Indices(axes_.size(), 0)};
  for (std::size_t i = axes_.size(); i-- > 0 && number > 0; number /= axes_[i].count) {
    const Axis& axis = axes_[i];
    const Index index = cursor.index[i] = number % axis.count;
    if (index + 1 == axis.count) cursor.shape |= axis.ragged;
    for (std::size_t t = 0; t < axis.steps.size(); ++t) cursor.offsets[t] += index * axis.steps[t];
  }
  return cursor;
}

void widen_chunk(const Shape& sizes, const Axes& axes, Index elements, Shape& chunk) {
  Index run = 1;
  for (const Index axis : axes) {
    const Index room = std::max<Index>(elements / (product(chunk) / chunk[axis]), 1);
    if (sizes[axis] <= room + room / 4) {
      chunk[axis] = sizes[axis];
      run *= sizes[axis];
      continue;
    }
    Index width = ceil_div(sizes[axis], ceil_div(sizes[axis], room));
    const Index period = kRound / std::gcd(run, kRound);
    if (period <= width / 2) width = round_up(width, period);
    chunk[axis] = std::clamp(width, chunk[axis], sizes[axis]);
    return;
  }
}

bool reads_across(const Box& box, std::size_t map, const Shape& chunk) {
  Index lines = 1;
  bool stops_short = false;
  for (const Index axis : axes_by_stride(box, map)) {
    const Index stride = std::abs(box.maps[map].strides[axis]);
    stops_short |= chunk[axis] < box.sizes[axis] && chunk[axis] * stride < kCacheLine;
    if (stops_short)
      lines *= stride < kCacheLine ? ceil_div(chunk[axis] * stride, kCacheLine) : chunk[axis];
  }
  return stops_short && lines >= kManyLines;
}

}  // namespace plica::cpu
