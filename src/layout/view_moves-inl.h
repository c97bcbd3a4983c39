// The moves that rewrite a view axis by axis, over any index type.
#pragma once

#include <plica/view.h>

#include <algorithm>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"

namespace plica {

template <class I>
I clamped(const I& value, const I& low, const I& high) {
  using std::max, std::min;
  return min(max(value, low), high);
}

// The part of `axis` from index `begin` on, with `size` indices.
template <class Axis, class I>
Axis part_of(const Axis& axis, const I& begin, const I& size) {
  if (!axis.is_masked()) return {size, axis.stride, {0, size}};
  const auto clip = [&](const I& edge) { return clamped<I>(edge - begin, 0, size); };
  return {size, axis.stride, {clip(axis.valid.begin), clip(axis.valid.end)}};
}

// Every `step`-th index of `axis`.
template <class Axis, class I>
Axis stepped(const Axis& axis, const I& step) {
  const I size = ceil_div(axis.size, step);
  return {size,
          size <= 1 ? axis.stride : axis.stride * step,
          {ceil_div(axis.valid.begin, step), ceil_div(axis.valid.end, step)}};
}

// `axis` has either `size` indices or one. Which, a `Dim` may leave open until it is bound.
template <class Axis, class I>
Axis broadcast(const Axis& axis, const I& size) {
  const I is_unit = clamped<I>(2 - axis.size, 0, 1);
  const I stride = axis.stride * (1 - is_unit);
  if (!axis.is_masked()) return {size, stride, {0, size}};
  const I repeats = 1 + is_unit * (size - 1);
  return {size, stride, {axis.valid.begin * repeats, axis.valid.end * repeats}};
}

template <class I>
BasicView<I> BasicView<I>::permute(const Axes& axes) const {
  check_one_per_axis("permute", "axes", axes.size(), ndim());
  checked_axis_set("permute", axes, ndim());
  BasicView permuted = *this;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    permuted.axes_[i] = axes_[axes[i] < 0 ? axes[i] + ndim() : axes[i]];
  }
  return permuted;
}

template <class I>
BasicView<I> BasicView<I>::expand(const List& shape) const {
  checked_numel("expand", shape);
  if (shape.size() < axes_.size()) {
    fail("expand: cannot expand {} to {}, which has fewer axes", to_string(this->shape()),
         to_string(shape));
  }
  const std::size_t added = shape.size() - axes_.size();
  BasicView expanded;
  expanded.offset_ = offset_;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const Axis axis = i < added ? Axis{1, 0, {0, 1}} : axes_[i - added];
    if (differ(axis.size, shape[i]) && differ(axis.size, 1)) {
      fail("expand: cannot expand {} to {}: axis {} has size {}, and only size 1 can become {}",
           to_string(this->shape()), to_string(shape), i - added, axis.size, shape[i]);
    }
    expanded.axes_.push_back(axis.size == shape[i] ? axis : broadcast(axis, shape[i]));
  }
  expanded.settle_within(is_all_padding());
  return expanded;
}

template <class I>
BasicView<I> BasicView<I>::shrink(const PerAxis<BasicRange<I>>& bounds) const {
  check_one_per_axis("shrink", "ranges", bounds.size(), ndim());
  BasicView shrunk = *this;
  for (std::size_t i = 0; i < shrunk.axes_.size(); ++i) {
    const auto& [begin, end] = bounds[i];
    if (begin < 0 || begin > end || end > axes_[i].size) {
      fail<IndexError>("shrink: [{}, {}) is no range of axis {}; use 0 <= begin <= end <= {}",
                       begin, end, i, axes_[i].size);
    }
    if (begin != end) shrunk.offset_ += begin * axes_[i].stride;
    shrunk.axes_[i] = part_of(axes_[i], begin, end - begin);
  }
  shrunk.settle_within(is_all_padding());
  return shrunk;
}

template <class I>
BasicView<I> BasicView<I>::step(const List& steps) const {
  check_one_per_axis("step", "steps", steps.size(), ndim());
  BasicView thinned = *this;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (steps[i] < 1) fail("step: axis {} has step {}; use 1 or more", i, steps[i]);
    thinned.axes_[i] = stepped(axes_[i], steps[i]);
  }
  thinned.settle_within(is_all_padding());
  return thinned;
}

