// Writing or adding to memory at given places, on all threads. Each element gets its values in the
// order of the points.
#pragma once

#include <plica/dtype.h>

#include <cstddef>
#include <span>

#include "layout/box.h"

namespace plica::cpu {

struct Scatter {
  std::span<const Index> places;  // Of the points.
  Index limit;                    // The places lie below it, if they are not negative.
  Index step;                     // In bytes, from one place to the next,
  Index value_step;               // and from the values of one point to those of the next.
  // What each point has, with maps for the target and the values. The axes from `inner` on lie
  // within a point's memory.
  Box rest;
  std::size_t inner;
  DType type;
  bool adds;
};

void scatter(const Scatter& work, std::byte* target, const std::byte* values);

}  // namespace plica::cpu
