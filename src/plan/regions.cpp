// Boxes whose elements interleave in the destination share a region when they are all blocks of one
// grid. Borders, the halves of a roll and the pieces of a join nearly always are.
#include "plan/regions.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>

#include "base/shapes.h"
#include "layout/splitter.h"

namespace plica::plan {
namespace {

// A box that writes runs this long loses nothing by running alone.
constexpr Index kLongRowBytes = 16384;

// Runs in a source that are shorter share too many of their cache lines to be read apart.
constexpr Index kSharedRunBytes = 512;
// Each tile of a region asks each part whether they meet.
constexpr std::size_t kMostSharingParts = 64;

const AffineMap& ordinal(const Part& part) { return part.box.maps.back(); }

Index end_of(const Part& part) { return part.box.at_last(ordinal(part)) + 1; }

bool writes_short_runs(const Part& part, int itemsize) {
  Index run = 1;
  for (std::size_t i = part.box.sizes.size(); i-- > 0 && ordinal(part).strides[i] == run;) {
    run *= part.box.sizes[i];
  }
  return run * itemsize < kLongRowBytes;
}

// Whether the part leaves short gaps in its source, whose cache lines another part may read too.
bool reads_short_runs(const Part& part) {
  Box box = part.box;
  box.order_by(kFirstRead);
  Index run = part.program.reads[0].itemsize;
  for (std::size_t i = box.sizes.size(); i-- > 0 && run < kSharedRunBytes;) {
    const Index stride = box.maps[kFirstRead].strides[i];
    if (box.sizes[i] > 1 && stride > run) return stride < 2 * kSharedRunBytes;
    run += (box.sizes[i] - 1) * stride;
  }
  return false;
}

bool share_source_lines(std::span<const Part> parts) {
  std::set<int> slots;
  return parts.size() <= kMostSharingParts && std::ranges::any_of(parts, [&](const Part& part) {
           return reads_short_runs(part) && !slots.insert(part.program.reads[0].slot).second;
         });
}

Region alone(Part part) {
  part.box.maps.pop_back();
  part.box.order_by(kDestination);
  part.box.fuse();
  part.start = Indices(part.box.sizes.size(), 0);
  Region region{{part.box.sizes, {part.box.maps[kDestination]}}, {}};
  region.parts.push_back(std::move(part));
  return region;
}

// The grid over `span` whose strides are those of the parts, if each divides the next.
std::optional<Box> common_grid(std::span<const Part> parts, Range span) {
  std::vector<Index> strides = {span.size(), 1};
  for (const Part& part : parts) {
    strides.insert(strides.end(), ordinal(part).strides.begin(), ordinal(part).strides.end());
  }
  std::ranges::sort(strides, std::greater<>());
  strides.erase(std::unique(strides.begin(), strides.end()), strides.end());
  Box grid{{}, {{span.begin, {}}}};
  for (std::size_t i = 1; i < strides.size(); ++i) {
    if (strides[i - 1] % strides[i] != 0) return std::nullopt;
    grid.sizes.push_back(strides[i - 1] / strides[i]);
    grid.maps[0].strides.push_back(strides[i]);
  }
  return grid;
}

// Gives `part` the axes of `grid`. If it runs over the end of one, its pieces go to `work` instead.
std::optional<Part> place(Part part, const Box& grid, std::vector<Part>& work) {
  const Strides& steps = grid.maps[0].strides;
  Part placed{{Shape(steps.size(), 1), {}},
              unflatten(ordinal(part).offset - grid.maps[0].offset, grid.sizes),
              part.program};
  for (std::size_t t = 0; t + 1 < part.box.maps.size(); ++t) {
    placed.box.maps.push_back(placed.box.constant(part.box.maps[t].offset));
  }
  for (std::size_t i = part.box.sizes.size(); i-- > 0;) {
    const Index size = part.box.sizes[i];
    if (size == 1) continue;
    const auto axis = std::ranges::find(steps, ordinal(part).strides[i]) - steps.begin();
    const Index row = grid.sizes[axis];
    if (const Index start = placed.start[axis]; start + size > row) {
      if (start == 0 && size % row == 0) {
        part.box.factor(i, row);
      } else {
        work.push_back(
            {part.box.cut(i, start > 0 ? row - start : size - size % row), {}, part.program});
      }
      work.push_back(std::move(part));
      return std::nullopt;
    }
    placed.box.sizes[axis] = size;
    for (std::size_t t = 0; t < placed.box.maps.size(); ++t) {
      placed.box.maps[t].strides[axis] = part.box.maps[t].strides[i];
    }
  }
  return placed;
}

std::optional<Region> together(std::span<const Part> parts, Range span, const Runs& destination) {
  const std::optional<Box> grid = common_grid(parts, span);
  if (!grid) return std::nullopt;
  std::vector<Box> written;
  Splitter(0).read_through(*grid, 0, destination, written, written);
  if (written.size() != 1 || written[0].sizes != grid->sizes) return std::nullopt;
  if (std::ranges::any_of(written[0].maps[0].strides, [](Index s) { return s <= 0; })) {
    return std::nullopt;
  }

  Region region{std::move(written[0]), {}};
  std::vector<Part> work(parts.rbegin(), parts.rend());
  while (!work.empty()) {
    Part part = std::move(work.back());
    work.pop_back();
    if (auto placed = place(std::move(part), *grid, work))
      region.parts.push_back(std::move(*placed));
  }
  return region;
}

}  // namespace

std::vector<Region> make_regions(std::vector<Part> parts, const std::optional<Runs>& destination,
                                 int itemsize) {
  std::ranges::sort(parts, {}, [](const Part& part) { return ordinal(part).offset; });
  std::vector<Region> regions;
  if (destination && share_source_lines(parts)) {
    const Range all{0, end_of(std::ranges::max(parts, {}, end_of))};
    if (std::optional<Region> region = together(parts, all, *destination))
      return {std::move(*region)};
  }
  for (auto first = parts.begin(); first != parts.end();) {
    // The parts that begin before an earlier one ends cover a range of the destination exactly.
    Range span{ordinal(*first).offset, end_of(*first)};
    auto last = first + 1;
    for (; last != parts.end() && ordinal(*last).offset < span.end; ++last) {
      span.end = std::max(span.end, end_of(*last));
    }
    const std::span<Part> group(first, last);
    first = last;

    const auto is_thin = [&](const Part& part) { return writes_short_runs(part, itemsize); };
    if (destination && group.size() > 1 && std::ranges::any_of(group, is_thin)) {
      if (std::optional<Region> region = together(group, span, *destination)) {
        regions.push_back(std::move(*region));
        continue;
      }
    }
    for (Part& part : group) regions.push_back(alone(std::move(part)));
  }
  return regions;
}

}  // namespace plica::plan
