#pragma once

#include "io/input.h"

namespace plica::io {

// Elements with no header, of the dtype and from the offset that `request` gives.
Tensor read_raw(Input& input, const Shape& shape, const Request& request);

}  // namespace plica::io
