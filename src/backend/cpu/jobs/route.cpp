#include "backend/cpu/jobs/route.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "backend/cpu/move/move.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Rows this long are streamed straight from the source: few of their cache lines are partial.
constexpr Index kDirectRowBytes = 4096;
// A program writes rows this long straight from its last register.
constexpr Index kComputedRowBytes = 1024;
// A destination with shorter rows has too few whole cache lines to be worth a staging buffer.
constexpr Index kStagedRowBytes = 256;
// Rows of scratch memory that lie a multiple of this apart would share too few sets of the cache.
constexpr Index kAliasingPitch = 256;
// Addresses this far apart fall into one set of a first-level cache, which holds about 8 lines.
constexpr Index kCacheWayBytes = 4096;
constexpr Index kCrowdedRows = 32;
// How much slower a move is that has to fetch its lines again and again.
constexpr double kEvictionFactor = 3;
// What a byte's trip through a buffer costs besides its moves, in instructions.
constexpr double kBufferCost = 0.1;
// The largest parts of a region speak for all.
constexpr std::size_t kJudgedParts = 8;

Index spread(Index pitch) { return pitch % kAliasingPitch == 0 ? pitch + kCacheLine : pitch; }

// Axes that go backwards in the source do so here too, because a transpose reverses them for free.
void add_packing_buffer(const Box& source, const Shape& tile, Index itemsize, Route& route) {
  Axes axes = axes_by_stride(source, 0);
  for (Index axis = std::ssize(tile); axis-- > 0;) {
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  AffineMap packed = source.constant(route.scratch_bytes);
  Index pitch = itemsize;
  for (const Index axis : axes) {
    if (tile[axis] > 1) pitch = spread(pitch);
    const bool backward = source.maps[0].strides[axis] < 0;
    packed.strides[axis] = backward ? -pitch : pitch;
    if (backward) packed.offset += (tile[axis] - 1) * pitch;
    pitch *= tile[axis];
  }
  route.scratch_bytes += round_up(pitch, kCacheLine);
  route.buffers.insert(route.buffers.begin(), packed);
  route.is_packed = true;
}

// The staging buffer has a row for each row of the destination, and a spare line before each.
void add_staging_buffer(const plan::Region& region, const Shape& tile, Index itemsize,
                        Route& route) {
  AffineMap staged{route.scratch_bytes + kCacheLine, region.box.maps[plan::kDestination].strides};
  const Row row = row_of(tile, staged.strides, itemsize);
  std::size_t axis = tile.size();
  while (axis > row.outer_axes && tile[axis - 1] == region.box.sizes[axis - 1]) --axis;
  if (axis > row.outer_axes && staged.strides[axis - 1] * tile[axis - 1] == row.bytes) {
    route.continued_axis = axis - 1;
  }
  Index pitch = ((ceil_div(row.bytes, kCacheLine) + 1) | 1) * kCacheLine;
  for (std::size_t i = row.outer_axes; i-- > 0;) {
    staged.strides[i] = pitch = tile[i] > 1 ? spread(pitch) : pitch;
    pitch *= tile[i];
  }
  route.twin = route.streams_staged ? pitch : 0;
  route.scratch_bytes += pitch + route.twin;
  route.buffers.push_back(staged);
  route.is_staged = true;
}

// Whether so many rows of a block fall into the same sets of the cache that they evict each other.
bool crowds_cache(const Shape& sizes, const Strides& strides) {
  Index rows = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (std::abs(strides[i]) < kAliasingPitch) continue;
    rows *= ceil_div(sizes[i], kCacheWayBytes / std::gcd(strides[i], kCacheWayBytes));
  }
  return rows >= kCrowdedRows;
}

// A transpose writes a little of each of many rows, and comes back to them.
bool scatters_in_crowded_rows(const Shape& tile, const Strides& from, const Strides& to,
                              Index itemsize) {
  const Move move = move_between(tile, from, to, itemsize);
  Index aliased = 0;
  for (const Index row : move.to_rows) aliased += row % kCacheWayBytes == 0 ? 1 : 0;
  return move.element < kBlock && aliased >= kCrowdedRows;
}

// A packing buffer costs one more move. It pays if the two are cheaper than the one, or if without
// it lines of the source would be evicted between their uses.
bool needs_packing(const plan::Region& region, const Shape& tile, const Strides& packed,
                   const Strides& target, Index itemsize) {
  const Move leg = move_between(tile, packed, target, itemsize);
  std::vector<const plan::Part*> parts;
  parts.reserve(region.parts.size());
  for (const plan::Part& part : region.parts) parts.push_back(&part);
  std::ranges::sort(parts, std::greater<>(), [](auto* part) { return part->box.volume(); });
  parts.resize(std::min(parts.size(), kJudgedParts));

  double saving = 0;
  for (const plan::Part* const judged : parts) {
    const plan::Part& part = *judged;
    Shape sizes = tile;
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::min(sizes[i], part.box.sizes[i]);
    const Strides& source = part.box.maps[plan::kFirstRead].strides;
    const Move direct = move_between(sizes, source, target, itemsize);
    // A window that is over half full is as good as a row of more than a line.
    const Index read = direct.family == Family::kButterfly
                           ? 2 * direct.cell_bytes / std::ssize(direct.from_rows)
                           : direct.element * std::max<Index>(std::ssize(direct.to_rows), 1);
    const bool evicts =
        leg.element < kCacheLine && read <= kCacheLine && crowds_cache(sizes, source);
    const double without = cost_per_byte(direct) * (evicts ? kEvictionFactor : 1);
    const double with = cost_per_byte(move_between(sizes, source, packed, itemsize)) +
                        cost_per_byte(leg) + kBufferCost;
    saving += static_cast<double>(part.box.volume()) * (without - with);
  }
  return saving > 0;
}

}  // namespace

bool copies_long_rows(const plan::Part& part) {
  const Index itemsize = part.program.written();
  const auto is_long = [&](const AffineMap& map) {
    return row_of(part.box.sizes, map.strides, itemsize).bytes >= kDirectRowBytes;
  };
  return part.program.steps.empty() && std::ranges::all_of(part.box.maps, is_long);
}

Route choose_route(const plan::Region& region, const MainRead& main, const Shape& tile,
                   bool streaming) {
  const auto computes = [](const plan::Part& part) { return !part.program.steps.empty(); };
  const Index itemsize = main.part.program.written();
  const Strides& source = main.source.maps[0].strides;
  const Strides& destination = region.box.maps[plan::kDestination].strides;
  const Index row_bytes = row_of(tile, destination, itemsize).bytes;
  const bool writes_lines = row_bytes >= kCacheLine;
  Route route;
  const bool computes_rows = computes(main.part) && row_bytes >= kComputedRowBytes;
  if (computes_rows || copies_long_rows(main.part)) {
    route.streams_rows = streaming && writes_lines;
    return route;
  }
  route.streams_staged = streaming && writes_lines &&
                         row_of(region.box.sizes, destination, itemsize).bytes >= kStagedRowBytes;
  if (route.streams_staged ||
      (writes_lines && scatters_in_crowded_rows(tile, source, destination, itemsize))) {
    add_staging_buffer(region, tile, itemsize, route);
  }
  if (std::ranges::any_of(region.parts, computes)) return route;
  Route longer = route;
  add_packing_buffer(main.source, tile, itemsize, longer);
  const Strides& target = route.is_staged ? route.buffers[0].strides : destination;
  return needs_packing(region, tile, longer.buffers[0].strides, target, itemsize) ? longer : route;
}

}  // namespace plica::cpu
