// How threads that evaluate pending work and threads that write keep out of each other's way.
#pragma once

#include <algorithm>
#include <utility>

#include "tensor/source.h"
#include "tensor/sources.h"

namespace plica {

// Announces an evaluation to writers for as long as it lives.
class Announcement {
 public:
  Announcement(SourcesLock& lock, Reading reading)
      : lock_(lock), entry_(lock->readings.insert(lock->readings.end(), reading)) {}
  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;
  ~Announcement() {
    const bool locked = lock_.owns_lock();
    if (!locked) lock_.lock();
    lock_->readings.erase(entry_);
    lock_->reading_ended.notify_all();
    if (!locked) lock_.unlock();
  }

 private:
  SourcesLock& lock_;
  std::list<Reading>::iterator entry_;
};

// Runs `change`, which may unlock, as the only thread that changes `source`, if that is still
// pending. While it is unlocked, a signal handler on this thread may change the source first.
template <class Change>
void change_pending(Source& source, Change change) {
  SourcesLock lock;
  lock->reading_ended.wait(lock, [&] {
    return std::ranges::none_of(lock->readings, [&](const Reading& other) {
      return other.replaces == &source && other.thread != std::this_thread::get_id();
    });
  });
  if (!source.pending) return;
  const Announcement announcement(lock, {nullptr, &source});
  change(lock);
}

}  // namespace plica
