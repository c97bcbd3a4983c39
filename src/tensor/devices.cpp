#include <plica/device.h>

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica {

Device::Device() : backend_(&cpu::backend()) {}

Device::Device(std::string_view name) : backend_(nullptr) {
  for (const Device& device : devices()) {
    if (device.name() == name) backend_ = device.backend_;
  }
  if (backend_ == nullptr) {
    fail("there is no device {}; this machine has: {}", in_quotes(name),
         joined(devices(), ", ", [](const Device& device) { return device.name(); }));
  }
}

std::string_view Device::name() const { return backend_->name(); }

std::vector<Device> devices() { return {Device()}; }

void synchronize() {
  for (const Device& device : devices()) Backend::of(device).synchronize();
}

void empty_pool() {
  for (const Device& device : devices()) Backend::of(device).empty_pool();
}

}  // namespace plica
