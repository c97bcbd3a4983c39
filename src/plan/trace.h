// Pushes boxes down through an expression until each reads plain memory.
#pragma once

#include <vector>

#include "layout/box.h"
#include "plan/expression.h"
#include "plan/program.h"

namespace plica::plan {

// The tracks of a box while it is traced, in elements.
inline constexpr std::size_t kWritten = 0;  // The position written.
inline constexpr std::size_t kValue = 1;    // The index into the node that the box has come to.
inline constexpr std::size_t kOrdinal = 2;  // Counts the destination's elements in memory order.

struct Traced {
  Box box;
  Conversions conversions;
  NodeId node = kNoNode;
};

struct Trace {
  std::vector<Traced> boxes;
  NodeId stuck = kNoNode;  // The node at which the boxes became too many, if they did.
};

// Takes `track` of the boxes from `root` down to memory, or to a node marked in `in_scratch`.
Trace trace(const Expression& expression, const std::vector<bool>& in_scratch, NodeId root,
            std::size_t track, std::vector<Traced> boxes);

}  // namespace plica::plan
