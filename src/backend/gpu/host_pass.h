// A call for which the device has no kernel. Its operands come to the CPU, and its result goes
// back.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "runtime/backend.h"

namespace plica::gpu {

class HostPass {
 public:
  explicit HostPass(const plan::Pass& pass);

  void run(Backend& device, std::span<const Buffer> slots) const;
  std::string describe() const;

 private:
  const plan::Pass& pass_;
  std::unique_ptr<Executable> executable_;  // Each map of the call has the slot of its number.
};

}  // namespace plica::gpu
