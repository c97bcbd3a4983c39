#include "graph/lock.h"

#include <algorithm>
#include <new>
#include <utility>

#include "graph/node.h"
#include "graph/thread_graphs.h"
#include "runtime/interrupts.h"

namespace plica {

void Graph::link(Source& source, std::unique_ptr<Node> node) {
  node->unit = itemsize(node->dtype);
  const bool only_moves = node->only_moves();
  for (const Operand& operand : node->operands) {
    ++operand.source->readers;
    if (only_moves) node->unit = std::min(node->unit, common_unit(operand));
  }
  node->look_below();
  source.sequence = ++nodes_;
  source.pending = std::move(node);
  enter_list(source);
}

void Graph::enter_list(Source& source) noexcept {
  Node& node = *source.pending;
  node.older = std::exchange(newest_, &source);
  if (node.older != nullptr) node.older->pending->newer = &source;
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
  source.is_memory.store(true, std::memory_order_release);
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
  new (&activity_ended) std::condition_variable();
}

void Graph::absorb(Graph& other) {
  activities.insert(activities.end(), other.activities.begin(), other.activities.end());
  other.activities.clear();
  readers_.absorb(other.readers_);
  while (Source* const source = other.newest_) {
    other.leave_list(*source);
    enter_list(*source);
  }
  nodes_ = std::max(nodes_, other.nodes_);
  walks_ = std::max(walks_, other.walks_);
  other.part_of_ = this;
  other.activity_ended.notify_all();
}

GraphLock::GraphLock() : GraphLock(this_thread_graph()) {}

void GraphLock::lock() {
  while (true) {
    graph_ = &graph_->whole();
    graph_->mutex.lock();
    if (graph_ == &graph_->whole()) break;
    graph_->mutex.unlock();
  }
  owns_lock_ = true;
}

void GraphLock::wait() {
  announce_long_work();
  {
    std::unique_lock held(graph_->mutex, std::adopt_lock);
    graph_->activity_ended.wait(held);
  }
  lock();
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
