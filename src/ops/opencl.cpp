#include <plica/opencl.h>

#include <utility>

#include "backend/gpu/opencl/platforms.h"
#include "base/fail.h"
#include "base/text.h"
#include "layout/reach.h"
#include "ops/access.h"
#include "ops/builders.h"

namespace plica::opencl {
namespace {

gpu::opencl::Handles handles_of(const char* operation, Device device) {
  const std::optional<gpu::opencl::Handles> handles = gpu::opencl::handles_of(Backend::of(device));
  if (!handles) fail("{}: {} is no OpenCL device; use to(\"opencl\")", operation, device.name());
  return *handles;
}

}  // namespace

Device device_of(_cl_command_queue* queue) {
  if (queue == nullptr) fail("device_of: the queue is null");
  return gpu::opencl::adopt(queue).device();
}

_cl_command_queue* queue_of(Device device) { return handles_of("queue_of", device).queue; }
_cl_context* context_of(Device device) { return handles_of("context_of", device).context; }

Tensor from_buffer(_cl_mem* buffer, Device device, DType dtype, const Shape& shape,
                   const Strides& strides, Index offset) {
  const char* const operation = "from_buffer";
  const Layout layout(shape, borrowed_layout(operation, shape, strides).top().strides(), offset);
  if (buffer == nullptr) fail("{}: the buffer is null", operation);
  gpu::opencl::Borrowed borrowed =
      gpu::opencl::borrow(buffer, handles_of(operation, device).context);
  const Range positions = reach(layout.top());
  if (layout.numel() > 0 &&
      (positions.begin < 0 || positions.end > borrowed.bytes / itemsize(dtype))) {
    fail("{}: {} reaches elements {} to {} of {}, but the buffer has {}", operation,
         to_string(layout), positions.begin, positions.end - 1, name(dtype),
         byte_count(borrowed.bytes));
  }
  auto source = Source::borrowed(Backend::of(device), std::move(borrowed.memory));
  return Internals::tensor({std::move(source), layout, dtype}, borrowed.read_only);
}

SharedBuffer share(const Tensor& tensor, bool for_writing) {
  Internals::handle("share", tensor);
  handles_of("share", tensor.device());
  plica::SharedBuffer shared = share_buffer(tensor, for_writing);
  return {static_cast<_cl_mem*>(shared.first.base), shared.first.offset / itemsize(tensor.dtype()),
          shared.strides, shared.writable, std::move(shared.first.owner)};
}

}  // namespace plica::opencl
