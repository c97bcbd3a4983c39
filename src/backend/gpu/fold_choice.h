// How a fold is spread over work-items.
#pragma once

#include "backend/gpu/cells.h"

namespace plica::gpu {

// A work-item loads a cell at a time: `width` adjacent results by `depth` elements of each. A group
// is a grid of cells of results by lanes, and each lane takes every so-many-th cell of its results.
struct FoldShape {
  Box kept;  // The two boxes count cells.
  Box folded;
  Index width = 1;
  Index depth = 1;
  Strides across = {};  // For each track, the bytes from result to result within a cell,
  Strides along = {};   // and from element to element.
  Index lanes = 1;
  bool lanes_are_adjacent = false;
  Index unrolled = 1;  // The cells that a lane loads together.
};

// `itemsize` is that of a result.
FoldShape choose_fold(const Work& work, int itemsize);

}  // namespace plica::gpu
