#pragma once

#include <plica/dtype.h>

namespace plica {

// Whether NumPy has the type of its own, without ml_dtypes.
constexpr bool is_numpy_type(DType dtype) {
  return dtype != bfloat16 && dtype != float8_e4m3fn && dtype != float8_e5m2;
}

}  // namespace plica
