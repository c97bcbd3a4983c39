#include "plan/expression.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"

namespace plica::plan {

NodeId Expression::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<NodeId>(nodes.size()) - 1;
}

std::string Expression::key() const {
  std::string key;
  key.reserve(nodes.size() * 128);
  const auto put = [&](auto... numbers) {
    const Index words[] = {static_cast<Index>(numbers)...};
    key.append(reinterpret_cast<const char*>(words), sizeof(words));
  };
  put(value, destination);
  for (const Node& node : nodes) {
    put(node.op.index(), node.size, node.itemsize);
    std::visit(Overloaded{
                   [&](const Memory& op) { put(op.slot, op.constant); },
                   [&](const Viewed& op) {
                     const Runs& view = op.view;
                     put(op.source, op.fill, view.first, view.all_padding, view.axes.size());
                     for (const View::Axis& run : view.axes) {
                       put(run.size, run.stride, run.valid.begin, run.valid.end);
                     }
                   },
                   [&](const Joined& op) {
                     put(op.ends.size());
                     for (std::size_t i = 0; i < op.ends.size(); ++i) put(op.ends[i], op.pieces[i]);
                   },
                   [&](const Converted& op) { put(op.from, op.to, op.source); },
                   [&](const Stored& op) { put(op.source); },
               },
               node.op);
  }
  return key;
}

NodeId piece_ending_at(const Joined& join, Index end) {
  return join.pieces[std::ranges::lower_bound(join.ends, end) - join.ends.begin()];
}

std::vector<NodeId> operands(const Node& node) {
  using List = std::vector<NodeId>;
  return std::visit(Overloaded{
                        [](const Memory&) { return List{}; },
                        [](const Viewed& op) {
                          return op.fill == kNoNode ? List{op.source} : List{op.source, op.fill};
                        },
                        [](const Joined& op) { return op.pieces; },
                        [](const auto& op) { return List{op.source}; },
                    },
                    node.op);
}

}  // namespace plica::plan