template <class I>
BasicView<I> BasicView<I>::pad(const PerAxis<BasicPadding<I>>& pairs) const {
  check_one_per_axis("pad", "pairs", pairs.size(), ndim());
  BasicView padded = *this;
  for (std::size_t i = 0; i < padded.axes_.size(); ++i) {
    const auto& [before, after] = pairs[i];
    if (before < 0 || after < 0) {
      fail("pad: axis {} has the negative padding ({}, {}); slice to remove cells", i, before,
           after);
    }
    Axis& axis = padded.axes_[i];
    axis.size = checked_add("pad", checked_add("pad", axis.size, before), after);
    axis.valid = {axis.valid.begin + before, axis.valid.end + before};
    padded.offset_ = checked_add("pad", padded.offset_, checked_mul("pad", -before, axis.stride));
  }
  padded.settle("pad", is_all_padding());
  return padded;
}

// Reversing an axis starts at its last element and mirrors its mask.
template <class I>
BasicView<I> BasicView<I>::flip(const Axes& axes) const {
  const std::uint64_t chosen = checked_axis_set("flip", axes, ndim());
  BasicView flipped = *this;
  for (std::size_t i = 0; i < flipped.axes_.size(); ++i) {
    if (!has_axis(chosen, i)) continue;
    const auto& [size, stride, valid] = axes_[i];
    if (size != 0) flipped.offset_ += (size - 1) * stride;
    flipped.axes_[i] = {size, -stride, {size - valid.end, size - valid.begin}};
  }
  if (masked_ || numel_ == 0) flipped.settle_within(is_all_padding());
  return flipped;
}

// A step along the diagonal is a step along both axes, and is valid where both are.
template <class I>
BasicView<I> BasicView<I>::diagonal(const I& offset, Index axis1, Index axis2) const {
  using std::max, std::min;
  const std::uint64_t chosen = checked_axis_set("diagonal", {axis1, axis2}, ndim());
  const Axis& rows = axes_[checked_axis("diagonal", axis1, ndim())];
  const Axis& columns = axes_[checked_axis("diagonal", axis2, ndim())];
  const I row = -clamped<I>(offset, -rows.size, 0);
  const I column = clamped<I>(offset, 0, columns.size);
  const I size = min(rows.size - row, columns.size - column);
  const BasicRange<I> a = part_of(rows, row, size).valid;
  const BasicRange<I> b = part_of(columns, column, size).valid;
  const I begin = max(a.begin, b.begin);
  const I end = rows.is_masked() || columns.is_masked() ? max(begin, min(a.end, b.end)) : size;

  BasicView kept;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (!has_axis(chosen, i)) kept.axes_.push_back(axes_[i]);
  }
  kept.axes_.push_back({size, size <= 1 ? 1 : rows.stride + columns.stride, {begin, end}});
  kept.offset_ = size == 0 ? 0 : offset_ + row * rows.stride + column * columns.stride;
  kept.settle_within(is_all_padding());
  return kept;
}

template <class I>
std::optional<BasicView<I>> BasicView<I>::window(Index axis, const I& size, const I& step) const {
  using std::max, std::min;
  const int along = checked_axis("window", axis, ndim());
  const Axis& whole = axes_[along];
  if (size < 0 || size > whole.size) {
    fail("window: the window size {} does not fit axis {}; use 0 to {}", size, along, whole.size);
  }
  if (step < 1) fail("window: the step is {}; use 1 or more", step);
  const I count = checked_add("window", floor_div(whole.size - size, step), 1);
  Axis starts{count, count <= 1 ? 0 : checked_mul("window", whole.stride, step), {0, count}};
  Axis inside{size, whole.stride, {0, size}};
  if (whole.is_masked()) {
    // The windows that meet the mask must all meet it alike, and do if the first and the last do.
    const I first = ceil_div(max(whole.valid.begin - size + 1, I{0}), step);
    const I end = min(count, ceil_div(whole.valid.end, step));
    if (first >= end) {
      starts.valid = {};
    } else {
      starts.valid = {first, end};
      inside = part_of(whole, first * step, size);
      if (!(first < end) || inside != part_of(whole, (end - 1) * step, size)) return std::nullopt;
    }
  }
  BasicView windows = *this;
  windows.axes_[along] = starts;
  windows.axes_.push_back(inside);
  windows.settle("window", is_all_padding());
  return windows;
}

template <class I>
BasicView<I> BasicView<I>::simplify() const {
  BasicView simple = *this;
  for (Axis& axis : simple.axes_) {
    if (axis.valid.size() <= 1 || numel_ == 0) {
      simple.offset_ += axis.valid.begin * axis.stride;
      axis.stride = 0;
    }
  }
  simple.settle_within(is_all_padding());
  return simple;
}

}  // namespace plica
