// What the planner is asked for: which values to write where. It names memory only by slot number,
// so one plan serves all tensors with the same layouts.
#pragma once

#include <plica/dtype.h>

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "layout/box.h"
#include "layout/runs.h"
#include "plan/operations.h"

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

// An operation on equally long operands of `type`.
struct Computed {
  Operation operation;
  DType type;
  SmallVector<NodeId, 3> operands;
};

// The bytes of `source`, computed by a pass of their own so that they can be read at another size,
// or at any position.
struct Stored {
  NodeId source;
};

// Each element combines the next `length` of `source`.
struct Reduced {
  Operation operation;
  DType type;
  NodeId source;
  Index length;
};

// Running results along the last axis of a box, whose tracks are this node and `source`.
struct Scanned {
  Operation operation;
  DType type;
  NodeId source;  // Memory, or stored.
  Box box;
};

// The tracks of the box are this node, `source` and `indices`. An element lies `step` further on in
// `source` for each count of its int64 index.
struct Picked {
  NodeId source;  // Both are memory, or stored.
  NodeId indices;
  Box box;
  Index step;
};

// A flat array of `size` elements of `itemsize` bytes. Memory has no bounds, and size 0.
struct Node {
  std::variant<Memory, Viewed, Joined, Converted, Computed, Stored, Reduced, Scanned, Picked> op;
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

// Adds what tells `node` from any other.
void append_key(std::string& key, const Node& node);
void append_key(std::string& key, const Runs& view);

// Whether boxes end at the node, because it is memory or has passes of its own.
bool is_read_from_memory(const Node& node);

// The nodes that `node` reads.
std::vector<NodeId> operands(const Node& node);

// The nodes that `root` comes to, from the top. The walk goes no further than those that `end` it.
std::vector<NodeId> reached_from(const Expression& expression, NodeId root,
                                 const std::function<bool(NodeId)>& end = nullptr);

}  // namespace plica::plan
