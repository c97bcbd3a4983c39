#include "plan/sharing.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace plica::plan {
namespace {

// A pass may compute each element this often, as under thin reflected borders.
constexpr double kMostRecomputed = 1.5;
// A node that is reached in more ways would make long programs, however little each way reads.
constexpr std::size_t kMostWays = 32;
// Storing a value and reading it back costs about this many additions.
constexpr int kWorthStoring = 8;
// It costs half as much if it stays in the second-level cache between passes. Those of a GPU do
// not.
constexpr Index kNearBytes = Index{256} << 10;
constexpr Index kCachedBytes = Index{4} << 20;

using plan::cost_of;

// A way is a pass, and the moves from its root to a node. Reads that come by the same way are at
// the same place, and tracing merges them.
using Way = std::pair<int, int>;

struct Arrivals {
  std::map<Way, double> elements;
  bool too_many = false;
};

// The arithmetic at and below a node that a pass would do again, up to a limit. `costs` has that of
// the nodes before it.
int cost_of(const Node& node, const std::vector<int>& costs) {
  if (is_read_from_memory(node)) return 0;
  const auto* const computed = std::get_if<Computed>(&node.op);
  int cost = computed != nullptr ? cost_of(computed->operation) : 0;
  std::vector<NodeId> below = operands(node);
  below.erase(std::unique(below.begin(), below.end()), below.end());
  for (const NodeId operand : below) cost += costs[operand];
  return std::min(cost, kWorthStoring);
}

bool is_dear(const Node& node, int cost, const Limits& limits) {
  const bool is_near = limits.has_wavefronts && node.size <= kNearBytes / node.itemsize;
  return cost >= (is_near ? kWorthStoring / 2 : kWorthStoring);
}

std::vector<int> costs_of(const Expression& expression) {
  std::vector<int> costs;
  costs.reserve(expression.nodes.size());
  for (const Node& node : expression.nodes) costs.push_back(cost_of(node, costs));
  return costs;
}

// Goes from the top down, counting the elements that each way reads of each node.
class Repeats {
 public:
  Repeats(const Expression& expression, const Limits& limits, bool may_have_bands)
      : nodes_(expression.nodes),
        costs_(costs_of(expression)),
        limits_(limits),
        may_have_bands_(may_have_bands),
        // Several results take the memory of several anyway.
        meets_in_cache_(limits.has_wavefronts && expression.roots.size() > 1),
        arrivals_(nodes_.size()),
        sharing{std::vector<bool>(nodes_.size(), false)},
        is_optional(nodes_.size(), false) {
    std::vector<bool> is_kept(nodes_.size(), false);
    for (const Root& root : expression.roots) {
      if (root.is_kept) is_kept[root.value] = sharing.in_scratch[root.value] = true;
      begin_pass(root.value);
    }
    for (auto id = static_cast<NodeId>(nodes_.size()); id-- > 0;) {
      if (is_kept[id]) {
        arrivals_[id] = {};
        begin_pass(id);
      }
      if (!arrivals_[id].elements.empty()) visit(id);
    }
  }

 private:
  void begin_pass(NodeId root) {
    arrivals_[root].elements[{passes_++, 0}] = static_cast<double>(nodes_[root].size);
  }

  bool is_worth_storing(NodeId id) {
    const Node& node = nodes_[id];
    std::map<int, double> by_pass;
    for (const auto& [way, elements] : arrivals_[id].elements) by_pass[way.first] += elements;
    const double most = kMostRecomputed * static_cast<double>(node.size);
    double all = 0;
    for (const auto& [pass, elements] : by_pass) {
      if (elements > most) return true;
      all += elements;
    }
    if (arrivals_[id].too_many) return true;
    if (all <= most || !is_dear(node, costs_[id], limits_)) return false;
    is_optional[id] = true;
    if (node.size <= kCachedBytes / node.itemsize || meets_in_cache_) return true;
    sharing.counts_on_bands |= may_have_bands_;
    return may_have_bands_;
  }

