// The state that all sources share, and the one lock that guards it and them. The lock is never
// held while data moves, nor while a source or a buffer's owner is destroyed.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <new>
#include <vector>

#include "base/process_state.h"
#include "tensor/reader_index.h"

namespace plica {

// An evaluation that some thread is running for pending work. Writers to its memory wait for it.
struct Reading {
  std::vector<Footprint> footprints;
  const Source* replaces;  // The source whose state it is about to change, if any.
};

struct Sources {
  void forget_other_threads() {
    readings.clear();
    new (&reading_ended) std::condition_variable();
  }

  std::mutex mutex;
  ReaderIndex readers;
  std::list<Reading> readings;
  std::condition_variable reading_ended;
};

class SourcesLock : public std::unique_lock<std::mutex> {
 public:
  SourcesLock() : unique_lock(ProcessState<Sources>::get().mutex) {}
  Sources* operator->() const { return &ProcessState<Sources>::get(); }
};

}  // namespace plica
