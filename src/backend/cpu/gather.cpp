#include "backend/cpu/gather.h"

#include <algorithm>
#include <array>

#include "backend/cpu/plain_copy.h"
#include "backend/cpu/run_move.h"
#include "base/shapes.h"
#include "plan/follow.h"

namespace plica::cpu {
namespace {

// Runs that are cast pass through registers of this many elements.
constexpr Index kBatch = 256;
constexpr Index kRegisterBytes = kBatch * itemsize(complex128);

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
      const plan::Program program = plan::program_for({0, from.itemsize}, conversions);
      run_steps(program, read.count, {registers_.data()}, registers_.data(), kRegisterBytes,
                nullptr);
      from = {&registers_[program.steps.back().result * kRegisterBytes], to.itemsize, to.itemsize};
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

}  // namespace

void run_gather(const plan::Gather& gather, Range elements, std::span<const Buffer> slots) {
  const Box& box = gather.box;
  Gatherer gatherer(gather.expression, slots);
  for (Index done = elements.begin; done < elements.end;) {
    const Indices index = unflatten(done, box.sizes);
    const Index count = std::min(box.sizes.back() - index.back(), elements.end - done);
    done += gatherer.copy(gather.written_from(index, count), gather.read_from(index, count));
  }
}

}  // namespace plica::cpu
