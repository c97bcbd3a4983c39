// Integer arithmetic on sizes. Code that is written over the index type finds the same functions
// for `Dim` in symbolic/arithmetic.h.
#pragma once

#include <plica/detail/checked.h>

#include <bit>
#include <cstdint>
#include <optional>

namespace plica {

using detail::checked_add, detail::checked_mul, detail::fail_overflow;

// `a + b * c`, or none if that overflows.
inline std::optional<Index> try_add_product(Index a, Index b, Index c) {
  if (__builtin_mul_overflow(b, c, &b) || __builtin_add_overflow(a, b, &a)) return std::nullopt;
  return a;
}

// Whether the two are known not to be equal. For a `Dim`, `!=` only says that they may differ.
constexpr bool differ(Index a, Index b) { return a != b; }

// The divisors below are positive.
constexpr std::optional<Index> try_divide(Index a, Index divisor) {
  return a % divisor == 0 ? std::optional(a / divisor) : std::nullopt;
}

constexpr Index floor_div(Index a, Index divisor) {
  return a / divisor - (a % divisor < 0 ? 1 : 0);
}

constexpr Index floor_mod(Index a, Index divisor) {
  const Index remainder = a % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

constexpr Index ceil_div(Index a, Index divisor) { return a / divisor + (a % divisor > 0 ? 1 : 0); }

// One of `shares` nearly equal parts of `count` things.
constexpr Range share_of(Index count, Index share, Index shares) {
  const auto edge = [&](Index i) {
    return count / shares * i + (i < count % shares ? i : count % shares);
  };
  return {edge(share), edge(share + 1)};
}

constexpr Index round_up(Index a, Index divisor) { return ceil_div(a, divisor) * divisor; }

// The nearest powers of two. Both are at least 1.
constexpr Index power_up_to(Index a) {
  return a < 1 ? 1 : static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(a)));
}

constexpr Index power_from(Index a) { return a <= 1 ? 1 : 2 * power_up_to(a - 1); }

}  // namespace plica
