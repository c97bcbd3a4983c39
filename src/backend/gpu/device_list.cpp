#include "backend/gpu/device_list.h"

#include <pthread.h>

#include <algorithm>

#include "base/fail.h"

namespace plica::gpu {
namespace {

// One more in a forked child than in its parent.
std::atomic<int> generation = 1;
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

const DeviceList::Found& DeviceList::all() {
  if (newest_ == nullptr && is_forked()) {
    newest_ = new Version{{{}, about_forks()}, nullptr};
  } else if (newest_ == nullptr) {
    opened_in_ = generation.load();
    const std::lock_guard lock(changing_);
    if (newest_ == nullptr) newest_ = new Version{discover_(), nullptr};
  }
  return newest_.load()->found;
}

std::vector<Backend*> DeviceList::known() const {
  const Version* const version = newest_;
  return version != nullptr ? version->found.backends : std::vector<Backend*>();
}

Backend& DeviceList::find_or_add(
    const std::function<bool(Backend&)>& is_wanted,
    const std::function<Backend*(const std::vector<Backend*>&)>& make) {
  check_usable();
  const std::lock_guard lock(changing_);
  std::vector<Backend*> backends = known();
  const auto found =
      std::ranges::find_if(backends, [&](Backend* each) { return is_wanted(*each); });
  if (found != backends.end()) return **found;
  Backend* const added = backends.emplace_back(make(backends));
  newest_ = new Version{{std::move(backends), {}}, newest_};
  return *added;
}

bool DeviceList::is_forked() const { return opened_in_ != 0 && opened_in_ != generation; }

void DeviceList::check_usable() const {
  if (is_forked()) throw DeviceError(about_forks());
}

std::string DeviceList::about_forks() const {
  return fmt::format(
      "{} does not work in a forked process; start workers with the \"spawn\" method, or fork "
      "before the first use of a device",
      title_);
}

}  // namespace plica::gpu
