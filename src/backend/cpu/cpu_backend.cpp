// Divides each pass into tasks for the threads.
#include "backend/cpu/cpu_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "backend/cpu/jobs/job.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/tuning.h"
#include "backend/cpu/wavefront.h"
#include "base/checked.h"
#include "base/text.h"
#include "runtime/environment.h"
#include "runtime/host_memory.h"
#include "runtime/interrupts.h"
#include "runtime/threads.h"

namespace plica::cpu {
namespace {

// Enough tasks that a slow thread's share can be stolen, and few enough that each streams for long.
constexpr Index kTasksPerThread = 16;

Buffer scratch_of(Index bytes) { return bytes > 0 ? allocate_host(bytes) : Buffer(); }

bool is_brief(const Job& job) { return job.cost < static_cast<double>(tuning().waking_from); }

// Brief work lies in the threads' own caches. In the last-level one, the hardware follows a few
// streams of element-wise work by itself.
int fewest_fetched(const Job& job) {
  if (is_brief(job)) return std::numeric_limits<int>::max();
  return !job.streams && std::holds_alternative<plan::Regions>(job.pass.work) ? 4 : 1;
}

Index most_tasks(const Job& job) {
  const double shares = job.cost / static_cast<double>(std::max<Index>(tuning().threads_from, 2));
  if (shares < 1) return 1;
  return std::min({job.units, job.pieces, static_cast<Index>(std::min(2 * shares, 1e9))});
}

void run_job(const Job& job, std::span<const Buffer> slots) {
  std::atomic<bool> is_decided = false;
  const auto run_share = [&](Range share) {
    Flow flow;
    flow.fewest_fetched = fewest_fetched(job);
    flow.is_decided = &is_decided;
    job.run(share, slots, scratch_of(job.scratch_bytes).host(), flow);
    if (job.streams) finish_streaming();
  };
  const Index most = most_tasks(job);
  if (most == 1) {
    pause_before(job.cost);
    return run_share({0, job.units});
  }
  const Index threads = num_threads();
  const double rounds = std::ceil(job.cost / (kBytesBetweenPauses * static_cast<double>(threads)));
  const Index round =
      round_up(static_cast<Index>(std::ceil(static_cast<double>(job.units) / rounds)), threads);
  const auto each = static_cast<Index>(
      std::clamp<double>(job.cost / static_cast<double>(tuning().waking_from), 1, kTasksPerThread));
  for (Index first = 0; first < job.units; first += round) {
    pause_before(job.cost / rounds);
    const Index count = std::min(round, job.units - first);
    const Index share = ceil_div(count, std::min(most, each * threads));
    const auto task = [&](Index i) {
      run_share({first + i * share, first + std::min((i + 1) * share, count)});
    };
    parallel_for(ceil_div(count, share), std::cref(task),
                 is_brief(job) ? Length::kBrief : Length::kLong);
  }
}

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(plan::Plan planned) : Executable(std::move(planned)) {
    const std::vector<plan::Pass>& passes = plan().passes;
    plan::Buffers buffers = passes.size() > 1 ? plan::share_buffers(plan()) : plan::Buffers();
    const bool is_wavefront = passes.size() > 1 && Wavefront::suits(plan(), buffers);
    // What a wavefront has just used, or is about to, is in the cache.
    const auto is_cached = [&](int slot) {
      return is_wavefront && (buffers.homes[slot] != slot ||
                              std::ranges::any_of(passes, [&](const plan::Pass& other) {
                                return std::ranges::count(other.inputs, slot) > 0;
                              }));
    };
    for (const plan::Pass& pass : passes) {
      jobs_.push_back(
          make_job(pass, pass.bytes() >= tuning().streaming_from && !is_cached(pass.output)));
    }
    if (is_wavefront) wavefront_.emplace(jobs_, std::move(buffers));
  }

  bool run_together(std::span<Buffer> slots) const override {
    if (wavefront_) wavefront_->run(slots);
    return wavefront_.has_value();
  }

  std::string on_plan() const override {
    return wavefront_ ? fmt::format(", as a wavefront of {} tasks", wavefront_->tasks()) : "";
  }

  void run_pass(std::size_t pass, std::span<const Buffer> slots) const override {
    run_job(*jobs_[pass], slots);
  }

  std::string on_pass(const plan::Pass& pass) const override {
    const Job& job = job_of(pass);
    const Index threads = std::min<Index>(most_tasks(job), num_threads());
    const bool in_band =
        std::ranges::none_of(jobs_, [&](const auto& each) { return each.get() == &job; });
    if (in_band) return "in the band's thread";
    return fmt::format("on {} with {}{}", counted(threads, "thread", "threads"), instruction_set(),
                       job.streams ? " and streaming stores" : "");
  }
  std::string on_call(const plan::Pass& pass) const override {
    return job_of(pass).describe_call();
  }
  std::string on_region(const plan::Pass& pass, std::size_t region) const override {
    return job_of(pass).describe_region(region);
  }
  std::string on_part(const plan::Pass& pass, std::size_t region, std::size_t part) const override {
    return job_of(pass).describe_part(region, part);
  }

 private:
  const Job& job_of(const plan::Pass& pass) const {
    return *(*std::ranges::find_if(jobs_, [&](const auto& job) {
              return job->find(pass);
            }))->find(pass);
  }

  std::vector<std::unique_ptr<Job>> jobs_;
  std::optional<Wavefront> wavefront_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : Backend({"cpu", "cpu", "host", physical_memory(), physical_memory()}) {}
  plan::Limits limits() const override { return tuning().limits; }
  Buffer allocate(Index bytes) override { return allocate_host(bytes); }
  void upload(const std::byte* from, const Buffer& to, Index bytes) override {
    std::memcpy(to.host(), from, bytes);
  }
  void download(const Buffer& from, std::byte* to, Index bytes) override {
    std::memcpy(to, from.host(), bytes);
  }
  std::unique_ptr<Executable> compile(plan::Plan plan) override {
    return std::make_unique<CpuExecutable>(std::move(plan));
  }
  void synchronize() override {}
  void empty_pool() override { host_pool().empty(); }
};

Backend* const kBackend = new CpuBackend();  // Never destroyed, so that tensors can outlive main.

}  // namespace

std::unique_ptr<Job> job_for(const plan::Call& call, const plan::Pass& pass, bool large) {
  return visit_primitive(*call.primitive, [&](const auto& primitive) {
    return job_for(primitive, call, pass, large);
  });
}

Backend& backend() { return *kBackend; }

}  // namespace plica::cpu
