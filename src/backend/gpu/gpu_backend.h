// The back end of every device that runs generated kernels.
#pragma once

#include <atomic>
#include <memory>

#include "backend/gpu/driver.h"
#include "runtime/backend.h"
#include "runtime/pool.h"

namespace plica::gpu {

class GpuBackend final : public Backend, private Pool {
 public:
  GpuBackend(DeviceFacts facts, std::unique_ptr<Driver> driver);

  Driver& driver() const { return *driver_; }
  // From memory, from disk, or else from the compiler.
  std::shared_ptr<const Kernel> kernel_for(const std::string& source);
  // How many it has had to compile.
  Index compiled() const { return compiled_; }

  plan::Limits limits() const override;
  Buffer allocate(Index bytes) override;
  void upload(const std::byte* from, const Buffer& to, Index bytes) override;
  void download(const Buffer& from, std::byte* to, Index bytes) override;
  std::unique_ptr<Executable> compile(plan::Plan plan) override;
  void synchronize() override;
  void empty_pool() override { empty(); }

 private:
  void* obtain(Index bytes) override;
  void give_back(void* memory, Index bytes) noexcept override;
  Index default_cap() const override;
  Index largest() const override { return facts().largest_buffer; }

  std::unique_ptr<Driver> driver_;
  std::atomic<Index> obtained_ = 0;  // In bytes. Drivers promise more memory than there is.
  std::atomic<Index> compiled_ = 0;
};

// Null if the back end has no driver of that type.
template <class Type>
Type* driver_of(Backend& backend) {
  auto* const gpu = dynamic_cast<GpuBackend*>(&backend);
  return gpu != nullptr ? dynamic_cast<Type*>(&gpu->driver()) : nullptr;
}

}  // namespace plica::gpu
