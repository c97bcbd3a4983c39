#pragma once

#include <plica/scalar.h>

namespace plica {

// `value.to(dtype)`, with `operation` named in its errors.
Scalar converted(const char* operation, const Scalar& value, DType dtype);

}  // namespace plica
