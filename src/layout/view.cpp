// Views and layouts over integers.
#include "layout/layout-inl.h"
#include "layout/reshape-inl.h"
#include "layout/view-inl.h"
#include "layout/view_moves-inl.h"

namespace plica {

template class BasicView<Index>;
template class BasicLayout<Index>;

std::string to_string(const View& view) { return describe(view); }
std::string to_string(const Layout& layout) { return describe(layout); }

Axes detail::axes_where(std::span<const bool> each, int ndim) {
  check_one_per_axis("flip", "bools", each.size(), ndim);
  Axes axes;
  for (int axis = 0; axis < ndim; ++axis) {
    if (each[axis]) axes.push_back(axis);
  }
  return axes;
}

}  // namespace plica
