// The moves that rewrite a view axis by axis.
#include <plica/view.h>

#include <algorithm>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"

namespace plica {
namespace {

using Axis = View::Axis;

// The part of `axis` from index `begin` on, with `size` indices.
Axis part_of(const Axis& axis, Index begin, Index size) {
  const auto clip = [&](Index edge) { return std::clamp<Index>(edge - begin, 0, size); };
  return {size, axis.stride, {clip(axis.valid.begin), clip(axis.valid.end)}};
}

// Every `step`-th index of `axis`.
Axis stepped(const Axis& axis, Index step) {
  const Index size = ceil_div(axis.size, step);
  return {size,
          size > 1 ? axis.stride * step : axis.stride,
          {ceil_div(axis.valid.begin, step), ceil_div(axis.valid.end, step)}};
}

}  // namespace

View View::permute(const Axes& axes) const {
  check_one_per_axis("permute", "axes", axes.size(), ndim());
  checked_axis_set("permute", axes, ndim());
  View permuted = *this;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    permuted.axes_[i] = axes_[axes[i] < 0 ? axes[i] + ndim() : axes[i]];
  }
  return permuted;
}

View View::expand(const Shape& shape) const {
  checked_numel("expand", shape);
  if (shape.size() < axes_.size()) {
    fail("expand: cannot expand {} to {}, which has fewer axes", to_string(this->shape()),
         to_string(shape));
  }
  const std::size_t added = shape.size() - axes_.size();
  AxisList expanded;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i >= added && axes_[i - added].size == shape[i]) {
      expanded.push_back(axes_[i - added]);
    } else if (i < added || axes_[i - added].size == 1) {
      expanded.push_back({shape[i], 0, {0, shape[i]}});
    } else {
      fail("expand: cannot expand {} to {}: axis {} has size {}, and only size 1 can become {}",
           to_string(this->shape()), to_string(shape), i - added, axes_[i - added].size, shape[i]);
    }
  }
  return moved("expand", expanded, offset_);
}

View View::shrink(const Ranges& bounds) const {
  check_one_per_axis("shrink", "ranges", bounds.size(), ndim());
  AxisList shrunk = axes_;
  Index offset = offset_;
  for (std::size_t i = 0; i < shrunk.size(); ++i) {
    const auto [begin, end] = bounds[i];
    if (begin < 0 || begin > end || end > axes_[i].size) {
      fail<IndexError>("shrink: [{}, {}) is no range of axis {}; use 0 <= begin <= end <= {}",
                       begin, end, i, axes_[i].size);
    }
    if (begin < end) offset += begin * axes_[i].stride;
    shrunk[i] = part_of(axes_[i], begin, end - begin);
  }
  return moved("shrink", shrunk, offset);
}

View View::step(const Strides& steps) const {
  check_one_per_axis("step", "steps", steps.size(), ndim());
  AxisList thinned;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (steps[i] < 1) fail("step: axis {} has step {}; use 1 or more", i, steps[i]);
    thinned.push_back(stepped(axes_[i], steps[i]));
  }
  return moved("step", thinned, offset_);
}

View View::pad(const Paddings& pairs) const {
  check_one_per_axis("pad", "pairs", pairs.size(), ndim());
  AxisList padded = axes_;
  Index offset = offset_;
  for (std::size_t i = 0; i < padded.size(); ++i) {
    const auto [before, after] = pairs[i];
    if (before < 0 || after < 0) {
      fail("pad: axis {} has the negative padding ({}, {}); slice to remove cells", i, before,
           after);
    }
    Axis& axis = padded[i];
    axis.size = checked_add("pad", checked_add("pad", axis.size, before), after);
    axis.valid = {axis.valid.begin + before, axis.valid.end + before};
    offset = checked_add("pad", offset, checked_mul("pad", -before, axis.stride));
  }
  return moved("pad", padded, offset);
}

// Reversing an axis starts at its last element and mirrors its mask.
View View::flip(const Axes& axes) const {
  const std::uint64_t chosen = checked_axis_set("flip", axes, ndim());
  AxisList flipped = axes_;
  Index offset = offset_;
  for (std::size_t i = 0; i < flipped.size(); ++i) {
    if (!has_axis(chosen, i)) continue;
    const auto [size, stride, valid] = axes_[i];
    if (size > 0) offset += (size - 1) * stride;
    flipped[i] = {size, -stride, {size - valid.end, size - valid.begin}};
  }
  return moved("flip", flipped, offset);
}

// A step along the diagonal is a step along both axes, and is valid where both are.
View View::diagonal(Index offset, Index axis1, Index axis2) const {
  const std::uint64_t chosen = checked_axis_set("diagonal", {axis1, axis2}, ndim());
  const Axis& rows = axes_[checked_axis("diagonal", axis1, ndim())];
  const Axis& columns = axes_[checked_axis("diagonal", axis2, ndim())];
  const Index row = -std::clamp<Index>(offset, -rows.size, 0);
  const Index column = std::clamp<Index>(offset, 0, columns.size);
  const Index size = std::min(rows.size - row, columns.size - column);
  const Range a = part_of(rows, row, size).valid;
  const Range b = part_of(columns, column, size).valid;
  const Index begin = std::max(a.begin, b.begin);

  AxisList kept;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (!has_axis(chosen, i)) kept.push_back(axes_[i]);
  }
  kept.push_back({size,
                  size > 1 ? rows.stride + columns.stride : 1,
                  {begin, std::max(begin, std::min(a.end, b.end))}});
  return moved("diagonal", kept,
               size > 0 ? offset_ + row * rows.stride + column * columns.stride : 0);
}

std::optional<View> View::window(Index axis, Index size, Index step) const {
  const int along = checked_axis("window", axis, ndim());
  const Axis& whole = axes_[along];
  if (size < 0 || size > whole.size) {
    fail("window: the window size {} does not fit axis {}; use 0 to {}", size, along, whole.size);
  }
  if (step < 1) fail("window: the step is {}; use 1 or more", step);
  const Index count = checked_add("window", (whole.size - size) / step, 1);
  // The windows that meet the mask must all meet it alike, and do if the first and the last do.
  const Index first = ceil_div(std::max<Index>(whole.valid.begin - size + 1, 0), step);
  const Index end = std::min(count, ceil_div(whole.valid.end, step));
  Axis starts{count, count > 1 ? checked_mul("window", whole.stride, step) : 0, {}};
  Axis inside{size, whole.stride, {}};
  if (first < end) {
    starts.valid = {first, end};
    inside = part_of(whole, first * step, size);
    if (inside != part_of(whole, (end - 1) * step, size)) return std::nullopt;
  }
  AxisList windows = axes_;
  windows[along] = starts;
  windows.push_back(inside);
  return moved("window", windows, offset_);
}

View View::simplify() const {
  AxisList simple = axes_;
  Index offset = offset_;
  for (Axis& axis : simple) {
    if (axis.valid.size() > 1 && numel_ > 0) continue;
    offset += axis.valid.begin * axis.stride;
    axis.stride = 0;
  }
  return moved("simplify", simple, offset);
}

}  // namespace plica
