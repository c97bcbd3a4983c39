#include "plan/trace.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "layout/splitter.h"

namespace plica::plan {
namespace {

// The pieces of a join are boxes that the user asked for, so each raises the budget.
constexpr Index kCutsPerPiece = 32;
// As many as a roll or a range that is out of step with the rows may need.
constexpr Index kFewCuts = 16;

// Cursors that are at the same place give the same value, which is then computed once.
void merge_cursors(Traced& traced, std::size_t first_map) {
  std::vector<AffineMap>& maps = traced.box.maps;
  for (std::size_t i = traced.cursors.size(); i-- > 1;) {
    for (std::size_t j = 0; j < i; ++j) {
      if (traced.cursors[i].node != traced.cursors[j].node ||
          maps[first_map + i] != maps[first_map + j]) {
        continue;
      }
      traced.draft.replace(traced.cursors[i].value, traced.cursors[j].value);
      traced.cursors.erase(&traced.cursors[i]);
      maps.erase(maps.begin() + first_map + i);
      break;
    }
  }
}

// Takes boxes through one node.
class Tracer {
 public:
  Tracer(std::size_t first_map, Index budget) : first_map_(first_map), splitter_(budget) {}

  Index budget() const { return splitter_.budget(); }

  // Returns the boxes once none of their cursors is at the node.
  std::vector<Traced> through(NodeId id, const Node& node, std::vector<Traced> boxes) {
    std::vector<Traced> done;
    sent_ = std::move(boxes);
    while (!sent_.empty() && !splitter_.exhausted()) {
      for (Traced& traced : std::exchange(sent_, {})) {
        cursor_ = std::ranges::find(traced.cursors, id, &Cursor::node) - traced.cursors.begin();
        if (cursor_ == traced.cursors.size()) {
          done.push_back(std::move(traced));
          continue;
        }
        std::visit(
            [&](const auto& op) {
              if constexpr (requires { step(op, std::move(traced)); }) step(op, std::move(traced));
            },
            node.op);
      }
    }
    return done;
  }

 private:
  std::size_t map() const { return first_map_ + cursor_; }

  void step(const Viewed& op, Traced traced) {
    std::vector<Box> valid;
    std::vector<Box> padding;
    splitter_.read_through(std::move(traced.box), map(), op.view, valid, padding);
    for (Box& box : valid) send({std::move(box), traced.cursors, traced.draft}, op.source);
    for (Box& box : padding) send({std::move(box), traced.cursors, traced.draft}, op.fill);
  }

  void step(const Joined& op, Traced traced) {
    const std::size_t column = traced.box.maps.size();
    for (Box& rows : splitter_.divide(std::move(traced.box), map(), op.ends.back())) {
      for (Box& box : splitter_.separate(std::move(rows), column, op.ends)) {
        const Range span = between_edges(op.ends, box.maps[column].offset);
        AffineMap index = box.constant(0);
        index.add(box.maps[column], span.begin, 1);
        index.add(box.maps[map()], 0, span.size());
        box.maps[map()] = std::move(index);
        box.maps.pop_back();
        send({std::move(box), traced.cursors, traced.draft}, piece_ending_at(op, span.end));
      }
    }
  }

  void step(const Converted& op, Traced traced) {
    int& value = traced.cursors[cursor_].value;
    value = traced.draft.convert(value, {op.from, op.to});
    send(std::move(traced), op.source);
  }

  void step(const Computed& op, Traced traced) {
    const auto values = traced.draft.compute(traced.cursors[cursor_].value, op.operation, op.type);
    for (std::size_t i = 1; i < op.operands.size(); ++i) {
      traced.cursors.push_back({op.operands[i], values[i]});
      traced.box.maps.push_back(traced.box.maps[map()]);
    }
    traced.cursors[cursor_].value = values[0];
    send(std::move(traced), op.operands[0]);
  }

  void send(Traced traced, NodeId node) {
    traced.cursors[cursor_].node = node;
    sent_.push_back(std::move(traced));
  }

