// Merging splits the top view into boxes on which the stack is affine, guesses the one view from a
// corner, and accepts it if every box agrees. So it is never wrong, and misses a view only when the
// boxes outnumber its budget.
#include "layout/merge.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "layout/reach.h"
#include "layout/splitter.h"

namespace plica {
namespace {

// Bounds the time that a failed merge adds to a move. Merges that succeed rarely cut at all.
constexpr Index kMergeBudget = 32;

// The maps of a box: the row-major index into the top view, and the position.
constexpr std::size_t kIndex = 0;
constexpr std::size_t kPosition = 1;

Ranges valid_ranges(const View& view) {
  Ranges ranges;
  for (const View::Axis& axis : view.axes()) ranges.push_back(axis.valid);
  return ranges;
}

// The view that agrees with the stack at the first corner of `valid` and its neighbours, if the far
// ends of the axes agree too. All of `valid` must be free of padding.
std::optional<View> guess(const View& top, std::span<const View> below, const Ranges& valid) {
  Index corner = top.offset();
  for (std::size_t i = 0; i < valid.size(); ++i) corner += valid[i].begin * top.axes()[i].stride;
  const auto at = [&](Index shift) {
    return position_through<Index>(below, corner + shift).value_or(0);
  };
  const Index origin = at(0);
  Index offset = origin;
  Strides strides(valid.size(), 0);
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const Index steps = valid[i].size() - 1;
    if (steps == 0) continue;
    const Index stride = top.axes()[i].stride;
    strides[i] = at(stride) - origin;
    const Index reach = at(stride * steps) - origin;
    Index skipped = 0;
    if (reach % steps != 0 || reach / steps != strides[i] ||
        __builtin_mul_overflow(valid[i].begin, strides[i], &skipped) ||
        __builtin_sub_overflow(offset, skipped, &offset)) {
      return std::nullopt;
    }
  }
  try {
    return View(top.shape(), strides, offset, valid);
  } catch (const OverflowError&) {
    return std::nullopt;  // The padding's positions do not fit, so the stack has to stay.
  }
}

// The boxes of the top view that are not padding, or none if there are too many.
std::optional<std::vector<Box>> valid_boxes(const View& top, std::span<const View> below) {
  const View numbered = View(top.shape()).shrink(valid_ranges(top));
  std::vector<Box> boxes = {{numbered.shape(),
                             {{numbered.offset(), numbered.strides()},
                              {top.shrink(valid_ranges(top)).offset(), top.strides()}}}};
  Splitter splitter(kMergeBudget);
  std::vector<Box> padding;
  for (std::size_t i = below.size(); i-- > 0;) {
    const Runs runs(below[i]);
    for (Box& box : std::exchange(boxes, {})) {
      splitter.read_through(std::move(box), kPosition, runs, boxes, padding);
    }
  }
  if (splitter.exhausted()) return std::nullopt;
  return boxes;
}

// The ranges of the top view that `boxes` fill exactly, or none if they fill no such block.
std::optional<Ranges> filled_ranges(const Shape& shape, const std::vector<Box>& boxes) {
  Ranges ranges;
  for (const Index size : shape) ranges.push_back({size, 0});
  Index volume = 0;
  for (const Box& box : boxes) {
    const AffineMap& index = box.maps[kIndex];
    const Indices first = unflatten(index.offset, shape);
    const Indices last = unflatten(box.at_last(index), shape);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      ranges[i] = {std::min(ranges[i].begin, first[i]), std::max(ranges[i].end, last[i] + 1)};
    }
    volume += box.volume();
  }
  Index enclosed = 1;
  for (const Range& range : ranges) enclosed *= range.size();
  if (enclosed != volume) return std::nullopt;
  return ranges;
}

// Two affine functions are equal on a box if they are at its corner and the corner's neighbours.
bool agrees(const View& view, const Box& box) {
  const AffineMap& index = box.maps[kIndex];
  const AffineMap& position = box.maps[kPosition];
  const auto at = [&](Index shift) {
    return position_through<Index>({&view, 1}, index.offset + shift);
  };
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    if (box.sizes[i] > 1 && at(index.strides[i]) != position.offset + position.strides[i]) {
      return false;
    }
  }
  return at(0) == position.offset;
}

}  // namespace

void check_stackable(const char* operation, const View& view, const View& below) {
  const Range positions = reach(view);
  if (positions.size() > 0 && (positions.begin < 0 || positions.end > below.numel())) {
    fail<IndexError>("{}: {} reads positions {} to {}, but shape {} below it has {} elements",
                     operation, to_string(view), positions.begin, positions.end - 1,
                     to_string(below.shape()), below.numel());
  }
}

std::optional<View> merge_views(const View& top, std::span<const View> below) {
  if (top.numel() == 0 || top.is_all_padding()) return top;

  // With no mask below, the guess needs no boxes, and it rejects most stacks at once.
  std::optional<View> view;
  if (std::ranges::all_of(below, &View::is_materializable)) {
    view = guess(top, below, valid_ranges(top));
    if (!view) return std::nullopt;
  }
  const std::optional<std::vector<Box>> boxes = valid_boxes(top, below);
  if (!boxes) return std::nullopt;
  if (boxes->empty()) return padding_view<Index>(top.shape());
  if (!view) {
    if (const auto valid = filled_ranges(top.shape(), *boxes)) view = guess(top, below, *valid);
  }
  const auto confirms = [&](const Box& box) { return view && agrees(*view, box); };
  return std::ranges::all_of(*boxes, confirms) ? view : std::nullopt;
}

}  // namespace plica
