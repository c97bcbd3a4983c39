// Integer arithmetic on sizes.
#pragma once

#include <plica/shape.h>

namespace plica {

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

// The divisors below are positive.
constexpr Index floor_mod(Index a, Index divisor) {
  const Index remainder = a % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

constexpr Index ceil_div(Index a, Index divisor) { return a / divisor + (a % divisor > 0 ? 1 : 0); }

constexpr Index round_up(Index a, Index divisor) { return ceil_div(a, divisor) * divisor; }

}  // namespace plica
