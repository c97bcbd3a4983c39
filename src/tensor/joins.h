// The pending results that other operations are built from.
#pragma once

#include <vector>

#include "tensor/source.h"

namespace plica {

// The result of `work`, whose operands may be empty if it is.
Tensor pending_tensor(Pending work, const Shape& shape, Device device);

// `operands[0]` read through `views` of its row-major order, as a value of its own.
Tensor rearranged(std::vector<Operand> operands, std::vector<View> views, const Shape& shape);

// Repeats each axis of `tensor` without end, and keeps `sizes[i]` indices from `starts[i]` on.
Tensor cycled(const char* operation, const Tensor& tensor, const Indices& starts,
              const Shape& sizes);

}  // namespace plica
