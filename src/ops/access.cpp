// The members of Tensor that read or write its elements.
#include "ops/access.h"

#include <plica/math.h>

#include <array>
#include <cstdint>

#include "base/fail.h"
#include "base/shapes.h"
#include "ops/devices.h"
#include "ops/indexing.h"
#include "ops/promotion.h"
#include "ops/scalars.h"
#include "schedule/evaluate.h"
#include "schedule/writes.h"

namespace plica {
namespace {

Ranges element_bounds(const Tensor& tensor, const Indices& index) {
  if (std::ssize(index) != tensor.ndim()) {
    fail<IndexError>("index: {} does not name one element of shape {}; give one index per axis",
                     to_string(index), to_string(tensor.shape()));
  }
  Ranges bounds;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const Index begin = checked_index(index[axis], axis, tensor.dim(axis));
    bounds.push_back({begin, begin + 1});
  }
  return bounds;
}

// Requires strided memory.
Buffer first_element(const Operand& operand) {
  return operand.source->memory.shifted(operand.layout.offset() * itemsize(operand.dtype));
}

// The source is exposed until the last copy of the result goes.
std::shared_ptr<void> writable_export(const std::shared_ptr<Source>& source) {
  ++source->exports;
  return {source.get(), [source](Source* /*same*/) { --source->exports; }};
}

}  // namespace

void check_writable(const char* operation, const Tensor& tensor) {
  if (Internals::handle(operation, tensor).read_only) {
    fail("{}: the destination is read-only; write to a copy() of it", operation);
  }
  if (!tensor.is_writable()) {
    fail(
        "{}: indices of the destination, {}, may share a position, as in a broadcast or in "
        "overlapping windows; write to a copy() of it",
        operation, to_string(tensor.layout()));
  }
}

Layout broadcast_values(const char* operation, const Layout& values, const Shape& target) {
  Shape shape = values.shape();
  while (shape.size() > target.size() && shape[0] == 1) shape.erase(shape.begin());
  bool fits = shape.size() <= target.size();
  for (std::size_t i = 1; fits && i <= shape.size(); ++i) {
    const Index size = shape[shape.size() - i];
    fits = size == 1 || size == target[target.size() - i];
  }
  if (!fits) {
    fail("{}: cannot broadcast {} to {}; from the last axis on, each size must be equal or 1",
         operation, to_string(values.shape()), to_string(target));
  }
  return values.reshape(shape).expand(target);
}

void check_assignable(const char* operation, const Tensor& target, const Tensor& values) {
  const std::array types = {values.dtype(), target.dtype()};
  if (kind(types[0]) == Kind::Complex && kind(types[1]) != Kind::Complex) {
    fail<TypeError>("{}: writing {} to {} would lose the imaginary parts; say so with astype",
                    operation, name(types[0]), name(types[1]));
  }
  Internals::handle(operation, values);
  check_same_device(operation, target, values);
  if (types[0] != types[1]) check_supported(operation, target.device(), {types[0], types[1]});
}

bool is_shareable(const Operand& operand) {
  return operand.is_strided() && !is_part_of_huge(operand) && !operand.source->is_file;
}

SharedBuffer share_buffer(const Tensor& tensor, bool for_writing) {
  Operand self = Internals::operand("share", tensor);
  const bool copies = !is_shareable(self);
  if (copies) self = strided_copy(self);
  materialize(*self.source);
  SharedBuffer shared{first_element(self), self.layout.top().strides(), false};
  if (copies || !for_writing) return shared;
  // Some consumers write whether or not they are told that they may.
  shared.first.owner = writable_export(self.source);
  shared.writable = tensor.is_writable();
  prepare_write(self);
  return shared;
}

SharedMemory by_address(SharedBuffer shared) {
  return {shared.first.host(), shared.strides, shared.writable, std::move(shared.first.owner)};
}

void evaluate(const std::vector<Tensor>& tensors) {
  std::vector<std::shared_ptr<Source>> sources;
  sources.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    sources.push_back(Internals::operand("evaluate", tensor).source);
  materialize(std::move(sources));
}

Tensor Tensor::copy(Order order) const {
  const Operand self = Internals::operand("copy", *this);
  Operand result = allocate("copy", self.source->backend, shape(), dtype_, order);
  write_unshared(result, self);
  return Internals::tensor(std::move(result));
}

