// How a reduction's box is cut into chunks, and in which order those are visited.
#pragma once

#include "plan/plan.h"

namespace plica::cpu {

inline bool is_reduced(const Box& box, Index axis) {
  return box.maps[plan::kDestination].strides[axis] == 0;
}

Box permuted(const Box& box, const Axes& axes);

struct ReductionChunks {
  Shape chunk;
  // A chunk is rows of terms, with a result for each row or else for each column.
  bool is_along;
  Axes layout;  // Its axes, from the outermost in.
  Axes loops;   // Those of the box likewise: the kept ones, then the reduced.
};

// Places must ascend along the reduced axes. `term` is the size of what the program gives.
ReductionChunks choose_chunks(const plan::Reduction& reduction, int term);

}  // namespace plica::cpu
