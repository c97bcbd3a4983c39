#include "backend/gpu/gpu_backend.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/disk_cache.h"
#include "backend/gpu/gpu_executable.h"
#include "backend/gpu/tuning.h"
#include "base/cache.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

using Kernels = Cache<Kernel, 2048>;

}  // namespace

GpuBackend::GpuBackend(DeviceFacts facts, std::unique_ptr<Driver> driver)
    : Backend(std::move(facts)), driver_(std::move(driver)) {}

std::shared_ptr<const Kernel> GpuBackend::kernel_for(const std::string& source) {
  std::string name_and_source = facts().name + source;
  if (auto kernel = Kernels::find(name_and_source)) return kernel;

  const std::string whole = std::string(driver_->prelude()) + source;
  const std::string key = driver_->identity() + whole;
  const std::optional<DiskCache> disk = DiskCache::from_environment();
  const std::optional<std::string> binary = disk ? disk->find(key) : std::nullopt;
  std::shared_ptr<const Kernel> kernel = binary ? driver_->load(*binary) : nullptr;
  if (!kernel) {
    Driver::Built built = driver_->build(whole, disk.has_value());
    ++compiled_;
    if (disk && !built.binary.empty()) disk->add(key, built.binary);
    kernel = std::move(built.kernel);
  }
  Kernels::add(std::move(name_and_source), kernel, 1);
  return kernel;
}

plan::Limits GpuBackend::limits() const {
  plan::Limits limits = tuning().limits;
  limits.band_scratch = std::min(limits.band_scratch, driver_->hardware().local_bytes / 2);
  limits.has_wavefronts = false;
  return limits;
}

Buffer GpuBackend::allocate(Index bytes) {
  driver_->check_usable();
  if (bytes == 0) return {};
  if (bytes > largest()) {
    fail<MemoryError>("cannot allocate {} on {}, where one buffer has at most {}; work in parts",
                      byte_count(bytes), name(), byte_count(largest()));
  }
  Buffer buffer = take(bytes);
  if (buffer.base == nullptr) {
    fail<MemoryError>(
        "cannot allocate {} on {}, where tensors hold {} of {}; release() some, or free what other "
        "libraries and programs hold",
        byte_count(bytes), name(), byte_count(obtained_), byte_count(facts().memory));
  }
  return buffer;
}

void* GpuBackend::obtain(Index bytes) {
  if (obtained_ + bytes > facts().memory) return nullptr;
  void* const memory = driver_->allocate(bytes);
  if (memory != nullptr) obtained_ += bytes;
  return memory;
}

void GpuBackend::give_back(void* memory, Index bytes) noexcept {
  driver_->free(memory);
  obtained_ -= bytes;
}

Index GpuBackend::default_cap() const { return facts().memory / 8; }

void GpuBackend::upload(const std::byte* from, const Buffer& to, Index bytes) {
  driver_->upload(from, to, bytes);
}

void GpuBackend::download(const Buffer& from, std::byte* to, Index bytes) {
  driver_->download(from, to, bytes);
}

std::unique_ptr<Executable> GpuBackend::compile(plan::Plan plan) {
  return std::make_unique<GpuExecutable>(*this, std::move(plan));
}

void GpuBackend::synchronize() { driver_->finish(); }

}  // namespace plica::gpu
