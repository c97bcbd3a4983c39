#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

// The passes that make the output of `whole` from reductions whose destinations count accumulators.
// A long one with few results first reduces its pieces into new slots, from `next_slot` on, which
// gives every core work.
std::vector<Pass> passes_for(std::vector<Reduction> reductions, const Pass& whole,
                             const Limits& limits, int& next_slot);

}  // namespace plica::plan
