// A unit is a few lines, which advance together so that none waits for its own last result.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/jobs/primitives.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Lines that lie side by side fill cache lines together. Others each stream on their own.
constexpr Index kAdjacentLines = 256;
constexpr Index kSeparateLines = 4;

// In bytes.
struct Lines {
  Index count;
  Index length;
  Index from_line;
  Index from_step;
  Index to_line;
  Index to_step;
};

template <plan::Operation kOperation, class T>
void scan_lines(const Lines& lines, const std::byte* from, std::byte* to) {
  std::array<T, kAdjacentLines> results;
  for (Index i = 0; i < lines.length; ++i) {
    for (Index line = 0; line < lines.count; ++line) {
      const T next = formulas::load<T>(from + i * lines.from_step + line * lines.from_line);
      results[line] = i == 0 ? next : formulas::evaluate<kOperation, T>(results[line], next);
      formulas::store(results[line], to + i * lines.to_step + line * lines.to_line);
    }
  }
}

using ScanKernel = void (*)(const Lines&, const std::byte*, std::byte*);

template <plan::Operation kOperation>
ScanKernel scan_kernel(DType type) {
  return visit_dtype(type, []<class T>() -> ScanKernel {
    if constexpr (plan::has_step(kOperation, dtype_of<T>)) {
      return scan_lines<kOperation, typename formulas::TypeOf<formulas::kernel_type(
                                        kOperation, dtype_of<T>)>::type>;
    }
    return nullptr;
  });
}

class ScanJob final : public Job {
 public:
  ScanJob(const ScanPrimitive& scan, const Box& box, const plan::Pass& planned)
      : Job(planned),
        kernel_(scan.operation == plan::Operation::add
                    ? scan_kernel<plan::Operation::add>(scan.type)
                    : scan_kernel<plan::Operation::multiply>(scan.type)),
        chunks_(prepare(box)) {
    units = chunks_.count();
    cost = 2 * static_cast<double>(pass.bytes());
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* /*scratch*/,
           Flow& /*flow*/) const override {
    Chunks::Cursor now = chunks_.at(share.begin);
    Lines lines = lines_;
    for (Index left = share.size(); left > 0; --left, chunks_.advance(now)) {
      lines.count = product(chunks_.shapes()[now.shape]);
      kernel_(lines, slots[pass.inputs[0]].host() + now.offsets[1],
              slots[pass.output].host() + now.offsets[0]);
    }
  }

 private:
  Chunks prepare(Box box) {
    lines_ = {1, box.sizes.back(), 0, box.maps[1].strides.back(), 0, box.maps[0].strides.back()};
    box.erase(box.sizes.size() - 1);
    box.fuse();
    Shape chunk(box.sizes.size(), 1);
    if (!chunk.empty()) {
      lines_.to_line = box.maps[0].strides.back();
      lines_.from_line = box.maps[1].strides.back();
      chunk.back() =
          std::min(box.sizes.back(), std::abs(lines_.from_line) < std::abs(lines_.from_step)
                                         ? kAdjacentLines
                                         : kSeparateLines);
    }
    return {box, chunk};
  }

  ScanKernel kernel_;
  Lines lines_{};
  Chunks chunks_;
};

}  // namespace

std::unique_ptr<Job> job_for(const ScanPrimitive& scan, const Box& box, const plan::Pass& pass) {
  return std::make_unique<ScanJob>(scan, box, pass);
}

}  // namespace plica::cpu
