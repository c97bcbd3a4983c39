// Moving values between devices.
#include <plica/tensor.h>

#include <utility>

#include "layout/reach.h"
#include "ops/access.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

// One of the two devices is the CPU.
Tensor sent(const Tensor& tensor, Backend& target) {
  Operand result = allocate("to", target, tensor.shape(), tensor.dtype());
  if (const Index bytes = tensor.size() * itemsize(tensor.dtype()); bytes > 0) {
    // Unlike `contiguous`, this leaves a pending tensor pending.
    const Tensor dense = tensor.is_row_major_contiguous() ? tensor : tensor.copy();
    const Buffer from = share_buffer(dense, false).first;
    const Buffer& to = result.source->memory;
    if (tensor.device() == Device()) {
      target.upload(from.host(), to, bytes);
    } else {
      Backend::of(tensor.device()).download(from, to.host(), bytes);
    }
  }
  return Internals::tensor(std::move(result));
}

}  // namespace

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return Internals::viewed("to", *this, [&] { return layout_; });
  // What a broadcast repeats travels once.
  Tensor values = Internals::viewed("to", *this, [&] { return without_broadcast(layout_); });
  if (this->device() != Device() && device != Device()) values = values.cpu();
  values = sent(values, Backend::of(device));
  return values.size() == size() ? values.reshape(shape()) : values.expand(shape()).copy();
}

}  // namespace plica
