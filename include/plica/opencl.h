/// Sharing queues and buffers with a program's own OpenCL code. The types are those of <CL/cl.h>,
/// which this header does not need.
#pragma once

#include <plica/tensor.h>

#include <memory>

// NOLINTBEGIN(readability-identifier-naming): the names are OpenCL's.
struct _cl_command_queue;
struct _cl_context;
struct _cl_mem;
// NOLINTEND(readability-identifier-naming)

#pragma GCC visibility push(default)
namespace plica::opencl {

/// The device whose work goes into `queue`, which must be in order. A new queue, with its context,
/// is kept until the process ends, and joins `devices()`.
Device device_of(_cl_command_queue* queue);

/// The queue and the context of an OpenCL device. Kernels in that queue run in order with plica's.
_cl_command_queue* queue_of(Device device);
_cl_context* context_of(Device device);

/// Shares a buffer of the context of `device`, and retains it. The element at index 0 is `offset`
/// elements into it. `strides` are in elements, and row-major if empty. Throws if the layout leaves
/// the buffer. A buffer that kernels may only read gives a read-only tensor.
Tensor from_buffer(_cl_mem* buffer, Device device, DType dtype, const Shape& shape,
                   const Strides& strides = {}, Index offset = 0);

/// A strided buffer that other kernels can use for as long as `owner` is held when they are queued.
struct SharedBuffer {
  _cl_mem* buffer = nullptr;  ///< Null if plica made it for no elements.
  Index offset = 0;           ///< Of the element at index 0, in elements.
  Strides strides;            ///< In elements.
  bool writable = false;
  std::shared_ptr<void> owner;
};

/// As `Tensor::share`, for a tensor on an OpenCL device. Work that computes it is queued, and not
/// waited for.
SharedBuffer share(const Tensor& tensor, bool for_writing = false);

}  // namespace plica::opencl
#pragma GCC visibility pop
