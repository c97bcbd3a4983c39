// The little that differs between the interfaces to GPUs.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "runtime/buffer.h"

namespace plica::gpu {

// The function that every generated source defines.
inline constexpr const char* kEntryPoint = "run";

// The most groups in a launch.
inline constexpr Index kMostGroups = (Index{1} << 31) - 1;

// What kernels are fitted to.
struct Hardware {
  int group_size;             // The most work-items in a group.
  Index local_bytes;          // The memory that they share.
  int argument_bytes = 1024;  // Of one kernel. Every device takes this many.
};

// An argument as the kernel gets it: the base of a buffer, or a number.
struct Value {
  std::uint64_t bits;
  int bytes;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // The most work-items that a group of this kernel can have.
  virtual int group_size() const = 0;
  // Queues it. Several threads may do so at once.
  virtual void launch(Index groups, int group_size, std::span<const Value> arguments) const = 0;
};

// All work goes into one queue and runs in order, so a buffer can be reused while work on it waits.
// Failures are thrown as `DeviceError` or `MemoryError`.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual Hardware hardware() const = 0;
  // Defines the words that generated sources are written in; library.h lists them.
  virtual std::string_view prelude() const = 0;
  // All but the source that a binary depends on.
  virtual std::string identity() const = 0;

  struct Built {
    std::unique_ptr<Kernel> kernel;
    std::string binary;  // Empty unless it was asked for and the driver has one.
  };
  virtual Built build(const std::string& source, bool with_binary) = 0;
  // Null if the driver does not take the binary.
  virtual std::unique_ptr<Kernel> load(std::string_view binary) = 0;

  // Null if there is no memory.
  virtual void* allocate(Index bytes) = 0;
  // Waits for the work that may use the memory.
  virtual void free(void* memory) noexcept = 0;
  virtual void upload(const std::byte* from, const Buffer& to, Index bytes) = 0;
  virtual void download(const Buffer& from, std::byte* to, Index bytes) = 0;

  // Starts that many new launches. It may wait, so that the queue stays bounded.
  virtual void submit(Index launches) = 0;
  virtual void finish() = 0;
  // Throws if this process cannot use the device, as after a fork.
  virtual void check_usable() const = 0;
};

[[noreturn]] inline void fail_to_build(std::string_view compiler, std::string_view log) {
  fail<DeviceError>(
      "{} could not build a kernel; explain() shows its source, and the CPU can do the same work. "
      "The compiler says:\n{}",
      compiler, log);
}

}  // namespace plica::gpu
