// Medians and quantiles, from sorted lines.
#include <plica/builders.h>
#include <plica/reductions.h>
#include <plica/statistics.h>

#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/selection/sorting.h"
#include "ops/take.h"

namespace plica {
namespace {

class Quantiles {
 public:
  Quantiles(const char* operation, const Tensor& x, const AxesOrAll& axes, bool keepdims,
            bool skips_nan)
      : operation_(operation), skips_nan_(skips_nan && kind(x.dtype()) == Kind::Float) {
    check_ordered(operation, x);
    const std::uint64_t reduced = checked_axis_set(operation, axes.of_rank(x.ndim()), x.ndim());
    Axes order;
    Shape lines;
    Index length = 1;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (keepdims || !has_axis(reduced, axis))
        result_.push_back(has_axis(reduced, axis) ? 1 : x.dim(axis));
      if (has_axis(reduced, axis)) continue;
      order.push_back(axis);
      lines.push_back(x.dim(axis));
    }
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (!has_axis(reduced, axis)) continue;
      order.push_back(axis);
      length *= x.dim(axis);
    }
    lines.push_back(length);
    lines_ = sorted(operation, x.permute(order).reshape(lines), std::ssize(lines) - 1, length,
                    false, false);
  }

  DType own_type() const { return is_whole(lines_.dtype()) ? float64 : lines_.dtype(); }

  // With `is_median`, two elements have their plain mean, as in NumPy.
  Tensor at(const Tensor& q, DType type, bool is_median = false) const {
    const Tensor shares = checked(q);
    const Device device = lines_.device();
    Shape shape = q.shape();
    for (const Index size : result_) shape.push_back(size);
    if (lines_.size() == 0) return full(shape, NAN, type, Order::C, device);
    const DType working = plan::working_type(type);
    check_supported(operation_, device, {working});
    const Tensor last =
        skips_nan_ ? maximum(count_nonzero(!isnan(lines_.contiguous()), -1, true).cpu() - 1, 0)
                   : full(Shape(lines_.ndim(), 1), lines_.dim(-1) - 1, int64);
    const Tensor place = last * shares;
    const auto element = [&](const Tensor& whole) {
      return take_along_unchecked(operation_, lines_, lines_.ndim() - 1,
                                  whole.astype(int64).contiguous().to(device))
          .astype(working);
    };
    const Tensor low = element(floor(place));
    const Tensor high = element(ceil(place));
    const Tensor part = (place - floor(place)).astype(working).to(device);
    const Tensor between =
        is_median ? (low + high) / 2
                  : where(part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part));
    Tensor values = where(low == high, low, between);
    if (!skips_nan_ && kind(lines_.dtype()) == Kind::Float)
      values = where(isnan(lines_[{ellipsis, Slice{.start = -1}}]), NAN, std::move(values));
    return as_type(values, type).moveaxis({-1}, {0}).reshape(shape);
  }

  Tensor at(double q, bool is_median = false) const {
    return at(full({}, q, float64), own_type(), is_median);
  }

 private:
  Tensor checked(const Tensor& q) const {
    check_ordered(operation_, q);
    const Tensor shares = q.cpu().astype(float64).reshape({q.size()}).contiguous();
    for (const double share : shares.to_vector<double>()) {
      if (std::isnan(share) || share < 0 || share > 1)
        fail("{}: q is {}; use shares from 0 to 1", operation_, share);
    }
    return shares;
  }

  Fuse scope_;
  const char* operation_;
  bool skips_nan_;
  Shape result_;
  Tensor lines_;  // Sorted along the last axis.
};

}  // namespace

Tensor median(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("median", x, axes, keepdims, false).at(0.5, true);
}
Tensor quantile(const Tensor& x, double q, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("quantile", x, axes, keepdims, false).at(q);
}
Tensor quantile(const Tensor& x, const Tensor& q, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("quantile", x, axes, keepdims, false).at(q, float64);
}

Tensor nanmedian(const Tensor& x, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("nanmedian", x, axes, keepdims, true).at(0.5, true);
}
Tensor nanquantile(const Tensor& x, double q, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("nanquantile", x, axes, keepdims, true).at(q);
}
Tensor nanquantile(const Tensor& x, const Tensor& q, const AxesOrAll& axes, bool keepdims) {
  return Quantiles("nanquantile", x, axes, keepdims, true).at(q, float64);
}

}  // namespace plica
