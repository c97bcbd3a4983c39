// Distinct elements, and membership. Both go by sorting.
#include <plica/builders.h>
#include <plica/manipulation.h>
#include <plica/reductions.h>
#include <plica/sorting.h>

#include <utility>

#include "graph/source.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/promotion.h"
#include "ops/selection/masks.h"
#include "ops/selection/sorting.h"
#include "ops/take.h"

namespace plica {
namespace {

// Up to so many members are compared one by one, which fuses.
constexpr Index kFewMembers = 8;

// The flattened elements in order, and the runs of equal ones.
class EqualRuns {
 public:
  EqualRuns(const char* operation, const Tensor& x, bool needs_order)
      : operation_(operation), shape_(x.shape()) {
    const Fuse scope;
    Internals::handle(operation, x);
    Tensor flat = x.reshape({x.size()});
    const bool is_complex = kind(x.dtype()) == Kind::Complex;
    if (needs_order || is_complex) {
      flat = flat.contiguous();
      order_ = order_of(is_complex ? imag(flat) : flat);
      if (is_complex) order_ = taken(order_, order_of(real(taken(flat, order_)))).contiguous();
    }
    sorted_ = (needs_order || is_complex ? taken(flat, order_)
                                         : sorted(operation, flat, 0, x.size(), false, false))
                  .contiguous();
    // It has one more for the end.
    const Tensor edge = ones({x.size() > 0 ? 1 : 0}, bool_, Order::C, x.device());
    is_start_ = concat({edge, sorted_[Slice{.start = 1}] != sorted_[Slice{.stop = -1}], edge});
    bounds_ = true_places(operation, is_start_);
  }

  Tensor values() const { return taken(sorted_, starts()).contiguous(); }
  Tensor indices() const { return taken(order_, starts()).contiguous(); }
  Tensor counts() const { return bounds_[Slice{.start = 1}] - starts(); }

  Tensor inverse() const {
    const Tensor numbers = empty_like(order_);
    scatter(numbers, {order_}, cumulative_sum(is_start_[Slice{.stop = -1}]) - 1);
    return numbers.reshape(shape_);
  }

 private:
  Tensor starts() const { return bounds_[Slice{.stop = -1}]; }
  Tensor order_of(const Tensor& line) const {
    return sorted(operation_, line, 0, line.size(), false, true).contiguous();
  }
  Tensor taken(const Tensor& line, const Tensor& places) const {
    return take_unchecked(operation_, line, 0, places);
  }

  const char* operation_;
  Shape shape_;
  Tensor order_;
  Tensor sorted_;
  Tensor is_start_;
  Tensor bounds_;
};

// `members` is a vector.
Tensor is_member(const Tensor& x, const Tensor& members) {
  const char* const operation = "isin";
  if (members.size() == 0) return zeros(x.shape(), bool_, Order::C, x.device());
  if (members.size() <= kFewMembers) {
    const Tensor few = members.contiguous();
    Tensor found = x == few[0];
    for (Index i = 1; i < few.size(); ++i) found = std::move(found) | (x == few[i]);
    return found;
  }
  const DType type = result_type(x.dtype(), members.dtype());
  if (kind(type) == Kind::Complex) {
    const Tensor numbers =
        EqualRuns(operation, concat({x.reshape({x.size()}), members}), true).inverse();
    return is_member(numbers[Slice{.stop = x.size()}].reshape(x.shape()),
                     numbers[Slice{.start = x.size()}]);
  }
  // No integer type holds both, and a float would round them.
  if (is_integer(x.dtype()) && is_integer(members.dtype()) && !is_integer(type)) {
    const Tensor wrapped = members.astype(x.dtype());
    return is_member(x, wrapped[wrapped == members]);
  }
  const Tensor line =
      sorted(operation, as_type(members, type), 0, members.size(), false, false).contiguous();
  const Tensor values = as_type(x, type).contiguous();
  const Tensor places = searched(operation, line[Slice{.stop = -1}], values, false);
  return take_unchecked(operation, line, 0, places.reshape({x.size()})).reshape(x.shape()) ==
         values;
}

}  // namespace

Tensor unique_values(const Tensor& x) { return EqualRuns("unique_values", x, false).values(); }

UniqueCounts unique_counts(const Tensor& x) {
  const EqualRuns runs("unique_counts", x, false);
  return {runs.values(), runs.counts()};
}

UniqueInverse unique_inverse(const Tensor& x) {
  const EqualRuns runs("unique_inverse", x, true);
  return {runs.values(), runs.inverse()};
}

UniqueAll unique_all(const Tensor& x) {
  const EqualRuns runs("unique_all", x, true);
  return {runs.values(), runs.indices(), runs.inverse(), runs.counts()};
}

Tensor isin(const Tensor& x, const Tensor& members, bool invert) {
  const Fuse scope;
  for (const Tensor* const each : {&x, &members}) {
    Internals::handle("isin", *each);
    check_computable("isin", each->dtype());
  }
  check_same_device("isin", x, members);
  Tensor found = is_member(x, members.reshape({members.size()}));
  return invert ? logical_not(std::move(found)) : found;
}

}  // namespace plica
