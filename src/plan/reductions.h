#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

// Adds the passes that do `reduction` into the output of `whole`. A long one with few results first
// reduces its pieces into new slots, from `next_slot` on, which gives every core work.
void add_reduction(Reduction reduction, const Pass& whole, const Limits& limits, int& next_slot,
                   std::vector<Pass>& passes);

}  // namespace plica::plan
