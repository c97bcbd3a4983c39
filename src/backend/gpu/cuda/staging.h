// Transfers by way of pinned memory, the only kind that the device can reach at full speed.
#pragma once

#include <plica/shape.h>

#include <array>
#include <cstddef>
#include <mutex>

#include "backend/gpu/cuda/api.h"

namespace plica::gpu::cuda {

// The host fills or empties one half while the device works on the other. It is never freed, and
// every call needs its context to be current.
class Staging {
 public:
  Staging();

  // Returns once it has read `from`. The last bytes may still be on their way in `stream`.
  void upload(const std::byte* from, CUdeviceptr to, Index bytes, CUstream stream);
  void download(CUdeviceptr from, std::byte* to, Index bytes, CUstream stream);

 private:
  struct Half {
    std::byte* memory = nullptr;
    Event used;
  };

  std::mutex mutex_;
  std::array<Half, 2> halves_;
  std::size_t turn_ = 0;
};

}  // namespace plica::gpu::cuda
