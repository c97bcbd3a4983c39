#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "backend/gpu/gpu_backend.h"
#include "backend/gpu/host_pass.h"
#include "backend/gpu/launch.h"

namespace plica::gpu {

// The kernels of a pass depend on how its slots are aligned, so they are chosen when it runs.
class GpuExecutable final : public Executable {
 public:
  GpuExecutable(GpuBackend& backend, plan::Plan planned);

  void run_pass(std::size_t pass, std::span<const Buffer> slots) const override;

  std::string source() const override;
  std::string on_pass(const plan::Pass& pass) const override;
  std::string on_call(const plan::Pass& pass) const override;
  std::string on_region(const plan::Pass& pass, std::size_t region) const override;
  std::string on_part(const plan::Pass& pass, std::size_t region, std::size_t part) const override;

 private:
  struct Call {
    Launch launch;  // Its source is dropped.
    std::shared_ptr<const Kernel> kernel;
  };
  using Calls = std::shared_ptr<const std::vector<Call>>;

  Setting setting_for(const plan::Pass& pass, std::span<const Buffer> slots = {}) const;
  Calls calls_for(std::size_t pass, std::span<const Buffer> slots) const;
  Calls compile(std::size_t pass, Setting setting) const;

  GpuBackend& backend_;
  std::map<const plan::Pass*, HostPass> on_host_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::size_t, std::string>, Calls> calls_;
};

}  // namespace plica::gpu
