#include "runtime/threads.h"

#include <plica/device.h>
#include <pthreadpool.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/process_state.h"
#include "runtime/environment.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace plica {
namespace {

constexpr int kMaxThreads = 1024;

struct Threads {
  // The workers do not exist in a forked child, so their pool can only be abandoned. The child may
  // also be about to narrow its affinity.
  void forget_other_threads() {
    pool = nullptr;
    pool_size = 0;
    busy = false;
    automatic = 0;
  }

  std::mutex mutex;
  int chosen = 0;
  int automatic = 0;
  std::atomic<bool> busy = false;
  // These belong to the thread that set `busy`.
  pthreadpool_t pool = nullptr;
  std::size_t pool_size = 0;  // What was asked for, which the pool may not have reached.
};

struct Job {
  const std::function<void(Index)>& task;
  std::fenv_t rounding{};  // The caller's, so that a result does not depend on who computes it.
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;
};

// ThreadSanitizer cannot see how pthreadpool orders the caller and its workers.
#ifdef __SANITIZE_THREAD__
void hand_over(void* token) { __tsan_release(token); }
void take_over(void* token) { __tsan_acquire(token); }
#else
void hand_over(void* /*token*/) {}
void take_over(void* /*token*/) {}
#endif

void run_task(void* context, std::size_t index) {
  Job& job = *static_cast<Job*>(context);
  take_over(&job.rounding);
  std::fesetenv(&job.rounding);
  try {
    if (!job.failed) job.task(static_cast<Index>(index));
  } catch (...) {
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
  hand_over(&job.error);
}

// How many of `wanted` threads can run at once. If the system sets a limit, half of that is left to
// the rest of the program.
std::size_t startable_threads(std::size_t wanted) {
  std::vector<std::jthread> started;
  std::mutex gate;
  try {
    const std::lock_guard closed(gate);
    while (started.size() + 1 < wanted)
      started.emplace_back([&] { const std::lock_guard passed(gate); });
  } catch (const std::exception&) {
    wanted = started.size() / 2 + 1;
  }
  started.clear();
  return wanted;
}

// pthreadpool waits for ever for a worker that failed to start, and workers inherit the affinity of
// the thread that starts them. So a new thread with the process's affinity tries first. A null pool
// runs everything on the caller.
pthreadpool_t create_pool(std::size_t wanted) {
  pthreadpool_t pool = nullptr;
  try {
    std::thread([&] {
      use_all_usable_cores();
      pool = pthreadpool_create(startable_threads(wanted));
    }).join();
  } catch (const std::exception&) {
    return nullptr;
  }
  return pool;
}

}  // namespace

int num_threads() {
  Threads& threads = ProcessState<Threads>::get();
  const std::lock_guard lock(threads.mutex);
  if (threads.chosen > 0) return threads.chosen;
  if (threads.automatic == 0) {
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
  Threads& threads = ProcessState<Threads>::get();
  const std::lock_guard lock(threads.mutex);
  threads.chosen = static_cast<int>(count);
}

void parallel_for(Index count, const std::function<void(Index)>& task) {
  Threads& threads = ProcessState<Threads>::get();
  const std::size_t wanted = count > 1 ? num_threads() : 1;
  if (wanted == 1 || threads.busy.exchange(true)) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  if (std::exchange(threads.pool_size, wanted) != wanted) {
    pthreadpool_destroy(threads.pool);
    threads.pool = create_pool(wanted);
  }
  Job job{task};
  std::fegetenv(&job.rounding);
  hand_over(&job.rounding);
  // Without the flag, workers spin for milliseconds on cores that the caller's program wants.
  pthreadpool_parallelize_1d(threads.pool, run_task, &job, count, PTHREADPOOL_FLAG_YIELD_WORKERS);
  take_over(&job.error);
  threads.busy = false;
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace plica
