#pragma once

#include "backend/cpu/tuning.h"
#include "plan/plan.h"

namespace plica::cpu {

// The tile that reads and writes the longest runs of memory within the tuning's limits.
Shape choose_tile(const plan::Region& region, const Tuning& tuning);

// The part with the most elements.
const plan::Part& main_part(const plan::Region& region);

}  // namespace plica::cpu
