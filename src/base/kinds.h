// Questions about an element type.
#pragma once

#include <plica/dtype.h>

namespace plica {

using detail::is_numpy_type, detail::is_whole;

constexpr bool is_small_float(DType type) {
  return kind(type) == Kind::Float && itemsize(type) < 4;
}

}  // namespace plica
