#include "runtime/workers.h"

#include <exception>

#include "runtime/environment.h"

namespace plica {
namespace {

constexpr int kSpinsBetweenLooks = 64;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

template <class IsMet>
void Workers::Worker::await(std::atomic<bool>& sleeps, const IsMet& is_met) {
  if (is_met(state)) return;
  const auto end = std::chrono::steady_clock::now() + kSpin;
  do {
    for (int i = 0; i < kSpinsBetweenLooks; ++i, relax()) {
      if (is_met(state)) return;
    }
  } while (std::chrono::steady_clock::now() < end);
  std::unique_lock lock(mutex);
  sleeps = true;
  // Whoever is woken too late for one piece of work spins for the next.
  if (!is_met(state)) changed.wait(lock);
  sleeps = false;
}

void Workers::Worker::wake(const std::atomic<bool>& sleeps) {
  if (!sleeps) return;
  {
    const std::lock_guard between_test_and_wait(mutex);
  }
  changed.notify_all();
}

Workers::Workers(int wanted) {
  try {
    while (size() < wanted) {
      Worker& worker = workers_.emplace_back();
      worker.thread = std::thread(serve, std::ref(worker), size());
    }
  } catch (const std::exception&) {
    keep(size() / 2);
  }
}

void Workers::keep(int count) {
  for (; size() > count; workers_.pop_back()) {
    Worker& worker = workers_.back();
    worker.state = State::kStopped;
    worker.wake(worker.is_asleep);
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void Workers::serve(Worker& worker, int number) {
  use_all_usable_cores();  // And not just those of the thread that started it.
  while (worker.state != State::kStopped) {
    worker.await(worker.is_asleep, [](State state) { return state != State::kIdle; });
    if (State offered = State::kOffered;
        !worker.state.compare_exchange_strong(offered, State::kBusy))
      continue;
    for (Worker* const other : worker.to_wake) {
      if (other != nullptr) other->wake(other->is_asleep);
    }
    (*worker.work)(number);
    worker.state = State::kIdle;
    worker.wake(worker.is_caller_asleep);
  }
}

// Each worker wakes two more.
void Workers::run(int helpers, const std::function<void(int)>& work, bool wakes) {
  const auto helper = [&](int i) { return wakes && i < helpers ? &workers_[i] : nullptr; };
  for (int i = helpers; i-- > 0;) {
    workers_[i].work = &work;
    workers_[i].to_wake = {helper(2 * i + 1), helper(2 * i + 2)};
    workers_[i].state = State::kOffered;
  }
  if (Worker* const first = helper(0)) first->wake(first->is_asleep);
  work(0);
  for (int i = 0; i < helpers; ++i) {
    Worker& worker = workers_[i];
    if (State offered = State::kOffered;
        worker.state.compare_exchange_strong(offered, State::kIdle))
      continue;
    while (worker.state != State::kIdle)
      worker.await(worker.is_caller_asleep, [](State state) { return state == State::kIdle; });
  }
}

}  // namespace plica
