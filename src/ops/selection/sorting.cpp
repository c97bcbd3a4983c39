#include "ops/selection/sorting.h"

#include <plica/builders.h>
#include <plica/manipulation.h>
#include <plica/sorting.h>

#include <utility>

#include "base/fail.h"
#include "graph/kinds/search.h"
#include "graph/kinds/sort.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/joins.h"
#include "ops/promotion.h"
#include "ops/take.h"

namespace plica {
namespace {

// A place then leaves half of a key's 64 bits.
constexpr Index kLongestPlacedLine = Index{1} << 32;

Tensor all_sorted(const char* operation, const Tensor& x, Index axis, bool descends,
                  bool gives_places) {
  const int line = checked_axis(operation, axis, x.ndim());
  return sorted(operation, x, line, x.dim(line), descends, gives_places);
}

}  // namespace

void check_ordered(const char* operation, const Tensor& x) {
  Internals::handle(operation, x);
  check_computable(operation, x.dtype());
  if (kind(x.dtype()) == Kind::Complex)
    fail<TypeError>("{}: {} has no order; use abs or real of it", operation, name(x.dtype()));
}

Tensor sorted(const char* operation, const Tensor& x, int axis, Index kept, bool descends,
              bool gives_places) {
  check_ordered(operation, x);
  Shape shape = x.shape();
  const Index length = std::exchange(shape[axis], kept);
  if (gives_places && length > kLongestPlacedLine)
    fail("{}: axis {} has size {}, beyond {}; sort parts of it", operation, axis, length,
         kLongestPlacedLine);
  if (length == 1 || kept == 0 || x.size() == 0) {
    return gives_places || kept == 0
               ? zeros(shape, gives_places ? int64 : x.dtype(), Order::C, x.device())
               : x.astype(x.dtype());
  }
  checked_mul(operation, x.size(), itemsize(int64));
  return pending_tensor(
      std::make_unique<Sort>(Internals::operand(operation, x), axis, kept, descends, gives_places),
      shape);
}

Tensor sort(const Tensor& x, Index axis, bool descending) {
  return all_sorted("sort", x, axis, descending, false);
}

Tensor argsort(const Tensor& x, Index axis, bool descending) {
  return all_sorted("argsort", x, axis, descending, true);
}

TopK top_k(const Tensor& x, Index k, Index axis, bool largest) {
  const Fuse scope;
  const int line = checked_axis("top_k", axis, x.ndim());
  if (k < 0 || k > x.dim(line))
    fail("top_k: k is {}, but axis {} of {} has size {}; use 0 to that", k, line,
         to_string(x.shape()), x.dim(line));
  // Pending work would be computed twice, and once in full for the take.
  const Tensor values = x.is_pending() ? x.contiguous() : x;
  const Tensor indices = sorted("top_k", values, line, k, largest, true);
  return {take_along_unchecked("top_k", values, line, indices), indices};
}

Tensor partition(const Tensor& x, const Indices& kth, Index axis) {
  const Index length = x.dim(checked_axis("partition", axis, x.ndim()));
  for (const Index place : kth) {
    if (place < -length || place >= length)
      fail("partition: kth {} is out of range for axis {}, which has size {}", place, axis, length);
  }
  return all_sorted("partition", x, axis, false, false);
}

Tensor searched(const char* operation, const Tensor& line, const Tensor& values,
                bool passes_equals) {
  if (line.size() == 0) return zeros(values.shape(), int64, Order::C, values.device());
  checked_mul(operation, values.size(), itemsize(int64));
  return pending_tensor(
      std::make_unique<Search>(Internals::operand(operation, values.reshape({values.size()})),
                               Internals::operand(operation, line), passes_equals),
      values.shape());
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, SearchSide side,
                    const std::optional<Tensor>& sorter) {
  const Fuse scope;
  const char* const operation = "searchsorted";
  check_ordered(operation, sorted);
  check_ordered(operation, values);
  check_same_device(operation, sorted, values);
  if (sorted.ndim() != 1)
    fail("{}: the sorted tensor has shape {}; give a vector", operation, to_string(sorted.shape()));
  if (sorter && sorter->shape() != sorted.shape()) {
    fail("{}: the sorter has shape {}, but the tensor {}; give an index for each element",
         operation, to_string(sorter->shape()), to_string(sorted.shape()));
  }
  const DType type = result_type(sorted.dtype(), values.dtype());
  return searched(operation, as_type(sorter ? take(sorted, *sorter) : sorted, type),
                  as_type(values, type), side == SearchSide::Right);
}

}  // namespace plica
