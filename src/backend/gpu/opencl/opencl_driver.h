#pragma once

#include <atomic>
#include <mutex>

#include "backend/gpu/driver.h"
#include "backend/gpu/opencl/api.h"
#include "backend/gpu/opencl/platforms.h"

namespace plica::gpu::opencl {

class OpenClDriver final : public Driver {
 public:
  // Without handles, it makes its own when they are first needed.
  OpenClDriver(cl_device_id device, Handles handles);

  Handles handles();
  bool has_queue(cl_command_queue queue) const { return opened_ && handles_.queue == queue; }

  Hardware hardware() const override { return hardware_; }
  std::string_view prelude() const override;
  std::string identity() const override { return identity_; }
  Built build(const std::string& source, bool with_binary) override;
  std::unique_ptr<Kernel> load(std::string_view binary) override;
  void* allocate(Index bytes) override;
  void free(void* memory) noexcept override;
  void upload(const std::byte* from, const Buffer& to, Index bytes) override;
  void download(const Buffer& from, std::byte* to, Index bytes) override;
  void submit(Index launches) override;
  void finish() override;
  void check_usable() const override;

 private:
  std::string binary_of(cl_program program) const;
  // For what must not wait for the queued work.
  cl_command_queue side_queue();

  cl_device_id device_;
  Hardware hardware_;
  std::string options_;
  std::string identity_;
  std::mutex opening_;
  std::atomic<bool> opened_;
  Handles handles_;
  cl_command_queue side_queue_ = nullptr;
  std::atomic<Index> queued_ = 0;
};

}  // namespace plica::gpu::opencl
