#pragma once

#include <plica/shape.h>

#include "plan/plan.h"

namespace plica::gpu {

// How work is shaped for a device. Only the last bits of a sum depend on it.
struct Tuning {
  // Smaller boxes share a few plain kernels, because compiling takes as long as moving megabytes.
  Index shaped_from = 32768;
  // From this many elements on, the boxes of a region share a kernel, which is then theirs alone.
  Index together_from = Index{1} << 20;
  int group_size = 256;
  // With this much local memory a group, a GPU still holds enough groups to hide its latency.
  Index tile_bytes = 16384;
  // From this many elements or bytes on, indices have 64 bits.
  Index wide_from = Index{1} << 31;
  // A launch takes as long as moving megabytes, so boxes give way to another pass much sooner. Each
  // read takes up to 24 bytes of a kernel's arguments.
  plan::Limits limits = {.cuts = 64,
                         .reads = 16,
                         .reduction_tasks = 2048,
                         .reduction_width = 128,
                         .smallest_task = 8192,
                         .fewest_pieces = 8,
                         .band = 4096,
                         .fewest_bands = 128,
                         .band_scratch = 20480};
};

const Tuning& tuning();

// Lets tests bring small tensors onto the paths of large ones. No other thread may be using plica.
void set_tuning(const Tuning& tuning);

}  // namespace plica::gpu
