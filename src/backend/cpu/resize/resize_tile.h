// A tile of a resize. Its kernel adds whole rows, so each axis is made the outermost in its turn.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/cpu/compute/transfer.h"
#include "backend/cpu/resize/resize_kernels.h"

namespace plica::cpu {

// The operand's axes are whole in it. What a tile reads of them is in its `Turn`s.
Shape choose_resize_tile(const ResizePrimitive& resize, const plan::Call& call);

// It goes back and forth between two buffers.
struct ResizeTile {
  // `large` says that the destination does not fit the cache. `call` must outlive this.
  ResizeTile(const ResizePrimitive& resize, const plan::Call& call, Shape sizes, bool large);

  struct Turn {
    std::optional<Transfer> packing;  // Into the first buffer. None if the rows are read in place.
    Index lowest = 0;                 // Then, the offset of a row's lowest byte.
    Index window;                     // The rows that it may read.
    ResizeKernel kernel;
    WeightedRows rows;  // Without its addresses. The sums go to the second buffer.
  };

  std::vector<Turn> turns;
  std::unique_ptr<Transfer> epilogue;
  std::vector<Fetch> fetches;
  Index progress = 0;  // Roughly what its kernels report.
  Index buffer_bytes = 0;
  Index register_bytes = 0;
};

}  // namespace plica::cpu
