// What every product comes down to. Indices are numbers from 0.
#pragma once

#include <plica/tensor.h>

#include <vector>

namespace plica {

struct Factor {
  Tensor tensor;
  Axes indices;  // Of each axis, which has the index's size, or size 1 and is broadcast.
};

// Sums the products of the factors over the indices that `result` lacks.
Tensor contract(const char* operation, std::vector<Factor> factors, const Axes& result,
                const Shape& sizes);

}  // namespace plica
