#include "support/wrapped_driver.h"

#include <gmock/gmock.h>

#include <utility>
#include <vector>

#include "backend/gpu/cuda/compiler.h"

namespace plica::testing {
namespace {

class AlsoNvrtc final : public WrappedDriver {
 public:
  AlsoNvrtc() : WrappedDriver("opencl") {}

  gpu::Hardware hardware() const override { return gpu::cuda::kHardware; }
  // A kernel from the disk would pass NVRTC by.
  std::unique_ptr<gpu::Kernel> load(std::string_view /*binary*/) override { return nullptr; }

  Built build(const std::string& source, bool /*with_binary*/) override {
    const std::string text = std::string(gpu::cuda::prelude()) + source.substr(prelude().size());
    for (const gpu::cuda::Compiler& compiler : compilers_) {
      const auto usage = compiler.compile(text).usage;
      EXPECT_TRUE(usage && usage->spilled_bytes == 0) << compiler.identity() << text;
    }
    return WrappedDriver::build(source, false);
  }

 private:
  std::vector<gpu::cuda::Compiler> compilers_ = {{80, 13000}, {90, 13000}};
};

}  // namespace

Device device_with(DeviceFacts facts, std::unique_ptr<gpu::Driver> driver) {
  static auto* const kept = new std::vector<Backend*>();
  facts.name = "wrapped:" + std::to_string(kept->size());
  return kept->emplace_back(new gpu::GpuBackend(std::move(facts), std::move(driver)))->device();
}

Device nvrtc_device() {
  static const Device device =
      device_with(Backend::of("opencl").facts(), std::make_unique<AlsoNvrtc>());
  return device;
}

}  // namespace plica::testing
