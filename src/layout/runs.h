#pragma once

#include <plica/view.h>

#include "base/checked.h"

namespace plica {

// A view as a function of the row-major index alone, in as few axes as can express it. Unmasked
// views that read the same positions in the same order have equal runs.
template <class I>
struct BasicRuns {
  using Axis = typename BasicView<I>::Axis;

  // Requires a view with elements.
  explicit BasicRuns(const BasicView<I>& view)
      : first(view.offset()), all_padding(view.is_all_padding()) {
    if (all_padding) return;
    for (std::size_t i = view.axes().size(); i-- > 0;) add(view.axes()[i]);
  }

  PerAxis<Axis> axes;  // Innermost first.
  I first = 0;         // The position of the first index that is not padding.
  bool all_padding = false;

 private:
  // An axis extends the run inside it if stepping it continues that run, or if it cannot step.
  static bool extends(const Axis& outer, const Axis& run) {
    if (outer.valid.size() == 1) return true;
    return !run.is_masked() && try_add_product(0, run.size, run.stride) == outer.stride;
  }

  void add(const Axis& axis) {
    if (axis.size == 1 && !axis.is_masked()) return;
    first += axis.valid.begin * axis.stride;
    if (axes.empty() || !extends(axis, axes.back())) return axes.push_back(axis);
    Axis& run = axes.back();
    run.valid = {axis.valid.begin * run.size + run.valid.begin,
                 (axis.valid.end - 1) * run.size + run.valid.end};
    run.size *= axis.size;
  }
};
using Runs = BasicRuns<Index>;

}  // namespace plica
