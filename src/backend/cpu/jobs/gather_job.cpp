// A unit is an element.
#include <algorithm>
#include <array>

#include "backend/cpu/jobs/job.h"
#include "backend/cpu/jobs/line_reader.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/move/plain_copy.h"
#include "base/shapes.h"
#include "plan/follow.h"

namespace plica::cpu {
namespace {

// Runs that are cast pass through registers of this many elements.
constexpr Index kBatch = 256;
constexpr Index kRegisterBytes = kBatch * itemsize(complex128);

// A gathered element takes about as long as copying this many bytes.
constexpr double kGatherCost = 64;

class Gatherer {
 public:
  Gatherer(const plan::Expression& expression, std::span<const Buffer> slots)
      : expression_(expression), slots_(slots) {}

  // Copies as much of the two lines as stays affine, and returns how much that is.
  Index copy(plan::Line written, plan::Line read) {
    plan::Conversions conversions;
    written = plan::follow(expression_, written, conversions);
    read.count = written.count;
    read = plan::follow(expression_, read, conversions);
    const int from_size = expression_.nodes[read.node].itemsize;
    const int to_size = expression_.nodes[written.node].itemsize;
    std::byte* const to = slot_of(written).host() + written.start * to_size;
    const Index to_stride = written.count > 1 ? written.step * to_size : 0;
    const auto fetch = [&](std::byte* into, Index stride) {
      reader.copy(slot_of(read), read.start * from_size, read.count > 1 ? read.step * from_size : 0,
                  into, stride, read.count, from_size);
    };
    if (conversions.empty()) {
      fetch(to, to_stride);
      return read.count;
    }
    read.count = std::min(read.count, kBatch);
    std::byte* values = registers_.data();
    std::byte* spare = values + kRegisterBytes;
    fetch(values, from_size);
    const plan::Program program = plan::program_for({0, from_size}, conversions);
    for (const plan::Step& step : program.steps) {
      cast_kernel(step.from, step.to)(values, nullptr, nullptr, spare, read.count);
      std::swap(values, spare);
    }
    copy_line(values, to_size, to, to_stride, read.count, to_size);
    return read.count;
  }

  LineReader reader;

 private:
  const Buffer& slot_of(const plan::Line& line) const {
    return slots_[std::get<plan::Memory>(expression_.nodes[line.node].op).slot];
  }

  const plan::Expression& expression_;
  std::span<const Buffer> slots_;
  std::array<std::byte, 2 * kRegisterBytes> registers_{};
};

class GatherJob final : public Job {
 public:
  GatherJob(const plan::Gather& gather, const plan::Pass& planned) : Job(planned), gather_(gather) {
    units = pass.size;
    cost = kGatherCost * static_cast<double>(units);
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* /*scratch*/,
           Flow& /*flow*/) const override {
    const Box& box = gather_.box;
    Gatherer gatherer(gather_.expression, slots);
    for (Index done = share.begin; done < share.end;) {
      const Indices index = unflatten(done, box.sizes);
      const Index count = std::min(box.sizes.back() - index.back(), share.end - done);
      done += gatherer.copy(gather_.written_from(index, count), gather_.read_from(index, count));
    }
    gatherer.reader.finish();
  }

 private:
  const plan::Gather& gather_;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Gather& gather, const plan::Pass& pass, bool /*large*/) {
  return std::make_unique<GatherJob>(gather, pass);
}

}  // namespace plica::cpu
