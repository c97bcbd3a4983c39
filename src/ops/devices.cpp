#include "ops/devices.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "backend/cpu/cpu_backend.h"
#include "backend/gpu/cuda/devices.h"
#include "backend/gpu/opencl/platforms.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica {
namespace {

std::array<gpu::DeviceList*, 2> device_lists() {
  return {&gpu::cuda::device_list(), &gpu::opencl::device_list()};
}

// "opencl" stands for the first GPU among "opencl:0", "opencl:1", ..., or else for the first. Only
// the driver that the name asks for is opened.
Backend& find_backend(std::string_view name) {
  if (name == cpu::backend().name()) return cpu::backend();
  std::string absence;
  for (gpu::DeviceList* const list : device_lists()) {
    if (name.substr(0, name.find(':')) != list->prefix()) continue;
    const auto& [backends, why] = list->all();
    const bool any = name == list->prefix();
    for (Backend* const backend : backends) {
      if (any ? backend->facts().kind == "gpu" : backend->name() == name) return *backend;
    }
    if (any && !backends.empty()) return *backends[0];
    if (!why.empty()) absence = ". " + why;
  }
  fail("there is no device {}; this machine has: {}{}", in_quotes(name),
       joined(devices(), ", ", [](const Device& device) { return device.name(); }), absence);
}

// Asking for these loads no driver.
std::vector<Backend*> known_backends() {
  std::vector<Backend*> backends = {&cpu::backend()};
  for (const gpu::DeviceList* const list : device_lists()) {
    std::ranges::copy(list->known(), std::back_inserter(backends));
  }
  return backends;
}

}  // namespace

Device::Device() : backend_(&cpu::backend()) {}

Device::Device(std::string_view name) : backend_(&find_backend(name)) {}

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
  for (gpu::DeviceList* const list : device_lists()) {
    for (Backend* const backend : list->all().backends) all.push_back(backend->device());
  }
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
