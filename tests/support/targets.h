// The places where plans run: each instruction set of this CPU, and a device.
#pragma once

#include <gtest/gtest.h>
#include <plica/plica.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/chains.h"
#include "support/checks.h"
#include "support/tunings.h"

namespace plica::testing {

// `PLICA_TEST_DEVICE`, or else "opencl"; "nvrtc" is `nvrtc_device()`. A test fails if there is no
// such device.
Device test_device();

// Whether the number is subnormal as a float32, on a device that takes those as 0.
bool may_flush(Device device, long double number);

struct Target {
  std::string name;
  std::int64_t instruction_set;  // Highway's number, or 0 for the device.
};
std::vector<Target> all_targets();
inline void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

// What every back end must do.
class Contract : public ::testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Device device() const { return device_; }

  // Runs `check` for `count` seeds, with the usual tuning or a miniature one. A device compiles a
  // kernel for nearly every seed, so it gets only `compiled` of them.
  void for_each_seed(int count, int compiled, const std::function<void(Random&)>& check) const;

 private:
  Device device_;
};

}  // namespace plica::testing
