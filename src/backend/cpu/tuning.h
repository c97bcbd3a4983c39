#pragma once

#include <plica/shape.h>

#include "plan/plan.h"

namespace plica::cpu {

// The sizes, in bytes unless they say otherwise, by which the CPU back end divides its work. Only
// the last bits of a sum depend on them.
struct Tuning {
  Index planned_from;    // Fewer elements are dealt with faster than their plan is found.
  Index at_once_up_to;   // Work on so few bytes takes less time than its node would.
  Index smallest_tile;   // Below this the work per tile shows.
  Index largest_tile;    // A tile and its source must stay in the second-level cache.
  Index longest_run;     // Longer runs in memory are no faster.
  Index streaming_from;  // Such an output and its source would not stay in the cache anyway.
  Index register_bytes;  // The registers of a program must stay in the first-level cache.
  Index threads_from;    // Less work gains nothing from a thread that is awake.
  Index waking_from;     // Less is done before a sleeping one wakes.
  // While the next tile is being fetched, a step stops now and then to ask for this many lines.
  Index burst_lines = 16;
  // A copy that streams has two tiles of its source in the second-level cache, and two staged ones.
  Index largest_streamed_tile = largest_tile;
  bool takes_butterflies = true;  // Where the processor has them.
  plan::Limits limits = {};
};

const Tuning& tuning();

// Lets tests bring small tensors onto the paths of large ones. No other thread may be using plica.
void set_tuning(const Tuning& tuning);

}  // namespace plica::cpu
