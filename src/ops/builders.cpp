// Tensors over new or borrowed memory.
#include "ops/builders.h"

#include <cstdint>
#include <set>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "graph/lock.h"
#include "graph/node.h"
#include "layout/reach.h"
#include "ops/scalars.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

Layout strided_layout(const char* operation, const Shape& shape, const Strides& strides) {
  checked_numel(operation, shape);
  check_one_per_axis(operation, "strides", strides.size(), static_cast<int>(shape.size()));
  return {shape, strides};
}

Tensor build(const char* operation, const Shape& shape, const std::optional<Scalar>& value,
             DType dtype, Order order, Device device) {
  const std::optional<Tensor> cell =
      value ? std::optional(scalar_tensor(operation, *value, dtype, device)) : std::nullopt;
  Operand memory = allocate(operation, Backend::of(device), shape, dtype, order);
  if (cell) write_unshared(memory, Internals::operand(operation, cell->expand(shape)));
  return Internals::tensor(std::move(memory));
}

Tensor build_like(const char* operation, const Tensor& model, const std::optional<Scalar>& value,
                  const Like& changes) {
  Internals::handle(operation, model);
  const Shape shape = changes.shape.value_or(model.shape());
  const DType dtype = changes.dtype.value_or(model.dtype());
  const Device device = changes.device.value_or(model.device());
  if (!changes.strides) {
    const Order order = order_like(model);
    return build(operation, shape, value, dtype, changes.order.value_or(order), device);
  }
  if (changes.order) fail("{}: got both an order and strides; give one of them", operation);
  const Range positions = reach(strided_layout(operation, shape, *changes.strides).top());
  Operand memory = Internals::operand(
      operation, build(operation, {positions.size()}, value, dtype, Order::C, device));
  memory.layout = Layout(shape, *changes.strides, -positions.begin);
  return Internals::tensor(std::move(memory));
}

Tensor borrow(void* data, DType dtype, const Shape& shape, const Strides& strides,
              std::shared_ptr<void> owner, bool read_only) {
  Layout layout = layout_at("from_memory", data, dtype, shape, strides);
  auto source = Source::borrowed(Backend::of(Device()), Buffer{data, 0, std::move(owner)});
  return Internals::tensor({std::move(source), std::move(layout), dtype}, read_only);
}

}  // namespace

Tensor opened_bytes(const std::shared_ptr<const File>& file, Range bytes) {
  Buffer place{nullptr, bytes.begin, std::const_pointer_cast<File>(file), file.get()};
  auto source = std::make_shared<Source>(Backend::of(Device()), std::move(place));
  return Internals::tensor({std::move(source), Layout({bytes.size()}), uint8}, true);
}

std::vector<std::shared_ptr<const OpenedFile>> files_read_by(const Tensor& tensor) {
  const Operand top = Internals::operand("save", tensor);
  std::set<std::shared_ptr<const OpenedFile>> files;
  std::vector<const Source*> sources = {top.source.get()};
  std::set<const Source*> seen;
  const GraphLock lock;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Source& source = *sources[i];
    if (const auto* const file = dynamic_cast<const OpenedFile*>(source.memory.file))
      files.emplace(source.memory.owner, file);
    if (!source.pending || !source.pending->below.has_file) continue;
    for (const Operand& operand : source.pending->operands) {
      if (seen.insert(operand.source.get()).second) sources.push_back(operand.source.get());
    }
  }
  return {files.begin(), files.end()};
}

Layout borrowed_layout(const char* operation, const Shape& shape, const Strides& strides) {
  if (!strides.empty()) return strided_layout(operation, shape, strides);
  checked_numel(operation, shape);
  return Layout(shape);
}

Layout layout_at(const char* operation, const void* data, DType dtype, const Shape& shape,
                 const Strides& strides) {
  Layout layout = borrowed_layout(operation, shape, strides);
  if (data == nullptr && layout.numel() > 0) {
    fail("{}: the pointer is null, but shape {} has elements", operation, to_string(shape));
  }
  const Range positions = reach(layout.top());
  const auto address = reinterpret_cast<std::intptr_t>(data);
  checked_add(operation, address, checked_mul(operation, positions.size(), itemsize(dtype)));
  if (address + positions.begin * itemsize(dtype) < 0) {
    fail("{}: the strides {} reach below address 0", operation, to_string(strides));
  }
  return layout;
}

Tensor empty(const Shape& shape, DType dtype, Order order, Device device) {
  return build("empty", shape, std::nullopt, dtype, order, device);
}

Tensor zeros(const Shape& shape, DType dtype, Order order, Device device) {
  return build("zeros", shape, 0, dtype, order, device);
}

Tensor ones(const Shape& shape, DType dtype, Order order, Device device) {
  return build("ones", shape, 1, dtype, order, device);
}

Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype, Order order,
            Device device) {
  return build("full", shape, value, dtype.value_or(value.dtype()), order, device);
}

Tensor empty_like(const Tensor& model, const Like& changes) {
  return build_like("empty_like", model, std::nullopt, changes);
}

Tensor zeros_like(const Tensor& model, const Like& changes) {
  return build_like("zeros_like", model, 0, changes);
}

Tensor ones_like(const Tensor& model, const Like& changes) {
  return build_like("ones_like", model, 1, changes);
}

Tensor full_like(const Tensor& model, Scalar value, const Like& changes) {
  return build_like("full_like", model, value, changes);
}

Tensor from_memory(void* data, DType dtype, const Shape& shape, const Strides& strides,
                   std::shared_ptr<void> owner) {
  return borrow(data, dtype, shape, strides, std::move(owner), false);
}

Tensor from_memory(const void* data, DType dtype, const Shape& shape, const Strides& strides,
                   std::shared_ptr<void> owner) {
  return borrow(const_cast<void*>(data), dtype, shape, strides, std::move(owner), true);
}

void detail::set_sole_holder_test(const Tensor& tensor, bool (*test)(const void* owner)) {
  Internals::handle("from_memory", tensor).source.lock()->is_sole_holder = test;
}

Tensor detail::empty_for_values(Index count, const Shape& shape, DType dtype, Order order) {
  if (const Index size = checked_numel("from_array", shape); size != count) {
    fail("from_array: shape {} has {} elements, but there are {} values", to_string(shape), size,
         count);
  }
  return build("from_array", shape, std::nullopt, dtype, order, Device());
}

}  // namespace plica
