#include "backend/cpu/tuning.h"

#include <algorithm>

#include "runtime/environment.h"
#include "runtime/execute.h"

namespace plica::cpu {
namespace {

constexpr Index kKiB = 1024;

Tuning for_this_machine() {
  return {
      .planned_from = 512,
      .smallest_tile = 16 * kKiB,
      .largest_tile = std::clamp(cache_size(2) / 4, 32 * kKiB, 256 * kKiB),
      .longest_run = 4 * kKiB,
      .streaming_from = std::clamp(cache_size(3) / 2, 4096 * kKiB, 16384 * kKiB),
      .threads_from = 1024 * kKiB,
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
