#include "graph/thread_graphs.h"

#include <deque>
#include <mutex>
#include <vector>

#include "base/process_state.h"
#include "base/thread_state.h"
#include "graph/lock.h"

namespace plica {
namespace {

struct AllGraphs {
  // What a fork holds. Only whoever has `list` may lock more than one graph.
  struct Everything {
    void lock() {
      list.lock();
      for (Graph& graph : graphs) graph.mutex.lock();
    }
    void unlock() {
      for (Graph& graph : graphs) graph.mutex.unlock();
      list.unlock();
    }

    std::mutex list;
    std::deque<Graph> graphs;
  } mutex;
  std::vector<Graph*> idle;  // Those of threads that have ended. It has room for all.

  void forget_other_threads() {
    for (Graph& graph : mutex.graphs) graph.forget_other_threads();
  }
};

struct Tenancy {
  Tenancy() {
    AllGraphs& all = ProcessState<AllGraphs>::get();
    const std::lock_guard lock(all.mutex.list);
    if (all.idle.empty()) {
      all.idle.reserve(all.mutex.graphs.size() + 1);
      all.idle.push_back(&all.mutex.graphs.emplace_back());
    }
    graph = all.idle.back();
    all.idle.pop_back();
  }
  Tenancy(const Tenancy&) = delete;
  Tenancy& operator=(const Tenancy&) = delete;
  ~Tenancy() {
    AllGraphs& all = ProcessState<AllGraphs>::get();
    const std::lock_guard lock(all.mutex.list);
    all.idle.push_back(graph);
  }

  Graph* graph;
};

}  // namespace

Graph& this_thread_graph() { return *ThreadState<Tenancy>::get().graph; }

void adopt(const std::shared_ptr<Source>& source, const detail::Handle& handle) {
  Graph& own = this_thread_graph();
  if (&source->graph.load()->whole() == &own.whole()) return;
  const std::lock_guard all(ProcessState<AllGraphs>::get().mutex.list);
  Graph& ours = own.whole();
  Graph& theirs = source->graph.load()->whole();
  if (&ours == &theirs) return;
  const std::scoped_lock both(ours.mutex, theirs.mutex);
  // A thread that takes hold of the source now either shows in the count or sees the new graph.
  // Changing the count orders the two.
  source->graph = &ours;
  const std::shared_ptr<Source> probe = std::weak_ptr(source).lock();
  constexpr int kOurHolders = 3;  // With the handle.
  if (probe.use_count() == kOurHolders && !handle.released && !source->pending && !source->table &&
      source->memory.owner.use_count() <= 1) {
    source->walk = 0;
  } else {
    source->graph = &theirs;
    ours.absorb(theirs);
  }
}

}  // namespace plica
