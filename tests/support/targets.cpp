#include "support/targets.h"

#include "backend/cpu/targets.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <cmath>
#include <limits>

#include "backend/cpu/kernels.h"
#include "runtime/environment.h"
#include "runtime/execute.h"
#include "support/wrapped_driver.h"

namespace plica::testing {

Device test_device() {
  const std::string name = environment_text("PLICA_TEST_DEVICE").value_or("opencl");
  return name == "nvrtc" ? nvrtc_device() : Device(name);
}

bool may_flush(Device device, long double number) {
  return !Backend::of(device).facts().has_subnormals && number != 0 &&
         std::fabs(number) < std::numeric_limits<float>::min();
}

std::vector<Target> all_targets() {
  std::vector<Target> targets = {{"Device", 0}};
  for (const std::int64_t set : hwy::SupportedAndGeneratedTargets()) {
    targets.push_back({hwy::TargetName(set), set});
  }
  return targets;
}

void Contract::SetUp() {
  if (GetParam().instruction_set == 0) {
    device_ = test_device();
    return;
  }
  hwy::SetSupportedTargetsForTest(GetParam().instruction_set);
  forget_executables();
  ASSERT_EQ(cpu::instruction_set(), GetParam().name);
}

void Contract::TearDown() { hwy::SetSupportedTargetsForTest(0); }

void Contract::for_each_seed(int count, int compiled,
                             const std::function<void(Random&)>& check) const {
  for (int seed = 0; seed < seeds(device_ == Device() ? count : compiled) && !HasFailure();
       ++seed) {
    const bool small = seed % 2 == 0;
    cpu::Tuning tuning = small ? ScopedTuning::miniature() : ScopedTuning::always_planned();
    tuning.takes_butterflies = seed % 6 < 4;
    const ScopedTuning cpu(tuning);
    const ScopedGpuTuning gpu(small ? ScopedGpuTuning::miniature(seed % 8 == 0) : gpu::Tuning());
    set_num_threads(1 + seed / 64 % 3);
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    check(random);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Contract, ::testing::ValuesIn(all_targets()),
                         [](const auto& target) { return target.param.name; });

}  // namespace plica::testing
