// Which slots of a plan can share a buffer.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

struct Buffers {
  // For each slot, the slot whose buffer it uses. That is its own, or one written earlier.
  std::vector<int> homes;
  Index bytes = 0;        // Of all that the passes write, so shared.
  Index least_bytes = 0;  // The most that is in use at once, if the passes run one after another.
};

// A pass writes over what nothing later reads: best of all, over what it reads itself, element for
// element. A result that is not kept has a buffer of its own.
Buffers share_buffers(const Plan& plan);

}  // namespace plica::plan
