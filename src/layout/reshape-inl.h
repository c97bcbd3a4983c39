// Reshaping a view, over any index type.
#pragma once

#include <plica/view.h>

#include <limits>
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
  // An axis that is never stepped gets stride 0 if its own would overflow, now or in a flip.
  I stride = try_add_product(0, run.stride, size).value_or(0);
  if (stride == std::numeric_limits<Index>::min()) stride = 0;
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
bool BasicView<I>::reshape_into(const List& shape, BasicView& result) const {
  const I count = checked_numel("reshape", shape);
  if (differ(count, numel_)) {
    fail("reshape: cannot fit {}, which has {} elements, into {}, which has {}",
         to_string(this->shape()), numel_, to_string(shape), count);
  }
  if (count == 0 || is_all_padding() || is_contiguous()) {
    result.axes_.resize(shape.size(), Axis{});
    for_each_gapless_stride<I>(shape, Order::C, [&](std::size_t i, const I& stride) {
      result.axes_[i] = {shape[i], stride, {0, shape[i]}};
    });
    result.offset_ = offset_;
    result.settle_within(is_all_padding());
    return true;
  }

  // A mask can hide the places where the runs do not line up.
  const auto by_merging = [&] {
    const std::optional<BasicView> merged = masked_ ? BasicView(shape).merge(*this) : std::nullopt;
    if (merged) result = *merged;
    return merged.has_value();
  };
  const BasicRuns<I> runs(*this);
  result.axes_.resize(shape.size(), Axis{});
  result.offset_ = runs.first;
  Axis run{1, 1, {0, 1}};
  std::size_t next = 0;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (run.size == 1 && !run.is_masked() && shape[i] != 1 && next < runs.axes.size()) {
      run = runs.axes[next++];
    }
    const std::optional<Axis> axis = take_inner(run, shape[i]);
    if (!axis) return by_merging();
    const std::optional<I> start =
        try_add_product(result.offset_, -axis->valid.begin, axis->stride);
    if (!start) return false;
    result.offset_ = *start;
    result.axes_[i] = *axis;
  }
  if (next < runs.axes.size() || run.is_masked()) return by_merging();
  masked_ ? result.settle("reshape", false) : result.settle_within(false);
  return true;
}

template <class I>
std::optional<BasicView<I>> BasicView<I>::reshape(const List& shape) const {
  BasicView result;
  return reshape_into(shape, result) ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace plica
