#pragma once

#include "io/input.h"

namespace plica::io {

// Elements with no header, as `options` describe them. They have a shape.
Tensor read_raw(Input& input, const Shape& shape, const LoadOptions& options);

}  // namespace plica::io
