// The devices that one interface, OpenCL or CUDA, reaches.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend.h"

namespace plica::gpu {

// It and its back ends live until the process ends, because tensors can outlive main.
//
// Drivers fork to run their compilers, so this is no `ProcessState`, whose lock a fork waits for.
// Readers take no lock: a new list replaces the old one, which stays.
class DeviceList {
 public:
  struct Found {
    std::vector<Backend*> backends;
    std::string absence;  // Why there are none, or why one is left out, and what to do.
  };

  // Its devices are called `prefix:0` and so on. `title` is the interface's name in errors.
  DeviceList(std::string_view prefix, std::string_view title, Found (*discover)())
      : prefix_(prefix), title_(title), discover_(discover) {}

  std::string_view prefix() const { return prefix_; }

  // The first call opens the driver.
  const Found& all();
  // The same, but none if nobody has asked for them yet.
  std::vector<Backend*> known() const;

  // The back end that `is_wanted`, or else a new one, which `make` makes given the others.
  Backend& find_or_add(const std::function<bool(Backend&)>& is_wanted,
                       const std::function<Backend*(const std::vector<Backend*>&)>& make);

  // Whether this process is a copy of the one that opened the driver, whose threads and locks do
  // not survive a fork.
  bool is_forked() const;
  // Throws if it is.
  void check_usable() const;

 private:
  struct Version {
    Found found;
    const Version* older;
  };

  std::string about_forks() const;

  std::string_view prefix_;
  std::string_view title_;
  Found (*discover_)();
  std::atomic<const Version*> newest_ = nullptr;
  std::atomic<int> opened_in_ = 0;  // The generation of the process that did, or 0.
  std::mutex changing_;
};

}  // namespace plica::gpu
