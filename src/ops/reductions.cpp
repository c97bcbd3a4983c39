#include <plica/builders.h>
#include <plica/reductions.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/reduction.h"
#include "graph/kinds/scan.h"
#include "ops/at_once.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/joins.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "ops/scans.h"

namespace plica {
namespace {

using plan::Operation;
using Gives = plan::Reducer::Gives;

// A tensor with the reduced axes last.
struct Rows {
  Rows(const char* name, Tensor given, const AxesOrAll& axes, bool keepdims)
      : operation(name), original(given.shape()), values(std::move(given)) {
    const Tensor& x = values;
    Internals::handle(operation, x);
    check_computable(operation, x.dtype());
    check_supported(operation, x.device(), {x.dtype()});
    const std::uint64_t set = checked_axis_set(operation, axes.of_rank(x.ndim()), x.ndim());
    Axes order;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const bool reduced = has_axis(set, axis);
      if (!reduced) order.push_back(axis);
      if (!reduced || keepdims) result.push_back(reduced ? 1 : x.dim(axis));
    }
    kept = order.size();
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (has_axis(set, axis)) order.push_back(axis);
    }
    if (!std::ranges::is_sorted(order)) values = x.permute(order);
    for (const View::Axis& axis : values.layout().top().axes().subspan(kept)) length *= axis.size;
  }

  // The result's shape, such that it broadcasts against `values`.
  Shape spread() const {
    Shape shape = values.shape();
    std::fill(shape.begin() + kept, shape.end(), 1);
    return shape;
  }

  // `terms` have the shape of `values`, and some in each row.
  Tensor reduce(const plan::Reducer& reducer, const Tensor& terms) const {
    if (terms.size() == 0) return empty(result, reducer.result_type(), Order::C, terms.device());
    if (std::optional<Tensor> done = at_once::reduce(operation, reducer, terms, kept, result))
      return std::move(*done);
    return pending_tensor(
        std::make_unique<Reduction>(reducer, Internals::operand(operation, terms), length), result);
  }

  void check_not_empty() const {
    if (length > 0) return;
    fail("{}: the reduced axes of {} are empty, and no element can be chosen; check the size first",
         operation, to_string(original));
  }

  // Combines each row of `terms`, which have the shape of `values`, in the type `type`.
  Tensor reduce(Operation combine, const Tensor& terms, DType type) const {
    check_computable(operation, type);
    check_supported(operation, terms.device(), {type});
    if (length == 0) {
      const int identity = combine == Operation::add ? 0 : 1;
      return scalar_tensor(operation, identity, type, terms.device()).expand(result).astype(type);
    }
    if (length == 1) return terms.astype(type).reshape(result);
    const DType working = plan::working_type(type);
    if (needs_order(combine, type) && terms.size() > 0) {
      const Tensor lines = as_type(terms, working).reshape({product(result), length, 1});
      auto scan = std::make_unique<Scan>(combine, Internals::operand(operation, lines), true);
      return as_type(pending_tensor(std::move(scan), result), type);
    }
    if (working == type) return reduce({combine, type}, terms);
    return reduce({combine, working}, terms).astype(type);
  }

  Fuse scope;  // The steps of one reduction fuse, whatever its operand.
  const char* operation;
  Shape original;
  Tensor values;
  std::size_t kept = 0;
  Index length = 1;
  Shape result;
};

Tensor total(const Rows& rows, Operation combine, std::optional<DType> dtype) {
  const DType type = total_type(rows.operation, rows.values.dtype(), dtype);
  if (!is_small_float(type)) return rows.reduce(combine, rows.values, type);
  return rows.reduce(combine, as_type(rows.values, type), type);
}

