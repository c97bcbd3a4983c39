#pragma once

#include <plica/shape.h>

namespace plica::gpu {

// How work is shaped for a device. No result depends on it.
struct Tuning {
  // Smaller boxes share a few plain kernels, because compiling takes as long as moving megabytes.
  Index shaped_from = 32768;
  int group_size = 256;
  // With this much local memory a group, a GPU still holds enough groups to hide its latency.
  Index tile_bytes = 16384;
  // From this many elements or bytes on, indices have 64 bits.
  Index wide_from = Index{1} << 31;
};

const Tuning& tuning();

// Lets tests bring small tensors onto the paths of large ones. No other thread may be using plica.
void set_tuning(const Tuning& tuning);

}  // namespace plica::gpu
