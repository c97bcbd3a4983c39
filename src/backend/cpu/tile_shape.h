#pragma once

#include "backend/cpu/tuning.h"
#include "plan/plan.h"

namespace plica::cpu {

// A part smaller than this share of its region has no say in the tile, and is not fetched ahead.
inline constexpr Index kMinorShare = 8;

// The tile that reads and writes the longest runs of memory within the tuning's limits.
Shape choose_tile(const plan::Region& region, const Tuning& tuning);

// The region as one block of the main part's first source, with the strides that its parts show.
Box source_of(const plan::Region& region);

// The part with the most elements, other than a fill if there is one.
const plan::Part& main_part(const plan::Region& region);

}  // namespace plica::cpu
