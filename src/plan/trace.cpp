#include "plan/trace.h"

#include <map>
#include <utility>

#include "layout/splitter.h"

namespace plica::plan {
namespace {

// Planning this many boxes takes about a millisecond; beyond it another pass is the better deal.
constexpr Index kCutBudget = 1024;
// The pieces of a join are boxes that the user asked for, so each raises the budget.
constexpr Index kCutsPerPiece = 32;

class Tracer {
 public:
  Tracer(std::size_t track, Index budget) : track_(track), splitter_(budget) {}

  bool exhausted() const { return splitter_.exhausted(); }
  void send(Traced traced, NodeId node) {
    traced.node = node;
    waiting[node].push_back(std::move(traced));
  }

  void step(const Viewed& op, Traced traced) {
    std::vector<Box> valid;
    std::vector<Box> padding;
    splitter_.read_through(std::move(traced.box), track_, op.view, valid, padding);
    for (Box& box : valid) send({std::move(box), traced.conversions}, op.source);
    for (Box& box : padding) send({std::move(box), traced.conversions}, op.fill);
  }

  void step(const Joined& op, Traced traced) {
    const std::size_t column = traced.box.tracks.size();
    for (Box& rows : splitter_.divide(std::move(traced.box), track_, op.ends.back())) {
      for (Box& box : splitter_.separate(std::move(rows), column, op.ends)) {
        const Range span = between_edges(op.ends, box.tracks[column].offset);
        Track index = box.constant(0);
        index.add(box.tracks[column], span.begin, 1);
        index.add(box.tracks[track_], 0, span.size());
        box.tracks[track_] = std::move(index);
        box.tracks.pop_back();
        send({std::move(box), traced.conversions}, piece_ending_at(op, span.end));
      }
    }
  }

  void step(const Converted& op, Traced traced) {
    traced.conversions.push_back({op.from, op.to});
    send(std::move(traced), op.source);
  }

  std::map<NodeId, std::vector<Traced>> waiting;

 private:
  std::size_t track_;
  Splitter splitter_;
};

Index budget_for(const Expression& expression) {
  Index budget = kCutBudget;
  for (const Node& node : expression.nodes) {
    if (const auto* join = std::get_if<Joined>(&node.op)) {
      budget += kCutsPerPiece * std::ssize(join->pieces);
    }
  }
  return budget;
}

}  // namespace

// Nodes are taken from the top down, so that when the budget ends at one, all above it have fitted.
Trace trace(const Expression& expression, const std::vector<bool>& in_scratch, NodeId root,
            std::size_t track, std::vector<Traced> boxes) {
  Tracer tracer(track, budget_for(expression));
  for (Traced& traced : boxes) tracer.send(std::move(traced), root);
  Trace result;
  while (!tracer.waiting.empty()) {
    auto entry = tracer.waiting.extract(std::prev(tracer.waiting.end()));
    const NodeId id = entry.key();
    for (Traced& traced : entry.mapped()) {
      traced.box.fuse();
      std::visit(
          [&](const auto& op) {
            if constexpr (requires { tracer.step(op, traced); }) {
              if (id == root || !in_scratch[id]) return tracer.step(op, std::move(traced));
            }
            result.boxes.push_back(std::move(traced));
          },
          expression.nodes[id].op);
    }
    if (tracer.exhausted()) return {{}, id};
  }
  return result;
}

}  // namespace plica::plan
