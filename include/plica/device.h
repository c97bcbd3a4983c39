#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace plica {

namespace detail {
class Backend;
}

/// Where a tensor's memory lies and its work runs.
class Device {
 public:
  /// The CPU.
  Device();
  /// The device called `name`, such as "cpu". Throws `ValueError` if there is none.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}

  std::string_view name() const;
  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend class detail::Backend;
  explicit Device(detail::Backend* backend) : backend_(backend) {}

  detail::Backend* backend_;
};

/// The devices of this machine, the CPU first.
std::vector<Device> devices();

/// Waits until every device has finished its queued work. The CPU queues none.
void synchronize();

/// The threads that large CPU work uses: `PLICA_NUM_THREADS` if set, else one per core that this
/// process may run on.
int num_threads();

/// Overrides that number with one from 1 to 1024.
void set_num_threads(std::int64_t count);

/// Gives the freed buffers that plica keeps for reuse back to the system.
void empty_pool();

}  // namespace plica
