#include "plan/trace.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "layout/splitter.h"

namespace plica::plan {
namespace {

// The pieces of a join are boxes that the user asked for, so each raises the budget.
constexpr Index kCutsPerPiece = 32;
// As many as a roll or a range that is out of step with the rows may need.
constexpr Index kFewCuts = 16;

// Takes boxes through one node.
class Tracer {
 public:
  Tracer(std::size_t track, Index budget) : track_(track), splitter_(budget) {}

  Index budget() const { return splitter_.budget(); }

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

  std::vector<Traced> sent;

 private:
  void send(Traced traced, NodeId node) {
    traced.node = node;
    sent.push_back(std::move(traced));
  }

  std::size_t track_;
  Splitter splitter_;
};

bool is_unmasked_view(const Node& node) {
  const auto* viewed = std::get_if<Viewed>(&node.op);
  return viewed != nullptr && std::ranges::none_of(viewed->view.axes, &View::Axis::is_masked);
}

Index pieces_of(const Node& node) {
  const auto* join = std::get_if<Joined>(&node.op);
  return join != nullptr ? std::ssize(join->pieces) : 0;
}

// The cuts that tracing through `expression` may make in all.
Index cut_budget(const Expression& expression, Index budget) {
  for (const Node& node : expression.nodes) budget += kCutsPerPiece * pieces_of(node);
  return budget;
}

}  // namespace

// Nodes are taken from the top down, so that each gets all its boxes at once.
std::optional<Trace> trace(const Expression& expression, NodeId root, std::size_t track,
                           std::vector<Traced> boxes, Index most, std::vector<bool>& in_scratch,
                           const std::function<bool(NodeId)>& may_store) {
  std::map<NodeId, std::vector<Traced>> waiting;
  waiting[root] = std::move(boxes);
  Index budget = cut_budget(expression, most);
  Trace done;
  Index most_cuts = kFewCuts;
  while (!waiting.empty()) {
    auto entry = waiting.extract(std::prev(waiting.end()));
    const NodeId id = entry.key();
    const Node& node = expression.nodes[id];
    std::vector<Traced>& arrived = entry.mapped();
    for (Traced& traced : arrived) {
      traced.box.fuse();
      traced.node = id;
    }
    // One node gets no more than its own share, so that many which fail do not each spend it all.
    const Index share =
        std::min(budget, most + kCutsPerPiece * (std::ssize(arrived) - 1 + pieces_of(node)));
    Tracer tracer(track, share);
    const auto go_through = [&](const auto& op) {
      if constexpr (requires { tracer.step(op, arrived[0]); }) {
        for (const Traced& traced : arrived) tracer.step(op, traced);
      }
    };
    if (id == root || !in_scratch[id]) std::visit(go_through, node.op);
    if (tracer.budget() < 0) {
      if (id == root || !may_store(id)) return std::nullopt;
      in_scratch[id] = true;
      tracer.sent.clear();
    } else {
      const Index cuts = share - tracer.budget();
      budget -= cuts;
      if (cuts > most_cuts && id != root && is_unmasked_view(node)) {
        most_cuts = cuts;
        done.busiest = id;
      }
    }
    if (tracer.sent.empty()) std::ranges::move(arrived, std::back_inserter(done.boxes));
    for (Traced& traced : tracer.sent) waiting[traced.node].push_back(std::move(traced));
  }
  return done;
}

}  // namespace plica::plan
