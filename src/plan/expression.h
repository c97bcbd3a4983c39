// What the planner is asked for: which values to write where. It names memory only by slot number,
// so one plan serves all tensors with the same layouts.
#pragma once

#include <plica/dtype.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "layout/box.h"
#include "layout/runs.h"
#include "plan/key.h"
#include "plan/operations.h"
#include "plan/reducer.h"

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
  Reducer reducer;
  NodeId source;
  Index length;
};

struct Call;

// Work that does not go element by element, such as a scan or a product. Each back end has kernels
// for each class of it.
class Primitive {
 public:
  virtual ~Primitive() = default;

  virtual std::string name() const = 0;
  // What the axes of its box are to it, for `explain`.
  virtual std::string describe(const Call& /*call*/) const { return {}; }
  // Adds what tells it from others of its class.
  virtual void append_key(Key& key) const = 0;
  // How many of the last axes of its box cannot be factored.
  virtual std::size_t whole_axes() const { return 0; }
  // Whether blocks of its box may divide that axis among them.
  virtual bool may_cut(const Box& box, std::size_t axis) const {
    return axis + whole_axes() < box.sizes.size();
  }
  // The elements of a block of its box along those axes. All of them together may overflow.
  Index work_in(const Box& box, const Shape& block) const {
    Index work = 1;
    for (std::size_t i = 0; i < block.size(); ++i) work *= may_cut(box, i) ? block[i] : 1;
    return work;
  }
  // Narrows a block of its box to what it reads of the other axes, and gives the primitive for
  // that. Null if the block is as it was.
  virtual std::shared_ptr<const Primitive> narrow(Indices& /*start*/, Shape& /*sizes*/) const {
    return nullptr;
  }
  // Whether its kernels take any strides and any program, for each operand and for the result.
  virtual bool fuses() const { return false; }
  // The type of its results, if those of the parts of its box add up to them.
  virtual std::optional<DType> summed_type() const { return std::nullopt; }
  // Whether it reads that operand beyond its map. Its CPU kernel then reads files itself.
  virtual bool reads_anywhere(std::size_t /*operand*/) const { return false; }
};

// A primitive on a box, whose maps count bytes: those of this node, then of each operand.
struct Opaque {
  std::shared_ptr<const Primitive> primitive;
  SmallVector<NodeId, 3> operands;  // Each is memory or stored, unless the primitive fuses.
  Box box;
};

// A flat array of `size` elements of `itemsize` bytes. Memory has no bounds, and size 0.
struct Node {
  std::variant<Memory, Viewed, Joined, Converted, Computed, Stored, Reduced, Opaque> op;
  Index size;
  int itemsize;
};

// A value, and where it goes: unmasked views over memory, with as many elements.
struct Root {
  NodeId value;
  NodeId destination;
  // Whether the destination is all of a new buffer, in order, from which other roots may read it.
  bool is_kept = false;
};

struct Expression {
  NodeId add(Node node);

  std::vector<Node> nodes;  // Each comes after those that it reads.
  int slots = 0;            // Those of the destinations come first, in the order of the roots.
  std::vector<Root> roots;
};

// The piece of `join` whose elements end at `end`.
NodeId piece_ending_at(const Joined& join, Index end);

// Adds what tells `node` from any other.
void append_key(Key& key, const Node& node);
void append_key(Key& key, const Runs& view);

// Whether boxes end at the node, because it is memory or has passes of its own.
bool is_read_from_memory(const Node& node);

// The nodes that `node` reads.
std::vector<NodeId> operands(const Node& node);

// The nodes that `root` comes to, from the top. The walk goes no further than those that `end` it.
std::vector<NodeId> reached_from(const Expression& expression, NodeId root,
                                 const std::function<bool(NodeId)>& end = nullptr);

}  // namespace plica::plan
