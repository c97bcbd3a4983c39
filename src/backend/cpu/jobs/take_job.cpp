// A unit is a stretch of the last axis. Adjacent elements that share their index count as one.
#include <algorithm>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/jobs/line_reader.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/move/run_move.h"
#include "backend/cpu/move/take_rows.h"
#include "base/convert.h"
#include "base/fail.h"

namespace plica::cpu {
namespace {

constexpr Index kStretchBytes = 16384;
constexpr Index kLongestRow = 65536;
// Shorter rows have too few whole cache lines to be streamed.
constexpr Index kStreamedRow = 1024;
// An element from a random place takes about as long as copying this many bytes.
constexpr double kTakeCost = 16;

[[noreturn]] void fail_changed() {
  fail<IndexError>(
      "take: an index was changed while it was being checked; take with a copy() of the indices");
}

class TakeJob final : public Job {
 public:
  TakeJob(const TakePrimitive& take, Box box, const plan::Pass& planned, bool large)
      : Job(planned), box_(std::move(box)), chunks_(prepare(take)) {
    units = chunks_.count();
    cost = static_cast<double>(pass.bytes()) + kTakeCost * static_cast<double>(box_.volume());
    streams = large && rows_.bytes >= kStreamedRow;
    if (streams) stream_ = prepare_stream({{rows_.bytes}, {{0, {1}}, {0, {1}}}}, 1);
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* /*scratch*/,
           Flow& flow) const override {
    const Buffer& source = slots[pass.inputs[0]];
    LineReader reader;
    Chunks::Cursor now = chunks_.at(share.begin);
    for (Index left = share.size(); left > 0; --left, chunks_.advance(now)) {
      const Index count = chunks_.shapes()[now.shape].back();
      std::byte* const to = slots[pass.output].host() + now.offsets[0];
      const std::byte* const indices = slots[pass.inputs[1]].host() + now.offsets[2];
      if (source.file == nullptr && !streams && rows_.index_stride != 0) {
        if (!take_rows(rows_, source.host() + now.offsets[1], indices, to, count)) fail_changed();
        continue;
      }
      const bool is_one_line = rows_.index_stride == 0 && rows_.bytes == pass.itemsize;
      for (Index i = 0; i < (is_one_line ? 1 : count); ++i) {
        const auto index = load_element<Index>(indices + i * rows_.index_stride);
        if (index < 0 || index >= rows_.limit) fail_changed();
        const Index from = now.offsets[1] + i * rows_.from_stride + index * rows_.step;
        if (source.file == nullptr && streams) {
          run_move(stream_, source.host() + from, to + i * rows_.bytes, flow);
          continue;
        }
        reader.copy(source, from, is_one_line ? rows_.from_stride : pass.itemsize,
                    to + i * rows_.bytes, pass.itemsize,
                    is_one_line ? count : rows_.bytes / pass.itemsize, pass.itemsize);
      }
    }
    reader.finish();
  }

 private:
  Chunks prepare(const TakePrimitive& take) {
    box_.fuse_to_rows();
    Index bytes = pass.itemsize;
    const std::size_t last = box_.sizes.size() - 1;
    const Index row = box_.sizes[last] * bytes;
    if (last > 0 && box_.maps[2].strides[last] == 0 && box_.maps[1].strides[last] == bytes &&
        box_.maps[0].strides[last - 1] == row && row <= kLongestRow) {
      bytes = row;
      box_.erase(last);
    }
    rows_ = {bytes, take.step, box_.maps[1].strides.back(), box_.maps[2].strides.back(),
             take.limit};
    Shape chunk(box_.sizes.size(), 1);
    chunk.back() = std::clamp<Index>(kStretchBytes / bytes, 1, box_.sizes.back());
    return {box_, chunk};
  }

  Box box_;
  TakenRows rows_{};
  Chunks chunks_;
  Move stream_;
};

}  // namespace

std::unique_ptr<Job> job_for(const TakePrimitive& take, const plan::Call& call,
                             const plan::Pass& pass, bool large) {
  return std::make_unique<TakeJob>(take, call.box, pass, large);
}

}  // namespace plica::cpu
