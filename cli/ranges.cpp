#include "ranges.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "statistics.h"

namespace plica::cli {
namespace {

struct FloatRange {
  DType dtype;
  double smallest_normal;
  double largest;
};

constexpr FloatRange kFloatRanges[] = {
    {float8_e4m3fn, 0x1p-6, 448},    {float8_e5m2, 0x1p-14, 57344}, {float16, 0x1p-14, 65504},
    {bfloat16, FLT_MIN, 0x1.FEp127}, {float32, FLT_MIN, FLT_MAX},   {float64, DBL_MIN, DBL_MAX}};

DType part_of(DType dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}

const FloatRange& range_of(DType dtype) {
  return *std::ranges::find(kFloatRanges, part_of(dtype), &FloatRange::dtype);
}

bool has_infinity(DType dtype) { return is_inexact(dtype) && dtype != float8_e4m3fn; }

// An integer type holds what is below 2 to this power.
int value_bits(DType dtype) { return 8 * itemsize(dtype) - (kind(dtype) == Kind::Signed ? 1 : 0); }

// The ends of what two integer types both hold.
std::pair<Scalar, Scalar> shared_range(DType a, DType b) {
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - std::min(value_bits(a), value_bits(b)));
  const bool is_signed = kind(a) == Kind::Signed && kind(b) == Kind::Signed;
  return {static_cast<std::int64_t>(is_signed ? ~highest : 0), highest};
}

}  // namespace

bool is_inexact(DType dtype) { return kind(dtype) == Kind::Float || kind(dtype) == Kind::Complex; }

bool holds_all(DType to, DType from) {
  if (to == bool_ || from == bool_) return true;
  if (kind(from) == Kind::Complex && kind(to) != Kind::Complex) return false;
  if (!is_inexact(to)) {
    return !is_inexact(from) && value_bits(to) >= value_bits(from) &&
           (kind(to) == Kind::Signed || kind(from) == Kind::Unsigned);
  }
  if (!is_inexact(from)) return std::ldexp(1.0, value_bits(from)) <= range_of(to).largest;
  return range_of(from).largest <= range_of(to).largest;
}

Tensor beyond(DType to, const Tensor& values) {
  if (kind(values.dtype()) == Kind::Complex) {
    return beyond(part_of(to), real(values)) |
           (kind(to) == Kind::Complex ? beyond(part_of(to), imag(values)) : imag(values) != 0);
  }
  const Tensor x = computable(values);
  if (is_inexact(to)) {
    const Tensor results = computable(values.astype(part_of(to)));
    return has_infinity(to) ? overflowed(x, results) : isnan(results) & !isnan(x);
  }
  if (!is_inexact(x.dtype())) {
    const auto [lowest, highest] = shared_range(to, x.dtype());
    return (x < lowest) | (x > highest);
  }
  const double end = std::ldexp(1.0, value_bits(to));
  return !((trunc(x) >= (kind(to) == Kind::Signed ? -end : 0)) & (x < end));
}

Tensor saturated(DType to, const Tensor& values) {
  const DType from = values.dtype();
  if (holds_all(to, from)) return values.astype(to);
  if (kind(from) == Kind::Complex) {
    return kind(to) == Kind::Complex
               ? saturated(part_of(to), values.bitcast(part_of(from))).bitcast(to)
               : saturated(to, real(values));
  }
  if (is_inexact(to)) {
    const Tensor x = is_inexact(from) ? computable(values) : values.astype(float32);
    const Tensor within = clip(x, -range_of(to).largest, range_of(to).largest);
    return (has_infinity(to) ? where(isinf(x), x, within) : within).astype(to);
  }
  if (is_inexact(from)) return values.astype(to);
  const auto [lowest, highest] = shared_range(to, from);
  return clip(values, lowest, highest).astype(to);
}

Tensor overflowed(const Tensor& values, const Tensor& results) {
  return isfinite(values) & !isfinite(results);
}

bool is_normal_in(DType dtype, double number) {
  const double size = std::abs(number);
  return size == 0 || (size >= range_of(dtype).smallest_normal && size <= range_of(dtype).largest);
}

std::string first_marked(const Tensor& values, const Tensor& marks) {
  // Blocks are sized by the result's type, so a count reads a file in an eighth of `any`'s memory.
  if (count_nonzero(marks).item<Index>() == 0) return "";
  auto place = argmax(marks).item<Index>();
  Indices index(values.ndim(), 0);
  for (int axis = values.ndim() - 1; axis >= 0; --axis) {
    index[axis] = place % values.dim(axis);
    place /= values.dim(axis);
  }
  return to_string(values.at(index)) +
         (index.empty() ? "" : fmt::format(" at [{}]", fmt::join(index, ", ")));
}

}  // namespace plica::cli
