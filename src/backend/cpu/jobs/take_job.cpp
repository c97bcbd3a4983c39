// A unit is a stretch of the last axis, which is one copy if its elements share their index.
#include <algorithm>
#include <cstring>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/jobs/line_reader.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/move/plain_copy.h"
#include "base/convert.h"

namespace plica::cpu {
namespace {

constexpr Index kStretch = 4096;
// An element from a random place takes about as long as copying this many bytes.
constexpr double kTakeCost = 32;

// In bytes.
struct Stretch {
  const std::byte* from;
  Index from_stride;
  const std::byte* indices;
  Index index_stride;
  Index step;
};

template <Index kBytes>
void take_each(const Stretch& stretch, std::byte* to, Index count) {
  for (Index i = 0; i < count; ++i) {
    const auto index = load_element<Index>(stretch.indices + i * stretch.index_stride);
    std::memcpy(to + i * kBytes, stretch.from + i * stretch.from_stride + index * stretch.step,
                kBytes);
  }
}

class TakeJob final : public Job {
 public:
  TakeJob(const TakePrimitive& take, Box box, const plan::Pass& planned)
      : Job(planned), box_(std::move(box)), step_(take.step), chunks_(prepare()) {
    units = chunks_.count();
    cost = static_cast<double>(pass.bytes()) + kTakeCost * static_cast<double>(box_.distinct(2));
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* /*scratch*/,
           Flow& /*flow*/) const override {
    const auto kernel = with_size(pass.itemsize, []<Index kBytes>() { return &take_each<kBytes>; });
    const Buffer& source = slots[pass.inputs[0]];
    const Index from_stride = box_.maps[1].strides.back();
    const Index index_stride = box_.maps[2].strides.back();
    LineReader reader;
    Chunks::Cursor now = chunks_.at(share.begin);
    for (Index left = share.size(); left > 0; --left, chunks_.advance(now)) {
      const Index count = chunks_.shapes()[now.shape].back();
      std::byte* const to = slots[pass.output].host() + now.offsets[0];
      const std::byte* const indices = slots[pass.inputs[1]].host() + now.offsets[2];
      if (index_stride != 0 && source.file == nullptr) {
        kernel({source.host() + now.offsets[1], from_stride, indices, index_stride, step_}, to,
               count);
        continue;
      }
      const Index run = index_stride == 0 ? count : 1;
      for (Index i = 0; i < count; i += run) {
        const auto index = load_element<Index>(indices + i * index_stride);
        reader.copy(source, now.offsets[1] + i * from_stride + index * step_, from_stride,
                    to + i * pass.itemsize, pass.itemsize, run, pass.itemsize);
      }
    }
    reader.finish();
  }

 private:
  Chunks prepare() {
    box_.fuse_to_rows();
    Shape chunk(box_.sizes.size(), 1);
    chunk.back() = std::min(box_.sizes.back(), kStretch);
    return {box_, chunk};
  }

  Box box_;
  Index step_;
  Chunks chunks_;
};

}  // namespace

std::unique_ptr<Job> job_for(const TakePrimitive& take, const Box& box, const plan::Pass& pass) {
  return std::make_unique<TakeJob>(take, box, pass);
}

}  // namespace plica::cpu
