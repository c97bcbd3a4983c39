#include "schedule/cuts.h"

#include <algorithm>
#include <span>

#include "graph/lock.h"
#include "schedule/keeping.h"
#include "schedule/tuning.h"

namespace plica::schedule {
namespace {

// A value that the nodes make or read. It crosses the cuts after the nodes `first` to `last - 1`.
struct Lifetime {
  Index first;
  Index last;
  double bytes;
  Index readers = 0;
};

// Those of the nodes come first, in their order.
std::vector<Lifetime> lifetimes_of(Graph& graph, std::span<const std::shared_ptr<Source>> nodes) {
  const Index walk = graph.begin_walk();
  const Index count = std::ssize(nodes);
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(2 * nodes.size());
  for (Index i = 0; i < count; ++i) {
    nodes[i]->walk = walk;
    nodes[i]->index = i;
    lifetimes.push_back({i, i, nodes[i]->pending->bytes()});
  }
  for (Index i = 0; i < count; ++i) {
    nodes[i]->pending->look_below();
    for (const Operand& operand : nodes[i]->pending->operands) {
      Source& source = *operand.source;
      if (source.constant) continue;
      // Counting older values too makes the first step look like the others.
      if (std::exchange(source.walk, walk) != walk) {
        source.index = std::ssize(lifetimes);
        lifetimes.push_back({source.is_state ? 0 : i, i, 0});
      }
      Lifetime& read = lifetimes[source.index];
      if (source.index >= count) read.bytes = std::max(read.bytes, operand.element_bytes());
      read.last = i;
      ++read.readers;
    }
  }
  return lifetimes;
}

// Whether the node alone, or with others, keeps memory alive that is at least as large as it is.
bool frees_memory(const Node& node) {
  return std::ranges::any_of(node.operands, [&](const Operand& operand) {
    const Source& source = *operand.source;
    return !source.pending && !source.constant && source.handles == 0 &&
           operand.element_bytes() >= node.bytes();
  });
}

// What is left pending is computed again wherever it is needed.
bool is_worth_memory(const Node& node, bool is_read_later) {
  if (node.below.has_file) return false;
  if (node.below.depth >= tuning().deep) return true;
  if (expands(node)) return false;
  return is_read_later || shrinks(node) || node.below.has_state || frees_memory(node);
}

}  // namespace

Cuts choose_cuts(Sources& recent, bool is_last) {
  const GraphLock lock;
  const auto pending = std::ranges::stable_partition(
      recent, [](const std::shared_ptr<Source>& source) { return !source->pending; });
  const std::span<const std::shared_ptr<Source>> nodes(pending.begin(), pending.end());
  const Index count = std::ssize(nodes);
  Index shortest = tuning().shortest_segment;
  if (count <= (is_last ? shortest : tuning().most_recent * 3 / 4)) return {{}, count};

  std::vector<Lifetime> lifetimes = lifetimes_of(*lock, nodes);
  std::vector<double> crossing(count + 1, 0);
  std::vector<bool> is_read_later(count);
  for (Index i = 0; i < std::ssize(lifetimes); ++i) {
    Lifetime& each = lifetimes[i];
    if (i < count) {
      is_read_later[i] = nodes[i]->readers > 0;
      if (nodes[i]->handles > 0 || nodes[i]->readers > each.readers) each.last = count;
    }
    crossing[each.first] += each.bytes;
    crossing[each.last] -= each.bytes;
  }
  for (Index i = 1; i < count; ++i) crossing[i] += crossing[i - 1];

  // Steps cannot follow each other through the cache if each waits for all of a reduction.
  const auto has_own_pass = [](const auto& source) { return source->pending->has_own_pass(); };
  if (*std::min_element(crossing.begin() + shortest - 1, crossing.end() - 1) >=
          tuning().uncached_bytes &&
      std::ranges::none_of(nodes, has_own_pass)) {
    Index length = 0;
    for (double work = 0;
         length < std::min(count, tuning().uncached_segment) && work < tuning().uncached_work;)
      work += nodes[length++]->pending->cost();
    shortest = std::max(shortest, length);
  }

  // Each cut is at the first of the lowest places within the next half of the limit, so that
  // results which pile up do not push all cuts to the start.
  Cuts cuts;
  const Index reach = std::max(tuning().most_recent * 3 / 4, shortest + 1);
  Index begin = 0;
  while (count - begin > (is_last ? shortest : std::max(shortest, reach * 3 / 4))) {
    const auto first = crossing.begin() + begin + shortest - 1;
    const auto last = crossing.begin() + std::min(begin + reach, is_last ? count : count - 1);
    const Index end = std::min_element(first, last) - crossing.begin() + 1;
    if (end == count) break;
    Sources& kept = cuts.segments.emplace_back();
    for (; begin < end; ++begin) {
      if (lifetimes[begin].last >= end &&
          is_worth_memory(*nodes[begin]->pending, is_read_later[begin]))
        kept.push_back(nodes[begin]);
    }
  }
  cuts.left = count - begin;
  return cuts;
}

Sources holders_of_dead_memory(const Sources& recent) {
  Sources holders;
  holders.reserve(recent.size());
  const GraphLock lock;
  const Index walk = lock->begin_walk();
  for (const std::shared_ptr<Source>& source : recent) {
    if (!source->pending) continue;
    const Node& node = *source->pending;
    const bool holds = std::ranges::any_of(node.operands, [&](const Operand& operand) {
      const Source& read = *operand.source;
      if (read.handles > 0 || read.constant || read.is_state) return false;
      return read.pending ? read.walk == walk
                          : operand.extent_bytes() >= static_cast<double>(tuning().large_bytes);
    });
    if (!holds || node.below.has_file) continue;
    source->walk = walk;
    if (source->handles > 0 && shrinks(node)) holders.push_back(source);
  }
  return holders;
}

}  // namespace plica::schedule
