#include "plan/expression.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/overloaded.h"

namespace plica::plan {

namespace {

template <class... Numbers>
void put(std::string& key, Numbers... numbers) {
  const Index words[] = {static_cast<Index>(numbers)...};
  key.append(reinterpret_cast<const char*>(words), sizeof(words));
}

void put_box(std::string& key, const Box& box) {
  put(key, box.sizes.size());
  for (const Index size : box.sizes) put(key, size);
  for (const Track& track : box.tracks) {
    put(key, track.offset);
    for (const Index stride : track.strides) put(key, stride);
  }
}

}  // namespace

NodeId Expression::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<NodeId>(nodes.size()) - 1;
}

void append_key(std::string& key, const Runs& view) {
  put(key, view.first, view.all_padding, view.axes.size());
  for (const View::Axis& run : view.axes) {
    put(key, run.size, run.stride, run.valid.begin, run.valid.end);
  }
}

void append_key(std::string& key, const Node& node) {
  put(key, node.op.index(), node.size, node.itemsize);
  std::visit(Overloaded{
                 [&](const Memory& op) { put(key, op.slot, op.constant); },
                 [&](const Viewed& op) {
                   put(key, op.source, op.fill);
                   append_key(key, op.view);
                 },
                 [&](const Joined& op) {
                   put(key, op.ends.size());
                   for (std::size_t i = 0; i < op.ends.size(); ++i)
                     put(key, op.ends[i], op.pieces[i]);
                 },
                 [&](const Converted& op) { put(key, op.from, op.to, op.source); },
                 [&](const Computed& op) {
                   put(key, op.operation, op.type);
                   for (const NodeId operand : op.operands) put(key, operand);
                 },
                 [&](const Stored& op) { put(key, op.source); },
                 [&](const Reduced& op) { put(key, op.operation, op.type, op.source, op.length); },
                 [&](const Scanned& op) {
                   put(key, op.operation, op.type, op.source);
                   put_box(key, op.box);
                 },
                 [&](const Picked& op) {
                   put(key, op.source, op.indices, op.step);
                   put_box(key, op.box);
                 },
             },
             node.op);
}

std::string Expression::key() const {
  std::string key;
  key.reserve(nodes.size() * 128);
  put(key, value, destination);
  for (const Node& node : nodes) append_key(key, node);
  return key;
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
          [](const Picked& op) { return List{op.source, op.indices}; },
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
