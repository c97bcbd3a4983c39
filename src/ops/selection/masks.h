#pragma once

#include <plica/tensor.h>

#include <vector>

namespace plica {

// The row-major numbers of the elements that are true or not 0, as a vector of int64.
Tensor true_places(const char* operation, const Tensor& mask);

// Such numbers as an index for each axis of `shape`.
std::vector<Tensor> unravelled(Tensor places, const Shape& shape);

}  // namespace plica
