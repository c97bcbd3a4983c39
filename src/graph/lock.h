// The state that connected sources share, and the lock that guards it and them. Each thread begins
// with a graph of its own, so threads that work on their own tensors share no lock. A lock is never
// held while data moves, nor while a source or a buffer's owner is destroyed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cache_line.h"
#include "graph/reader_index.h"
#include "runtime/buffer.h"

namespace plica {

class Node;
struct Operand;

// Work that a thread has begun, and does without the lock.
struct Activity {
  virtual ~Activity() = default;
  virtual bool reads(const Footprint& /*bytes*/) const { return false; }
  // Whether it is about to give that source memory or other operands.
  virtual bool changes(const Source& source) const = 0;
  // Makes it go on from a snapshot of those bytes. Only its own thread may ask, during a pause.
  virtual void move_away_from(const Footprint& /*bytes*/) {}

  std::thread::id thread = std::this_thread::get_id();
};

// It is never destroyed, but may become a part of another.
class alignas(kCacheLine) Graph {
 public:
  // Makes `node` the work of `source`, and a reader of its operands.
  void link(Source& source, std::unique_ptr<Node> node);
  // Ends that, before the node is destroyed.
  void unlink(Source& source) noexcept;
  // Gives `source` its memory. The caller destroys the node, without the lock.
  std::unique_ptr<Node> replace_node(Source& source, Buffer memory);
  void swap_operand(Source& source, std::size_t index, Operand& other) noexcept;

  // Nodes enter the index only now, so that work which no write comes near pays nothing for it.
  const ReaderIndex& readers();

  // A number that no earlier walk had; see `Source::walk`.
  Index begin_walk() { return ++walks_; }
  bool is_changed_elsewhere(const Source& source) const;

  // The graph that this is a part of. It needs no lock.
  Graph& whole() {
    Graph* graph = this;
    while (Graph* const next = graph->part_of_) graph = next;
    return *graph;
  }
  // Both are whole, and locked.
  void absorb(Graph& other);

  void forget_other_threads();

  std::mutex mutex;
  std::vector<Activity*> activities;
  std::condition_variable activity_ended;

 private:
  void enter_list(Source& source) noexcept;
  void leave_list(Source& source) noexcept;

  std::atomic<Graph*> part_of_ = nullptr;
  ReaderIndex readers_;
  Source* newest_ = nullptr;  // Of those that are not in the index.
  Index nodes_ = 0;
  Index walks_ = 0;
};

class GraphLock {
 public:
  // That of this thread, which has every source that it has got as an operand.
  GraphLock();
  explicit GraphLock(Graph& graph) : graph_(&graph) { lock(); }
  GraphLock(const GraphLock&) = delete;
  GraphLock& operator=(const GraphLock&) = delete;
  ~GraphLock() {
    if (owns_lock_) unlock();
  }

  void lock();
  void unlock() {
    owns_lock_ = false;
    graph_->mutex.unlock();
  }
  bool owns_lock() const { return owns_lock_; }

  // Waits until an activity ends, which counts as long work.
  void wait();
  template <class IsMet>
  void wait(const IsMet& is_met) {
    while (!is_met()) wait();
  }

  Graph& operator*() const { return *graph_; }
  Graph* operator->() const { return graph_; }

 private:
  Graph* graph_;
  bool owns_lock_ = false;
};

// Lists an activity for as long as it lives. It is made with the lock held.
class Listed {
 public:
  Listed(GraphLock& lock, Activity& activity);
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;
  ~Listed();

 private:
  GraphLock& lock_;
  Activity& activity_;
};

}  // namespace plica
