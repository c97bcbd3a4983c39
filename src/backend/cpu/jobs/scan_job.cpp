// A unit is some lines.
#include <algorithm>
#include <cstdlib>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/reduce/scan_kernels.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Lines that lie side by side are cut no narrower than this, and into this many units if they can.
constexpr Index kNarrowestBytes = 512;
constexpr Index kWantedUnits = 4;

class ScanJob final : public Job {
 public:
  ScanJob(const ScanPrimitive& scan, const Box& box, const plan::Pass& planned)
      : Job(planned), kernel_(scan_kernel(scan.operation, scan.type)), chunks_(prepare(box)) {
    units = chunks_.count();
    cost = 2 * static_cast<double>(box.volume()) * pass.itemsize;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* /*scratch*/,
           Flow& /*flow*/) const override {
    Chunks::Cursor now = chunks_.at(share.begin);
    Lines lines = lines_;
    for (Index left = share.size(); left > 0; --left, chunks_.advance(now)) {
      lines.count = product(chunks_.shapes()[now.shape]);
      kernel_(lines, slots[pass.inputs[0]].host() + now.offsets[1],
              pass.inputs.size() > 1 ? slots[pass.inputs[1]].host() + now.offsets[2] : nullptr,
              slots[pass.output].host() + now.offsets[0]);
    }
  }

 private:
  Chunks prepare(Box box) {
    const Index length = box.sizes.back();
    const Index from_step = box.maps[1].strides.back();
    const Index to_step = box.maps[0].strides.back();
    box.erase(box.sizes.size() - 1);
    box.fuse_to_rows();
    lines_ = {1,
              length,
              {box.maps[1].strides.back(), from_step},
              {box.maps[0].strides.back(), to_step},
              box.maps.back().strides.back()};
    Shape chunk(box.sizes.size(), 1);
    const Index size = pass.itemsize;
    Index lines = round_up(ceil_div(tuning().longest_run, length * size), 4);
    if (lines_.to.line == size && length > 1 && std::abs(lines_.from.line) < std::abs(from_step)) {
      lines = std::clamp(round_up(box.volume() * size / kWantedUnits, kCacheLine), kNarrowestBytes,
                         Lines::kAdjacentBytes) /
              size;
    }
    chunk.back() = std::min(box.sizes.back(), lines);
    return {box, chunk};
  }

  ScanKernel kernel_;
  Lines lines_{};
  Chunks chunks_;
};

}  // namespace

std::unique_ptr<Job> job_for(const ScanPrimitive& scan, const plan::Call& call,
                             const plan::Pass& pass, bool /*large*/) {
  return std::make_unique<ScanJob>(scan, call.box, pass);
}

}  // namespace plica::cpu
