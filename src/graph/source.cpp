#include "graph/source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "graph/lock.h"
#include "graph/node.h"
#include "graph/thread_graphs.h"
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

Source::Source(Backend& device, Buffer buffer)
    : backend(device),
      graph(&this_thread_graph()),
      is_file(buffer.file != nullptr),
      is_memory(buffer.base != nullptr),
      memory(std::move(buffer)) {}

std::shared_ptr<Source> Source::holding(Backend& device, const Scalar& value) {
  auto source = std::make_shared<Source>(device, Buffer());
  std::memcpy(source->value_.data(), value.data(), itemsize(value.dtype()));
  source->memory.base = source->value_.data();
  source->is_memory.store(true, std::memory_order_relaxed);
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
  const GraphLock lock(*graph);
  lock->unlink(*this);
}

detail::Handle& Internals::handle(const char* operation, const Tensor& tensor) {
  if (!tensor.handle_) fail("{}: the tensor was moved from; give it a new value first", operation);
  if (tensor.handle_->released) fail_released(operation);
  return *tensor.handle_;
}

Operand Internals::operand(const char* operation, const Tensor& tensor) {
  const Handle& held = handle(operation, tensor);
  Operand operand{held.source.lock(), tensor.layout_, tensor.dtype_, tensor.parts_};
  if (!operand.source) fail_released(operation);
  adopt(operand.source, held);
  return operand;
}

std::shared_ptr<const Source> Internals::host_memory(const char* operation, const Tensor& tensor) {
  const Handle& held = handle(operation, tensor);
  if (tensor.parts_ || tensor.layout_.depth() > 1 || held.backend.device() != Device())
    return nullptr;
  std::shared_ptr<const Source> source = held.source.lock();
  if (source && !source->is_memory) source.reset();
  return source;
}

Tensor Internals::tensor(std::shared_ptr<Source> source, const Shape& shape, DType dtype) {
  return {std::make_shared<Handle>(std::move(source), false), Layout(shape), dtype, nullptr, true};
}

Tensor Internals::tensor(Operand&& operand, bool read_only) {
  const bool one_to_one = !operand.parts && is_one_to_one(operand.layout);
  return {std::make_shared<Handle>(std::move(operand.source), read_only), std::move(operand.layout),
          operand.dtype, std::move(operand.parts), one_to_one};
}

Place place_of(const Source& source) {
  const Buffer& memory = source.memory;
  if (source.is_file) return {memory.file, memory.offset};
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
