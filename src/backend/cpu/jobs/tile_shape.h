#pragma once

#include "backend/cpu/tuning.h"
#include "plan/plan.h"

namespace plica::cpu {

// A part smaller than this share of its region has no say in the tile, and is not fetched ahead.
inline constexpr Index kMinorShare = 8;

// What a region's tile and route are fitted to.
struct MainRead {
  const plan::Part& part;  // The one with the most elements, other than a fill if there is one.
  // The region as one block of that part's first source, with the strides that its parts show.
  Box source;
};
MainRead main_read(const plan::Region& region);

// The tile that reads and writes the longest runs of memory within the tuning's limits.
Shape choose_tile(const plan::Region& region, const MainRead& main, bool streams,
                  const Tuning& tuning);

}  // namespace plica::cpu
