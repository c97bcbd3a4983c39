#pragma once

#include <plica/tensor.h>

#include <optional>

#include "plan/operations.h"

namespace plica {

// The type in which `given` is added or multiplied.
DType total_type(const char* operation, DType given, std::optional<DType> wanted);

// Partial products of floats can overflow where the running product does not, as in 10, 0.1, 10,
// ...
bool needs_order(plan::Operation combine, DType type);

}  // namespace plica