Tensor extreme(const Rows& rows, Operation choose, Gives gives = Gives::kValue) {
  const DType type = rows.values.dtype();
  if (kind(type) == Kind::Complex) {
    fail<TypeError>("{}: {} has no order; take abs or real first", rows.operation, name(type));
  }
  rows.check_not_empty();
  if (gives == Gives::kValue) return rows.reduce(choose, rows.values, type);
  return rows.reduce({choose, plan::working_type(type), gives}, rows.values);
}

Tensor combine_truths(const Rows& rows, Operation combine, DType type) {
  if (rows.values.dtype() == bool_) return rows.reduce(combine, rows.values, type);
  return rows.reduce(combine, rows.values != 0, type);
}

DType mean_type(const Rows& rows) {
  return is_whole(rows.values.dtype()) ? float64 : rows.values.dtype();
}

// Small floats stay float32 until the end, and narrow integers have an exact sum.
Tensor working_mean(const Rows& rows, const Tensor& terms) {
  const bool is_exact =
      is_whole(terms.dtype()) && itemsize(terms.dtype()) <= 4 && rows.length <= INT32_MAX;
  const DType type = plan::working_type(mean_type(rows));
  check_supported(rows.operation, terms.device(), {type});
  return rows.reduce(Operation::add, terms, is_exact ? int64 : type) / rows.length;
}

// For each row, a power of two near its largest magnitude, and the reciprocal.
template <class Float, class Bits>
std::pair<Tensor, Tensor> units_of(const Rows& rows, const Tensor& values) {
  using Limits = std::numeric_limits<Float>;
  const Tensor largest = rows.reduce(Operation::maximum, abs(values), dtype_of<Float>);
  // From the bits, since a device's division may be inexact. Infinity has just the exponent's.
  const Tensor bits = clip(largest, Limits::min(), 1 / Limits::min()).bitcast(dtype_of<Bits>) &
                      std::bit_cast<Bits>(Limits::infinity());
  return {bits.bitcast(dtype_of<Float>),
          (2 * std::bit_cast<Bits>(Float{1}) - bits).bitcast(dtype_of<Float>)};
}

// The variance, or its root, in the working type. Where sums or squares could overflow or vanish,
// each row is scaled by a power of two, which changes no rounding. The CPU does all that in one
// pass. On a GPU it is plain reductions, since the accumulators would need float64.
Tensor real_dispersion(const Rows& rows, double correction, bool root) {
  const DType type = rows.values.dtype();
  const double freedom = static_cast<double>(rows.length) > correction
                             ? static_cast<double>(rows.length) - correction
                             : NAN;
  if (rows.values.device() == Device() && rows.length > 0) {
    return rows.reduce({Operation::add, plan::working_type(mean_type(rows)),
                        root ? Gives::kDeviation : Gives::kVariance, freedom},
                       rows.values);
  }
  const auto plain = [&](const Tensor& terms) {
    const Tensor gap = terms - working_mean(rows, terms).reshape(rows.spread());
    const Tensor variance = rows.reduce(Operation::add, square(gap), gap.dtype()) / freedom;
    return root ? sqrt(variance) : variance;
  };
  if (is_whole(type) || type == float16 || rows.length == 0) return plain(rows.values);
  const Tensor wide = as_type(rows.values, plan::working_type(type));
  const auto [unit, inverse] = type == float64 ? units_of<double, std::uint64_t>(rows, wide)
                                               : units_of<float, std::uint32_t>(rows, wide);
  const Tensor result = plain(wide * inverse.reshape(rows.spread())) * unit;
  return root ? result : result * unit;
}

Tensor dispersion(const Rows& rows, double correction, bool root) {
  const DType type = real_type(mean_type(rows));
  if (kind(rows.values.dtype()) != Kind::Complex)
    return as_type(real_dispersion(rows, correction, root), type);
  // The two parts are rows of their own, since they may need different scales.
  Axes reduced(rows.values.ndim() - rows.kept, 0);
  std::iota(reduced.begin(), reduced.end(), rows.kept);
  const Tensor parts = real_dispersion({rows.operation, rows.values.bitcast(type), reduced, false},
                                       correction, root);
  const Tensor x = parts[{ellipsis, 0}];
  const Tensor y = parts[{ellipsis, 1}];
  return (root ? hypot(x, y) : x + y).reshape(rows.result);
}

}  // namespace

