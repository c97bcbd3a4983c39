// The reductions that skip NaN, as choices and plain reductions.
#include <plica/math.h>
#include <plica/reductions.h>
#include <plica/statistics.h>

#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "ops/elementwise.h"

namespace plica {
namespace {

Tensor nan_as(const Tensor& x, const TensorOrScalar& value) {
  return is_whole(x.dtype()) ? x : where(isnan(x), value, x);
}

Tensor extreme_number(const Tensor& x, const AxesOrAll& axes, bool keepdims, bool is_largest) {
  const Fuse scope;
  const Tensor found = is_largest ? max(nan_as(x, -INFINITY), axes, keepdims)
                                  : min(nan_as(x, INFINITY), axes, keepdims);
  return is_whole(x.dtype()) ? found : where(all(isnan(x), axes, keepdims), NAN, found);
}

Tensor place_of_number(const char* operation, const Tensor& x, const AxesOrAll& axes, bool keepdims,
                       bool is_largest) {
  const Fuse scope;
  const Tensor found = extreme_number(x, axes, true, is_largest).contiguous();
  if (any(isnan(found)).item<bool>())
    fail("{}: all that is reduced to one result of {} is NaN; replace those first", operation,
         to_string(x.shape()));
  return argmax(x == found, axes, keepdims);
}

// Small floats stay float32 until the end.
Tensor widened(const Tensor& x) { return as_type(x, plan::working_type(x.dtype())); }

Tensor count_of_numbers(const Tensor& wide, const AxesOrAll& axes, bool keepdims) {
  return count_nonzero(!isnan(wide), axes, keepdims).astype(real_type(wide.dtype()));
}

Tensor variance_of_numbers(const Tensor& x, const AxesOrAll& axes, bool keepdims,
                           double correction) {
  const Tensor wide = widened(x);
  const Tensor gap = where(isnan(wide), 0, wide - nanmean(wide, axes, true));
  const Tensor squares =
      kind(x.dtype()) == Kind::Complex ? square(real(gap)) + square(imag(gap)) : square(gap);
  const Tensor freedom = count_of_numbers(wide, axes, keepdims) - correction;
  return sum(squares, axes, keepdims) / where(freedom > 0, freedom, NAN);
}

}  // namespace

Tensor nansum(const Tensor& x, const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) {
  const Fuse scope;
  return sum(nan_as(x, 0), axes, keepdims, dtype);
}

Tensor nanprod(const Tensor& x, const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) {
  const Fuse scope;
  return prod(nan_as(x, 1), axes, keepdims, dtype);
}

Tensor nanmin(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return extreme_number(x, axes, keepdims, false);
}
Tensor nanmax(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return extreme_number(x, axes, keepdims, true);
}

Tensor nanargmin(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return place_of_number("nanargmin", x, axes, keepdims, false);
}
Tensor nanargmax(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return place_of_number("nanargmax", x, axes, keepdims, true);
}

Tensor nanmean(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  if (is_whole(x.dtype())) return mean(x, axes, keepdims);
  const Fuse scope;
  const Tensor wide = widened(x);
  checked_axis_set("nanmean", axes.of_rank(x.ndim()), x.ndim());
  return as_type(nansum(wide, axes, keepdims) / count_of_numbers(wide, axes, keepdims), x.dtype());
}

Tensor nanvar(const Tensor& x, const AxesOrAll& axes, bool keepdims, double correction) {
  if (is_whole(x.dtype())) return var(x, axes, keepdims, correction);
  const Fuse scope;
  return as_type(variance_of_numbers(x, axes, keepdims, correction), real_type(x.dtype()));
}

Tensor nanstd(const Tensor& x, const AxesOrAll& axes, bool keepdims, double correction) {
  if (is_whole(x.dtype())) return std(x, axes, keepdims, correction);
  const Fuse scope;
  return as_type(sqrt(variance_of_numbers(x, axes, keepdims, correction)), real_type(x.dtype()));
}

}  // namespace plica
