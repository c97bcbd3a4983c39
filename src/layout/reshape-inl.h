// Reshaping a view, over any index type.
#pragma once

#include <plica/view.h>

#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "layout/runs.h"

namespace plica {

// Takes an inner axis of `size` off `run`. None if the size or the mask does not divide so.
template <class Axis, class I>
std::optional<Axis> take_inner(Axis& run, const I& size) {
  if (size == 1) return Axis{1, run.stride, {0, 1}};
  // An axis of size 1 is never stepped, so its stride may overflow.
  const I stride = try_add_product(0, run.stride, size).value_or(0);
  if (run.size == size) return std::exchange(run, {1, stride, {0, 1}});
  const std::optional<I> count = try_divide(run.size, size);
  if (!count) return std::nullopt;
  Axis inner{size, run.stride, {0, size}};
  BasicRange<I> rows{0, *count};
  if (run.is_masked()) {
    rows = {floor_div(run.valid.begin, size), ceil_div(run.valid.end, size)};
    inner.valid = {run.valid.begin - rows.begin * size, run.valid.end - (rows.end - 1) * size};
    if (inner.is_masked() && rows.size() != 1) return std::nullopt;
  }
  run = {*count, stride, rows};
  return inner;
}

// A view of the new shape exists exactly when every run is a product of whole new axes. Over
// `Dim`s, what is left of a run may be a fraction, and the run ends only if that comes to 1.
template <class I>
std::optional<BasicView<I>> BasicView<I>::reshape(const List& shape) const {
  const I count = checked_numel("reshape", shape);
  if (differ(count, numel_)) {
    fail("reshape: cannot fit {}, which has {} elements, into {}, which has {}",
         to_string(this->shape()), numel_, to_string(shape), count);
  }
  if (numel_ == 0 || count == 0) return BasicView(shape);
  if (is_all_padding()) return moved("reshape", BasicView(shape).axes_, 0);

  // A mask can hide the places where the runs do not line up.
  const auto by_merging = [&] { return masked_ ? BasicView(shape).merge(*this) : std::nullopt; };
  const BasicRuns<I> runs(*this);
  AxisList axes(shape.size(), Axis{});
  Axis run{1, 1, {0, 1}};
  std::size_t next = 0;
  I offset = runs.first;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (run.size == 1 && !run.is_masked() && shape[i] != 1 && next < runs.axes.size()) {
      run = runs.axes[next++];
    }
    const std::optional<Axis> axis = take_inner(run, shape[i]);
    if (!axis) return by_merging();
    const std::optional<I> start = try_add_product(offset, -axis->valid.begin, axis->stride);
    if (!start) return std::nullopt;
    offset = *start;
    axes[i] = *axis;
  }
  if (next < runs.axes.size() || run.is_masked()) return by_merging();
  return moved("reshape", std::move(axes), offset);
}

}  // namespace plica
