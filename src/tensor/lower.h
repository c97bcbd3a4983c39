// From operands to the planner's expressions. It needs the lock of sources.h, unless the sources
// are known to be memory.
#pragma once

#include <utility>
#include <vector>

#include "plan/expression.h"
#include "tensor/source.h"

namespace plica {

struct Lowered {
  plan::Expression expression;
  std::vector<Buffer> slots;
  std::vector<Footprint> read;  // Of each slot.
};

// The work of writing `value`, converted if need be, to the memory of `destination`. They have the
// same number of elements, and some.
Lowered lower(const Operand& destination, const Operand& value);

// The largest element in which `operand` can be read down to memory or a conversion.
int common_unit(const Operand& operand);

// Where the memory of a source begins, in the terms of a `Footprint`.
using Place = std::pair<const void*, Index>;
Place place_of(const Source& source);

Footprint footprint_of(const Operand& operand);

}  // namespace plica
