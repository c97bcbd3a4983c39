// Work that takes less time than its node would. Each function calls a kernel of the CPU, with no
// plan and no lock. It gives none unless the work is small and its operands are memory there.
#pragma once

#include <plica/math.h>

#include <optional>
#include <span>

#include "plan/reducer.h"

namespace plica::at_once {

// An operation in `type`, on operands that broadcast to `shape`.
std::optional<Tensor> compute(plan::Operation operation, DType type,
                              std::span<const TensorOrScalar> operands, const Shape& shape);

// Reduces the axes from `kept` on, which have elements, into a result of that shape.
std::optional<Tensor> reduce(const char* operation, const plan::Reducer& reducer,
                             const Tensor& terms, std::size_t kept, const Shape& shape);

// Running results in `type` along an axis.
std::optional<Tensor> scan(const char* operation, plan::Operation combine, DType type,
                           const Tensor& terms, int axis);

// The axes of `indices` take the place of `axis`. It also gives none if one is negative or too
// large.
std::optional<Tensor> take(const char* operation, const Tensor& x, int axis, const Tensor& indices);

}  // namespace plica::at_once
