// Divides each pass into tasks for the threads.
#include "backend/cpu/cpu_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

#include "backend/cpu/gather.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/tiled_region.h"
#include "base/checked.h"
#include "base/text.h"
#include "runtime/environment.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"

namespace plica::cpu {
namespace {

// Enough tasks that a slow thread's share can be stolen, and few enough that each streams for long.
constexpr Index kTasksPerThread = 16;
// A gathered element takes about as long as copying this many bytes.
constexpr Index kGatherCost = 64;

Buffer scratch_of(Index bytes) { return bytes > 0 ? allocate_host(bytes) : Buffer(); }

// Lends scratch memory to tasks, so that there is no more of it than there are threads at work.
class ScratchStack {
 public:
  explicit ScratchStack(Index bytes) : bytes_(bytes) {}

  Buffer take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return scratch_of(bytes_);
    Buffer scratch = std::move(idle_.back());
    idle_.pop_back();
    return scratch;
  }

  void give_back(Buffer scratch) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(scratch));
  }

 private:
  Index bytes_;
  std::mutex mutex_;
  std::vector<Buffer> idle_;
};

// The work of a pass is a line of equal units: bytes of tiles, or elements of a gather.
class CpuPass {
 public:
  CpuPass(const plan::Pass& pass, const Tuning& tuning)
      : pass_(pass), streaming_(!pass.gather && pass.bytes() >= tuning.streaming_from) {
    regions_.reserve(pass.regions.size());
    for (const plan::Region& region : pass.regions) {
      const TiledRegion& tiled = regions_.emplace_back(region, streaming_, tuning);
      starts_.push_back(work_);
      work_ = checked_add("copy", work_, checked_mul("copy", tiled.tiles(), tiled.tile_bytes()));
      scratch_bytes_ = std::max(scratch_bytes_, tiled.scratch_bytes());
    }
    if (pass.gather) work_ = pass.size;
    const Index per_task =
        std::max<Index>(tuning.threads_from / (pass.gather ? kGatherCost : 1), 2);
    most_tasks_ = work_ < per_task ? 1 : work_ / (per_task / 2);
  }

  void run(std::span<const Buffer> slots) const {
    if (most_tasks_ == 1) return run_share({0, work_}, slots, scratch_of(scratch_bytes_));
    const Index tasks = std::min(most_tasks_, kTasksPerThread * num_threads());
    const Index share = ceil_div(work_, tasks);
    ScratchStack stack(scratch_bytes_);
    parallel_for(ceil_div(work_, share), [&](Index task) {
      Buffer scratch = stack.take();
      run_share({task * share, std::min((task + 1) * share, work_)}, slots, scratch);
      stack.give_back(std::move(scratch));
    });
  }

  std::string describe() const {
    const Index threads = std::min<Index>(most_tasks_, num_threads());
    return fmt::format("on {} with {}{}", counted(threads, "thread", "threads"), instruction_set(),
                       streaming_ ? " and streaming stores" : "");
  }

  const TiledRegion& region(std::size_t index) const { return regions_[index]; }

 private:
  // A tile belongs to the share in which it starts.
  void run_share(Range share, std::span<const Buffer> slots, const Buffer& scratch) const {
    if (pass_.gather) return run_gather(*pass_.gather, share, slots);
    std::size_t r = std::ranges::upper_bound(starts_, share.begin) - starts_.begin() - 1;
    for (; r < regions_.size() && starts_[r] < share.end; ++r) {
      const TiledRegion& region = regions_[r];
      const auto tile_at = [&](Index work) {
        return std::clamp<Index>(ceil_div(work - starts_[r], region.tile_bytes()), 0,
                                 region.tiles());
      };
      const Range tiles{tile_at(share.begin), tile_at(share.end)};
      if (tiles.size() > 0) region.run(tiles, slots, slots[pass_.output].host(), scratch.host());
    }
    if (streaming_) finish_streaming();
  }

  const plan::Pass& pass_;
  bool streaming_;
  std::vector<TiledRegion> regions_;
  std::vector<Index> starts_;
  Index work_ = 0;
  Index most_tasks_ = 1;
  Index scratch_bytes_ = 0;
};

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(plan::Plan planned) : Executable(std::move(planned)) {
    for (const plan::Pass& pass : plan().passes) passes_.emplace_back(pass, tuning());
  }

  void run_pass(std::size_t pass, std::span<const Buffer> slots) const override {
    passes_[pass].run(slots);
  }

  std::string on_pass(std::size_t pass) const override { return passes_[pass].describe(); }
  std::string on_region(std::size_t pass, std::size_t region) const override {
    return passes_[pass].region(region).describe();
  }
  std::string on_part(std::size_t pass, std::size_t region, std::size_t part) const override {
    return passes_[pass].region(region).describe_part(part);
  }

 private:
  std::vector<CpuPass> passes_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : Backend({"cpu", "cpu", "host", physical_memory(), physical_memory()}) {}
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

Backend& backend() { return *kBackend; }

}  // namespace plica::cpu
