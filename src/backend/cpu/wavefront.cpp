#include "backend/cpu/wavefront.h"

#include <plica/device.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "runtime/host_memory.h"
#include "runtime/interrupts.h"
#include "runtime/threads.h"

namespace plica::cpu {
namespace {

// More take long to sort out, and gain little: a task of a huge pass still fits the last-level
// cache.
constexpr Index kMostTasksOfPass = 1024;
// A pass that cannot say what it touches, or only copies, is best left in long stretches.
constexpr Index kTasksOfLonePass = 64;
constexpr std::size_t kMostPasses = 256;
constexpr int kSpinsBeforeSleep = 4096;

// The bytes that it goes through, if it computes on boxes.
Index bytes_computed(const plan::Pass& pass) {
  if (const auto* const reduction = std::get_if<plan::Reduction>(&pass.work))
    return reduction->box.distinct(plan::kFirstRead) * reduction->program.reads[0].itemsize;
  const auto* const regions = std::get_if<plan::Regions>(&pass.work);
  const auto computes = [](const plan::Region& region) {
    return !region.parts[0].program.steps.empty();
  };
  return regions != nullptr && std::ranges::any_of(*regions, computes) ? pass.bytes() : 0;
}

// The tasks that may run, as bits. A thread takes the first in its own part of the passes, and
// otherwise the last of all, which is the furthest from where another works.
class Board {
 public:
  explicit Board(std::span<const Task> tasks)
      : tasks_(tasks),
        waits_(tasks.size()),
        ready_(ceil_div(std::ssize(tasks), 64)),
        left_(std::ssize(tasks)) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      waits_[i].store(tasks[i].waits_for, std::memory_order_relaxed);
      if (tasks[i].waits_for == 0) offer(i);
    }
  }

  bool is_done() const { return left_ == 0; }

  std::optional<Index> take(Range own) {
    for (Index word = own.begin / 64; word * 64 < own.end; ++word) {
      const std::uint64_t mask = ~std::uint64_t{0} << std::max<Index>(own.begin - word * 64, 0);
      while (const std::uint64_t bits = ready_[word] & mask) {
        const Index task = word * 64 + std::countr_zero(bits);
        if (task >= own.end) break;
        if (claim(task)) return task;
      }
    }
    for (Index word = std::ssize(ready_); word-- > 0;) {
      while (const std::uint64_t bits = ready_[word]) {
        const Index task = word * 64 + 63 - std::countl_zero(bits);
        if (claim(task)) return task;
      }
    }
    return std::nullopt;
  }

  void finish(Index task) {
    for (const int follower : tasks_[task].followers) {
      if (--waits_[follower] == 0) offer(follower);
    }
    --left_;
  }

 private:
  static std::uint64_t bit_of(std::size_t task) { return std::uint64_t{1} << task % 64; }
  void offer(std::size_t task) { ready_[task / 64] |= bit_of(task); }
  bool claim(std::size_t task) {
    return (ready_[task / 64].fetch_and(~bit_of(task)) & bit_of(task)) != 0;
  }

  std::span<const Task> tasks_;
  std::vector<std::atomic<int>> waits_;
  std::vector<std::atomic<std::uint64_t>> ready_;
  std::atomic<Index> left_;
};

}  // namespace

bool Wavefront::suits(const plan::Plan& plan, const plan::Buffers& buffers) {
  const auto is_large = [](const plan::Pass& pass) {
    return bytes_computed(pass) >= tuning().waking_from;
  };
  return plan.passes.size() <= kMostPasses && std::ranges::count_if(plan.passes, is_large) > 1 &&
         buffers.bytes - buffers.least_bytes <= buffers.least_bytes / 2;
}

Wavefront::Wavefront(std::span<const std::unique_ptr<Job>> jobs, plan::Buffers buffers)
    : jobs_(jobs), buffers_(std::move(buffers)) {
  std::vector<Index> counts;
  for (const std::unique_ptr<Job>& job : jobs) {
    const auto by_cost = static_cast<Index>(
        std::min<double>(job->cost / static_cast<double>(tuning().waking_from), kTasksOfLonePass));
    const Index by_bytes =
        std::min(bytes_computed(job->pass) / tuning().smallest_tile, kMostTasksOfPass);
    const auto by_time = static_cast<Index>(4 * job->cost / kBytesBetweenPauses);
    counts.push_back(std::clamp<Index>(
        std::max({by_bytes, by_bytes >= kTasksOfLonePass / 4 ? 1 : by_cost, by_time}), 1,
        job->units));
    scratch_bytes_ = std::max(scratch_bytes_, job->scratch_bytes);
  }
  tasks_ = tasks_for(jobs, counts, buffers_.homes);
}

void Wavefront::run(std::span<Buffer> slots) const {
  for (const std::unique_ptr<Job>& job : jobs_) {
    const int output = job->pass.output;
    Buffer& home = slots[buffers_.homes[output]];
    if (!home.is_placed()) home = allocate_host(job->pass.bytes());
    slots[output] = home;
  }
  Board board(tasks_);
  const Index threads = std::min<Index>(num_threads(), tasks());
  std::atomic<bool> stops = false;
  const auto work = [&](Index thread) {
    const Range own{tasks() * thread / threads, tasks() * (thread + 1) / threads};
    const Buffer scratch = scratch_bytes_ > 0 ? allocate_host(scratch_bytes_) : Buffer();
    double done = 0;
    for (int idle = 0; !board.is_done() && !stops;) {
      const std::optional<Index> number = board.take(own);
      if (!number) {
        ++idle < kSpinsBeforeSleep ? std::this_thread::yield()
                                   : std::this_thread::sleep_for(std::chrono::microseconds(50));
        continue;
      }
      idle = 0;
      if (const Task& task = tasks_[*number]; task.job != nullptr) {
        Flow flow;
        task.job->run(task.share, slots, scratch.host(), flow);
        if (task.job->streams) finish_streaming();
        done += task.job->cost * static_cast<double>(task.share.size()) /
                static_cast<double>(task.job->units);
      }
      board.finish(*number);
      if (done > kBytesBetweenPauses) stops = true;
    }
  };
  double cost = 0;
  for (const std::unique_ptr<Job>& job : jobs_) cost += job->cost;
  while (!board.is_done()) {
    pause_before(cost);
    stops = false;
    parallel_for(threads, [&](Index thread) {
      try {
        work(thread);
      } catch (...) {
        stops = true;
        throw;
      }
    });
  }
}

}  // namespace plica::cpu
