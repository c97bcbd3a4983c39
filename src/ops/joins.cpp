#include "ops/joins.h"

#include <plica/builders.h>

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/concatenation.h"
#include "graph/kinds/conversion.h"
#include "graph/kinds/rearrangement.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/promotion.h"
#include "schedule/recent.h"

namespace plica {
namespace {

void check_joinable(const char* operation, const std::vector<Tensor>& tensors, int free_axis) {
  const Tensor& first = tensors[0];
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Internals::handle(operation, tensors[i]);
    check_same_device(operation, first, tensors[i]);
    Shape shape = tensors[i].shape();
    if (free_axis >= 0 && free_axis < std::ssize(shape)) shape[free_axis] = first.dim(free_axis);
    if (shape != first.shape()) {
      fail("{}: tensor {} has shape {}, but tensor 0 has {}; they must be equal{}", operation, i,
           to_string(tensors[i].shape()), to_string(first.shape()),
           free_axis < 0 ? "" : fmt::format(" except along axis {}", free_axis));
    }
  }
}

// Each row of the result takes from every tensor the elements from `axis` inwards.
Tensor join_rows(const char* operation, const std::vector<Tensor>& tensors, int axis,
                 const Shape& shape) {
  const Fuse scope;
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() != dtype)
      for (const DType each : {dtype, tensor.dtype()}) check_computable(operation, each);
    dtype = result_type(dtype, tensor.dtype());
  }
  const Index size = checked_numel(operation, shape);
  if (size == 0) return empty(shape, dtype, Order::C, tensors[0].device());
  std::vector<Operand> pieces;
  pieces.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (tensor.size() > 0) pieces.push_back(Internals::operand(operation, as_type(tensor, dtype)));
  }
  return pending_tensor(
      std::make_unique<Concatenation>(std::move(pieces), product(shape, 0, axis), dtype, size),
      shape);
}

// The axes from the outermost in. One goes outside another if some operand has it so, and none has
// it otherwise.
Axes memory_order(const std::vector<Operand>& operands) {
  const auto belongs_outside = [&](Index a, Index b) {
    std::optional<bool> outside;
    for (const Operand& operand : operands) {
      const View::Axis one = operand.layout.top().axes()[a];
      const View::Axis other = operand.layout.top().axes()[b];
      if (one.size > 1 && other.size > 1 && one.stride != 0 && other.stride != 0)
        outside = outside.value_or(true) && std::abs(one.stride) > std::abs(other.stride);
    }
    return outside;
  };
  Axes order;
  for (Index axis = 0; axis < operands[0].layout.ndim(); ++axis) {
    Index place = axis;
    for (Index i = axis; i-- > 0;) {
      const std::optional<bool> outside = belongs_outside(axis, order[i]);
      if (outside == false) break;
      if (outside) place = i;
    }
    order.insert(order.begin() + place, axis);
  }
  return order;
}

}  // namespace

