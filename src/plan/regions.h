// Gathers the boxes of a pass into regions.
#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace plica::plan {

// Each box has the maps of a part, and a last one that counts the destination's elements in
// memory order. `destination` maps that count to bytes, if a single view does.
std::vector<Region> make_regions(std::vector<Part> parts, const std::optional<Runs>& destination,
                                 int itemsize);

}  // namespace plica::plan
