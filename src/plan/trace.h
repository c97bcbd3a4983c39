// Pushes boxes down through an expression until each reads plain memory.
#pragma once

#include <functional>
#include <optional>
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
  // The unmasked view below the root that cut the boxes most, if any cut them many times.
  NodeId busiest = kNoNode;
};

// Takes `track` of the boxes from `root` down to memory, or to a node marked in `in_scratch`. Where
// a node would make more than about `most` cuts, it is marked if `may_store` allows, and else there
// is no result.
std::optional<Trace> trace(const Expression& expression, NodeId root, std::size_t track,
                           std::vector<Traced> boxes, Index most, std::vector<bool>& in_scratch,
                           const std::function<bool(NodeId)>& may_store);

}  // namespace plica::plan
