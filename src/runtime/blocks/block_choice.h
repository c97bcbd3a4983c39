// The blocks in which a region goes from files to a file.
#pragma once

#include <limits>
#include <span>

#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica {

struct BlockChoice {
  Shape sizes;
  double cost;  // For each element, in bytes of sequential reading.
};

struct BlockNeeds {
  Index capacity;
  bool in_order = false;
  const plan::Primitive* primitive = nullptr;  // Of a call.

  // Other blocks shrink until they fit, but a whole column would span all the rows that it crosses.
  Index longest_with_gaps() const {
    const bool has_whole_axes = primitive != nullptr && primitive->whole_axes() > 0;
    return has_whole_axes ? capacity : std::numeric_limits<Index>::max();
  }
};

// The shape with the longest runs whose results, and whose reads from files, each fit `capacity`
// bytes. With `in_order`, it is one run of the region. It spans the axes that the primitive may not
// cut, even if that does not fit.
BlockChoice choose_block(const plan::Region& region, int itemsize, std::span<const Buffer> slots,
                         BlockNeeds needs);

// Beyond this a block gains nothing but longer runs, and progress is reported less often.
inline constexpr Index kEnoughBytes = Index{8} << 20;

}  // namespace plica
