#include "layout/reach.h"

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"
#include "base/shapes.h"

namespace plica {
namespace {

// Every axis must step over all that the axes with smaller strides reach.
bool is_nested(const View& view) {
  SmallVector<View::Axis> axes = view.axes();
  std::ranges::sort(axes, {}, [](const View::Axis& axis) { return std::abs(axis.stride); });
  Index covered = 0;
  for (const View::Axis& axis : axes) {
    if (axis.size > 1 && std::abs(axis.stride) <= covered) return false;
    covered += std::abs(axis.stride) * (axis.size - 1);
  }
  return view.is_materializable();
}

}  // namespace

Range reach(const View& view) {
  if (view.numel() == 0 || view.is_all_padding()) return {};
  Index lowest = view.offset();
  Index highest = view.offset();
  for (const View::Axis& axis : view.axes()) {
    const Index first = axis.valid.begin * axis.stride;
    const Index last = (axis.valid.end - 1) * axis.stride;
    lowest += std::min(first, last);
    highest += std::max(first, last);
  }
  return {lowest, checked_add("view", highest, 1)};
}

Range reach(const View& view, Range indices) {
  if (indices.size() == 0) return {};
  if (indices.size() == view.numel()) return reach(view);
  const Shape shape = view.shape();
  const Indices first = unflatten(indices.begin, shape);
  const Indices last = unflatten(indices.end - 1, shape);
  Ranges bounds;
  bool whole = false;  // Inside the first axis on which the two differ, any index may occur.
  for (std::size_t i = 0; i < shape.size(); ++i) {
    bounds.push_back(whole ? Range{0, shape[i]} : Range{first[i], last[i] + 1});
    whole |= first[i] != last[i];
  }
  return reach(view.shrink(bounds));
}

Range reach(std::span<const View> views, Range indices) {
  for (std::size_t i = views.size(); i-- > 0;) indices = reach(views[i], indices);
  return indices;
}

bool is_one_to_one(const Layout& layout) {
  if (layout.numel() == 0) return true;
  if (layout.depth() == 1) return layout.top().is_contiguous() || is_nested(layout.top());
  return std::ranges::all_of(layout.views(), is_nested);
}

Layout without_broadcast(const Layout& layout) {
  Ranges bounds;
  for (const View::Axis& axis : layout.top().axes()) {
    bounds.push_back({0, axis.stride == 0 ? std::min<Index>(axis.size, 1) : axis.size});
  }
  return layout.shrink(bounds);
}

}  // namespace plica
