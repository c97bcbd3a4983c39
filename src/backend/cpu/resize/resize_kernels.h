// Weighted sums of whole rows, with the arithmetic that `ResizePrimitive` defines.
#pragma once

#include <cstddef>

#include "backend/cpu/kernels.h"
#include "graph/kinds/resize.h"

namespace plica::cpu {

// Pitches are in bytes.
struct WeightedRows {
  const Taps* taps;  // For each row of the result.
  const std::byte* weights;
  Index weights_pitch;
  Index count;
  Index first;  // The number, among the taps, of the row at `from`.
  const std::byte* from;
  Index from_pitch;
  std::byte* to;
  Index to_pitch;
  Index width;  // In elements.
  bool clips;
};

// It reports each product as progress.
using ResizeKernel = void (*)(const WeightedRows& rows, Flow& flow);

// Between two axes, bytes are int16.
ResizeKernel resize_kernel(DType from, DType to);

}  // namespace plica::cpu
