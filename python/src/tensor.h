#pragma once

#include "arguments.h"

namespace plica::python {

// Writes a tensor, an array, a list or a number.
void assign(const Tensor& destination, nb::handle values);

// New row-major memory on that device.
Tensor copy_on(Device device, const Tensor& tensor);

// The reason and the way out, for a tensor that cannot share its memory.
std::string why_not_shared(const Tensor& tensor, Device with = {});

}  // namespace plica::python
