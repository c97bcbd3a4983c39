// The state that all sources share, and the one lock that guards it and them. The lock is never
// held while data moves, nor while a source or a buffer's owner is destroyed.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <new>
#include <thread>

#include "base/process_state.h"
#include "tensor/reader_index.h"

namespace plica {

class Evaluation;

// An evaluation that some thread is running for pending work. Writers to its memory wait for it.
struct Reading {
  Evaluation* evaluation;
  const Source* replaces;  // Or else the source whose state it is about to change.
  std::thread::id thread = std::this_thread::get_id();
};

struct Sources {
  void forget_other_threads() {
    readings.remove_if(
        [](const Reading& each) { return each.thread != std::this_thread::get_id(); });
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
