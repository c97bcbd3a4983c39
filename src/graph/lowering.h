// From nodes to the planner's expression. It needs the lock of lock.h.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "graph/subgraph.h"
#include "plan/expression.h"

namespace plica {

plan::Expression lower(const Subgraph& subgraph, const Results& results);

// The whole indices of a first axis with `rows` that hold the `wanted` ones of `size` elements.
Range rows_around(Range wanted, Index size, Index rows);
// Cuts the first axis of a box that writes `size` elements to such a part.
void keep_rows(Box& box, Range part, Index size);

// What the kinds of node build their expressions from. Moves do not care about types, so all
// between two conversions is planned in one unit: the smallest element that a bitcast there makes.
class Lowering {
 public:
  using NodeId = plan::NodeId;

  // Equal nodes are one node, so that the planner sees what is shared.
  NodeId add(plan::Node node);
  Index size_of(NodeId id) const { return expression_.nodes[id].size; }

  // The operand in elements of `unit` bytes, or of its own type.
  NodeId operand(const Operand& operand, int unit);
  NodeId elements_of(const Operand& operand, Range wanted);
  // The distinct elements of the operand in a type, and the operand as strides over their bytes.
  std::pair<NodeId, AffineMap> distinct(const Operand& operand, DType type);
  // The operand as strides, in bytes, over memory or else over scratch memory.
  std::pair<NodeId, AffineMap> strided(const Operand& operand);

  NodeId as_type(NodeId id, DType from, DType to);
  NodeId part_of(NodeId id, Range part);
  // `id` read through views, the bottom one first. Padding reads `fill`.
  NodeId through(std::span<const View> views, NodeId id, NodeId fill = plan::kNoNode);
  // A node of `size` elements that holds `part` from `begin` on.
  NodeId placed(NodeId part, Index begin, Index size);

 private:
  friend plan::Expression lower(const Subgraph& subgraph, const Results& results);
  explicit Lowering(const Subgraph& subgraph) : subgraph_(subgraph) {}

  // `layout` stands for the operand's own.
  NodeId operand(const Operand& operand, const Layout& layout, int unit);
  NodeId memory(int slot, bool constant, Index origin, std::vector<View> views, int unit);
  NodeId pending(const Source& source, int unit);
  // Node `id` as elements of `unit` bytes. `wanted` counts elements of `bytes`.
  NodeId in_unit(NodeId id, Range wanted, int bytes, int unit);
  void add_result(const Operand& destination, const Operand& value);
  void add_kept(const Source& source);

  const Subgraph& subgraph_;
  plan::Expression expression_;
  std::map<std::pair<const Source*, int>, NodeId> lowered_;
  std::map<plan::Key, NodeId> known_;
};

}  // namespace plica
