// A unit is a band. One thread runs all its passes.
#include <algorithm>
#include <utility>

#include "backend/cpu/jobs/job.h"

namespace plica::cpu {
namespace {

class BandsJob final : public Job {
 public:
  BandsJob(const plan::Bands& bands, const plan::Pass& planned, bool large)
      : Job(planned),
        bands_(bands),
        jobs_(prepare(bands.passes, large)),
        last_(prepare(bands.last, large)) {
    units = bands.count;
    for (const auto& job : jobs_) cost += job->cost * static_cast<double>(units);
    streams = jobs_.back()->streams;
    for (const plan::Pass& each : bands.passes) add_fetches(each);
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    std::vector<Buffer> own(bands_.slots.size());
    for (Index band = share.begin; band < share.end; ++band) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto [slot, advance, place] = bands_.slots[i];
        own[i].base = place < 0 ? slots[slot].host() + band * advance : scratch + place;
      }
      flow = {};
      for (std::size_t i = 0; i < fetches_.size() && band + 1 < std::min(share.end, units - 1);
           ++i) {
        const Ahead& ahead = fetches_[i];
        (i == 0 ? flow.ahead : flow.second) = {
            own[ahead.slot].host() + bands_.slots[ahead.slot].advance + ahead.offset, ahead.lines,
            progress_};
      }
      for (const auto& job : band + 1 == units && !last_.empty() ? last_ : jobs_) {
        job->run({0, job->units}, own, scratch + bands_.scratch_bytes, flow);
      }
    }
  }

  const Job* find(const plan::Pass& wanted) const override {
    const auto found =
        std::ranges::find_if(jobs_, [&](const auto& job) { return job->find(wanted); });
    return found != jobs_.end() ? found->get() : Job::find(wanted);
  }

 private:
  using Jobs = std::vector<std::unique_ptr<Job>>;

  // A read of the next band, which is fetched while this one is worked on.
  struct Ahead {
    int slot;
    Index offset;
    std::vector<Index> lines;
  };

  void add_fetches(const plan::Pass& each) {
    const auto* const reduction = std::get_if<plan::Reduction>(&each.work);
    const plan::Part* const part =
        reduction != nullptr ? nullptr : std::get<plan::Regions>(each.work)[0].parts.data();
    const Box& box = reduction != nullptr ? reduction->box : part->box;
    const plan::Program& program = reduction != nullptr ? reduction->program : part->program;
    progress_ += box.volume() * program.cost();
    const auto is_near = [&](std::size_t read) {
      const plan::Bands::Slot& slot = bands_.slots[program.reads[read].slot];
      return slot.scratch >= 0 || slot.advance == 0 ||
             std::ranges::any_of(fetches_, [&](const Ahead& known) {
               return bands_.slots[known.slot].slot == slot.slot;
             });
    };
    for (Fetch& fetch : fetches_for(box, program, is_near)) {
      if (fetches_.size() == 2) return;
      fetches_.push_back({program.reads[fetch.read].slot,
                          box.maps[plan::kFirstRead + fetch.read].offset, std::move(fetch.lines)});
    }
  }

  // Only the last pass writes to memory that is not in the cache.
  Jobs prepare(const std::vector<plan::Pass>& passes, bool large) {
    Jobs jobs;
    for (const plan::Pass& each : passes) {
      jobs.push_back(make_job(each, large && &each == &passes.back()));
      scratch_bytes = std::max(scratch_bytes, bands_.scratch_bytes + jobs.back()->scratch_bytes);
    }
    return jobs;
  }

  const plan::Bands& bands_;
  Jobs jobs_;
  Jobs last_;
  std::vector<Ahead> fetches_;
  Index progress_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Bands& bands, const plan::Pass& pass, bool large) {
  return std::make_unique<BandsJob>(bands, pass, large);
}

}  // namespace plica::cpu
