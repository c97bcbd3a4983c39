// A unit is a tile of whole lines.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/transfer.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/select/sort_kernels.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// For each element and each doubling of its line, a sort takes as long as copying so many keys.
constexpr double kSortCost = 1.5;
constexpr Index kFewestNetworkLines = 8;

class SortJob final : public Job {
  // One shape of tile. Where a transfer is missing, its one line is used where it lies.
  struct Tile {
    Index lines;  // With those that fill up the rows of a network.
    std::optional<Transfer> packing;
    std::optional<Transfer> epilogue;
  };

 public:
  SortJob(const SortPrimitive& sort, const plan::Call& call, const plan::Pass& planned, bool large)
      : Job(planned),
        call_(call),
        reads_(call.reads()),
        batch_(call.box.sizes.size() - sort.whole_axes()),
        sorting_{sort.type, sort.descends, sort.gives_places, call.box.sizes.back(),
                 call.box.sizes[batch_]},
        kernels_(sort_kernels(sort.type)),
        size_(itemsize(sort.type)),
        result_size_(sort.gives_places ? itemsize(int64) : size_),
        key_size_(std::max<Index>(result_size_, 4)),
        lines_(product(call.box.sizes, 0, batch_)),
        is_across_(sorting_.length <= kLongestNetwork && lines_ >= kFewestNetworkLines),
        chunks_(call.box, choose_tile()) {
    units = chunks_.count();
    streams = large;
    const double doublings = std::bit_width(static_cast<std::uint64_t>(sorting_.length));
    const double each =
        static_cast<double>(sorting_.length * (is_across_ ? result_size_ : key_size_)) * doublings *
        kSortCost;
    cost = each * static_cast<double>(lines_);
    // A few long lines are each divided among the threads instead.
    if (!is_across_ && units < 2 * num_threads() && units % num_threads() != 0) {
      threads_ = static_cast<Index>(
          std::clamp<double>(each / static_cast<double>(tuning().waking_from), 1, num_threads()));
      if (threads_ > units) pieces = 1;
      if (pieces > 1) threads_ = 1;
    }
    if (is_across_) network_ = sorting_network(sorting_.length);
    tiles_.reserve(chunks_.shapes().size());
    for (const Shape& shape : chunks_.shapes()) prepare(shape);
    key_bytes_ =
        round_up((is_across_ ? tiles_[0].lines : 1) * sorting_.length * key_size_, kCacheLine);
    scratch_bytes += key_bytes_ + value_bytes_ + result_bytes_;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& /*flow*/) const override {
    std::byte* const packed = scratch + key_bytes_;
    std::byte* const sorted = packed + value_bytes_;
    std::byte* const registers = sorted + result_bytes_;
    const std::size_t operand_reads = call_.operands[0].reads.size();
    Chunks::Cursor now = chunks_.at(share.begin);
    for (Index left = share.size(); left > 0; --left, chunks_.advance(now)) {
      const Tile& tile = tiles_[now.shape];
      SmallVector<const std::byte*, 16> reads;
      for (std::size_t i = 0; i < reads_.size(); ++i)
        reads.push_back(slots[reads_[i].slot].host() + now.offsets[plan::kFirstRead + i]);
      std::byte* const destination = slots[pass.output].host() + now.offsets[plan::kDestination];
      if (tile.packing) tile.packing->run(std::span(reads).first(operand_reads), packed, registers);
      const std::byte* const values = tile.packing ? packed : reads[0];
      std::byte* const results = tile.epilogue ? sorted : destination;
      if (is_across_) kernels_.across(sorting_, network_, tile.lines, values, results, scratch);
      for (Index i = 0; i < tile.lines && !is_across_; ++i) {
        kernels_.along(sorting_, values + i * sorting_.length * size_,
                       results + i * sorting_.kept * result_size_, scratch, threads_);
      }
      reads[operand_reads - 1] = sorted;
      if (tile.epilogue)
        tile.epilogue->run(std::span(reads).subspan(operand_reads - 1), destination, registers);
    }
  }

  std::string describe_call() const override {
    if (is_across_) return fmt::format("a sorting network on {} lines at a time", tiles_[0].lines);
    return threads_ > 1 ? fmt::format("quicksort of each line in {} buckets", threads_)
                        : "quicksort of each line";
  }

