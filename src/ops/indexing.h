#pragma once

#include <plica/tensor.h>

#include <cstddef>

namespace plica {

// An index along an axis of `size`, as a number from 0.
Index checked_index(Index index, std::size_t axis, Index size);

// A view of one range of one axis.
Tensor along(const Tensor& tensor, int axis, Range range);

}  // namespace plica