  std::size_t first_map_;
  Splitter splitter_;
  std::size_t cursor_ = 0;
  std::vector<Traced> sent_;
};

bool is_unmasked_view(const Node& node) {
  const auto* viewed = std::get_if<Viewed>(&node.op);
  return viewed != nullptr && std::ranges::none_of(viewed->view.axes, &View::Axis::is_masked);
}

Index pieces_of(const Node& node) {
  const auto* join = std::get_if<Joined>(&node.op);
  return join != nullptr ? std::ssize(join->pieces) : 0;
}

// The highest node below `above` that the box has a cursor at.
NodeId next_node(const Traced& traced, NodeId above) {
  NodeId next = kNoNode;
  for (const Cursor& cursor : traced.cursors) {
    if (cursor.node < above) next = std::max(next, cursor.node);
  }
  return next;
}

}  // namespace

Index join_cuts(const Expression& expression) {
  Index cuts = 0;
  for (const Node& node : expression.nodes) cuts += kCutsPerPiece * pieces_of(node);
  return cuts;
}

// Nodes are taken from the top down, so that each gets all its boxes at once.
std::optional<Trace> trace(const Expression& expression, Start start, std::vector<Traced> boxes,
                           CutBudget cuts_allowed, std::vector<bool>& in_scratch,
                           const std::function<bool(NodeId)>& may_store) {
  for (Traced& traced : boxes) traced.cursors = {{start.root, 0}};
  std::map<NodeId, std::vector<Traced>> waiting;
  waiting[start.root] = std::move(boxes);
  const Index most = cuts_allowed.of_node;
  Index budget = most + cuts_allowed.of_joins;
  Trace done;
  Index most_cuts = kFewCuts;
  while (!waiting.empty()) {
    auto entry = waiting.extract(std::prev(waiting.end()));
    const NodeId id = entry.key();
    const Node& node = expression.nodes[id];
    std::vector<Traced>& arrived = entry.mapped();
    for (Traced& traced : arrived) {
      traced.box.fuse();
      merge_cursors(traced, start.map);
    }
    const bool is_own = id == start.root && start.computes_root;
    if (!is_read_from_memory(node) && (is_own || !in_scratch[id])) {
      // One node gets no more than its own share, so that many which fail do not each spend it all.
      const Index share =
          std::min(budget, most + kCutsPerPiece * (std::ssize(arrived) - 1 + pieces_of(node)));
      Tracer tracer(start.map, share);
      std::vector<Traced> sent = tracer.through(id, node, arrived);
      const Index cuts = share - tracer.budget();
      if (cuts > share) {
        if (is_own || !may_store(id)) return std::nullopt;
        in_scratch[id] = true;
      } else {
        budget -= cuts;
        if (cuts > most_cuts && !is_own && is_unmasked_view(node)) {
          most_cuts = cuts;
          done.busiest = id;
        }
        arrived = std::move(sent);
      }
    }
    for (Traced& traced : arrived) {
      const NodeId next = next_node(traced, id);
      (next == kNoNode ? done.boxes : waiting[next]).push_back(std::move(traced));
    }
  }
  return done;
}

Settled settle(const Expression& expression, Traced traced, int itemsize,
               const std::function<int(NodeId)>& slot_of) {
  const Box& box = traced.box;
  const auto itemsize_of = [&](std::size_t i) {
    return expression.nodes[traced.cursors[i].node].itemsize;
  };
  SmallVector<std::size_t> order(traced.cursors.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(-static_cast<double>(box.distinct(kValue + i)) * itemsize_of(i), i);
  });

  Box bytes{box.sizes, {box.maps[kWritten].times(itemsize)}};
  SmallVector<Read, 2> reads;
  SmallVector<int> values;
  for (const std::size_t i : order) {
    const Cursor cursor = traced.cursors[i];
    const auto* const memory = std::get_if<Memory>(&expression.nodes[cursor.node].op);
    reads.push_back({slot_of(cursor.node), itemsize_of(i), memory != nullptr && memory->constant});
    values.push_back(cursor.value);
    bytes.maps.push_back(box.maps[kValue + i].times(itemsize_of(i)));
  }
  bytes.maps.push_back(box.maps[kOrdinal]);
  return {std::move(bytes), traced.draft.finish(std::move(reads), values)};
}

}  // namespace plica::plan
