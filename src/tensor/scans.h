#pragma once

#include <plica/tensor.h>

#include <optional>

namespace plica {

// The type in which `given` is added or multiplied.
DType total_type(const char* operation, DType given, std::optional<DType> wanted);

// 0, 1, 2, ... as a vector that takes little memory, and no transfer to its device.
Tensor counting(Index count, DType type, Device device);

}  // namespace plica
