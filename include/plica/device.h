#pragma once

#include <plica/dtype.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace plica::detail {
class Backend;
}  // namespace plica::detail

#pragma GCC visibility push(default)
namespace plica {

/// Where a tensor's memory lies and its work runs.
class Device {
 public:
  /// The CPU.
  Device();
  /// The device called `name`: "cpu", "cuda:1", "opencl:0", or "cuda" or "opencl" for the first GPU
  /// of those, else the first of them. Throws `ValueError` if there is none.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}

  std::string_view name() const;
  /// What the hardware is: "cpu", "gpu", "accelerator" or "other".
  std::string_view kind() const;
  /// Its maker's name for it.
  std::string_view model() const;
  /// Its memory in bytes, and the most that one tensor can have.
  std::int64_t memory() const;
  std::int64_t largest_buffer() const;
  /// Whether it can convert to and from `dtype`, and compute with it. It can hold and move any
  /// type.
  bool supports(DType dtype) const;
  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend class detail::Backend;
  explicit Device(detail::Backend* backend) : backend_(backend) {}

  detail::Backend* backend_;
};

/// The devices of this machine, the CPU first. Without drivers, it is the only one.
std::vector<Device> devices();

/// Waits until every device has finished its queued work. The CPU queues none.
void synchronize();

/// The threads that large CPU work uses: `PLICA_NUM_THREADS` if set, else one per core that this
/// process may run on, within its cgroup's CPU quota and `OMP_NUM_THREADS`.
int num_threads();

/// Overrides that number with one from 1 to 1024.
void set_num_threads(std::int64_t count);

/// Gives the freed buffers that plica keeps for reuse back to the system.
void empty_pool();

}  // namespace plica
#pragma GCC visibility pop
