// What a device must do. The front end has checked all that it passes.
#pragma once

#include <plica/device.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "plan/describe.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica {

// A plan with its tiles and kernels chosen. Several threads may run one at once.
class Executable : public plan::Annotator {
 public:
  explicit Executable(plan::Plan plan) : plan_(std::move(plan)) {}

  const plan::Plan& plan() const { return plan_; }

  // Runs or queues one pass. Its output overlaps none of its inputs.
  virtual void run_pass(std::size_t pass, std::span<const Buffer> slots) const = 0;

 private:
  plan::Plan plan_;
};

class detail::Backend {
 public:
  virtual ~Backend() = default;

  static Backend& of(Device device) { return *device.backend_; }
  Device device() { return Device(this); }

  virtual std::string_view name() const = 0;
  virtual Buffer allocate(Index bytes) = 0;
  virtual std::unique_ptr<Executable> compile(plan::Plan plan) = 0;
  virtual void synchronize() = 0;
  virtual void empty_pool() = 0;
};
using detail::Backend;

}  // namespace plica
