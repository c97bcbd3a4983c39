// A stack of views that do not merge can take a pass for each. A loop that adds to its stack and
// reads it each time would take quadratic time, so a deep stack is read through a table of its
// positions, which is built from the table before.
#pragma once

#include <optional>

#include "graph/source.h"

namespace plica::schedule {

// The same values as pending work under one view, if the stack is deep and most of it is read.
std::optional<Operand> through_table(const Operand& operand);

}  // namespace plica::schedule
