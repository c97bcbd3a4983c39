#include "backend/cpu/tuning.h"

#include <algorithm>

#include "runtime/environment.h"
#include "runtime/execute.h"

namespace plica::cpu {
namespace {

constexpr Index kKiB = 1024;

Tuning for_this_machine() {
  return {
      .planned_from = 2048,
      .at_once_up_to = 16 * kKiB,
      .smallest_tile = std::clamp(cache_size(2) / 8, 16 * kKiB, 64 * kKiB),
      .largest_tile = std::clamp(cache_size(2) * 3 / 8, 32 * kKiB, 192 * kKiB),
      .longest_run = 4 * kKiB,
      // A larger cache is shared with more cores, or is the sum of slices that this one cannot use.
      .streaming_from = std::clamp(cache_size(3) / 4, 4096 * kKiB, 8192 * kKiB),
      .register_bytes = 32 * kKiB,
      .threads_from = 192 * kKiB,
      .waking_from = 384 * kKiB,
      // The best on Zen 3 and on Zen 5.
      .burst_lines = cache_size(2) < 1024 * kKiB ? 16 : 32,
      .largest_streamed_tile = std::max(cache_size(2) * 3 / 16, 32 * kKiB),
  };
}

Tuning current = for_this_machine();

}  // namespace

const Tuning& tuning() { return current; }

void set_tuning(const Tuning& tuning) {
  current = tuning;
  forget_executables();
}

}  // namespace plica::cpu
