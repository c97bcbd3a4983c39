// Pushes boxes down through an expression until each reads plain memory.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "layout/box.h"
#include "plan/expression.h"
#include "plan/program.h"

namespace plica::plan {

// The maps of a box while it is traced, in elements.
inline constexpr std::size_t kWritten = 0;  // The position written.
inline constexpr std::size_t kOrdinal = 1;  // Counts the destination's elements in memory order.
inline constexpr std::size_t kValue = 2;    // From here on, the index into each cursor's node.

// A node that a box has come to, and the value of its program that the node gives.
struct Cursor {
  NodeId node;
  int value;
};

struct Traced {
  Box box;
  SmallVector<Cursor, 2> cursors = {};
  Draft draft = {};
};

struct Trace {
  std::vector<Traced> boxes;
  // The unmasked view below the root that cut the boxes most, if any cut them many times.
  NodeId busiest = kNoNode;
};

struct Start {
  NodeId root;
  std::size_t map;     // The index into it.
  bool computes_root;  // Whether this is the root's own pass, which cannot read it from memory.
};

struct CutBudget {
  Index of_node;
  Index of_joins;
};
// What the joins of an expression add to the budget.
Index join_cuts(const Expression& expression);

// Takes the boxes from the root down to memory, or to nodes marked in `in_scratch`. Where a node
// would make more than its budget of cuts, it is marked if `may_store` allows, and else there is no
// result.
std::optional<Trace> trace(const Expression& expression, Start start, std::vector<Traced> boxes,
                           CutBudget cuts_allowed, std::vector<bool>& in_scratch,
                           const std::function<bool(NodeId)>& may_store);

// The box in bytes, with a map for each read of its program and then its ordinal. The largest
// read comes first.
struct Settled {
  Box box;
  Program program;
};
Settled settle(const Expression& expression, Traced traced, int itemsize,
               const std::function<int(NodeId)>& slot_of);

}  // namespace plica::plan
