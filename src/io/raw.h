#pragma once

#include "io/input.h"

namespace plica::io {

// Elements with no header, of the dtype and from the offset that `options` give.
Tensor read_raw(Input& input, const Shape& shape, const LoadOptions& options);

}  // namespace plica::io
