#include "base/shapes.h"

#include <algorithm>

#include "base/fail.h"

namespace plica {

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (const Index size : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + (shape.size() == 1 ? ",)" : ")");
}

void check_rank(const char* operation, std::size_t rank) {
  if (rank > kMaxRank) fail("{}: {} axes are more than the limit of {}", operation, rank, kMaxRank);
}

Index detail::checked_numel(const char* operation, const Shape& shape) {
  check_rank(operation, shape.size());
  Index nonzero = 1;
  bool empty = false;
  for (const Index size : shape) {
    if (size < 0) fail("{}: shape {} has the negative size {}", operation, to_string(shape), size);
    empty |= size == 0;
    if (size > 0 && __builtin_mul_overflow(nonzero, size, &nonzero)) {
      fail<OverflowError>("{}: the element count of shape {} overflows 64 bits", operation,
                          to_string(shape));
    }
  }
  return empty ? 0 : nonzero;
}

Strides contiguous_strides(const Shape& shape, Order order) {
  checked_numel("strides", shape);
  return gapless_strides<Index>(shape, order);
}

Index product(const Shape& shape, std::size_t begin, std::size_t end) {
  Index result = 1;
  for (std::size_t i = begin; i < std::min(end, shape.size()); ++i) result *= shape[i];
  return result;
}

int checked_axis(const char* operation, Index axis, int ndim) {
  if (ndim == 0) fail<AxisError>("{}: there is no axis {}, as the shape is ()", operation, axis);
  if (axis < -ndim || axis >= ndim) {
    fail<AxisError>("{}: axis {} is out of range for rank {}; use {} to {}", operation, axis, ndim,
                    -ndim, ndim - 1);
  }
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

std::uint64_t checked_axis_set(const char* operation, const Axes& axes, int ndim) {
  check_rank(operation, ndim);
  std::uint64_t set = 0;
  for (const Index given : axes) {
    const int axis = checked_axis(operation, given, ndim);
    if (has_axis(set, axis)) {
      fail("{}: axis {} appears twice in {}; name it once", operation, axis, to_string(axes));
    }
    set |= std::uint64_t{1} << axis;
  }
  return set;
}

void check_one_per_axis(const char* operation, const char* entries, std::size_t count, int ndim) {
  if (count != static_cast<std::size_t>(ndim)) {
    fail("{}: the number of {} is {}, but the rank is {}; give one per axis", operation, entries,
         count, ndim);
  }
}

bool next_index(Indices& index, const Shape& shape) {
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (++index[i] < shape[i]) return true;
    index[i] = 0;
  }
  return false;
}

}  // namespace plica
