// A unit is a tile of the result.
#include <fmt/core.h>

#include <algorithm>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/resize/resize_tile.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

class ResizeJob final : public Job {
  // Where a tile reads.
  struct Window {
    SmallVector<const std::byte*, 16> reads;  // Of all maps but the destination.
    Indices firsts;                           // The first row of each turn.
  };

 public:
  ResizeJob(const ResizePrimitive& resize, const plan::Call& call, const plan::Pass& planned,
            bool large)
      : Job(planned),
        resize_(resize),
        call_(call),
        reads_(call.reads()),
        chunks_(call.box, choose_resize_tile(resize, call)) {
    units = chunks_.count();
    streams = large;
    tiles_.reserve(chunks_.shapes().size());
    for (const Shape& shape : chunks_.shapes()) {
      const ResizeTile& tile = tiles_.emplace_back(resize, call, shape, large);
      buffer_bytes_ = std::max(buffer_bytes_, tile.buffer_bytes);
      scratch_bytes = std::max(scratch_bytes, tile.register_bytes);
    }
    scratch_bytes += 2 * buffer_bytes_;
    cost = static_cast<double>(units) * static_cast<double>(tiles_[0].progress) *
               itemsize(resize.weight_type()) +
           cost_of(call.epilogue, pass.size);
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    std::byte* const packed = scratch;
    std::byte* const sums = packed + buffer_bytes_;
    std::byte* const registers = sums + buffer_bytes_;
    Chunks::Cursor next = chunks_.at(share.begin);
    Window following = window_at(next, slots);
    for (Index left = share.size(); left > 0; --left) {
      const ResizeTile& tile = tiles_[next.shape];
      std::byte* const destination = slots[pass.output].host() + next.offsets[plan::kDestination];
      chunks_.advance(next);
      Window window = std::exchange(following, window_at(next, slots));
      const std::vector<Fetch>& fetches = tiles_[next.shape].fetches;
      flow.ahead = left > 1 && !fetches.empty()
                       ? Lookahead(following.reads[0], fetches[0].lines, tile.progress)
                       : Lookahead();

      const std::size_t values = call_.operands[0].reads.size();
      const std::byte* const result = sums;
      for (std::size_t number = 0; number < tile.turns.size(); ++number) {
        const ResizeTile::Turn& turn = tile.turns[number];
        const auto sources = number == 0
                                 ? std::span<const std::byte* const>(window.reads).first(values)
                                 : std::span(&result, 1);
        if (turn.packing) turn.packing->run(sources, packed, registers);
        WeightedRows rows = turn.rows;
        rows.taps = reinterpret_cast<const Taps*>(window.reads[values + 2 * number]);
        rows.weights = window.reads[values + 2 * number + 1];
        rows.first = window.firsts[number];
        rows.from = turn.packing ? packed : sources[0] + turn.lowest;
        rows.to = sums;
        turn.kernel(rows, flow);
      }
      const std::size_t last = values + resize_.whole_axes() - 1;
      window.reads[last] = result;
      tile.epilogue->run(std::span(window.reads).subspan(last), destination, registers);
    }
  }

  std::string describe_call() const override {
    Shape tile = chunks_.shapes()[0];
    for (std::size_t turn = resize_.turns.size(); turn-- > 0;)
      tile.erase(&tile[resize_.axis_of(call_.box, turn) + 1]);
    return fmt::format("sums of rows in tiles of {}; operand {}", to_string(tile),
                       tiles_[0].turns[0].packing ? "packed" : "in place");
  }

 private:
  Window window_at(const Chunks::Cursor& cursor, std::span<const Buffer> slots) const {
    Window window;
    for (std::size_t i = 0; i < reads_.size(); ++i)
      window.reads.push_back(slots[reads_[i].slot].host() + cursor.offsets[plan::kFirstRead + i]);
    const std::span<const AffineMap> values = call_.maps_of(0);
    const std::vector<ResizeTile::Turn>& turns = tiles_[cursor.shape].turns;
    for (std::size_t number = 0; number < turns.size(); ++number) {
      const std::size_t axis = resize_.axis_of(call_.box, number) + 1;
      const std::span taps(reinterpret_cast<const Taps*>(window.reads[values.size() + 2 * number]),
                           turns[number].rows.count);
      const Index skipped = resize_.turns[number].skipped;
      const Index first = std::min(std::ranges::min(taps, {}, &Taps::first).first - skipped,
                                   call_.box.sizes[axis] - turns[number].window);
      window.firsts.push_back(skipped + first);
      for (std::size_t i = 0; i < values.size(); ++i)
        window.reads[i] += first * values[i].strides[axis];
    }
    return window;
  }

  const ResizePrimitive& resize_;
  const plan::Call& call_;
  std::vector<plan::Read> reads_;
  Chunks chunks_;
  std::vector<ResizeTile> tiles_;
  Index buffer_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const ResizePrimitive& resize, const plan::Call& call,
                             const plan::Pass& pass, bool large) {
  return std::make_unique<ResizeJob>(resize, call, pass, large);
}

}  // namespace plica::cpu
