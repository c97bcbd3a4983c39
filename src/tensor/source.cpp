#include "tensor/source.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "layout/reach.h"
#include "layout/units.h"
#include "tensor/sources.h"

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
  return static_cast<double>(without_broadcast(layout).numel()) * itemsize(dtype);
}

std::shared_ptr<Source> Source::borrowed(Backend& device, Buffer buffer) {
  auto source = std::make_shared<Source>(device, std::move(buffer));
  source->is_sole_holder = [](const void* /*owner*/) { return false; };
  return source;
}

Source::~Source() {
  if (!pending) return;
  const SourcesLock lock;
  for (const ReaderIndex::Entry& entry : pending->entries) lock->readers.erase(entry);
}

detail::Claim& Internals::claim(const char* operation, const Tensor& tensor) {
  if (!tensor.claim_) fail("{}: the tensor was moved from; give it a new value first", operation);
  if (tensor.claim_->released) fail_released(operation);
  return *tensor.claim_;
}

Operand Internals::operand(const char* operation, const Tensor& tensor) {
  const Claim& claimed = claim(operation, tensor);
  Operand operand{nullptr, tensor.layout_, tensor.dtype_, tensor.parts_};
  const SourcesLock lock;
  operand.source = claimed.source;
  if (!operand.source) fail_released(operation);
  return operand;
}

Tensor Internals::tensor(Operand&& operand, bool read_only) {
  const bool one_to_one = !operand.parts && is_one_to_one(operand.layout);
  return {std::make_shared<Claim>(std::move(operand.source), read_only), std::move(operand.layout),
          operand.dtype, std::move(operand.parts), one_to_one};
}

}  // namespace plica
