#pragma once

#include <plica/tensor.h>

namespace plica {

// The values that the elements have in the other byte order, as a pending tensor.
Tensor with_bytes_swapped(const Tensor& tensor);

}  // namespace plica
