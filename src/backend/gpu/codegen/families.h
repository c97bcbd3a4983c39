// The families of kernels that run a box.
#pragma once

#include <vector>

#include "backend/gpu/codegen/cells.h"

namespace plica::gpu {

// Neighbouring work-items take neighbouring cells of `cell` elements along the last axis,
// `iterations` cells each. Unless a cell is one element, the destination's rows must be contiguous.
Routine rows_kernel(const Work& work, Index cell, int iterations);

// Each group brings a tile of the `staged` maps into local memory in the order of their own
// memory, and writes it in that of the destination.
Routine tile_kernel(const Work& work, const std::vector<std::size_t>& staged);

// A tile with runs as long as local memory allows, in the destination and the `staged`
// maps. Its sizes are powers of two, or whole short axes, so that there are few different tiles.
Shape choose_tile(const Work& work, const std::vector<std::size_t>& staged);
inline constexpr Index kShortAxis = 32;

}  // namespace plica::gpu
