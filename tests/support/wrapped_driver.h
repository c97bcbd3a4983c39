// Drivers that stand in front of a real one.
#pragma once

#include <plica/plica.h>

#include <memory>

#include "backend/gpu/gpu_backend.h"

namespace plica::testing {

inline gpu::GpuBackend& backend_of(Device device) {
  return dynamic_cast<gpu::GpuBackend&>(Backend::of(device));
}

// As every back end, it lives for ever.
Device device_with(DeviceFacts facts, std::unique_ptr<gpu::Driver> driver);

// Passes everything on to the driver of a device.
class WrappedDriver : public gpu::Driver {
 public:
  explicit WrappedDriver(Device device) : real_(backend_of(device).driver()) {}

  gpu::Hardware hardware() const override { return real_.hardware(); }
  std::string_view prelude() const override { return real_.prelude(); }
  std::string identity() const override { return real_.identity(); }
  Built build(const std::string& source, bool with_binary) override {
    return real_.build(source, with_binary);
  }
  std::unique_ptr<gpu::Kernel> load(std::string_view binary) override { return real_.load(binary); }
  void* allocate(Index bytes) override { return real_.allocate(bytes); }
  void free(void* memory) noexcept override { real_.free(memory); }
  void upload(const std::byte* from, const Buffer& to, Index bytes) override {
    real_.upload(from, to, bytes);
  }
  void download(const Buffer& from, std::byte* to, Index bytes) override {
    real_.download(from, to, bytes);
  }
  void submit(Index launches) override { real_.submit(launches); }
  void finish() override { real_.finish(); }
  void check_usable() const override { real_.check_usable(); }

 private:
  gpu::Driver& real_;
};

// An OpenCL device whose kernels NVRTC also compiles, for sm_80 and sm_90. The running test fails
// if one does not compile, or spills registers.
Device nvrtc_device();

}  // namespace plica::testing
