// When work runs never changes a value: long random programs match their model under any tuning.
#include <fmt/core.h>

#include "schedule/recent.h"
#include "support/folder.h"
#include "support/model.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

class Programs : public InFolder {
 protected:
  // PLICA_TEST_SEED picks a single one.
  static void run(int count, int steps, const Model::Options& options) {
    const char* const only = std::getenv("PLICA_TEST_SEED");
    const int first = only != nullptr ? std::stoi(only) : 0;
    for (int seed = first; seed < (only != nullptr ? first + 1 : seeds(count)); ++seed) {
      Random random(seed);
      const bool is_small = seed % 4 != 3;
      const ScopedTuning cpu(is_small ? ScopedTuning::miniature() : cpu::tuning());
      const ScopedGpuTuning gpu(is_small ? ScopedGpuTuning::miniature() : gpu::Tuning());
      const ScopedScheduling scheduling(ScopedScheduling::any(random));
      schedule::forget_recent();
      set_num_threads(seed % 8 == 2 ? 2 : 1);
      Model model(random, options);
      ASSERT_NO_THROW({
        for (int step = 0; step < steps; ++step) model.step();
        model.check();
      }) << fmt::format("seed {}", seed);
    }
  }

  ~Programs() override { set_num_threads(threads_); }

 private:
  int threads_ = num_threads();
};

TEST_F(Programs, OfHundredsOfStatementsMatchTheModel) { run(40, 300, {.most_elements = 200}); }

TEST_F(Programs, WithLongLoopsMatchTheModel) {
  run(40, 40, {.most_elements = 300, .longest_loop = 100});
}

// These are large enough for the bands, tiles and threads of a miniature tuning.
TEST_F(Programs, WithLoopsOverManyRowsMatchTheModel) {
  run(40, 30, {.most_elements = 5000, .longest_loop = 24});
}

TEST_F(Programs, FromFilesAndToFilesMatchTheModel) {
  run(12, 80, {.most_elements = 2000, .longest_loop = 16, .folder = folder});
}

TEST_F(Programs, BeyondTheMemoryOfASaveMatchTheModel) {
  run(6, 30, {.most_elements = 30000, .longest_loop = 3, .folder = folder});
}

// A device compiles a kernel for nearly every statement.
TEST_F(Programs, OnADeviceMatchTheModel) {
  run(1, 20, {.most_elements = 3000, .longest_loop = 16, .device = test_device()});
}

}  // namespace
}  // namespace plica::testing