 private:
  // The lines whose elements fill a cache line of a network's row.
  Index lines_together() const { return kCacheLine / (sorting_.gives_places ? 4 : size_); }

  // The batch's axes, from the operand's innermost on.
  Axes batch_axes() const {
    Axes axes(batch_, 0);
    std::iota(axes.begin(), axes.end(), 0);
    const Strides& strides = call_.maps_of(0)[0].strides;
    std::ranges::sort(axes, {},
                      [&](Index axis) { return std::pair(std::abs(strides[axis]), -axis); });
    return axes;
  }

  // A network's rows stay in the first-level cache. Lines that cross the rows of a tensor come in
  // whole cache lines, as long as that takes little memory.
  Shape choose_tile() const {
    Index most = 1;
    if (is_across_) {
      const Index fitting = tuning().register_bytes / 4 / (sorting_.length * result_size_);
      most = std::max<Index>(fitting / lines_together(), 1) * lines_together();
    } else if (std::abs(call_.maps_of(0)[0].strides.back()) > size_ ||
               std::abs(call_.box.maps[plan::kDestination].strides[batch_]) > pass.itemsize) {
      most = std::clamp<Index>(16 * tuning().largest_tile / (sorting_.length * result_size_), 1,
                               kCacheLine / size_);
    }
    Shape tile = call_.box.sizes;
    for (const Index axis : batch_axes()) most /= tile[axis] = std::min(tile[axis], most);
    return tile;
  }

  // Between a buffer with lines of `length` elements of `size` bytes and some of the call's maps.
  Box box_for(Shape sizes, Index lines, Index length, Index size, std::size_t axis) const {
    for (std::size_t i = batch_; i < sizes.size(); ++i) sizes[i] = i == axis ? length : 1;
    Strides strides(sizes.size(), 0);
    strides[axis] = is_across_ ? lines * size : size;
    Index stride = is_across_ ? size : length * size;
    for (const Index each : batch_axes())
      strides[each] = std::exchange(stride, stride * sizes[each]);
    return {sizes, {{0, strides}}};
  }

  void prepare(const Shape& sizes) {
    Tile& tile = tiles_.emplace_back();
    tile.lines = round_up(product(sizes, 0, batch_), is_across_ ? lines_together() : 1);
    const auto add_transfer = [&](std::optional<Transfer>& transfer, const plan::Program& program,
                                  const Box& box, std::size_t axis, Index bytes) {
      if (tile.lines == 1 && program.steps.empty() &&
          box.maps[0].strides[axis] == box.maps[1].strides[axis])
        return Index{0};
      const bool is_streamed = streams && &transfer == &tile.epilogue;
      scratch_bytes =
          std::max(scratch_bytes, transfer.emplace(program, box, is_streamed).scratch_bytes());
      return round_up(tile.lines * bytes, kCacheLine);
    };
    Box read = box_for(sizes, tile.lines, sorting_.length, size_, sizes.size() - 1);
    for (const AffineMap& map : call_.maps_of(0)) read.maps.push_back({0, map.strides});
    value_bytes_ = std::max(value_bytes_, add_transfer(tile.packing, call_.operands[0], read,
                                                       sizes.size() - 1, sorting_.length * size_));

    Box written = box_for(sizes, tile.lines, sorting_.kept, result_size_, batch_);
    written.maps.insert(written.maps.begin(), {0, call_.box.maps[plan::kDestination].strides});
    for (const AffineMap& map : std::span(call_.box.maps).subspan(call_.first_map(1)))
      written.maps.push_back({0, map.strides});
    result_bytes_ = std::max(result_bytes_, add_transfer(tile.epilogue, call_.epilogue, written,
                                                         batch_, sorting_.kept * result_size_));
  }

  const plan::Call& call_;
  std::vector<plan::Read> reads_;
  std::size_t batch_;  // The number of its axes.
  Sorting sorting_;
  SortKernels kernels_;
  Index size_;
  Index result_size_;
  Index key_size_;
  Index lines_;
  bool is_across_;
  Chunks chunks_;
  Index threads_ = 1;  // For each line.
  Network network_;
  std::vector<Tile> tiles_;
  Index key_bytes_ = 0;
  Index value_bytes_ = 0;
  Index result_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const SortPrimitive& sort, const plan::Call& call,
                             const plan::Pass& pass, bool large) {
  return std::make_unique<SortJob>(sort, call, pass, large);
}

}  // namespace plica::cpu
