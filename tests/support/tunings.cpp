#include "support/tunings.h"

namespace plica::testing {

cpu::Tuning ScopedTuning::miniature() {
  return {.planned_from = 0,
          .at_once_up_to = 0,
          .smallest_tile = 512,
          .largest_tile = 4096,
          .longest_run = 256,
          .streaming_from = 0,
          .register_bytes = 512,
          .threads_from = 4096,
          .waking_from = 8192,
          .limits = {.reads = 4,
                     .shortest_reduction = 8,
                     .smallest_task = 512,
                     .elements_worth_a_pass = 4,
                     .band = 256}};
}

cpu::Tuning ScopedTuning::always_planned() {
  cpu::Tuning tuning = cpu::tuning();
  tuning.planned_from = tuning.at_once_up_to = 0;
  return tuning;
}

gpu::Tuning ScopedGpuTuning::miniature(bool wide) {
  return {.shaped_from = 512,
          .together_from = 2048,
          .group_size = 64,
          .tile_bytes = 2048,
          .wide_from = wide ? 0 : gpu::Tuning().wide_from,
          .limits = {.cuts = 64,
                     .reads = 16,
                     .shortest_reduction = 32,
                     .smallest_task = 2048,
                     .elements_worth_a_pass = 4,
                     .band = 256,
                     .band_scratch = 8192}};
}

schedule::Tuning ScopedScheduling::any(Random& random) {
  schedule::Tuning tuning;
  if (random.one_in(4)) return tuning;
  tuning.most_recent = random.between(4, 64);
  tuning.shortest_segment = random.between(1, tuning.most_recent / 4);
  tuning.deep = static_cast<int>(random.between(2, 32));
  tuning.deepest = tuning.deep + static_cast<int>(random.between(0, 32));
  tuning.large_bytes = Index{1} << random.between(4, 14);
  tuning.overhead = Index{1} << random.between(0, 14);
  return tuning;
}

}  // namespace plica::testing