bool detail::becomes_contiguous(const Tensor& tensor) {
  const bool is_in_order = tensor.layout().is_contiguous();
  if (Internals::host_memory("contiguous", tensor)) return is_in_order;
  const Operand self = Internals::operand("contiguous", tensor);
  if (!is_in_order || !is_shareable(self)) return false;
  materialize(*self.source);
  return true;
}

Tensor Tensor::contiguous() const { return detail::becomes_contiguous(*this) ? *this : copy(); }

void Tensor::assign(const Tensor& values) const {
  check_writable("assign", *this);
  check_assignable("assign", *this, values);
  Operand value = Internals::operand("assign", values);
  if (values.shape() != shape()) value.layout = broadcast_values("assign", value.layout, shape());
  write(Internals::operand("assign", *this), value);
}

void detail::check_update(const char* operation, const Tensor& target, const Tensor& result) {
  check_writable(operation, target);
  if (result.shape() != target.shape()) {
    fail("{}: the result has shape {}, but the tensor {}; make a new one with the plain operator",
         operation, to_string(result.shape()), to_string(target.shape()));
  }
  if (rank_of_kind(result.dtype()) > rank_of_kind(target.dtype())) {
    fail<TypeError>("{}: the result is {}, which {} cannot hold; use the plain operator, or astype",
                    operation, name(result.dtype()), name(target.dtype()));
  }
}

void detail::update(const char* operation, Binary function, const Tensor& target,
                    const TensorOrScalar& other) {
  const Fuse scope;
  {
    const Tensor trial = function(target, other);
    check_update(operation, target, trial);
    if (!trial.is_pending()) return target.assign(trial);
  }
  if (target.size() == 0) return;
  // Nobody else has the result, so it need not be kept from the write, and reads the target in
  // place.
  const Operand destination = Internals::operand(operation, target);
  const Writing writing(destination);
  TensorOrScalar safe = other;
  if (other.tensor() != nullptr) {
    safe = Internals::tensor(
        prepare_write(destination, Internals::operand(operation, *other.tensor())));
  } else {
    prepare_write(destination);
  }
  overwrite(destination, Internals::operand(operation, function(target, safe)));
}

void Tensor::assign(Scalar value) const {
  assign(scalar_tensor("assign", value, dtype_, device()));
}

Scalar Tensor::at(const Indices& index) const {
  return shrink(element_bounds(*this, index)).item();
}

void Tensor::set(const Indices& index, Scalar value) const {
  check_writable("set", *this);
  shrink(element_bounds(*this, index)).assign(scalar_tensor("set", value, dtype_, device()));
}

Scalar Tensor::item() const {
  if (size() != 1) {
    fail("item: shape {} has {} elements, not one; index it first", to_string(shape()), size());
  }
  Operand self = Internals::operand("item", *this);
  if (!self.is_strided() || !memory_of(*self.source)) self = strided_copy(self);
  std::byte bytes[itemsize(complex128)];
  self.source->backend.download(first_element(self), bytes, itemsize(dtype_));
  return {dtype_, bytes};
}

void* Tensor::pointer(DType dtype, std::size_t alignment, bool for_writing) const {
  const char* const operation = for_writing ? "mutable_data" : "data";
  const Operand self = Internals::operand(operation, *this);
  if (dtype != dtype_) {
    fail<TypeError>("{}: the tensor holds {}, not {}; ask for that type, or use astype", operation,
                    name(dtype_), name(dtype));
  }
  if (device() != Device()) {
    fail("{}: the tensor is on {}; call cpu() first", operation, device().name());
  }
  if (!self.is_strided()) {
    fail("{}: no strides describe this tensor; call contiguous() first", operation);
  }
  if (self.source->is_file) {
    fail("{}: the tensor is an opened file; call contiguous() to read it", operation);
  }
  if (for_writing) {
    check_writable(operation, *this);
    ++self.source->exports;  // For good, as nothing tells when the pointer's use ends.
    prepare_write(self);
  } else if (is_part_of_huge(self)) {
    fail("data: this is a part of a huge pending tensor; call contiguous() to compute that part");
  }
  materialize(*self.source);
  std::byte* const first = first_element(self).host();
  if (reinterpret_cast<std::uintptr_t>(first) % alignment != 0) {
    fail("{}: the memory is not aligned for {}; call copy() first", operation, name(dtype));
  }
  return first;
}

bool Tensor::can_share() const {
  return is_shareable(Internals::operand("share", *this)) && device() == Device();
}

SharedMemory Tensor::share(bool for_writing) const {
  return by_address(device() == Device() ? share_buffer(*this, for_writing)
                                         : share_buffer(cpu(), false));
}

}  // namespace plica
