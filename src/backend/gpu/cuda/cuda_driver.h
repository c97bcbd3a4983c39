#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "backend/gpu/cuda/api.h"
#include "backend/gpu/cuda/compiler.h"
#include "backend/gpu/cuda/devices.h"
#include "backend/gpu/cuda/staging.h"
#include "backend/gpu/driver.h"
#include "base/lazy.h"

namespace plica::gpu::cuda {

// It works in the primary context of one GPU, as CUDA's runtime and the libraries on it do.
class CudaDriver final : public Driver, public Neighbour {
 public:
  // A user's stream is touched only when work is queued, so it may end before the process does.
  struct Queue {
    CUstream stream;
    unsigned long long id;  // Unlike the handle, it is never reused.

    friend bool operator==(const Queue&, const Queue&) = default;
  };
  CudaDriver(int ordinal, Queue queue);

  CUdevice device() const { return device_; }

  int ordinal() const override { return ordinal_; }
  CUstream stream() const override { return queue_.stream; }
  Backend& in_stream(CUstream stream) const override;
  void check_reaches(const char* operation, const void* address) const override;
  void precede(CUstream stream) const override;
  void precede_all() const noexcept override;
  void follow_all() const noexcept override;

  Hardware hardware() const override { return kHardware; }
  std::string_view prelude() const override { return cuda::prelude(); }
  std::string identity() const override { return compiler().identity(); }
  Built build(const std::string& source, bool with_binary) override;
  std::unique_ptr<Kernel> load(std::string_view binary) override;
  void* allocate(Index bytes) override;
  void free(void* memory) noexcept override;
  void upload(const std::byte* from, const Buffer& to, Index bytes) override;
  void download(const Buffer& from, std::byte* to, Index bytes) override;
  void submit(Index /*launches*/) override {}  // CUDA starts them, and bounds its queue.
  void finish() override;
  void check_usable() const override;

 private:
  // Creating it takes time and memory, so that waits until it is needed.
  CUcontext context() const;
  int attribute(CUdevice_attribute which) const;
  const Compiler& compiler() const;
  Staging& staging();

  int ordinal_;
  Queue queue_;
  CUdevice device_ = 0;
  mutable std::atomic<CUcontext> context_ = nullptr;
  Lazy<Compiler> compiler_;
  std::mutex making_staging_;
  std::unique_ptr<Staging> staging_;
};

}  // namespace plica::gpu::cuda
