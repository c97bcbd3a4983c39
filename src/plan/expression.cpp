#include "plan/expression.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/overloaded.h"

namespace plica::plan {

namespace {

void put_box(Key& key, const Box& box) {
  key.add(box.sizes.size());
  for (const Index size : box.sizes) key.add(size);
  for (const AffineMap& map : box.maps) {
    key.add(map.offset);
    for (const Index stride : map.strides) key.add(stride);
  }
}

}  // namespace

NodeId Expression::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<NodeId>(nodes.size()) - 1;
}

void append_key(Key& key, const Runs& view) {
  key.add(view.first, view.all_padding, view.axes.size());
  for (const View::Axis& run : view.axes) {
    key.add(run.size, run.stride, run.valid.begin, run.valid.end);
  }
}

void append_key(Key& key, const Node& node) {
  key.add(node.op.index(), node.size, node.itemsize);
  std::visit(Overloaded{
                 [&](const Memory& op) { key.add(op.slot, op.constant); },
                 [&](const Viewed& op) {
                   key.add(op.source, op.fill);
                   append_key(key, op.view);
                 },
                 [&](const Joined& op) {
                   key.add(op.ends.size());
                   for (std::size_t i = 0; i < op.ends.size(); ++i)
                     key.add(op.ends[i], op.pieces[i]);
                 },
                 [&](const Converted& op) { key.add(op.from, op.to, op.source); },
                 [&](const Computed& op) {
                   key.add(op.operation, op.type);
                   for (const NodeId operand : op.operands) key.add(operand);
                 },
                 [&](const Stored& op) { key.add(op.source); },
                 [&](const Reduced& op) {
                   op.reducer.append_key(key);
                   key.add(op.source, op.length);
                 },
                 [&](const Opaque& op) {
                   const Primitive& primitive = *op.primitive;
                   key.add_class(typeid(primitive));
                   primitive.append_key(key);
                   for (const NodeId operand : op.operands) key.add(operand);
                   put_box(key, op.box);
                 },
             },
             node.op);
}

bool is_read_from_memory(const Node& node) {
  return !std::holds_alternative<Viewed>(node.op) && !std::holds_alternative<Joined>(node.op) &&
         !std::holds_alternative<Converted>(node.op) && !std::holds_alternative<Computed>(node.op);
}

NodeId piece_ending_at(const Joined& join, Index end) {
  return join.pieces[std::ranges::lower_bound(join.ends, end) - join.ends.begin()];
}

std::vector<NodeId> operands(const Node& node) {
  using List = std::vector<NodeId>;
  return std::visit(
      Overloaded{
          [](const Memory&) { return List{}; },
          [](const Viewed& op) {
            return op.fill == kNoNode ? List{op.source} : List{op.source, op.fill};
          },
          [](const Joined& op) { return op.pieces; },
          [](const Computed& op) { return List(op.operands.begin(), op.operands.end()); },
          [](const Opaque& op) { return List(op.operands.begin(), op.operands.end()); },
          [](const auto& op) { return List{op.source}; },
      },
      node.op);
}

std::vector<NodeId> reached_from(const Expression& expression, NodeId root,
                                 const std::function<bool(NodeId)>& end) {
  std::vector<NodeId> reached;
  for (std::set<NodeId> waiting = {root}; !waiting.empty();) {
    const NodeId id = reached.emplace_back(waiting.extract(std::prev(waiting.end())).value());
    if (end && end(id)) continue;
    for (const NodeId operand : operands(expression.nodes[id])) waiting.insert(operand);
  }
  return reached;
}

}  // namespace plica::plan
