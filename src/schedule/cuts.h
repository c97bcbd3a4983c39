// Where a run of nodes is best cut. These functions take the lock of graph/lock.h.
#pragma once

#include <memory>
#include <vector>

#include "graph/node.h"

namespace plica::schedule {

using Sources = std::vector<std::shared_ptr<Source>>;

struct Cuts {
  std::vector<Sources> segments;  // For each, the results that are to become memory together.
  Index left = 0;                 // The pending sources after the last cut.
};

// Cuts where the fewest bytes cross. In a loop that is the end of each step, so the same plan comes
// back. `recent` is in the order of making, and afterwards ends with the sources that are left.
// Unless `is_last`, it cuts only if most of them are still pending.
Cuts choose_cuts(Sources& recent, bool is_last);

// The results with a handle that are much smaller than the memory which only they keep alive.
Sources holders_of_dead_memory(const Sources& recent);

}  // namespace plica::schedule
