// The CUDA devices of this machine, and the streams and memory that users bring. Nothing here needs
// CUDA's headers, and a build without them has no such devices.
#pragma once

#include "backend/gpu/device_list.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's.

namespace plica::gpu::cuda {

// "cuda:0" and so on work in the default stream, as PyTorch and CuPy do unless told otherwise.
DeviceList& device_list();

// A CUDA back end, as other code on its GPU sees it.
class Neighbour {
 public:
  virtual ~Neighbour() = default;

  virtual int ordinal() const = 0;
  virtual CUstream_st* stream() const = 0;
  // The back end of the same GPU that works in `stream`.
  virtual Backend& in_stream(CUstream_st* stream) const = 0;

  // Throws unless the device's kernels can use the byte at `address`.
  virtual void check_reaches(const char* operation, const void* address) const = 0;

  // Makes later work in `stream` wait for the work that is queued here.
  virtual void precede(CUstream_st* stream) const = 0;
  // Makes later work in all streams wait for the work that is queued here, and the reverse. These
  // order the reuse of memory that changes hands.
  virtual void precede_all() const noexcept = 0;
  virtual void follow_all() const noexcept = 0;
};

// Null if the back end is not one of CUDA's.
const Neighbour* neighbour_of(Backend& backend);

}  // namespace plica::gpu::cuda
