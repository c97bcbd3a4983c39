// Checks and arithmetic on shapes and axis numbers. `operation` names the caller in errors.
#pragma once

#include <plica/shape.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/checked.h"
#include "base/fail.h"

namespace plica {

void check_rank(const char* operation, std::size_t rank);

using detail::checked_numel;

// The product of a valid shape's sizes from axis `begin` up to axis `end`.
Index product(const Shape& shape, std::size_t begin = 0, std::size_t end = kMaxRank + 1);

// The axis as a number from 0.
int checked_axis(const char* operation, Index axis, int ndim);

// Distinct axes, with bit `i` set for axis `i`.
std::uint64_t checked_axis_set(const char* operation, const Axes& axes, int ndim);
constexpr bool has_axis(std::uint64_t set, std::size_t axis) { return ((set >> axis) & 1U) != 0; }

// Requires an argument to have one entry per axis.
void check_one_per_axis(const char* operation, const char* entries, std::size_t count, int ndim);

// The target of a reshape from `count` elements, with its size -1 worked out.
template <class I>
PerAxis<I> with_inferred_size(const PerAxis<I>& from, const I& count, const PerAxis<I>& given) {
  PerAxis<I> shape = given;
  const auto unknown = std::ranges::find(shape, I{-1});
  if (unknown == shape.end()) return shape;
  if (std::ranges::count(given, I{-1}) > 1) {
    fail("reshape: cannot infer more than one size of {}; use -1 once", to_string(given));
  }
  if (std::ranges::any_of(given, [](const I& size) { return size < -1; })) {
    fail("reshape: shape {} has a negative size; only -1 is inferred", to_string(given));
  }
  *unknown = 1;
  const I known = checked_numel("reshape", shape);
  if (known == 0) {
    fail("reshape: cannot infer the size -1 in {}, because another size is 0; give it",
         to_string(given));
  }
  const std::optional<I> size = try_divide(count, known);
  if (!size) {
    fail("reshape: cannot fit {}, which has {} elements, into {}: {} is not a multiple of {}",
         to_string(from), count, to_string(given), count, known);
  }
  *unknown = *size;
  return shape;
}

// Requires an index to lie within a shape.
template <class I>
void check_index(const PerAxis<I>& index, const PerAxis<I>& shape) {
  check_one_per_axis("index", "indices", index.size(), static_cast<int>(shape.size()));
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (index[i] < 0 || index[i] >= shape[i]) {
      fail<IndexError>("index: {} lies outside shape {}", to_string(index), to_string(shape));
    }
  }
}

// The index whose row-major number is `flat`.
template <class I>
PerAxis<I> unflatten(I flat, const PerAxis<I>& shape) {
  PerAxis<I> index(shape.size(), 0);
  for (std::size_t i = shape.size(); i-- > 0 && flat != 0;) {
    index[i] = i > 0 ? flat % shape[i] : flat;
    if (i > 0) flat = floor_div(flat, shape[i]);
  }
  return index;
}

// Calls `visit(axis, stride)` for each axis of gapless memory with a valid shape.
template <class I, class Visit>
[[gnu::always_inline]] inline void for_each_gapless_stride(const PerAxis<I>& shape, Order order,
                                                           const Visit& visit) {
  I stride = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = order == Order::C ? shape.size() - 1 - i : i;
    visit(axis, stride);
    if (shape[axis] != 0) stride *= shape[axis];
  }
}

template <class I>
PerAxis<I> gapless_strides(const PerAxis<I>& shape, Order order) {
  PerAxis<I> strides(shape.size(), 0);
  for_each_gapless_stride<I>(shape, order,
                             [&](std::size_t axis, const I& stride) { strides[axis] = stride; });
  return strides;
}

// Steps to the next index in row-major order. After the last it returns false.
bool next_index(Indices& index, const Shape& shape);

}  // namespace plica