  // `move` names how the places change, and is empty if they do not.
  void hand_on(NodeId from, NodeId to, const Key& move, double share = 1) {
    Arrivals& next = arrivals_[to];
    next.too_many |= arrivals_[from].too_many;
    for (auto [way, elements] : arrivals_[from].elements) {
      Way onward = way;
      if (!move.empty()) {
        onward.second = ways_.try_emplace({way.second, move}, ways_.size() + 1).first->second;
      }
      if (next.elements.size() < kMostWays) {
        next.elements[onward] = elements * share;
      } else if (!next.elements.contains(onward)) {
        next.too_many = true;
      }
    }
  }

  void visit(NodeId id) {
    const Node& node = nodes_[id];
    if (std::holds_alternative<Computed>(node.op) && !sharing.in_scratch[id] &&
        is_worth_storing(id)) {
      sharing.in_scratch[id] = true;
      arrivals_[id] = {};
      begin_pass(id);
    }
    if (const auto* viewed = std::get_if<Viewed>(&node.op)) {
      Key move;
      append_key(move, viewed->view);
      hand_on(id, viewed->source, move);
    } else if (const auto* join = std::get_if<Joined>(&node.op)) {
      for (const NodeId piece : join->pieces) {
        Key move;
        move.add(++pieces_);
        hand_on(id, piece, move,
                static_cast<double>(nodes_[piece].size) / static_cast<double>(node.size));
      }
    } else {
      for (const NodeId operand : operands(node)) {
        is_read_from_memory(node) ? begin_pass(operand) : hand_on(id, operand, {});
      }
    }
  }

  const std::vector<Node>& nodes_;
  std::vector<int> costs_;
  const Limits& limits_;
  bool may_have_bands_;
  bool meets_in_cache_;
  std::vector<Arrivals> arrivals_;
  std::map<std::pair<int, Key>, int> ways_;
  int passes_ = 0;
  Index pieces_ = 0;

 public:
  Sharing sharing;
  std::vector<bool> is_optional;  // It is stored only because several passes read it.
};

// Going down, a node seems to cost all that lies below it. Going up shows what it costs beyond the
// stored nodes there.
void drop_cheap_stores(const Expression& expression, const Limits& limits, Repeats& repeats) {
  std::vector<bool>& in_scratch = repeats.sharing.in_scratch;
  std::vector<int> costs;
  for (const Node& node : expression.nodes) {
    const std::size_t id = costs.size();
    const int cost = cost_of(node, costs);
    if (repeats.is_optional[id] && !is_dear(node, cost, limits)) in_scratch[id] = false;
    costs.push_back(in_scratch[id] ? 0 : cost);
  }
}

// Goes from the bottom up, and stores operands until no box can have too many reads.
void limit_reads(const Expression& expression, std::size_t most, std::vector<bool>& in_scratch) {
  std::vector<std::set<Index>> reads(expression.nodes.size());
  Index names = std::ssize(reads);
  for (NodeId id = 0; id < std::ssize(reads); ++id) {
    const Node& node = expression.nodes[id];
    const std::vector<NodeId> below = operands(node);
    const auto largest = [&] {
      return std::ranges::max(below, {}, [&](NodeId operand) { return reads[operand].size(); });
    };
    if (std::holds_alternative<Viewed>(node.op) || std::holds_alternative<Joined>(node.op)) {
      for (std::size_t i = reads[largest()].size(); i > 0; --i) reads[id].insert(names++);
    } else if (!is_read_from_memory(node)) {
      while (true) {
        reads[id].clear();
        for (const NodeId operand : below)
          reads[id].insert(reads[operand].begin(), reads[operand].end());
        if (reads[id].size() <= most) break;
        const NodeId stored = largest();
        in_scratch[stored] = true;
        reads[stored] = {stored};
      }
    }
    if (is_read_from_memory(node) || in_scratch[id]) reads[id] = {id};
  }
}

}  // namespace

Sharing choose_sharing(const Expression& expression, const Limits& limits, bool may_have_bands) {
  const auto computes = [](const Node& node) { return std::holds_alternative<Computed>(node.op); };
  if (std::ranges::none_of(expression.nodes, computes)) {
    return {std::vector<bool>(expression.nodes.size(), false)};
  }
  Repeats repeats(expression, limits, may_have_bands);
  drop_cheap_stores(expression, limits, repeats);
  Sharing sharing = std::move(repeats.sharing);
  limit_reads(expression, limits.reads, sharing.in_scratch);
  return sharing;
}

}  // namespace plica::plan
