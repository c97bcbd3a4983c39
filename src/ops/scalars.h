#pragma once

#include <plica/tensor.h>

#include "base/scalar.h"

namespace plica {

bool fits(const Scalar& integer, DType dtype);

// The same as a constant of shape (), which only pending work and writes may read.
Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device);

}  // namespace plica
