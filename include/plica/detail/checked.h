// Arithmetic on sizes that throws `OverflowError`. `operation` names the caller in errors.
#pragma once

#include <plica/shape.h>

#pragma GCC visibility push(default)
namespace plica::detail {

[[noreturn]] void fail_overflow(const char* operation, Index a, char sign, Index b);

inline Index checked_add(const char* operation, Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_overflow(operation, a, '+', b);
  return sum;
}

inline Index checked_mul(const char* operation, Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_overflow(operation, a, '*', b);
  return product;
}

// The number of elements. Sizes must not be negative, the rank must be within the limit, and the
// product of the non-zero sizes must fit 64 bits.
Index checked_numel(const char* operation, const Shape& shape);

}  // namespace plica::detail
#pragma GCC visibility pop
