// The kernels of a reducer. All memory may be unaligned.
#pragma once

#include <cstddef>

#include "backend/cpu/kernels.h"
#include "plan/reducer.h"

namespace plica::cpu {

// Rows of adjacent terms.
struct Terms {
  const std::byte* first;
  Index rows;
  Index columns;
  Index pitch;  // In bytes.
};

struct ReductionKernels {
  // A byte can number this many rows, and 16 bits hold their sum.
  static constexpr Index kMostRows = 128;

  // Each writes adjacent accumulators: one for each row, or for each column of at most `kMostRows`.
  // Places count from 0 within that row or column.
  void (*along)(const Terms& terms, std::byte* to) = nullptr;
  void (*across)(const Terms& terms, std::byte* to) = nullptr;
  StepKernel merge = nullptr;
  // Null for a plain value. The results may lie on the accumulators.
  void (*finish)(const plan::Reducer& reducer, const std::byte* from, std::byte* to,
                 Index count) = nullptr;
};

// Whether there are kernels that take these terms as they are, and not converted to the reducer's
// type. Narrow integers are summed in narrow lanes.
constexpr bool takes_terms(const plan::Reducer& reducer, DType terms) {
  return terms == reducer.type ||
         (reducer.is_plain() && reducer.operation == plan::Operation::add && is_whole(terms) &&
          is_integer(reducer.type) && itemsize(reducer.type) == 8);
}

ReductionKernels reduction_kernels(const plan::Reducer& reducer, DType terms);
// For terms that are accumulators.
ReductionKernels merging_kernels(const plan::Reducer& reducer);

}  // namespace plica::cpu
