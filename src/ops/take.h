#pragma once

#include <plica/tensor.h>

#include <vector>

namespace plica {

// Takes from the adjacent axes that begin at `first`, with one tensor of indices for each. The
// shape that those broadcast to takes their place.
Tensor take_points(const Tensor& x, int first, const std::vector<Tensor>& indices);

}  // namespace plica
