// The state that all sources share, and the one lock that guards it and them. The lock is never
// held while data moves, nor while a source or a buffer's owner is destroyed.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/process_state.h"
#include "graph/reader_index.h"
#include "runtime/buffer.h"
#include "runtime/interrupts.h"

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

// A condition variable whose waits count as long work.
class Condition {
 public:
  void wait(std::unique_lock<std::mutex>& lock) {
    announce_long_work();
    variable_.wait(lock);
  }
  template <class IsMet>
  void wait(std::unique_lock<std::mutex>& lock, const IsMet& is_met) {
    while (!is_met()) wait(lock);
  }
  void notify_all() { variable_.notify_all(); }

 private:
  std::condition_variable variable_;
};

class Graph {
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

  void forget_other_threads();

  std::mutex mutex;
  std::vector<Activity*> activities;
  Condition activity_ended;

 private:
  void leave_list(Source& source) noexcept;

  ReaderIndex readers_;
  Source* newest_ = nullptr;  // Of those that are not in the index.
  Index nodes_ = 0;
  Index walks_ = 0;
};

class GraphLock : public std::unique_lock<std::mutex> {
 public:
  GraphLock() : unique_lock(ProcessState<Graph>::get().mutex) {}
  Graph& operator*() const { return ProcessState<Graph>::get(); }
  Graph* operator->() const { return &**this; }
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
