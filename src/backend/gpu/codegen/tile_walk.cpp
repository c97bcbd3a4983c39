#include "backend/gpu/codegen/tile_walk.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backend/gpu/codegen/families.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

// An iteration that ends within a sector of memory shares it with the next, which costs about a
// tenth.
constexpr Index kWholeSector = 32;

}  // namespace

bool is_whole(const Box& box, const Shape& tile, Index axis) {
  return box.sizes[axis] <= kShortAxis && tile[axis] == box.sizes[axis];
}

Walk::Walk(const Work& work, const Shape& tile, std::size_t of_map, Index widest)
    : map(of_map),
      itemsize(work.itemsize(map)),
      sizes(tile),
      pitches(tile.size(), 0),
      reach(tile.size(), 1),
      batch(tile) {
  const Box& box = work.box;
  Strides others = box.maps[map].strides;
  for (const Index stride : others) backwards.push_back(stride < 0);
  Index start = 0;
  Index overhang = 0;
  for (const Index axis : axes_by_stride(box, map)) {
    if (tile[axis] == 1) continue;
    const Index stride = std::abs(others[axis]);
    if (backwards[axis]) start -= (tile[axis] - 1) * stride;
    if (run == size && stride == run * itemsize &&
        (axes.empty() || is_whole(box, tile, axes.back()))) {
      run *= tile[axis];
      overhang = box.sizes[axis] * stride;
      others[axis] = 0;
    }
    axes.push_back(axis);
    pitches[axis] = size;
    size *= tile[axis];
  }
  origin = box.maps[map].offset + start;
  word = work.word(map, alignment(widest, {run * itemsize, overhang}), start, others);
  while (!deal_out(work.setting.group_size())) word /= 2;
}

// How much of an axis one iteration of the group takes, or 0 if no chunk ends between two words.
Index Walk::chunk_of(Index axis, Index group_size) const {
  const Index pitch = pitches[axis];
  const Index most = group_size * per_word() / pitch;
  if (sizes[axis] <= most) return sizes[axis];
  if (pitch * sizes[axis] % per_word() != 0) return 0;
  Index chunk = 0;
  Index least = std::numeric_limits<Index>::max();
  for (Index tried = 1; tried <= most; ++tried) {
    if (pitch * tried % per_word() != 0) continue;
    const bool splits = pitch < run && pitch * tried * itemsize % kWholeSector != 0;
    const Index cost = ceil_div(sizes[axis], tried) * (splits ? 11 : 10);
    if (cost < least) chunk = tried;
    least = std::min(least, cost);
  }
  return chunk;
}

// The first words cover the fastest axes, and a chunk of the next. Returns whether a chunk can end
// between two words.
bool Walk::deal_out(Index group_size) {
  Shape counts = sizes;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (pitches[axis] == 0) counts[axis] = 1;
  }
  for (const Index axis : axes) {
    const Index chunk = chunk_of(axis, group_size);
    if (chunk == 0) return false;
    reach[axis] = chunk;
    counts[axis] = ceil_div(sizes[axis], chunk);
    if (chunk < sizes[axis]) break;
  }
  items = product(reach) / per_word();
  for (Index iteration = 0; iteration < product(counts); ++iteration) {
    Indices& added = iterations.emplace_back(sizes.size(), 0);
    Index rest = iteration;
    for (const Index axis : axes) {
      added[axis] = rest % counts[axis] * reach[axis];
      rest /= counts[axis];
    }
  }
  return true;
}

void Walk::limit_batch(Index most) {
  for (const Index axis : axes) {
    const Index count = ceil_div(sizes[axis], reach[axis]);
    const Index taken = ceil_div(count, ceil_div(count, most));
    batch[axis] = taken * reach[axis];
    most /= taken;
    std::erase_if(iterations, [&](const Indices& each) { return each[axis] >= batch[axis]; });
  }
}

Indices Walk::coordinates(Index element) const {
  Indices result(sizes.size(), 0);
  for (const Index axis : axes) result[axis] = element / pitches[axis] % sizes[axis];
  return result;
}

Index Walk::dense(const Indices& index) const {
  Index elements = 0;
  for (const Index axis : axes) {
    elements += pitches[axis] * (backwards[axis] ? sizes[axis] - 1 - index[axis] : index[axis]);
  }
  return elements * itemsize;
}

}  // namespace plica::gpu
