// Threads that help a caller with its work. They spin for a moment after it, so that in a loop they
// start within a microsecond. The caller never waits for one that has not started.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/cache_line.h"

namespace plica {

class Workers {
 public:
  // As long as waking a thread takes, a few times over.
  static constexpr std::chrono::microseconds kSpin{100};

  // If the system refuses some, half of those that it allows are left to the rest of the program.
  explicit Workers(int wanted);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { keep(0); }

  int size() const { return static_cast<int>(workers_.size()); }

  // Calls `work(0)`, and meanwhile `work(1)` to `work(helpers)` on those workers that come in time.
  // It must not throw. One thread at a time may call this.
  void run(int helpers, const std::function<void(int)>& work, bool wakes);

 private:
  enum class State : std::uint8_t { kIdle, kOffered, kBusy, kStopped };

  struct alignas(kCacheLine) Worker {
    // Waits until the state is one that `is_met` accepts.
    template <class IsMet>
    void await(std::atomic<bool>& sleeps, const IsMet& is_met);
    void wake(const std::atomic<bool>& sleeps);

    std::atomic<State> state = State::kIdle;
    std::atomic<bool> is_asleep = false;
    std::atomic<bool> is_caller_asleep = false;
    // These are set before an offer.
    const std::function<void(int)>* work = nullptr;
    std::array<Worker*, 2> to_wake{};

    std::mutex mutex;
    std::condition_variable changed;
    std::thread thread;
  };

  static void serve(Worker& worker, int number);
  void keep(int count);

  std::deque<Worker> workers_;
};

}  // namespace plica
