#pragma once

#include "arguments.h"

namespace plica::python {

// Writes a tensor, an array, a list or a number.
void assign(const Tensor& destination, nb::handle values);

}  // namespace plica::python
