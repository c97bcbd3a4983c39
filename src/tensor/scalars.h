#pragma once

#include <plica/tensor.h>

namespace plica {

// `value` as a tensor of shape (). Errors about its range name `operation`.
Tensor scalar_tensor(const char* operation, const Scalar& value, DType dtype, Device device);

}  // namespace plica
