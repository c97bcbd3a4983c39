// Arrays of any type that are computed at once, an element at a time: the judge of arithmetic.
#pragma once

#include <plica/tensor.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace plica::testing {

enum class Arithmetic : std::uint8_t { kAdd, kSubtract, kMultiply, kMaximum, kMinimum, kDivide };

struct Eager {
  Eager(DType type, Index count) : dtype(type), bytes(count * itemsize(type)) {}
  static Eager of(const Tensor& tensor);
  static Eager full(const Scalar& value, Index count);

  Index size() const { return std::ssize(bytes) / itemsize(dtype); }
  Scalar at(Index i) const { return {dtype, &bytes[i * itemsize(dtype)]}; }

  Eager astype(DType to) const;
  // A negative position stands for the number that is its opposite.
  Eager gather(std::span<const Index> positions) const;
  void scatter(std::span<const Index> positions, const Eager& values);
  // Running results along lines of `length` elements that lie `step` apart.
  Eager running(Arithmetic operation, Index length, Index step) const;

  DType dtype;
  std::vector<std::byte> bytes;
};

// The operands have one type. Bools subtract as integers do modulo 2.
Eager combine(Arithmetic operation, const Eager& a, const Eager& b);
// `below` where `a < b`, and else `otherwise`.
Eager choose(const Eager& a, const Eager& b, const Eager& below, const Eager& otherwise);

// All NaNs are equal, and so are the zeros.
std::optional<Index> first_difference(const Eager& a, const Eager& b);

}  // namespace plica::testing
