#include "runtime/threads.h"

#include <plica/device.h>
#include <pthreadpool.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "base/fail.h"
#include "runtime/environment.h"
#include "runtime/process_state.h"

namespace plica {
namespace {

constexpr int kMaxThreads = 1024;

struct Threads {
  // The workers do not exist in a forked child, so their pool can only be abandoned. The child may
  // also be about to narrow its affinity.
  void forget_other_threads() {
    pool = nullptr;
    busy = false;
    automatic = 0;
  }

  std::mutex mutex;
  int chosen = 0;
  int automatic = 0;
  std::atomic<bool> busy = false;
  pthreadpool_t pool = nullptr;  // Belongs to the thread that set `busy`.
};

struct Job {
  const std::function<void(Index)>& task;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;
};

void run_task(void* context, std::size_t index) {
  Job& job = *static_cast<Job*>(context);
  try {
    if (!job.failed) job.task(static_cast<Index>(index));
  } catch (...) {
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
}

}  // namespace

int num_threads() {
  Threads& threads = ProcessState<Threads>::get();
  const std::lock_guard lock(threads.mutex);
  if (threads.chosen > 0) return threads.chosen;
  if (threads.automatic == 0) {
    threads.automatic = static_cast<int>(environment_number("PLICA_NUM_THREADS", 1, kMaxThreads)
                                             .value_or(std::min(usable_cores(), kMaxThreads)));
  }
  return threads.automatic;
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail("set_num_threads: cannot use {} threads; use 1 to {}", count, kMaxThreads);
  }
  Threads& threads = ProcessState<Threads>::get();
  const std::lock_guard lock(threads.mutex);
  threads.chosen = count;
}

void parallel_for(Index count, const std::function<void(Index)>& task) {
  Threads& threads = ProcessState<Threads>::get();
  const std::size_t wanted = count > 1 ? num_threads() : 1;
  if (wanted == 1 || threads.busy.exchange(true)) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  if (pthreadpool_get_threads_count(threads.pool) != wanted) {
    pthreadpool_destroy(threads.pool);
    threads.pool = pthreadpool_create(wanted);  // A null pool runs everything on this thread.
  }
  Job job{task};
  // Without the flag, workers spin for milliseconds on cores that the caller's program wants.
  pthreadpool_parallelize_1d(threads.pool, run_task, &job, count, PTHREADPOOL_FLAG_YIELD_WORKERS);
  threads.busy = false;
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace plica
