// The OpenCL devices of this machine, and those that users bring.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/backend.h"

// NOLINTBEGIN(readability-identifier-naming): the names are OpenCL's.
struct _cl_command_queue;
struct _cl_context;
struct _cl_mem;
// NOLINTEND(readability-identifier-naming)

namespace plica::gpu::opencl {

// They live until the process ends. The first call opens the loader.
std::vector<Backend*> backends();
// The same, but none if nobody has asked for them yet.
std::vector<Backend*> known_backends();
// Why there are none; empty if there are some.
std::string why_absent();

struct Handles {
  _cl_context* context = nullptr;
  _cl_command_queue* queue = nullptr;
};
// None if it is not one of `backends()`.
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
