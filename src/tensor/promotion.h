#pragma once

#include <plica/scalar.h>

namespace plica {

// Bool or an integer.
constexpr bool is_whole(DType type) {
  return kind(type) != Kind::Float && kind(type) != Kind::Complex;
}

// Bool, unsigned, signed, float and complex count up in that order.
int rank_of_kind(DType type);

// The type of a number that has no tensor beside it.
DType default_type(const Scalar& number);

// Refuses float8.
void check_computable(const char* operation, DType type);

}  // namespace plica
