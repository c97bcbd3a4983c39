#pragma once

#include <plica/math.h>

#include <span>

#include "plan/operations.h"

namespace plica {

// Any row of the table of operations, with as many operands as it takes.
Tensor apply(plan::Operation operation, std::span<const TensorOrScalar> operands);
inline Tensor apply(plan::Operation operation, std::initializer_list<TensorOrScalar> operands) {
  return apply(operation, std::span(operands));
}

// `tensor` itself if it has that type.
inline Tensor as_type(const Tensor& tensor, DType type) {
  return tensor.dtype() == type ? tensor : tensor.astype(type);
}

Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b);

}  // namespace plica
