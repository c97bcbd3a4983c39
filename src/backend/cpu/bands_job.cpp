// A unit is a band. One thread runs all its passes.
#include <algorithm>

#include "backend/cpu/job.h"

namespace plica::cpu {
namespace {

class BandsJob final : public Job {
 public:
  BandsJob(const plan::Bands& bands, const plan::Pass& planned, bool large)
      : Job(planned), bands_(bands), jobs_(prepare(bands.passes, large)), last_(prepare(bands.last, large)) {
    units = bands.count;
    for (const auto& job : jobs_) cost += job->cost * static_cast<double>(units);
    streams = jobs_.back()->streams;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch) const override {
    std::vector<Buffer> own(bands_.slots.size());
    for (Index band = share.begin; band < share.end; ++band) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto [slot, advance, place] = bands_.slots[i];
        own[i].base = place < 0 ? slots[slot].host() + band * advance : scratch + place;
      }
      for (const auto& job : band + 1 == units && !last_.empty() ? last_ : jobs_) {
        job->run({0, job->units}, own, scratch + bands_.scratch_bytes);
      }
    }
  }

  const Job* find(const plan::Pass& wanted) const override {
    const auto found = std::ranges::find_if(jobs_, [&](const auto& job) { return job->find(wanted); });
    return found != jobs_.end() ? found->get() : Job::find(wanted);
  }

 private:
  using Jobs = std::vector<std::unique_ptr<Job>>;

  // Only the first pass reads from afar, and only the last writes there.
  Jobs prepare(const std::vector<plan::Pass>& passes, bool large) {
    Jobs jobs;
    for (const plan::Pass& each : passes) {
      const bool reaches_out = std::holds_alternative<plan::Fold>(each.work) ? jobs.empty() : large && &each == &passes.back();
      jobs.push_back(make_job(each, reaches_out));
      scratch_bytes = std::max(scratch_bytes, bands_.scratch_bytes + jobs.back()->scratch_bytes);
    }
    return jobs;
  }

  const plan::Bands& bands_;
  Jobs jobs_;
  Jobs last_;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Bands& bands, const plan::Pass& pass, bool large) {
  return std::make_unique<BandsJob>(bands, pass, large);
}

}  // namespace plica::cpu
