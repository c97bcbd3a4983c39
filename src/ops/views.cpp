// The operations that only change a tensor's layout.
#include <plica/tensor.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/source.h"
#include "layout/units.h"

namespace plica {
namespace {

Shape bitcast_shape(Shape shape, DType from, DType to) {
  if (itemsize(to) < itemsize(from)) shape.push_back(itemsize(from) / itemsize(to));
  if (itemsize(to) > itemsize(from)) {
    const Index parts = itemsize(to) / itemsize(from);
    if (shape.empty() || shape.back() != parts) {
      fail(
          "bitcast: {} takes {} elements of {}, but the shape is {}; reshape so that the last "
          "axis has size {}",
          name(to), parts, name(from), to_string(shape), parts);
    }
    shape.pop_back();
  }
  checked_numel("bitcast", shape);
  return shape;
}

}  // namespace

Tensor Tensor::reshape(const Shape& shape) const {
  if (std::ranges::count(shape, -1) > 0)
    return reshape(with_inferred_size<Index>(this->shape(), size(), shape));
  return Internals::viewed("reshape", *this, [&] { return layout_.reshape(shape); });
}

Tensor Tensor::permute(const Axes& axes) const {
  return Internals::viewed("permute", *this, [&] { return layout_.permute(axes); });
}
Tensor Tensor::flip(const Axes& axes) const {
  return Internals::viewed("flip", *this, [&] { return layout_.flip(axes); });
}
Tensor Tensor::expand(const Shape& shape) const {
  return Internals::viewed(
      "expand", *this, [&] { return layout_.expand(shape); },
      checked_numel("expand", shape) > size());
}

Tensor Tensor::shrink(const Ranges& bounds) const {
  return Internals::viewed("shrink", *this, [&] { return layout_.shrink(bounds); });
}

Tensor Tensor::window(Index axis, Index size, Index step) const {
  return Internals::viewed(
      "window", *this, [&] { return layout_.window(axis, size, step); }, step < size);
}

Tensor Tensor::diagonal(Index offset, Index axis1, Index axis2) const {
  return Internals::viewed("diagonal", *this,
                           [&] { return layout_.diagonal(offset, axis1, axis2); });
}

Tensor Tensor::transpose() const {
  Axes axes;
  for (int axis = ndim(); axis-- > 0;) axes.push_back(axis);
  return Internals::viewed("transpose", *this, [&] { return layout_.permute(axes); });
}

Tensor Tensor::moveaxis(const Axes& from, const Axes& to) const {
  if (from.size() != to.size()) {
    fail("moveaxis: cannot move axes {} to {}; give one place per axis", to_string(from),
         to_string(to));
  }
  const std::uint64_t moved = checked_axis_set("moveaxis", from, ndim());
  const std::uint64_t taken = checked_axis_set("moveaxis", to, ndim());
  Axes axes(ndim(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    axes[checked_axis("moveaxis", to[i], ndim())] = from[i];
  }
  for (int place = 0, axis = 0; place < ndim(); ++place) {
    if (has_axis(taken, place)) continue;
    while (has_axis(moved, axis)) ++axis;
    axes[place] = axis++;
  }
  return Internals::viewed("moveaxis", *this, [&] { return layout_.permute(axes); });
}

Tensor Tensor::squeeze(const Axes& axes) const {
  const std::uint64_t dropped = checked_axis_set("squeeze", axes, ndim());
  Shape kept;
  for (int axis = 0; axis < ndim(); ++axis) {
    if (!has_axis(dropped, axis)) {
      kept.push_back(dim(axis));
    } else if (dim(axis) != 1) {
      fail("squeeze: axis {} of {} has size {}; only size 1 can be dropped", axis,
           to_string(shape()), dim(axis));
    }
  }
  return Internals::viewed("squeeze", *this, [&] { return layout_.reshape(kept); });
}

Tensor Tensor::squeeze() const {
  Axes units;
  for (int axis = 0; axis < ndim(); ++axis) {
    if (dim(axis) == 1) units.push_back(axis);
  }
  return squeeze(units);
}

Tensor Tensor::expand_dims(const Axes& axes) const {
  const int rank = ndim() + static_cast<int>(axes.size());
  const std::uint64_t added = checked_axis_set("expand_dims", axes, rank);
  Shape expanded;
  for (int place = 0, axis = 0; place < rank; ++place) {
    expanded.push_back(has_axis(added, place) ? 1 : dim(axis++));
  }
  return Internals::viewed("expand_dims", *this, [&] { return layout_.reshape(expanded); });
}

Tensor Tensor::bitcast(DType dtype) const {
  const Operand self = Internals::operand("bitcast", *this);
  const Shape shape = bitcast_shape(this->shape(), dtype_, dtype);
  if (itemsize(dtype) == itemsize(dtype_))
    return {handle_, Layout(layout_), dtype, parts_, one_to_one_};
  if (size() == 0) return {handle_, Layout(shape), dtype, nullptr, one_to_one_};

  const int unit = std::min(self.unit(), itemsize(dtype));
  Layout pieces = self.in_units(unit);
  if (const std::optional<Layout> whole = widen(pieces, itemsize(dtype) / unit)) {
    return {handle_, whole->reshape(shape), dtype, nullptr, one_to_one_};
  }
  return {handle_, Layout(shape), dtype,
          std::make_shared<const detail::Parts>(detail::Parts{std::move(pieces), unit}),
          one_to_one_};
}

}  // namespace plica
