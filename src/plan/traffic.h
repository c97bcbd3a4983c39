#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

// An estimate of the bytes that the regions move to and from memory, which comes in cache lines.
double traffic_of(const std::vector<Region>& regions, int itemsize);

}  // namespace plica::plan
