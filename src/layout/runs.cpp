#include "layout/runs.h"

namespace plica {
namespace {

// An axis extends the run inside it if stepping it continues that run, or if it cannot step.
bool extends(const View::Axis& outer, const View::Axis& run) {
  if (outer.valid.size() == 1) return true;
  Index length = 0;
  return !run.is_masked() && !__builtin_mul_overflow(run.size, run.stride, &length) &&
         outer.stride == length;
}

}  // namespace

Runs::Runs(const View& view) : first(view.offset()), all_padding(view.is_all_padding()) {
  if (all_padding) return;
  for (std::size_t i = view.axes().size(); i-- > 0;) {
    const View::Axis& axis = view.axes()[i];
    if (axis.size == 1) continue;
    first += axis.valid.begin * axis.stride;
    if (axes.empty() || !extends(axis, axes.back())) {
      axes.push_back(axis);
      continue;
    }
    View::Axis& run = axes.back();
    run.valid = {axis.valid.begin * run.size + run.valid.begin,
                 (axis.valid.end - 1) * run.size + run.valid.end};
    run.size *= axis.size;
  }
}

}  // namespace plica
