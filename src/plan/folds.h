#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

// Adds the passes that do `fold` into the output of `whole`. A long fold with few results first
// folds its pieces into new slots, from `next_slot` on, which gives every core work.
void add_fold(Fold fold, const Pass& whole, const Limits& limits, int& next_slot,
              std::vector<Pass>& passes);

}  // namespace plica::plan
