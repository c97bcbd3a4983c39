#include "runtime/threads.h"

#include <plica/device.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/process_state.h"
#include "runtime/environment.h"
#include "runtime/execute.h"
#include "runtime/workers.h"

namespace plica {
namespace {

constexpr int kMaxThreads = 1024;

// A thread's own tasks, which are the same from call to call, and so find their memory in its
// cache. It takes them from the front, and others that have finished theirs from the back.
struct alignas(kCacheLine) Share {
  std::atomic<Index> left;
  std::atomic<Index> end;
  Index begin;
};

struct Threads {
  // The workers do not exist in a forked child, so they can only be abandoned. The child may also
  // be about to narrow its affinity.
  void forget_other_threads() {
    workers = nullptr;
    shares = nullptr;
    wanted = 0;
    busy = false;
    automatic = 0;
  }

  std::mutex mutex;
  std::atomic<int> chosen = 0;
  std::atomic<int> automatic = 0;
  alignas(kCacheLine) std::atomic<bool> busy = false;
  // These belong to the thread that set `busy`.
  Workers* workers = nullptr;
  Share* shares = nullptr;
  int wanted = 0;  // The workers may be fewer.
  std::chrono::steady_clock::time_point last_end;
};

void run_on_workers(Threads& threads, int wanted, Index count,
                    const std::function<void(Index)>& task, Length length) {
  if (threads.wanted != wanted) {
    threads.wanted = 0;
    delete std::exchange(threads.workers, nullptr);
    delete[] std::exchange(threads.shares, nullptr);
    threads.shares = new Share[wanted];
    threads.workers = new Workers(wanted - 1);
    threads.wanted = wanted;
  }
  struct {
    const std::function<void(Index)>& task;
    std::span<Share> shares;
    std::fenv_t rounding{};  // The caller's, so that a result does not depend on who computes it.
    std::atomic<bool> failed = false;
    std::exception_ptr error = nullptr;
  } job{task, std::span(threads.shares, std::min<Index>(count, threads.workers->size() + 1))};
  const Index parts = std::ssize(job.shares);
  for (Index i = 0; i < parts; ++i) {
    Share& share = job.shares[i];
    share.begin = count * i / parts;
    share.end.store(count * (i + 1) / parts, std::memory_order_relaxed);
    share.left.store(count * (i + 1) / parts - share.begin, std::memory_order_relaxed);
  }
  std::fegetenv(&job.rounding);
  const auto work = [&job](int number) {
    if (number > 0) std::fesetenv(&job.rounding);
    try {
      for (std::size_t i = 0; i < job.shares.size(); ++i) {
        Share& share = job.shares[(number + i) % job.shares.size()];
        while (!job.failed && share.left > 0 && share.left-- > 0)
          job.task(i == 0 ? share.begin++ : --share.end);
      }
    } catch (...) {
      if (!job.failed.exchange(true)) job.error = std::current_exception();
    }
  };
  const bool wakes = length == Length::kLong ||
                     std::chrono::steady_clock::now() - threads.last_end < Workers::kSpin;
  threads.workers->run(static_cast<int>(parts) - 1, work, wakes);
  threads.last_end = std::chrono::steady_clock::now();
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace

int num_threads() {
  Threads& threads = ProcessState<Threads>::get();
  if (const int chosen = threads.chosen; chosen > 0) return chosen;
  if (threads.automatic == 0) {
    const std::lock_guard lock(threads.mutex);
    const std::optional<Index> asked = environment_number("PLICA_NUM_THREADS", 1, kMaxThreads);
    threads.automatic =
        asked ? static_cast<int>(*asked) : std::min(default_threads(cgroup_limits()), kMaxThreads);
  }
  return threads.automatic;
}

void set_num_threads(std::int64_t count) {
  if (count < 1 || count > kMaxThreads) {
    fail("set_num_threads: cannot use {} threads; use 1 to {}", count, kMaxThreads);
  }
  const int before = ProcessState<Threads>::get().chosen.exchange(static_cast<int>(count));
  if (before != count) forget_executables();  // The blocks of a product suit one count.
}

void parallel_for(Index count, const std::function<void(Index)>& task, Length length) {
  Threads& threads = ProcessState<Threads>::get();
  const int wanted = count > 1 ? num_threads() : 1;
  if (wanted == 1 || threads.busy || threads.busy.exchange(true)) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  try {
    run_on_workers(threads, wanted, count, task, length);
  } catch (...) {
    threads.busy = false;
    throw;
  }
  threads.busy = false;
}

}  // namespace plica
