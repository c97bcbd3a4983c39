// A unit is an element.
#include <algorithm>
#include <array>

#include "backend/cpu/job.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/plain_copy.h"
#include "base/shapes.h"
#include "plan/follow.h"

namespace plica::cpu {
namespace {

// Runs that are cast pass through registers of this many elements.
constexpr Index kBatch = 256;
constexpr Index kRegisterBytes = kBatch * itemsize(complex128);

// A gathered element takes about as long as copying this many bytes.
constexpr double kGatherCost = 64;

// Strided memory.
struct Place {
  std::byte* first;
  Index stride;
  int itemsize;
};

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
    const Place to = place_of(written);
    Place from = place_of(read);
    if (!conversions.empty()) {
      read.count = std::min(read.count, kBatch);
      move(from, {registers_.data(), from.itemsize, from.itemsize}, read.count);
      std::byte* values = registers_.data();
      std::byte* spare = values + kRegisterBytes;
      const plan::Program program = plan::program_for({0, from.itemsize}, conversions);
      for (const plan::Step& step : program.steps) {
        cast_kernel(step.from, step.to)(values, nullptr, nullptr, spare, read.count);
        std::swap(values, spare);
      }
      from = {values, to.itemsize, to.itemsize};
    }
    move(from, to, read.count);
    return read.count;
  }

 private:
  Place place_of(const plan::Line& line) const {
    const plan::Node& node = expression_.nodes[line.node];
    return {slots_[std::get<plan::Memory>(node.op).slot].host() + line.start * node.itemsize,
            line.count > 1 ? line.step * node.itemsize : 0, node.itemsize};
  }

  static void move(const Place& from, const Place& to, Index count) {
    copy_line(from.first, from.stride, to.first, to.stride, count, to.itemsize);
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
  }

 private:
  const plan::Gather& gather_;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Gather& gather, const plan::Pass& pass, bool /*large*/) {
  return std::make_unique<GatherJob>(gather, pass);
}

}  // namespace plica::cpu
