// Random numbers from operations whose results are the same everywhere: those on integers, and the
// correctly rounded ones. A device's own logarithm and cosine would differ in their last bits.
#include <plica/builders.h>
#include <plica/random.h>
#include <plica/sorting.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/scalar.h"
#include "base/shapes.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/promotion.h"

namespace plica {
namespace {

using Word = std::uint64_t;

constexpr Word kIncrement = 0x9E3779B97F4A7C15;
constexpr Index kCounterRow = 4096;
constexpr Index kShortestCounterRow = 32;

// For a word, or a tensor of them.
template <class Words>
Words mixed(Words z) {
  z = (z ^ z >> 30) * Word{0xBF58476D1CE4E5B9};
  z = (z ^ z >> 27) * Word{0x94D049BB133111EB};
  return z ^ z >> 31;
}

// `first`, and then one `step` more for each element. Many are the pending sum of a column and a
// row.
Tensor counters(Word first, Word step, const Shape& shape, Device device) {
  const Index count = product(shape);
  if (count <= kCounterRow)
    return (arange(0, count, 1, uint64, device) * step + first).reshape(shape);
  // Where it can, the row is some of the axes, so that views of the result stay simple.
  Index row = kCounterRow;
  Index longer = count / kShortestCounterRow + 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    const Index inner = product(shape, axis);
    if (std::max(inner, count / inner) >= longer) continue;
    longer = std::max(inner, count / inner);
    row = inner;
  }
  const Tensor sums = counters(first, step * row, {ceil_div(count, row), 1}, device) +
                      counters(0, step, {row}, device);
  return sums.reshape({-1})[Slice{.stop = count}].reshape(shape);
}

// The top `digits` bits of each word, as a fraction.
Tensor fraction(const Tensor& words, int digits, DType type) {
  return (words >> (64 - digits)).astype(digits < 32 ? int32 : int64).astype(type) *
         std::ldexp(1.0, -digits);
}

// The sum of `coefficient(i)` times x to the i.
template <class Coefficient>
Tensor series(const Tensor& x, int terms, const Coefficient& coefficient) {
  Tensor sum = x * coefficient(terms - 1);
  for (int i = terms - 2; i > 0; --i) sum = (std::move(sum) + coefficient(i)) * x;
  return std::move(sum) + coefficient(0);
}

// Box and Muller's transform, of `u` in (0, 1] and `v` in [0, 1).
template <class Float, class Bits>
Tensor normal_of(const Tensor& u, const Tensor& v) {
  constexpr int kFraction = std::numeric_limits<Float>::digits - 1;
  constexpr bool kIsSingle = sizeof(Float) == 4;
  // u is a power of two times a number within a factor of root 2 of 1.
  const Tensor bits = u.bitcast(dtype_of<Bits>);
  const Tensor power = (bits - std::bit_cast<Bits>(std::numbers::sqrt2_v<Float> / 2)) >> kFraction;
  const Tensor rest = (bits - (power << kFraction)).bitcast(dtype_of<Float>);
  const Tensor ratio = (rest - 1) / (rest + 1);
  const Tensor squared_radius =
      ratio * series(square(ratio), kIsSingle ? 5 : 11, [](int i) { return -4.0 / (2 * i + 1); }) -
      power.astype(dtype_of<Float>) * (2 * std::numbers::ln2);
  const Tensor angle = (v - 0.5) * std::numbers::pi;
  const Tensor sine = angle * series(square(angle), kIsSingle ? 7 : 11, [](int i) {
                        double coefficient = 1;
                        for (int n = 2; n <= 2 * i; n += 2) coefficient /= -n * (n + 1);
                        return coefficient;
                      });
  return sqrt(squared_radius) * sine;
}

// The upper half of each word's product with `factor`.
Tensor high_product(const Tensor& words, Word factor) {
  constexpr Word kHalf = 0xFFFFFFFF;
  const Tensor middle =
      (words >> 32) * (factor & kHalf) + ((words & kHalf) * (factor & kHalf) >> 32);
  if (factor <= kHalf) return middle >> 32;
  return (words >> 32) * (factor >> 32) + (middle >> 32) +
         (((middle & kHalf) + (words & kHalf) * (factor >> 32)) >> 32);
}

void check_float(const char* operation, DType dtype, Device device) {
  check_computable(operation, dtype);
  if (kind(dtype) != Kind::Float)
    fail<TypeError>("{}: {} is no real float; use float32 or float64", operation, name(dtype));
  check_supported(operation, device, {dtype});
}

}  // namespace

Tensor Generator::bits(const Shape& shape) {
  const auto count = static_cast<Word>(checked_numel("random", shape));
  const Word first = mixed(seed_) + (counter_ + 1) * kIncrement;
  Tensor words = mixed(counters(first, kIncrement, shape, device_));
  counter_ += count;
  return words;
}

Tensor Generator::uniform(const Shape& shape, DType dtype) {
  check_float("uniform", dtype, device_);
  const int digits = dtype == float64 ? 53 : dtype == float32 ? 24 : dtype == float16 ? 11 : 8;
  return as_type(fraction(bits(shape), digits, plan::working_type(dtype)), dtype);
}

Tensor Generator::normal(const Shape& shape, DType dtype) {
  check_float("normal", dtype, device_);
  const Tensor words = bits(shape);
  if (dtype == float64)
    return normal_of<double, std::int64_t>(1 - fraction(words, 53, float64), uniform(shape));
  // 31 bits reach 6.6 standard deviations.
  const Tensor u = fraction(words, 31, float32) + std::ldexp(1.0, -32);
  return as_type(normal_of<float, std::int32_t>(u, fraction(words << 32, 24, float32)), dtype);
}

Tensor Generator::integers(Scalar low, Scalar high, const Shape& shape, DType dtype,
                           bool endpoint) {
  const char* const operation = "integers";
  if (!is_whole(dtype) || !is_whole(low.dtype()) || !is_whole(high.dtype()))
    fail<TypeError>("{}: it got {} to {} as {}; give integers", operation, to_string(low),
                    to_string(high), name(dtype));
  const auto wide = [](const Scalar& end) {
    return kind(end.dtype()) == Kind::Signed ? __int128_t{end.as<Index>()}
                                             : __int128_t{end.as<Word>()};
  };
  const __int128_t first = wide(low);
  const __int128_t last = wide(high) - (endpoint ? 0 : 1);
  const __int128_t values = __int128_t{1} << (dtype == bool_ ? 1 : 8 * itemsize(dtype));
  const __int128_t lowest = kind(dtype) == Kind::Signed ? -values / 2 : 0;
  if (first > last || first < lowest || last >= lowest + values) {
    fail("{}: {} to {} is {}", operation, to_string(low), to_string(high),
         first > last ? "empty; raise the upper end"
                      : fmt::format("beyond {}; use a wider type", name(dtype)));
  }
  const auto count = static_cast<Word>(last - first + 1);
  Tensor offsets = bits(shape);
  if (count != 0) {
    // With two words for a wide range, no number is favoured by more than one part in 2^32.
    Tensor scaled = high_product(offsets, count);
    if (count >> 32 != 0) {
      const Tensor lower = offsets * count;
      scaled = std::move(scaled) + (lower + high_product(bits(shape), count) < lower);
    }
    offsets = std::move(scaled);
  }
  return (std::move(offsets) + static_cast<Word>(first)).astype(dtype);
}

Tensor Generator::permutation(Index count) { return argsort(bits({count})); }

}  // namespace plica
