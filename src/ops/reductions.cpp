#include <plica/builders.h>
#include <plica/reductions.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/reduction.h"
#include "graph/kinds/scan.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/joins.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "ops/scans.h"

namespace plica {
namespace {

using plan::Operation;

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
    values = x.permute(order);
    length = product(values.shape(), kept);
    each = spread = values.shape();
    for (std::size_t i = 0; i < each.size(); ++i) (i < kept ? each : spread)[i] = 1;
  }

  // Combines each row of `terms`, which have the shape of `values`, in the type `type`.
  Tensor reduce(Operation combine, const Tensor& terms, DType type) const {
    check_computable(operation, type);
    check_supported(operation, terms.device(), {type});
    if (length == 0) {
      if (combine != Operation::add && combine != Operation::multiply) {
        fail(
            "{}: the reduced axes of {} are empty, and no element can be chosen; check the size "
            "first",
            operation, to_string(original));
      }
      const int identity = combine == Operation::add ? 0 : 1;
      return scalar_tensor(operation, identity, type, terms.device()).expand(result).astype(type);
    }
    if (length == 1) return terms.astype(type).reshape(result);
    const Index size = product(result);
    if (size == 0) return empty(result, type, Order::C, terms.device());
    const DType working = working_type(type);
    std::unique_ptr<Node> node;
    if (needs_order(combine, type)) {
      const Tensor lines = as_type(terms, working).reshape({size, length, 1});
      node = std::make_unique<Scan>(combine, Internals::operand(operation, lines), true);
    } else {
      node = std::make_unique<Reduction>(combine, Internals::operand(operation, terms), length,
                                         working);
    }
    return as_type(pending_tensor(std::move(node), result), type);
  }

  Tensor reduce(Operation combine, DType type) const { return reduce(combine, values, type); }

  Fuse scope;  // The steps of one reduction fuse, whatever its operand.
  const char* operation;
  Shape original;
  Tensor values;
  std::size_t kept = 0;
  Index length = 0;
  Shape result;
  Shape spread;  // The result's, such that it broadcasts against `values`.
  Shape each;    // That of one row, likewise.
};

Tensor total(const Rows& rows, Operation combine, std::optional<DType> dtype) {
  const DType type = total_type(rows.operation, rows.values.dtype(), dtype);
  return rows.reduce(combine, as_type(rows.values, type), type);
}

Tensor extreme(const Rows& rows, Operation choose) {
  const DType type = rows.values.dtype();
  if (kind(type) == Kind::Complex) {
    fail<TypeError>("{}: {} has no order; take abs or real first", rows.operation, name(type));
  }
  return rows.reduce(choose, type == bool_ ? rows.values.astype(bool_) : rows.values, type);
}

Tensor place_of_extreme(const Rows& rows, Operation choose) {
  Tensor found = rows.values == extreme(rows, choose).reshape(rows.spread);
  if (!is_whole(rows.values.dtype())) found = found | isnan(rows.values);
  const DType type = rows.length <= std::numeric_limits<std::int32_t>::max() ? int32 : int64;
  const Tensor places = counting(rows.length, type, found.device()).reshape(rows.each);
  return as_type(rows.reduce(Operation::minimum, where(found, places, rows.length - 1), type),
                 int64);
}

DType mean_type(const Rows& rows) {
  return is_whole(rows.values.dtype()) ? float64 : rows.values.dtype();
}

// Small floats stay float32 until the end.
Tensor working_mean(const Rows& rows, const Tensor& terms) {
  return rows.reduce(Operation::add, terms, working_type(mean_type(rows))) / rows.length;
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
// each row is first scaled by a power of two, which changes no rounding.
Tensor real_dispersion(const Rows& rows, double correction, bool root) {
  const DType type = rows.values.dtype();
  const auto plain = [&](const Tensor& terms) {
    const Tensor gap = terms - working_mean(rows, terms).reshape(rows.spread);
    const double freedom = static_cast<double>(rows.length) - correction;
    const Tensor variance =
        rows.reduce(Operation::add, square(gap), gap.dtype()) / (freedom > 0 ? freedom : NAN);
    return root ? sqrt(variance) : variance;
  };
  if (is_whole(type) || type == float16 || rows.length == 0) return plain(rows.values);
  const Tensor wide = as_type(rows.values, working_type(type));
  const auto [unit, inverse] = type == float64 ? units_of<double, std::uint64_t>(rows, wide)
                                               : units_of<float, std::uint32_t>(rows, wide);
  const Tensor result = plain(wide * inverse.reshape(rows.spread)) * unit;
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
  return place_of_extreme({"argmin", std::move(x), axes, keepdims}, Operation::minimum);
}

Tensor argmax(Tensor x, const AxesOrAll& axes, bool keepdims) {
  return place_of_extreme({"argmax", std::move(x), axes, keepdims}, Operation::maximum);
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
  const Rows rows("all", std::move(x), axes, keepdims);
  return rows.reduce(Operation::multiply, rows.values.astype(bool_), bool_);
}

Tensor any(Tensor x, const AxesOrAll& axes, bool keepdims) {
  const Rows rows("any", std::move(x), axes, keepdims);
  return rows.reduce(Operation::add, rows.values.astype(bool_), bool_);
}

Tensor count_nonzero(Tensor x, const AxesOrAll& axes, bool keepdims) {
  const Rows rows("count_nonzero", std::move(x), axes, keepdims);
  return rows.reduce(Operation::add, as_type(rows.values, bool_), int64);
}

}  // namespace plica
