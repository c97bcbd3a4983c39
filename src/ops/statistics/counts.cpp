// Counting into bins.
#include <plica/builders.h>
#include <plica/manipulation.h>
#include <plica/reductions.h>
#include <plica/statistics.h>

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/fail.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/scalars.h"
#include "ops/selection/sorting.h"

namespace plica {
namespace {

void check_weights(const char* operation, const Tensor& x, const std::optional<Tensor>& weights) {
  if (!weights) return;
  check_ordered(operation, *weights);
  check_same_device(operation, x, *weights);
  if (weights->shape() != x.shape()) {
    fail("{}: the weights have shape {}, but the tensor {}; give one for each element", operation,
         to_string(weights->shape()), to_string(x.shape()));
  }
}

// On the CPU, in `type` if there are weights.
Tensor totals(const Tensor& bins, Index count, const std::optional<Tensor>& weights, DType type) {
  const Tensor sums = zeros({count}, weights ? type : int64);
  scatter_add(sums, {bins.cpu()}, weights ? TensorOrScalar(weights->cpu()) : 1);
  return sums;
}

}  // namespace

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, Index minlength) {
  const Fuse scope;
  const char* const operation = "bincount";
  if (!is_whole(x.dtype()))
    fail<TypeError>("{}: the tensor holds {}; give integers, or use histogram", operation,
                    name(x.dtype()));
  if (x.ndim() != 1)
    fail("{}: the tensor has shape {}; flatten it", operation, to_string(x.shape()));
  if (minlength < 0) fail("{}: minlength is {}; use 0 or more", operation, minlength);
  check_weights(operation, x, weights);
  const Tensor bins = as_type(x, x.dtype() == bool_ ? uint8 : x.dtype()).contiguous();
  Index count = minlength;
  if (x.size() > 0) {
    if (kind(x.dtype()) == Kind::Signed && min(bins).item<Index>() < 0)
      fail("{}: the tensor holds {}; give numbers from 0 on", operation, min(bins).item<Index>());
    const Scalar highest = max(bins).item();
    if (!fits(highest, int64))
      fail<OverflowError>("{}: {} is beyond any number of bins", operation, to_string(highest));
    count = std::max(count, checked_add(operation, highest.as<Index>(), 1));
  }
  return totals(bins, count, weights, float64).to(x.device());
}

Histogram histogram(const Tensor& x, const Tensor& edges, const std::optional<Tensor>& weights) {
  const Fuse scope;
  const char* const operation = "histogram";
  check_ordered(operation, x);
  check_ordered(operation, edges);
  check_same_device(operation, x, edges);
  check_weights(operation, x, weights);
  if (edges.ndim() != 1 || edges.size() < 2)
    fail("{}: the edges have shape {}; give a vector of two or more", operation,
         to_string(edges.shape()));
  if (!all(edges[Slice{.stop = -1}] <= edges[Slice{.start = 1}]).item<bool>())
    fail("{}: the edges fall somewhere, or hold NaN; give them in ascending order", operation);
  const DType type = result_type(x.dtype(), edges.dtype());
  const Tensor values = as_type(x, type).contiguous();
  const Tensor line = as_type(edges, type).contiguous();
  // The first and the last of these take what lies outside.
  const Tensor bins =
      where(values == line[-1], edges.size() - 1, searched(operation, line, values, true));
  const DType summed = weights && is_whole(weights->dtype()) ? int64 : float64;
  const Tensor counts = totals(bins, edges.size() + 1, weights, summed)[Slice{1, -1}];
  const bool keeps_type = weights && !is_whole(weights->dtype());
  return {counts.astype(keeps_type ? weights->dtype() : counts.dtype()).contiguous().to(x.device()),
          edges.copy()};
}

Histogram histogram(const Tensor& x, Index bins, std::optional<std::pair<double, double>> range,
                    const std::optional<Tensor>& weights) {
  const Fuse scope;
  check_ordered("histogram", x);
  if (bins < 1) fail("histogram: there are {} bins; use 1 or more", bins);
  const Tensor values = x.contiguous();
  const bool is_own_range = !range && x.size() > 0;
  if (is_own_range) range.emplace(min(values).item<double>(), max(values).item<double>());
  auto [low, high] = range.value_or(std::pair(0.0, 1.0));
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    fail("histogram: the range is {} to {}; give a finite one that rises", low, high);
  const double widening = low == high ? 0.5 : 0;
  const DType type = is_whole(x.dtype()) ? float64 : x.dtype();
  const Index count = checked_add("histogram", bins, 1);
  if (!is_own_range || type == float64 || low == high)
    return histogram(
        values, linspace(low - widening, high + widening, count, true, type, x.device()), weights);
  // As in NumPy, edges between two elements are worked out in their type.
  const Tensor places = arange(0, count, 1, int64, x.device());
  const Tensor step = (full({}, high, type, Order::C, x.device()) - low) / bins;
  return histogram(
      values, where(places < bins, minimum(places.astype(type) * step + low, high), high), weights);
}

}  // namespace plica
