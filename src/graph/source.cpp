#include "graph/source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "graph/lock.h"
#include "graph/node.h"
#include "layout/reach.h"
#include "layout/units.h"

namespace plica {
namespace {

[[noreturn]] void fail_released(const char* operation) {
  fail(
      "{}: the tensor was released, through it or a view of it; copy() what must outlive release()",
      operation);
}

}  // namespace

int Operand::unit() const {
  return parts ? std::min(parts->itemsize, itemsize(dtype)) : itemsize(dtype);
}

Layout Operand::in_units(int unit) const {
  Layout top = narrow(layout, itemsize(dtype) / unit);
  if (!parts) return top;
  Layout stack = narrow(parts->layout, parts->itemsize / unit);
  for (const View& view : top.views()) stack = stack.push(view);
  return stack.simplify();
}

Operand::Extent Operand::extent() const {
  if (parts) return {reach(parts->layout.bottom()), parts->itemsize};
  return {reach(layout.bottom()), itemsize(dtype)};
}

double Operand::extent_bytes() const {
  const auto [positions, size] = extent();
  return static_cast<double>(positions.size()) * size;
}

double Operand::element_bytes() const {
  double bytes = itemsize(dtype);
  for (const View::Axis& axis : layout.top().axes())
    bytes *= static_cast<double>(axis.stride == 0 ? std::min<Index>(axis.size, 1) : axis.size);
  return bytes;
}

Index Operand::origin() const {
  return parts ? parts->layout.bottom().offset() * parts->itemsize
               : layout.bottom().offset() * itemsize(dtype);
}

Source::Source(Backend& device, Buffer buffer) : backend(device), memory(std::move(buffer)) {}

std::shared_ptr<Source> Source::holding(Backend& device, const Scalar& value) {
  auto source = std::make_shared<Source>(device, Buffer());
  std::memcpy(source->value_.data(), value.data(), itemsize(value.dtype()));
  source->memory.base = source->value_.data();
  source->constant = true;
  return source;
}

std::shared_ptr<Source> Source::borrowed(Backend& device, Buffer buffer) {
  auto source = std::make_shared<Source>(device, std::move(buffer));
  source->is_sole_holder = [](const void* /*owner*/) { return false; };
  return source;
}

Source::~Source() {
  if (!pending) return;
  const GraphLock lock;
  lock->unlink(*this);
}

detail::Handle& Internals::handle(const char* operation, const Tensor& tensor) {
  if (!tensor.handle_) fail("{}: the tensor was moved from; give it a new value first", operation);
  if (tensor.handle_->released) fail_released(operation);
  return *tensor.handle_;
}

Operand Internals::operand(const char* operation, const Tensor& tensor) {
  const Handle& held = handle(operation, tensor);
  Operand operand{nullptr, tensor.layout_, tensor.dtype_, tensor.parts_};
  const GraphLock lock;
  operand.source = held.source;
  if (!operand.source) fail_released(operation);
  return operand;
}

Tensor Internals::tensor(Operand&& operand, bool read_only) {
  const bool one_to_one = !operand.parts && is_one_to_one(operand.layout);
  return {std::make_shared<Handle>(std::move(operand.source), read_only), std::move(operand.layout),
          operand.dtype, std::move(operand.parts), one_to_one};
}

Place place_of(const Source& source) {
  const Buffer& memory = source.memory;
  if (source.is_file()) return {memory.file, memory.offset};
  if (!source.backend.facts().has_addresses) return {memory.base, memory.offset};
  return {nullptr, reinterpret_cast<std::intptr_t>(memory.base) + memory.offset};
}

Footprint footprint_of(const Operand& operand) {
  if (operand.source->pending) return {operand.source.get(), {}};
  const auto [positions, size] = operand.extent();
  const auto [space, start] = place_of(*operand.source);
  return {space, {start + positions.begin * size, start + positions.end * size}};
}

}  // namespace plica
