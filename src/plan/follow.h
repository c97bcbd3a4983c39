// The one-dimensional form of tracing, which the gather fallback does while it runs.
#pragma once

#include "plan/expression.h"
#include "plan/program.h"

namespace plica::plan {

// The indices `start`, `start + step`, ... of a node.
struct Line {
  NodeId node;
  Index start;
  Index step;
  Index count;
};

// Follows `line` down to a memory node, and shortens it to the part that stays a line on the way.
// Any node but a view, a join or a conversion counts as memory.
Line follow(const Expression& expression, Line line, Conversions& conversions);

}  // namespace plica::plan
