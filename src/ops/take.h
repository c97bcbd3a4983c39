#pragma once

#include <plica/tensor.h>

#include <vector>

namespace plica {

// The indices as int64 from 0, in memory that nobody else can write. A GPU's kernels trust them.
Tensor checked_indices(const char* operation, const Tensor& x, int axis, const Tensor& given);

// `take_along_axis` for such indices, and `take` for a vector of them.
Tensor take_along_unchecked(const char* operation, const Tensor& x, int axis,
                            const Tensor& indices);
Tensor take_unchecked(const char* operation, const Tensor& x, int axis, const Tensor& places);

// Takes from the adjacent axes that begin at `first`, with one tensor of indices for each. The
// shape that those broadcast to takes their place.
Tensor take_points(const Tensor& x, int first, const std::vector<Tensor>& indices);

}  // namespace plica