Axes AxesOrAll::of_rank(int ndim) const {
  if (axes_) return *axes_;
  Axes axes(ndim, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Tensor sum(Tensor x, const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) {
  return total({"sum", std::move(x), axes, keepdims}, Operation::add, dtype);
}

Tensor prod(Tensor x, const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) {
  return total({"prod", std::move(x), axes, keepdims}, Operation::multiply, dtype);
}

Tensor min(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return extreme({"min", std::move(x), axes, keepdims}, Operation::minimum);
}

Tensor max(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return extreme({"max", std::move(x), axes, keepdims}, Operation::maximum);
}

Tensor argmin(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return extreme({"argmin", std::move(x), axes, keepdims}, Operation::minimum, Gives::kPlace);
}

Tensor argmax(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return extreme({"argmax", std::move(x), axes, keepdims}, Operation::maximum, Gives::kPlace);
}

Tensor mean(Tensor x, const AxesOrAll& axes, bool keepdims) {
  const Rows rows("mean", std::move(x), axes, keepdims);
  return as_type(working_mean(rows, rows.values), mean_type(rows));
}

Tensor var(Tensor x, const AxesOrAll& axes, bool keepdims, double correction) {
  return dispersion({"var", std::move(x), axes, keepdims}, correction, false);
}

Tensor std(Tensor x, const AxesOrAll& axes, bool keepdims, double correction) {
  return dispersion({"std", std::move(x), axes, keepdims}, correction, true);
}

Tensor all(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return combine_truths({"all", std::move(x), axes, keepdims}, Operation::multiply, bool_);
}

Tensor any(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return combine_truths({"any", std::move(x), axes, keepdims}, Operation::add, bool_);
}

Tensor count_nonzero(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return combine_truths({"count_nonzero", std::move(x), axes, keepdims}, Operation::add, int64);
}

Tensor Tensor::sum(const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) const {
  return plica::sum(*this, axes, keepdims, dtype);
}
Tensor Tensor::prod(const AxesOrAll& axes, bool keepdims, std::optional<DType> dtype) const {
  return plica::prod(*this, axes, keepdims, dtype);
}
Tensor Tensor::min(const AxesOrAll& axes, bool keepdims) const {
  return plica::min(*this, axes, keepdims);
}
Tensor Tensor::max(const AxesOrAll& axes, bool keepdims) const {
  return plica::max(*this, axes, keepdims);
}
Tensor Tensor::argmin(const AxesOrAll& axes, bool keepdims) const {
  return plica::argmin(*this, axes, keepdims);
}
Tensor Tensor::argmax(const AxesOrAll& axes, bool keepdims) const {
  return plica::argmax(*this, axes, keepdims);
}
Tensor Tensor::mean(const AxesOrAll& axes, bool keepdims) const {
  return plica::mean(*this, axes, keepdims);
}
Tensor Tensor::all(const AxesOrAll& axes, bool keepdims) const {
  return plica::all(*this, axes, keepdims);
}
Tensor Tensor::any(const AxesOrAll& axes, bool keepdims) const {
  return plica::any(*this, axes, keepdims);
}
Tensor Tensor::count_nonzero(const AxesOrAll& axes, bool keepdims) const {
  return plica::count_nonzero(*this, axes, keepdims);
}
Tensor Tensor::var(const AxesOrAll& axes, bool keepdims, double correction) const {
  return plica::var(*this, axes, keepdims, correction);
}
Tensor Tensor::std(const AxesOrAll& axes, bool keepdims, double correction) const {
  return plica::std(*this, axes, keepdims, correction);
}

}  // namespace plica
