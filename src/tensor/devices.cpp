#include "tensor/devices.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/gpu/opencl/platforms.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica {
namespace {

// "opencl" stands for the first GPU among "opencl:0", "opencl:1", ..., or else for the first.
Backend* find_backend(std::string_view name) {
  if (name == cpu::backend().name()) return &cpu::backend();
  Backend* chosen = nullptr;
  for (Backend* const backend : gpu::opencl::backends()) {
    if (backend->name() == name) return backend;
    if (backend->name().substr(0, backend->name().find(':')) != name) continue;
    if (chosen == nullptr || (backend->facts().kind == "gpu" && chosen->facts().kind != "gpu")) {
      chosen = backend;
    }
  }
  return chosen;
}

// Asking for these loads no driver.
std::vector<Backend*> known_backends() {
  std::vector<Backend*> backends = gpu::opencl::known_backends();
  backends.push_back(&cpu::backend());
  return backends;
}

}  // namespace

Device::Device() : backend_(&cpu::backend()) {}

Device::Device(std::string_view name) : backend_(find_backend(name)) {
  if (backend_ != nullptr) return;
  const std::string absence = name.starts_with("opencl") ? gpu::opencl::why_absent() : "";
  fail("there is no device {}; this machine has: {}{}", in_quotes(name),
       joined(devices(), ", ", [](const Device& device) { return device.name(); }),
       absence.empty() ? "" : ". " + absence);
}

std::string_view Device::name() const { return backend_->name(); }
std::string_view Device::kind() const { return backend_->facts().kind; }
std::string_view Device::model() const { return backend_->facts().model; }
std::int64_t Device::memory() const { return backend_->facts().memory; }
std::int64_t Device::largest_buffer() const { return backend_->facts().largest_buffer; }

bool Device::supports(DType dtype) const {
  return backend_->facts().has_float64 || (dtype != float64 && dtype != complex128);
}

std::vector<Device> devices() {
  std::vector<Device> all = {Device()};
  for (Backend* const backend : gpu::opencl::backends()) all.push_back(backend->device());
  return all;
}

void synchronize() {
  for (Backend* const backend : known_backends()) backend->synchronize();
}

void empty_pool() {
  for (Backend* const backend : known_backends()) backend->empty_pool();
}

void check_same_device(const char* operation, const Tensor& first, const Tensor& second) {
  if (first.device() == second.device()) return;
  fail("{}: one tensor is on {} and another on {}; move one of them with to()", operation,
       first.device().name(), second.device().name());
}

void check_supported(const char* operation, Device device, std::initializer_list<DType> dtypes) {
  for (const DType dtype : dtypes) {
    if (device.supports(dtype)) continue;
    fail<TypeError>("{}: {} ({}) can hold {} but not compute with it; convert on the CPU",
                    operation, device.name(), device.model(), name(dtype));
  }
}

}  // namespace plica
