// Writing through masks and tensors of indices.
#include "backend/cpu/select/scatter.h"

#include <plica/manipulation.h>
#include <plica/math.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "ops/access.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "ops/selection/points.h"
#include "ops/take.h"
#include "runtime/interrupts.h"
#include "schedule/evaluate.h"
#include "schedule/writes.h"

namespace plica {
namespace {

using detail::Selection;

// One view of memory that a write to `target` leaves as it is.
Operand apart_from(const Operand& target, const Operand& value) {
  const bool lies_apart = value.is_strided() && memory_of(*value.source) &&
                          !footprint_of(value).overlaps(footprint_of(target));
  return lies_apart ? value : strided_copy(value);
}

// All is on the CPU, strides describe `view`, and the values have its type.
void scatter_points(const char* operation, const Tensor& view, int first,
                    const std::vector<Tensor>& indices, const Tensor& values, bool adds) {
  const Index size = itemsize(view.dtype());
  const View& layout = view.layout().top();
  const int last = first + static_cast<int>(indices.size());
  Shape points;
  for (const Tensor& each : indices) points = broadcast_shapes(operation, points, each.shape());
  Shape shape;
  Shape flat;
  for (int axis = 0; axis < view.ndim(); ++axis) {
    if (axis == first) flat.push_back(checked_numel(operation, points));
    for (std::size_t i = 0; axis == first && i < points.size(); ++i) shape.push_back(points[i]);
    if (axis >= first && axis < last) continue;
    shape.push_back(view.dim(axis));
    flat.push_back(view.dim(axis));
  }
  Operand value = Internals::operand(operation, values);
  value.layout = broadcast_values(operation, value.layout, shape).reshape(flat);

  // The indices are checked in memory of their own, so that the kernel can trust them.
  const auto checked = [&](int axis) {
    return checked_indices(operation, view, axis, indices[axis - first].copy());
  };
  Tensor places = checked(first);
  if (indices.size() > 1) places = places * layout.stride(first);
  for (int axis = first + 1; axis < last; ++axis)
    places = places + checked(axis) * layout.stride(axis);
  if (product(flat) == 0) return;
  places = places.contiguous();

  const Operand target = Internals::operand(operation, view);
  const Writing writing(target);
  materialize(*target.source);
  value = apart_from(target, value);
  prepare_write(target);
  const View& given = value.layout.top();
  cpu::Scatter work{{places.data<Index>(), static_cast<std::size_t>(places.size())},
                    indices.size() == 1 ? view.dim(first) : 0,
                    indices.size() == 1 ? layout.stride(first) * size : size,
                    given.stride(first) * size,
                    {{}, {{layout.offset() * size, {}}, {given.offset() * size, {}}}},
                    static_cast<std::size_t>(first),
                    view.dtype(),
                    adds};
  for (int axis = 0; axis < std::ssize(flat); ++axis) {
    if (axis == first) continue;
    work.rest.sizes.push_back(flat[axis]);
    work.rest.maps[0].strides.push_back(
        layout.stride(axis < first ? axis : axis + last - first - 1) * size);
    work.rest.maps[1].strides.push_back(given.stride(axis) * size);
  }
  if (product(flat) >= 1 << 14) announce_long_work();
  cpu::scatter(work, target.source->memory.host(), value.source->memory.host());
}

// One value under a mask of the whole shape is a choice for each element, which fuses. It goes by
// the bits, so that the others keep theirs.
bool fills_by_choice(const Tensor& target, std::span<const Subscript> subscripts,
                     const Tensor& values) {
  const Tensor* const mask = subscripts.size() == 1 ? Selection::tensor_in(subscripts[0]) : nullptr;
  const int size = itemsize(target.dtype());
  if (mask == nullptr || mask->dtype() != bool_ || mask->shape() != target.shape() ||
      values.size() != 1 || size > 8)
    return false;
  const DType bits = is_small_float(target.dtype()) ? (size == 1 ? uint8 : uint16) : target.dtype();
  const Tensor whole = target.bitcast(bits);
  whole.assign(where(*mask, values.reshape({}).bitcast(bits), whole));
  return true;
}

void scatter(const char* operation, const Tensor& target, std::span<const Subscript> subscripts,
             const TensorOrScalar& given, bool adds) {
  const Fuse scope;
  check_writable(operation, target);
  if (adds) check_computable(operation, target.dtype());
  if (const Tensor* const tensor = given.tensor()) check_assignable(operation, target, *tensor);
  const Tensor values = given.tensor() != nullptr ? as_type(*given.tensor(), target.dtype())
                                                  : scalar_tensor(operation, given.number(),
                                                                  target.dtype(), target.device());
  if (std::ranges::none_of(subscripts, Selection::tensor_in)) {
    const Tensor view = target.index(subscripts);
    return adds ? void(view += values) : view.assign(values);
  }
  if (!adds && fills_by_choice(target, subscripts, values)) return;
  Selection selection(target, subscripts);
  const Tensor& view = selection.view;
  const Operand operand = Internals::operand(operation, view);
  if (view.device() == Device() && operand.is_strided())
    return scatter_points(operation, view, selection.first, selection.indices, values, adds);
  for (Tensor& each : selection.indices) {
    check_same_device(operation, view, each);
    each = each.cpu();
  }
  const Tensor copy = view.device() == Device() ? view.copy() : view.cpu().contiguous();
  scatter_points(operation, copy, selection.first, selection.indices, values.cpu(), adds);
  view.assign(copy.to(view.device()));
}

}  // namespace

void scatter(const Tensor& target, const std::vector<Subscript>& subscripts,
             const TensorOrScalar& values) {
  scatter("scatter", target, subscripts, values, false);
}

void scatter_add(const Tensor& target, const std::vector<Subscript>& subscripts,
                 const TensorOrScalar& values) {
  const DType type =
      values.tensor() != nullptr ? values.tensor()->dtype() : values.number().dtype();
  if (rank_of_kind(type) > rank_of_kind(target.dtype()))
    fail<TypeError>("scatter_add: {} cannot hold sums of {}; convert one of them with astype",
                    name(target.dtype()), name(type));
  scatter("scatter_add", target, subscripts, values, true);
}

}  // namespace plica
