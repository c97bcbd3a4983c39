#pragma once

#include <plica/tensor.h>

#include <string>

namespace plica {

// The tensor as Python shows it: "Tensor([0, 1], dtype=int64)".
std::string repr(const Tensor& tensor);

}  // namespace plica
