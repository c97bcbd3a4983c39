// The blocks in which a region goes from files to a file.
#pragma once

#include <span>

#include "io/mapping.h"
#include "plan/plan.h"

namespace plica::io {

// Where a slot of a plan is. If it has a file, it is read and written there.
struct Place {
  Buffer memory;
  Backing backing;
};

struct BlockChoice {
  Shape sizes;
  double cost;  // For each element, in bytes of sequential reading.
};

// The shape with the longest runs whose results, and whose reads from files, each fit `room` bytes.
// With `in_order`, it is one run of the region.
BlockChoice choose_block(const plan::Region& region, int itemsize, std::span<const Place> places,
                         Index room, bool in_order);

// Beyond this a block gains nothing but longer runs, and progress is reported less often.
inline constexpr Index kEnoughBytes = Index{8} << 20;

}  // namespace plica::io
