#include "statistics.h"

#include <cmath>

namespace plica::cli {

Tensor computable(const Tensor& values) {
  return kind(values.dtype()) == Kind::Float && itemsize(values.dtype()) < 4
             ? values.astype(float32)
             : values;
}

std::vector<Statistic> statistics_of(Tensor values) {
  if (kind(values.dtype()) == Kind::Complex) values = abs(values);
  const bool floats = kind(values.dtype()) == Kind::Float;
  values = computable(values);
  const auto nan = floats ? count_nonzero(isnan(values)).item<Index>() : 0;
  const auto infinite = floats ? count_nonzero(isinf(values)).item<Index>() : 0;
  const Index count = values.size() - nan - infinite;
  const auto finite = [&](const Tensor& x, double otherwise) {
    return count == values.size() ? x : where(isfinite(values), x, otherwise);
  };
  std::vector<Statistic> found;
  if (count > 0) {
    const Tensor wide = values.astype(float64);
    const double mean = sum(finite(wide, 0)).item<double>() / static_cast<double>(count);
    const auto squares = sum(finite(square(wide - mean), 0)).item<double>();
    found = {{"min", min(finite(values, INFINITY)).item()},
             {"max", max(finite(values, -INFINITY)).item()},
             {"mean", mean},
             {"std", std::sqrt(squares / static_cast<double>(count))}};
  }
  if (floats) found.insert(found.end(), {{"nan", nan}, {"inf", infinite}});
  return found;
}

}  // namespace plica::cli
