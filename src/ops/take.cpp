// Selecting by tensors of indices.
#include "ops/take.h"

#include <plica/manipulation.h>
#include <plica/reductions.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/take.h"
#include "graph/lock.h"
#include "ops/at_once.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/joins.h"
#include "ops/scalars.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

// Where `x` is shallow element-wise work, the same work on what is taken from its operands.
std::optional<Tensor> taken_below(const char* operation, const Tensor& x, int axis,
                                  const Tensor& indices, const Shape& shape) {
  constexpr int kDeepest = 6;  // Shared operands are taken once for each way to them.
  const Operand top = Internals::operand(operation, x);
  std::unique_ptr<Node> node;
  {
    const GraphLock lock;
    const Node* const work = top.source->pending.get();
    if (work == nullptr || work->below.depth > kDeepest || !top.is_strided() ||
        top.dtype != work->dtype) {
      return std::nullopt;
    }
    node = work->with_operands(work->operands, product(shape));
  }
  if (!node) return std::nullopt;
  for (Operand& operand : node->operands) {
    operand.layout = operand.layout.push(top.layout.top()).simplify();
    if (!operand.is_strided()) return std::nullopt;
  }
  for (Operand& operand : node->operands) {
    const bool varies = x.dim(axis) > 1 && operand.layout.top().stride(axis) != 0;
    const Tensor whole = Internals::tensor(std::move(operand));
    operand =
        Internals::operand(operation, varies ? take_along_unchecked(operation, whole, axis, indices)
                                             : along(whole, axis, {0, 1}).expand(shape));
  }
  return elementwise_tensor(std::move(node));
}

// A view with one axis in place of several, and where their elements lie along it.
struct Line {
  Tensor view;
  Indices steps;
  Index origin = 0;
};

// Where strides describe `x`, the axis goes over all the memory between those elements. A reshape
// would have no strides, and all of it would be copied.
Line as_one_axis(const char* operation, const Tensor& x, int first, int end) {
  if (end - first == 1) return {x, {1}};
  const View& top = x.layout().top();
  const bool is_strided = x.size() > 0 && x.strides().has_value();
  Shape shape = x.shape();
  Strides strides = is_strided ? top.strides() : contiguous_strides(shape);
  Index unit = 0;
  for (int axis = first; axis < end; ++axis)
    unit = std::gcd(unit, shape[axis] > 1 ? strides[axis] : 0);
  Line line;
  Index length = 1;
  for (int axis = first; axis < end; ++axis) {
    line.steps.push_back(unit > 0 && shape[axis] > 1 ? strides[axis] / unit : 0);
    const Index reach = (shape[axis] - 1) * line.steps.back();
    line.origin -= std::min<Index>(reach, 0);
    length += std::abs(reach);
  }
  shape[first] = is_strided ? length : product(shape, first, end);
  strides[first] = unit;
  for (int axis = end; --axis > first;) {
    shape.erase(&shape[axis]);
    strides.erase(&strides[axis]);
  }
  const auto spanning = [&] { return Layout(shape, strides, top.offset() - line.origin * unit); };
  line.view = is_strided ? Internals::viewed(operation, x, spanning, true) : x.reshape(shape);
  return line;
}

Tensor take_points(const char* operation, const Tensor& x, int first,
                   const std::vector<Tensor>& indices) {
  if (indices.size() == 1) {
    if (std::optional<Tensor> result = at_once::take(operation, x, first, indices[0]))
      return std::move(*result);
  }
  Shape points;
  for (const Tensor& each : indices) points = broadcast_shapes(operation, points, each.shape());
  const int end = first + static_cast<int>(indices.size());
  const Line line = as_one_axis(operation, x, first, end);
  Tensor flat = checked_indices(operation, x, first, indices[0]);
  if (indices.size() > 1) flat = flat * line.steps[0] + line.origin;
  for (int axis = first + 1; axis < end; ++axis)
    flat = flat +
           checked_indices(operation, x, axis, indices[axis - first]) * line.steps[axis - first];

  Shape result;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis < first || axis >= end) result.push_back(x.dim(axis));
    for (std::size_t i = 0; axis == first && i < points.size(); ++i) result.push_back(points[i]);
  }
  Shape spread(line.view.ndim(), 1);
  spread[first] = checked_numel(operation, points);
  return take_along_unchecked(operation, line.view, first, flat.contiguous().reshape(spread))
      .reshape(result);
}

}  // namespace

Tensor checked_indices(const char* operation, const Tensor& x, int axis, const Tensor& given) {
  Internals::handle(operation, x);
  check_same_device(operation, x, given);
  if (!is_integer(given.dtype())) {
    fail<IndexError>("{}: the indices are {}; they must be integers", operation,
                     name(given.dtype()));
  }
  // A write to private memory leaves pending work the old values.
  Operand values = Internals::operand(operation, given);
  const bool is_private = given.device() == Device() && values.is_strided() &&
                          values.source->is_memory && !values.source->is_exposed();
  Tensor own = is_private ? given : Internals::tensor(strided_copy(values));
  if (own.size() == 0) return own.astype(int64);
  const Index size = x.dim(axis);
  // One look suffices if none is negative, since without a sign such a one is huge.
  if (own.dtype() == int64 && std::cmp_less(max(own.bitcast(uint64)).item<std::uint64_t>(), size))
    return own;
  const Scalar lowest = min(own).item();
  for (const Scalar& end : {lowest, max(own).item()}) {
    if (fits(end, int64) && end.as<Index>() >= -size && end.as<Index>() < size) continue;
    fail<IndexError>("{}: index {} is out of range for axis {}, which has size {}", operation,
                     to_string(end), axis, size);
  }
  const Tensor wide = as_type(own, int64);
  return (lowest.as<Index>() < 0 ? where(wide < 0, wide + size, wide) : wide).contiguous();
}

Tensor take_along_unchecked(const char* operation, const Tensor& x, int axis,
                            const Tensor& indices) {
  Shape lines = x.shape();
  lines[axis] = 1;
  const Shape shape = broadcast_shapes(operation, lines, indices.shape());
  if (const Index size = checked_numel(operation, shape); size > 0 && size < x.size() / 2) {
    if (std::optional<Tensor> result = taken_below(operation, x, axis, indices, shape))
      return std::move(*result);
  }
  lines = shape;
  lines[axis] = x.dim(axis);
  return pending_tensor(
      std::make_unique<Take>(Internals::operand(operation, x.expand(lines)),
                             Internals::operand(operation, indices.expand(shape)), axis),
      shape);
}

Tensor take_unchecked(const char* operation, const Tensor& x, int axis, const Tensor& places) {
  if (std::optional<Tensor> result = at_once::take(operation, x, axis, places))
    return std::move(*result);
  Shape spread(x.ndim(), 1);
  spread[axis] = places.size();
  return take_along_unchecked(operation, x, axis, places.reshape(spread));
}

Tensor take_points(const Tensor& x, int first, const std::vector<Tensor>& indices) {
  return take_points("index", x, first, indices);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<Index> axis) {
  if (!axis) return take(x.reshape({x.size()}), indices, 0);
  return take_points("take", x, checked_axis("take", *axis, x.ndim()), {indices});
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, Index axis) {
  const char* const operation = "take_along_axis";
  const int line = checked_axis(operation, axis, x.ndim());
  if (indices.ndim() != x.ndim()) {
    fail("{}: the indices have shape {}, and the tensor {}; give them as many axes", operation,
         to_string(indices.shape()), to_string(x.shape()));
  }
  return take_along_unchecked(operation, x, line, checked_indices(operation, x, line, indices));
}

}  // namespace plica
