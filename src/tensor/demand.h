#pragma once

#include <map>

#include "tensor/source.h"

namespace plica {

// For each pending source under an operand, a range of its elements that holds all that reading the
// operand needs. A source that is not listed is not needed at all.
using Demand = std::map<const Source*, Range>;

// Needs the lock of sources.h.
Demand demand_of(const Operand& operand);

// The pieces of a concatenation that hold the elements in `wanted`, or all if it has several rows.
Range pieces_within(const Pending& concatenation, Range wanted);

}  // namespace plica
