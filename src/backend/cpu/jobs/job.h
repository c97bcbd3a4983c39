// A pass, prepared for the CPU.
#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "backend/cpu/jobs/access.h"
#include "backend/cpu/kernels.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

// Its work is a line of equal units, of which any range can run by itself. It refers to its pass.
class Job {
 public:
  explicit Job(const plan::Pass& planned) : pass(planned) {}
  virtual ~Job() = default;

  // `scratch` is this thread's own, and starts on a cache line. A job that computes reports its
  // progress to `flow`.
  virtual void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
                   Flow& flow) const = 0;

  // Adds what a share touches. If it returns false, any share may touch all of the pass's slots.
  virtual bool find_accesses(Range /*share*/, std::vector<Access>& /*accesses*/) const {
    return false;
  }

  virtual std::string describe_call() const { return {}; }
  virtual std::string describe_region(std::size_t /*region*/) const { return {}; }
  virtual std::string describe_part(std::size_t /*region*/, std::size_t /*part*/) const {
    return {};
  }
  // The job of `wanted`, if that is this pass or one within it.
  virtual const Job* find(const plan::Pass& wanted) const {
    return &wanted == &pass ? this : nullptr;
  }

  const plan::Pass& pass;
  Index units = 0;
  Index pieces = std::numeric_limits<Index>::max();  // More shares would leave some empty.
  double cost = 0;  // Of all units: the bytes that a copy would move in the time.
  Index scratch_bytes = 0;
  bool streams = false;
};

std::unique_ptr<Job> job_for(const plan::Regions& regions, const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const plan::Gather& gather, const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const plan::Reduction& reduction, const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const plan::Call& call, const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const plan::Bands& bands, const plan::Pass& pass, bool large);

// `large` says that the output does not fit the cache. A pass within a band cannot tell that from
// its own size.
inline std::unique_ptr<Job> make_job(const plan::Pass& pass, bool large) {
  return std::visit([&](const auto& work) { return job_for(work, pass, large); }, pass.work);
}

// The cost of running a program on so many elements.
inline double cost_of(const plan::Program& program, Index elements) {
  return static_cast<double>(elements) * program.widest() * (1 + program.cost() / 8.0);
}

}  // namespace plica::cpu
