// The pending results that other operations are built from.
#pragma once

#include <vector>

#include "graph/node.h"

namespace plica {

// The result of a node, in that shape. If it has no elements, neither need its operands.
Tensor pending_tensor(std::unique_ptr<Node> node, const Shape& shape);

// The same for a node that goes element by element. It has its operands' shape, and as in NumPy it
// takes their memory order.
Tensor elementwise_tensor(std::unique_ptr<Node> node);

// `operands[0]` read through `views` of its row-major order, as a value of its own.
Tensor rearranged(std::vector<Operand> operands, std::vector<View> views, const Shape& shape);

// Repeats each axis of `tensor` without end, and keeps `sizes[i]` indices from `starts[i]` on.
Tensor cycled(const char* operation, const Tensor& tensor, const Indices& starts,
              const Shape& sizes);

}  // namespace plica
