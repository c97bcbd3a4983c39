#include "graph/lock.h"

#include <algorithm>
#include <new>
#include <utility>

#include "graph/node.h"

namespace plica {

void Graph::link(Source& source, std::unique_ptr<Node> node) {
  node->unit = itemsize(node->dtype);
  const bool only_moves = node->only_moves();
  for (const Operand& operand : node->operands) {
    ++operand.source->readers;
    if (only_moves) node->unit = std::min(node->unit, common_unit(operand));
  }
  node->look_below();
  node->older = std::exchange(newest_, &source);
  if (node->older != nullptr) node->older->pending->newer = &source;
  source.sequence = ++nodes_;
  source.pending = std::move(node);
}

void Graph::leave_list(Source& source) noexcept {
  const Node& node = *source.pending;
  if (node.older != nullptr) node.older->pending->newer = node.newer;
  (node.newer != nullptr ? node.newer->pending->older : newest_) = node.older;
}

void Graph::unlink(Source& source) noexcept {
  const Node& node = *source.pending;
  if (node.entries.empty()) leave_list(source);
  for (const ReaderIndex::Entry& entry : node.entries) readers_.erase(entry);
  for (const Operand& operand : node.operands) --operand.source->readers;
}

std::unique_ptr<Node> Graph::replace_node(Source& source, Buffer memory) {
  const std::vector<Reader> readers = readers_.readers_of(source);
  unlink(source);
  source.memory = std::move(memory);
  std::unique_ptr<Node> node = std::move(source.pending);
  for (const Reader& reader : readers) {
    Node& other = *reader.source->pending;
    ReaderIndex::Entry& entry = other.entries[reader.operand];
    entry = readers_.update(entry, footprint_of(other.operands[reader.operand]));
  }
  return node;
}

void Graph::swap_operand(Source& source, std::size_t index, Operand& other) noexcept {
  Node& node = *source.pending;
  std::swap(node.operands[index], other);
  --other.source->readers;
  ++node.operands[index].source->readers;
  if (node.entries.empty()) return;
  node.entries[index] = readers_.update(node.entries[index], footprint_of(node.operands[index]));
}

const ReaderIndex& Graph::readers() {
  while (newest_ != nullptr) {
    Source& source = *newest_;
    Node& node = *source.pending;
    std::vector<ReaderIndex::Entry> entries;
    entries.reserve(node.operands.size());
    try {
      for (std::size_t i = 0; i < node.operands.size(); ++i)
        entries.push_back(readers_.add({&source, i, footprint_of(node.operands[i])}));
    } catch (...) {
      for (const ReaderIndex::Entry& entry : entries) readers_.erase(entry);
      throw;
    }
    leave_list(source);
    node.entries = std::move(entries);
  }
  return readers_;
}

bool Graph::is_changed_elsewhere(const Source& source) const {
  return std::ranges::any_of(activities, [&](const Activity* each) {
    return each->thread != std::this_thread::get_id() && each->changes(source);
  });
}

void Graph::forget_other_threads() {
  std::erase_if(activities,
                [](const Activity* each) { return each->thread != std::this_thread::get_id(); });
  new (&activity_ended) Condition();
}

Listed::Listed(GraphLock& lock, Activity& activity) : lock_(lock), activity_(activity) {
  lock->activities.push_back(&activity);
}

Listed::~Listed() {
  const bool locked = lock_.owns_lock();
  if (!locked) lock_.lock();
  std::erase(lock_->activities, &activity_);
  lock_->activity_ended.notify_all();
  if (!locked) lock_.unlock();
}

}  // namespace plica
