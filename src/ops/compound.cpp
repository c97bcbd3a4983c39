// Common functions that are a few element-wise operations and reductions.
#include <plica/reductions.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/shapes.h"
#include "ops/elementwise.h"
#include "ops/promotion.h"
#include "ops/scalars.h"

namespace plica {
namespace {

// That of `exp`.
DType float_type_of(const char* operation, const Tensor& x) {
  check_computable(operation, x.dtype());
  return is_whole(x.dtype()) ? result_type(x.dtype(), float16) : x.dtype();
}

}  // namespace

Tensor round(const Tensor& x, Index decimals) {
  const Fuse scope;
  if (is_whole(x.dtype()) && decimals >= 0) return x.astype(x.dtype());
  if (kind(x.dtype()) == Kind::Complex)
    return round(x.bitcast(real_type(x.dtype())), decimals).bitcast(x.dtype());
  const Tensor wide = as_type(x, is_whole(x.dtype()) ? float64 : plan::working_type(x.dtype()));
  const double scale = std::pow(10.0, std::min(std::abs(static_cast<double>(decimals)), 308.0));
  const Tensor scaled = decimals < 0 ? wide / scale : wide * scale;
  // A number that overflows has no such digits.
  return as_type(
      decimals < 0 ? round(scaled) * scale : where(isinf(scaled), wide, round(scaled) / scale),
      x.dtype());
}

Tensor sigmoid(const Tensor& x) {
  const Fuse scope;
  const DType type = float_type_of("sigmoid", x);
  return as_type(1 / (1 + exp(-as_type(x, plan::working_type(type)))), type);
}

Tensor softmax(const Tensor& x, const AxesOrAll& axes) {
  const Fuse scope;
  const DType type = float_type_of("softmax", x);
  checked_axis_set("softmax", axes.of_rank(x.ndim()), x.ndim());
  if (x.size() == 0) return x.astype(type);
  const Tensor wide = as_type(x, plan::working_type(type));
  const Tensor shares = exp(wide - max(wide, axes, true));
  return as_type(shares / sum(shares, axes, true), type);
}

Tensor isclose(const TensorOrScalar& a, const TensorOrScalar& b, double rtol, double atol,
               bool equal_nan) {
  const Fuse scope;
  const Tensor same = equal(a, b);
  // Integers become floats first, so that their difference does not wrap.
  const auto inexact = [](const TensorOrScalar& each) {
    const Tensor* const tensor = each.tensor();
    if (tensor == nullptr)
      return is_whole(each.number().dtype()) ? TensorOrScalar(each.number().as<double>()) : each;
    return TensorOrScalar(is_whole(tensor->dtype()) ? tensor->astype(float64) : *tensor);
  };
  const TensorOrScalar first = inexact(a);
  const TensorOrScalar second = inexact(b);
  const Tensor gap = abs(subtract(first, second));
  const Tensor size =
      second.tensor() != nullptr
          ? abs(*second.tensor())
          : scalar_tensor("isclose", std::abs(second.number().as<std::complex<double>>()),
                          gap.dtype(), gap.device());
  Tensor close = same | ((gap <= atol + rtol * size) & isfinite(size));
  return equal_nan ? std::move(close) | (not_equal(a, a) & isnan(size)) : close;
}

bool allclose(const TensorOrScalar& a, const TensorOrScalar& b, double rtol, double atol,
              bool equal_nan) {
  const Fuse scope;
  return all(isclose(a, b, rtol, atol, equal_nan)).item<bool>();
}

}  // namespace plica
