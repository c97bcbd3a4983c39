#include "backend/cpu/tile_shape.h"

#include <algorithm>
#include <numeric>

#include "backend/cpu/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// A part smaller than this share of its region has no say in the tile.
constexpr Index kMinorShare = 8;
// Reads get runs this many times as long as writes: the prefetcher needs long runs, while streaming
// stores need only whole lines. On Zen 3, values from 1 to 8 differ by less than the noise.
constexpr Index kReadLead = 4;

// One operand's axes in the order of its memory.
struct Side {
  Axes axes;
  Index itemsize;
};

// Widens `tile` until it covers `bytes` of a side's memory in a row, in whole cache lines if it
// can.
void cover_run(const Side& side, Index bytes, const Shape& sizes, Shape& tile) {
  Index run = side.itemsize;
  for (const Index axis : side.axes) {
    if (run >= bytes) return;
    Index width = ceil_div(bytes, run);
    const Index period = kCacheLine / std::gcd(run, kCacheLine);
    if (period <= 2 * width) width = round_up(width, period);
    // A short remainder would be a tile of its own.
    if (width + width / 4 >= sizes[axis]) width = sizes[axis];
    tile[axis] = std::max(tile[axis], width);
    run *= tile[axis];
    if (tile[axis] < sizes[axis]) return;
  }
}

}  // namespace

const plan::Part& main_part(const plan::Region& region) {
  return *std::ranges::max_element(region.parts, {},
                                   [](const plan::Part& part) { return part.box.volume(); });
}

Shape choose_tile(const plan::Region& region, const Tuning& tuning) {
  const Shape& sizes = region.box.sizes;
  const plan::Part& largest = main_part(region);
  Index widest = 1;
  std::vector<Side> sources;
  for (const plan::Part& part : region.parts) {
    widest = std::max<Index>(widest, part.program.widest());
    if (&part != &largest && part.box.volume() < region.box.volume() / kMinorShare) continue;
    for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
      sources.push_back(
          {axes_by_stride(part.box, plan::kFirstRead + i), part.program.reads[i].itemsize});
    }
  }
  const Side destination{axes_by_stride(region.box, plan::kDestination), largest.program.written()};

  Shape tile(sizes.size(), 1);
  const auto try_run = [&](const Side& side, Index bytes) {
    Shape wider = tile;
    cover_run(side, bytes, sizes, wider);
    if (product(wider) <= tuning.largest_tile / widest) tile = wider;
  };
  for (Index bytes = 2; bytes <= tuning.longest_run * kReadLead; bytes *= 2) {
    try_run(destination, std::min(bytes / kReadLead, tuning.longest_run));
    for (const Side& source : sources) try_run(source, std::min(bytes, tuning.longest_run));
  }
  for (Index bytes = 2; bytes <= tuning.smallest_tile; bytes *= 2) {
    if (product(tile) * widest < tuning.smallest_tile) try_run(destination, bytes);
  }
  return tile;
}

}  // namespace plica::cpu
