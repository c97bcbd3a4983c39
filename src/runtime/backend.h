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

  // The code that it runs, if that is generated.
  virtual std::string source() const { return {}; }

  // Runs or queues one pass. Its output overlaps an input only element for element, as in `t += 1`.
  virtual void run_pass(std::size_t pass, std::span<const Buffer> slots) const = 0;

  // Runs all the passes in a better way than one after another, and returns true, if it has one.
  // Slots without memory get it. No input overlaps an output.
  virtual bool run_together(std::span<Buffer> /*slots*/) const { return false; }

 private:
  plan::Plan plan_;
};

struct DeviceFacts {
  std::string name;
  std::string kind;
  std::string model;
  Index memory = 0;
  Index largest_buffer = 0;
  bool has_float64 = true;
  // Without them, arithmetic on float32 takes them as 0. Those of float64 are always there.
  bool has_subnormals = true;
  // Whether a buffer's base is an address, so that buffers with different bases may overlap.
  bool has_addresses = true;
};

class detail::Backend {
 public:
  explicit Backend(DeviceFacts facts) : facts_(std::move(facts)) {}
  virtual ~Backend() = default;

  static Backend& of(Device device) { return *device.backend_; }
  Device device() { return Device(this); }

  const DeviceFacts& facts() const { return facts_; }
  std::string_view name() const { return facts_.name; }

  virtual plan::Limits limits() const = 0;
  virtual Buffer allocate(Index bytes) = 0;
  // These follow the work that is queued, and have done with the host's bytes when they return.
  virtual void upload(const std::byte* from, const Buffer& to, Index bytes) = 0;
  virtual void download(const Buffer& from, std::byte* to, Index bytes) = 0;
  virtual std::unique_ptr<Executable> compile(plan::Plan plan) = 0;
  virtual void synchronize() = 0;
  virtual void empty_pool() = 0;

 private:
  DeviceFacts facts_;
};
using detail::Backend;

}  // namespace plica
