// The OpenCL devices of this machine, and those that users bring.
#pragma once

#include <optional>

#include "backend/gpu/device_list.h"

// NOLINTBEGIN(readability-identifier-naming): the names are OpenCL's.
struct _cl_command_queue;
struct _cl_context;
struct _cl_mem;
// NOLINTEND(readability-identifier-naming)

namespace plica::gpu::opencl {

DeviceList& device_list();

struct Handles {
  _cl_context* context = nullptr;
  _cl_command_queue* queue = nullptr;
};
// None if it is not one of OpenCL's.
std::optional<Handles> handles_of(Backend& backend);

// The back end that works in `queue`.
Backend& adopt(_cl_command_queue* queue);

struct Borrowed {
  Buffer memory;
  Index bytes;
  bool read_only;
};
// Throws unless `buffer` is one of `context` that kernels can read.
Borrowed borrow(_cl_mem* buffer, _cl_context* context);

}  // namespace plica::gpu::opencl
