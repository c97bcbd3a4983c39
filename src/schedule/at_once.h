// Work that takes less time than its node would.
#pragma once

#include <optional>
#include <span>

#include "graph/source.h"
#include "plan/operations.h"

namespace plica {

// The result of an operation in `type` on operands of one shape, if they are tiny, have that type,
// and lie in the CPU's memory either in a row or as one repeated element.
std::optional<Operand> compute_at_once(plan::Operation operation, DType type,
                                       std::span<const Operand> operands);

}  // namespace plica
