#include "backend/gpu/codegen/reduction_choice.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backend/gpu/tuning.h"
#include "base/checked.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// So many neighbouring work-items read together.
constexpr Index kWarp = 32;
// A cell takes the whole of an axis that is no longer.
constexpr Index kShortRun = 4;
// A work-item has no more bytes of results, and loads no more at once.
constexpr Index kMostResultBytes = 32;
constexpr Index kMostLoadedBytes = 64;
// A lane takes at least this many cells, unless its group would be idle.
constexpr Index kShortestLane = 4;
// Fewer groups leave a GPU idle, which is worse than reading in runs of two cells.
constexpr Index kFewestGroups = 256;

// The box with only its kept or its reduced axes, in the order of the main read.
Box axes_that_are(bool reduced, Box box) {
  box.order_by(kFirstRead);
  for (std::size_t i = box.sizes.size(); i-- > 0;) {
    if ((box.maps[kDestination].strides[i] == 0) != reduced) box.erase(i);
  }
  box.fuse_to_rows();
  return box;
}

// Makes a cell whole words of the main read, where the sizes allow it.
void choose_cell(const Work& work, int itemsize, ReductionShape& shape) {
  const Index size = work.itemsize(kFirstRead);
  const Index word = kWidestWord / size;
  const Index widest = std::max<Index>(kMostResultBytes / itemsize, 1);
  const Index results = shape.kept.sizes.back();
  const Index elements = shape.reduced.sizes.back();
  const Index across = shape.kept.maps[kFirstRead].strides.back();
  const Index along = shape.reduced.maps[kFirstRead].strides.back();
  if (along == size) {
    shape.depth = elements <= kShortRun ? elements : alignment(word, {elements});
    if (across == shape.depth * size) {
      shape.width = alignment(std::min(widest, word / alignment(word, {shape.depth})), {results});
    }
  } else if (across == size && results <= kShortRun && along == results * size) {
    shape.width = results;
    shape.depth = alignment(word / alignment(word, {results}), {elements});
  } else if (across == size) {
    shape.width = alignment(std::min(widest, word), {results});
  }
  if (shape.width * itemsize * work.setting.group_size() > work.setting.hardware.local_bytes) {
    shape.width = 1;
  }
}

// Takes `count` indices of the last axis together, and returns each map's stride among them.
Strides take_cell(Box& box, Index count) {
  Strides strides;
  for (const AffineMap& map : box.maps) strides.push_back(map.strides.back());
  box.factor(box.sizes.size() - 1, count);
  box.erase(box.sizes.size() - 1);
  box.fuse_to_rows();
  return strides;
}

// The bytes from one work-item's cell to the next one's, if the box were spread over them.
Index gap_in(const Box& box) {
  const Index stride = std::abs(box.maps[kFirstRead].strides.back());
  return stride == 0 ? std::numeric_limits<Index>::max() : stride;
}

void choose_lanes(const Setting& setting, ReductionShape& shape) {
  const Index size = setting.group_size();
  const Index results = shape.kept.volume();
  const Index cells = shape.reduced.volume();
  shape.lanes_are_adjacent = gap_in(shape.reduced) < gap_in(shape.kept);
  Index side_by_side =
      shape.lanes_are_adjacent ? 1 : std::min(kWarp, power_from(shape.kept.sizes.back()));
  while (setting.bands == nullptr && side_by_side > 2 && results / side_by_side < kFewestGroups) {
    side_by_side /= 2;
  }
  const Index filling = std::min(size / power_from(results), power_up_to(cells));
  shape.lanes = std::max(
      std::min(power_up_to(size / side_by_side), power_up_to(cells / kShortestLane)), filling);
  // The one group of a band gains nothing from more work-items than it has.
  if (setting.bands != nullptr) {
    shape.lanes = std::min(shape.lanes, std::max(filling, shape.lanes_are_adjacent ? Index{2} : 1));
  }
  while (shape.lanes > 1 && results / (size / shape.lanes) >= kMostGroups) shape.lanes /= 2;
}

}  // namespace

ReductionShape choose_reduction(const Work& work, int itemsize) {
  ReductionShape shape{axes_that_are(false, work.box), axes_that_are(true, work.box)};
  const bool is_large = work.setting.is_worth_shaping(work.box);
  if (is_large) choose_cell(work, itemsize, shape);
  shape.across = take_cell(shape.kept, shape.width);
  shape.along = take_cell(shape.reduced, shape.depth);
  choose_lanes(work.setting, shape);
  Index bytes = 0;
  for (const plan::Read& read : work.program.reads) {
    if (!read.constant) bytes += shape.width * shape.depth * std::max(read.itemsize, 2);
  }
  if (is_large) {
    shape.unrolled = power_up_to(std::min(
        {shape.reduced.volume() / shape.lanes, kMostLoadedBytes / std::max<Index>(bytes, 8)}));
  }
  return shape;
}

}  // namespace plica::gpu
