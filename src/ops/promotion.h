#pragma once

#include <plica/scalar.h>

#include "base/kinds.h"

namespace plica {

// Bool, unsigned, signed, float and complex count up in that order.
int rank_of_kind(DType type);

// The type of a number that has no tensor beside it.
DType default_type(const Scalar& number);

// Refuses float8.
void check_computable(const char* operation, DType type);

}  // namespace plica
