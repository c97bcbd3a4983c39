// How a reduction is spread over work-items.
#pragma once

#include "backend/gpu/codegen/cells.h"

namespace plica::gpu {

// A work-item loads a cell at a time: `width` adjacent results by `depth` elements of each. A group
// is a grid of cells of results by lanes, and each lane takes every so-many-th cell of its results.
struct ReductionShape {
  Box kept;  // The two boxes count cells.
  Box reduced;
  Index width = 1;
  Index depth = 1;
  Strides across = {};  // For each map, the bytes from result to result within a cell,
  Strides along = {};   // and from element to element.
  Index lanes = 1;
  bool lanes_are_adjacent = false;
  Index unrolled = 1;  // The cells that a lane loads together.
};

// `itemsize` is that of a result.
ReductionShape choose_reduction(const Work& work, int itemsize);

}  // namespace plica::gpu
