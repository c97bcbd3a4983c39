// Questions about an element type.
#pragma once

#include <plica/dtype.h>

namespace plica {

constexpr bool is_integer(DType type) {
  return kind(type) == Kind::Signed || kind(type) == Kind::Unsigned;
}

// Bool or an integer.
constexpr bool is_whole(DType type) { return type == bool_ || is_integer(type); }

constexpr bool is_small_float(DType type) {
  return kind(type) == Kind::Float && itemsize(type) < 4;
}

// The type of a complex number's parts. Any other type is its own.
constexpr DType real_type(DType type) {
  return type == complex64 ? float32 : type == complex128 ? float64 : type;
}

}  // namespace plica
