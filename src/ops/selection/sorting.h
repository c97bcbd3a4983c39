#pragma once

#include <plica/tensor.h>

namespace plica {

// Throws unless the tensor's elements can be compared.
void check_ordered(const char* operation, const Tensor& x);

// The first `kept` of each line in order, or their places.
Tensor sorted(const char* operation, const Tensor& x, int axis, Index kept, bool descends,
              bool gives_places);

// `searchsorted` for tensors of one type and device.
Tensor searched(const char* operation, const Tensor& line, const Tensor& values,
                bool passes_equals);

}  // namespace plica
