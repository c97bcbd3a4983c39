#include "layout/units.h"

#include "base/checked.h"
#include "layout/runs.h"

namespace plica {
namespace {

View narrow_view(const View& view, Index parts) {
  Shape shape;
  Strides strides;
  Ranges mask;
  for (const View::Axis& axis : view.axes()) {
    if (axis.size == 1) continue;  // Leaves room for the new axis at the highest rank.
    shape.push_back(axis.size);
    strides.push_back(checked_mul("bitcast", axis.stride, parts));
    mask.push_back(axis.valid);
  }
  shape.push_back(parts);
  strides.push_back(1);
  mask.push_back({0, view.is_all_padding() ? 0 : parts});
  return {shape, strides, checked_mul("bitcast", view.offset(), parts), mask};
}

std::optional<View> widen_view(const View& view, Index parts) {
  const Runs runs(view);
  if (runs.axes.empty() || runs.first % parts != 0) return std::nullopt;
  if (runs.axes[0].stride != 1 || runs.axes[0].size % parts != 0) return std::nullopt;
  Shape shape;
  Strides strides;
  for (std::size_t i = runs.axes.size(); i-- > 1;) {
    if (runs.axes[i].stride % parts != 0) return std::nullopt;
    shape.push_back(runs.axes[i].size);
    strides.push_back(runs.axes[i].stride / parts);
  }
  shape.push_back(runs.axes[0].size / parts);
  strides.push_back(1);
  return View(shape, strides, runs.first / parts);
}

}  // namespace

Layout narrow(const Layout& layout, Index parts) {
  if (parts == 1) return layout;
  if (layout.depth() == 1) return Layout(narrow_view(layout.top(), parts));
  const std::vector<View> views = layout.views();
  Layout result(narrow_view(views[0], parts));
  for (std::size_t i = 1; i < views.size(); ++i) result = result.push(narrow_view(views[i], parts));
  return result;
}

std::optional<Layout> widen(const Layout& layout, Index parts) {
  if (parts == 1) return layout;
  std::optional<Layout> result;
  for (const View& view : layout.views()) {
    const std::optional<View> wide = widen_view(view, parts);
    if (!wide) return std::nullopt;
    result = result ? result->push(*wide) : Layout(*wide);
  }
  return result;
}

}  // namespace plica
