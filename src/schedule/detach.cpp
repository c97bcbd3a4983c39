#include "schedule/detach.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "graph/lock.h"
#include "graph/node.h"
#include "schedule/evaluate.h"

namespace plica::schedule {
namespace {

struct Replacement final : Activity {
  explicit Replacement(const Source& changed) : reader(changed) {}
  bool changes(const Source& source) const override { return &source == &reader; }

  const Source& reader;
};

struct Choices {
  std::vector<std::shared_ptr<Source>>
      at_once;                 // Results with a handle, which are computed together.
  std::vector<bool> computes;  // For each reader.
};

// From the bottom up, each node learns the fewest bytes that make it safe.
Choices choose(std::span<const std::weak_ptr<Source>> readers, const IsUnsafe& is_unsafe) {
  std::vector<std::shared_ptr<Source>> sources;
  sources.reserve(readers.size());
  for (const std::weak_ptr<Source>& each : readers) sources.push_back(each.lock());
  Choices choices{{}, std::vector<bool>(readers.size(), false)};
  std::vector<double> least(readers.size(), 0);
  const GraphLock lock;
  const Index walk = lock->begin_walk();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i] || !sources[i]->pending) continue;
    Source& source = *sources[i];
    const Node& node = *source.pending;
    double below = 0;
    const Source* last = nullptr;
    for (const Operand& operand : node.operands) {
      const Source& read = *operand.source;
      if (!read.pending && is_unsafe(operand)) below += operand.snapshot_bytes();
      if (read.pending && read.walk == walk && std::exchange(last, &read) != &read)
        below += least[read.index];
    }
    source.walk = walk;
    source.index = static_cast<Index>(i);
    // Work on an opened file stays pending.
    choices.computes[i] = node.bytes() <= below && !node.below.has_file;
    least[i] = choices.computes[i] ? node.bytes() : below;
    if (!choices.computes[i] || source.handles == 0) continue;
    choices.at_once.push_back(sources[i]);
    least[i] = 0;
  }
  return choices;
}

// Operands that are read in the same way share one.
class Snapshots {
 public:
  Operand of(const Operand& operand) {
    auto& [original, copy] = latest_[operand.source.get()];
    if (!copy.source || original.dtype != operand.dtype || original.parts != operand.parts ||
        original.layout != operand.layout) {
      copy = snapshot(operand);
      original = operand;
    }
    return copy;
  }

 private:
  std::map<const Source*, std::pair<Operand, Operand>> latest_;
};

}  // namespace

// Most of the work without a handle goes when the results above it are computed.
void detach(std::span<const std::weak_ptr<Source>> readers, const IsUnsafe& is_unsafe) {
  Choices choices = choose(readers, is_unsafe);
  if (!choices.at_once.empty()) materialize(std::move(choices.at_once));
  Snapshots snapshots;
  for (std::size_t i = readers.size(); i-- > 0;) {
    const std::shared_ptr<Source> source = readers[i].lock();
    if (!source) continue;
    if (choices.computes[i]) {
      materialize(*source);
    } else {
      replace_operands(*source, is_unsafe, [&](const Operand& each) { return snapshots.of(each); });
    }
  }
}

// While the lock is let go, a signal handler on this thread may change the node first.
void replace_operands(Source& reader, const IsUnsafe& is_unsafe,
                      const std::function<Operand(const Operand&)>& replace) {
  struct Swap {
    std::size_t index;
    Operand old;
    Operand other;
  };
  std::vector<Swap> swaps;
  Replacement replacement(reader);
  GraphLock lock;
  lock.wait([&] { return !lock->is_changed_elsewhere(reader); });
  for (std::size_t i = 0; reader.pending && i < reader.pending->operands.size(); ++i) {
    const Operand& operand = reader.pending->operands[i];
    if (!operand.source->pending && is_unsafe(operand)) swaps.push_back({i, operand, {}});
  }
  if (swaps.empty()) return;
  const Listed listed(lock, replacement);
  lock.unlock();
  for (Swap& swap : swaps) swap.other = replace(swap.old);
  lock.lock();
  for (Swap& swap : swaps) {
    if (reader.pending && reader.pending->operands[swap.index].source == swap.old.source)
      lock->swap_operand(reader, swap.index, swap.other);
  }
}

}  // namespace plica::schedule
