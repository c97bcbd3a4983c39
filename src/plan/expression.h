// What the planner is asked for: which values to write where. It names memory only by slot number,
// so one plan serves all tensors with the same layouts.
#pragma once

#include <plica/dtype.h>

#include <string>
#include <variant>
#include <vector>

#include "layout/runs.h"

namespace plica::plan {

using NodeId = int;
inline constexpr NodeId kNoNode = -1;
inline constexpr int kConstantBytes = 16;

// The memory in a slot. A constant's is `kConstantBytes` of the host's, whatever the device.
struct Memory {
  int slot;
  bool constant = false;
};

// `source` read through a view. Padding reads `fill`, at the index that was asked for.
struct Viewed {
  Runs view;
  NodeId source;
  NodeId fill = kNoNode;
};

// Rows that are pieced together: each row takes its elements up to `ends[i]` from `pieces[i]`.
struct Joined {
  std::vector<Index> ends;
  std::vector<NodeId> pieces;
};

struct Converted {
  DType from;
  DType to;
  NodeId source;
};

// The bytes of `source`, computed by a pass of their own so that they can be read at another size.
struct Stored {
  NodeId source;
};

// A flat array of `size` elements of `itemsize` bytes. Memory has no bounds, and size 0.
struct Node {
  std::variant<Memory, Viewed, Joined, Converted, Stored> op;
  Index size;
  int itemsize;
};

struct Expression {
  NodeId add(Node node);

  // Equal for expressions that have the same plan.
  std::string key() const;

  std::vector<Node> nodes;  // Each comes after those that it reads.
  int slots = 0;
  NodeId value = kNoNode;
  NodeId destination = kNoNode;  // Unmasked views over memory, as large as `value`.
};

// The piece of `join` whose elements end at `end`.
NodeId piece_ending_at(const Joined& join, Index end);

// The nodes that `node` reads.
std::vector<NodeId> operands(const Node& node);

}  // namespace plica::plan
