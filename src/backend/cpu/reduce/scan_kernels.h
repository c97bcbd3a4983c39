#pragma once

#include <cstddef>

#include <plica/shape.h>
#include "plan/operations.h"

namespace plica::cpu {

// Lines to be scanned, each in its own order. Strides are in bytes.
struct Lines {
  // So many bytes of lines that lie side by side advance together.
  static constexpr Index kAdjacentBytes = 8192;

  struct Strides {
    Index line;
    Index step;
  };

  Index count;
  Index length;
  Strides from;
  Strides to;  // A step of 0 asks for only the last result.
  Index start_line;
};

// Unless `starts` is null, each result is combined with its line's start.
using ScanKernel = void (*)(const Lines& lines, const std::byte* from, const std::byte* starts,
                            std::byte* to);
ScanKernel scan_kernel(plan::Operation operation, DType type);

}  // namespace plica::cpu