Tensor elementwise_tensor(std::unique_ptr<Node> node) {
  const Axes order = memory_order(node->operands);
  if (node->size == 0 || std::ranges::is_sorted(order)) {
    const Shape shape = node->operands[0].layout.shape();
    return pending_tensor(std::move(node), shape);
  }
  Axes back = order;
  for (Index i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  for (Operand& operand : node->operands) operand.layout = operand.layout.permute(order);
  Layout layout = Layout(node->operands[0].layout.shape()).permute(back);
  return schedule::defer(std::move(node), std::move(layout));
}

Tensor pending_tensor(std::unique_ptr<Node> node, const Shape& shape) {
  if (node->size > 0) return schedule::defer(std::move(node), Layout(shape));
  return empty(shape, node->dtype, Order::C, node->operands[0].source->backend.device());
}

Tensor rearranged(std::vector<Operand> operands, std::vector<View> views, const Shape& shape) {
  const DType dtype = operands[0].dtype;
  return pending_tensor(
      std::make_unique<Rearrangement>(std::move(operands), std::move(views), dtype, product(shape)),
      shape);
}

// Two views an axis: the lower repeats it, and the upper takes a range of the repeats.
Tensor cycled(const char* operation, const Tensor& tensor, const Indices& starts,
              const Shape& sizes) {
  Operand operand = Internals::operand(operation, tensor);
  Shape shape = tensor.shape();
  std::vector<View> views;
  for (std::size_t i = 0; i < shape.size() && checked_numel(operation, sizes) > 0; ++i) {
    if (starts[i] == 0 && sizes[i] == shape[i]) continue;
    const Index outer = product(shape, 0, i);
    const Index inner = product(shape, i + 1);
    const Index repeats = ceil_div(checked_add(operation, starts[i], sizes[i]), shape[i]);
    const Index period = shape[i] * inner;
    const Index row = checked_mul(operation, repeats, period);
    checked_mul(operation, outer, row);
    views.emplace_back(Shape{outer, repeats, period}, Strides{period, 0, 1});
    views.emplace_back(Shape{outer, sizes[i] * inner}, Strides{row, 1}, starts[i] * inner);
    shape[i] = sizes[i];
  }
  std::vector<Operand> operands;
  operands.push_back(std::move(operand));
  return rearranged(std::move(operands), std::move(views), sizes);
}

Tensor concat(const std::vector<Tensor>& tensors, Index axis) {
  if (tensors.empty()) fail("concat: there are no tensors; give at least one");
  const int along = checked_axis("concat", axis, tensors[0].ndim());
  check_joinable("concat", tensors, along);
  Shape shape = tensors[0].shape();
  shape[along] = 0;
  for (const Tensor& each : tensors)
    shape[along] = checked_add("concat", shape[along], each.dim(along));
  return join_rows("concat", tensors, along, shape);
}

Tensor stack(const std::vector<Tensor>& tensors, Index axis) {
  if (tensors.empty()) fail("stack: there are no tensors; give at least one");
  const int along = checked_axis("stack", axis, tensors[0].ndim() + 1);
  check_joinable("stack", tensors, -1);
  Shape shape = tensors[0].shape();
  shape.insert(shape.begin() + along, std::ssize(tensors));
  return join_rows("stack", tensors, along, shape);
}

Tensor Tensor::roll(const Indices& shifts, const Axes& axes) const {
  if (shifts.size() != 1 && shifts.size() != axes.size()) {
    fail("roll: the shifts {} do not match the axes {}; give one shift, or one per axis",
         to_string(shifts), to_string(axes));
  }
  if (axes.empty() && !shifts.empty()) return reshape({size()}).roll(shifts, {0}).reshape(shape());
  Indices starts(ndim(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis("roll", axes[i], ndim());
    const Index length = std::max<Index>(dim(axis), 1);
    const Index shift = floor_mod(shifts[shifts.size() == 1 ? 0 : i], length);
    starts[axis] = floor_mod(starts[axis] - shift, length);
  }
  return cycled("roll", *this, starts, shape());
}

Tensor Tensor::tile(const Shape& repeats) const {
  checked_numel("tile", repeats);
  Shape padded = shape();
  while (padded.size() < repeats.size()) padded.insert(padded.begin(), 1);
  Shape sizes = padded;
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    Index& size = sizes[sizes.size() - repeats.size() + i];
    size = checked_mul("tile", size, repeats[i]);
  }
  return cycled("tile", Internals::viewed("tile", *this, [&] { return layout_.reshape(padded); }),
                Indices(sizes.size(), 0), sizes);
}

Tensor Tensor::astype(DType dtype) const {
  // Borrowed or bitcast bools may hold any byte.
  if (dtype == bool_ && dtype_ == bool_) return bitcast(uint8).astype(bool_);
  Operand self = Internals::operand("astype", *this);
  if (dtype == dtype_) return rearranged({std::move(self)}, {}, shape());
  check_supported("astype", device(), {dtype_, dtype});
  return elementwise_tensor(
      std::make_unique<Conversion>(std::vector{std::move(self)}, dtype, size()));
}

}  // namespace plica
