#include "backend/cpu/jobs/tile_shape.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "backend/cpu/jobs/job.h"
#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Reads get runs this many times as long as writes: the prefetcher needs long runs, while streaming
// stores need only whole lines. On Zen 3, values from 4 to 16 differ by less than the noise.
constexpr double kReadLead = 8;
// A large copy tries these too, and takes the tile whose runs waste the least.
constexpr double kOtherLeads[] = {32, 4, 2, 1, 0.5, 0.25};
// The bytes that could be copied in the time that a run loses at its ends, as fitted on Zen 5.
constexpr double kReadRunCost = 128;
constexpr double kWrittenRunCost = 32;
constexpr double kPartialLinesCost = 400;
constexpr Index kFewestTiles = 4;

// One operand's axes in the order of its memory.
struct Side {
  Axes axes;
  Index pitch;  // The bytes of cache lines that an element takes up.
};

Side side_of(const Box& box, std::size_t map, Index itemsize) {
  const Axes axes = axes_by_stride(box, map);
  const Index stride = axes.empty() ? itemsize : std::abs(box.maps[map].strides[axes[0]]);
  return {axes, std::clamp(stride, itemsize, kCacheLine)};
}

// Widens `tile` until it covers `bytes` of a side's memory in a row, in whole cache lines if it
// can.
void cover_run(const Side& side, Index bytes, const Shape& sizes, Shape& tile) {
  Index run = side.pitch;
  for (const Index axis : side.axes) {
    if (run >= bytes) return;
    Index width = ceil_div(bytes, run);
    const Index period = kCacheLine / std::gcd(run, kCacheLine);
    const Index unit = period <= 2 * width ? period : 1;
    width = round_up(width, unit);
    if (width < sizes[axis]) {
      // As many tiles as come nearest, of equal widths.
      const Index count = (sizes[axis] + width / 2) / width;
      width = round_up(ceil_div(sizes[axis], count), unit);
    }
    tile[axis] = std::max(tile[axis], std::min(width, sizes[axis]));
    run *= tile[axis];
    if (tile[axis] < sizes[axis]) return;
  }
}

struct Growth {
  double lead;  // Of the reads' runs over the writes'.
  Index most_elements;
  Index itemsize;
};

// Lengthens the runs of all sides in step, for as long as the tile has room.
Shape grown_tile(const Shape& sizes, const Side& destination, const std::vector<Side>& sources,
                 const Growth& growth, const Tuning& tuning) {
  Shape tile(sizes.size(), 1);
  const auto try_run = [&](const Side& side, Index bytes) {
    Shape wider = tile;
    cover_run(side, bytes, sizes, wider);
    if (product(wider) <= growth.most_elements) tile = wider;
  };
  for (Index bytes = 2; bytes <= tuning.longest_run * static_cast<Index>(kReadLead); bytes *= 2) {
    const auto written = static_cast<Index>(static_cast<double>(bytes) / growth.lead);
    try_run(destination, std::min(written, tuning.longest_run));
    for (const Side& source : sources) try_run(source, std::min(bytes, tuning.longest_run));
  }
  for (Index bytes = 2; bytes <= tuning.smallest_tile; bytes *= 2) {
    if (product(tile) * growth.itemsize < tuning.smallest_tile) try_run(destination, bytes);
  }
  return tile;
}

// The bytes of memory that a tile has in a row, under the first map of `box`.
Index run_of(const Shape& tile, const Box& box, Index itemsize) {
  Index run = itemsize;
  for (const Index axis : axes_by_stride(box, 0)) {
    const Index stride = std::abs(box.maps[0].strides[axis]);
    if (stride - run >= kCacheLine) break;
    run += (tile[axis] - 1) * stride;
    if (tile[axis] < box.sizes[axis]) break;
  }
  return run;
}

// What the ends of a copy's runs add to the time of its bytes.
double waste_of(const Shape& tile, const plan::Region& region, const Box& source, Index itemsize) {
  const Box& box = region.box;
  const Strides& strides = box.maps[plan::kDestination].strides;
  // A row hands its partial line on until the axis ends along which the tiles follow each other.
  Shape row = tile;
  bool is_aligned = true;
  for (const Index axis : axes_by_stride(box, plan::kDestination)) {
    const bool is_continued = row == tile;
    if (is_continued) row[axis] = box.sizes[axis];
    if (row != tile)
      is_aligned &= strides[axis] * (is_continued ? tile[axis] : 1) % kCacheLine == 0;
  }
  const auto run = [&](const Shape& block, const Box& side) {
    return static_cast<double>(run_of(block, side, itemsize));
  };
  return kReadRunCost / run(tile, source) + kWrittenRunCost / run(tile, box) +
         (is_aligned ? 0 : kPartialLinesCost / run(row, box));
}

const plan::Part& main_part(const plan::Region& region) {
  return *std::ranges::max_element(region.parts, {}, [](const plan::Part& part) {
    return std::pair(!axes_by_stride(part.box, plan::kFirstRead).empty(), part.box.volume());
  });
}

}  // namespace

MainRead main_read(const plan::Region& region) {
  const plan::Part& main = main_part(region);
  const AffineMap& read = main.box.maps[plan::kFirstRead];
  Box source{region.box.sizes, {read}};
  for (const plan::Part& part : region.parts) {
    if (part.program.reads[0].slot != main.program.reads[0].slot) continue;
    const AffineMap& other = part.box.maps[plan::kFirstRead];
    for (std::size_t i = 0; i < source.sizes.size(); ++i) {
      Indices beside = part.start;
      beside[i] = main.start[i];
      Index& stride = source.maps[0].strides[i];
      if (main.box.sizes[i] > 1 || beside != main.start || part.start[i] == main.start[i]) continue;
      stride = part.box.sizes[i] > 1 ? other.strides[i] : other.offset - read.offset;
    }
  }
  return {main, std::move(source)};
}

Shape choose_tile(const plan::Region& region, const MainRead& main, bool streams,
                  const Tuning& tuning) {
  const Shape& sizes = region.box.sizes;
  const plan::Part& largest = main.part;
  Index widest = 1;
  std::vector<Side> sources = {side_of(main.source, 0, largest.program.reads[0].itemsize)};
  for (const plan::Part& part : region.parts) {
    widest = std::max<Index>(widest, part.program.widest());
    if (part.box.volume() < region.box.volume() / kMinorShare) continue;
    for (std::size_t i = &part == &largest ? 1 : 0; i < part.program.reads.size(); ++i) {
      // What is repeated often stays in the cache, in whatever order it is read.
      if (i > 0 && part.box.distinct(plan::kFirstRead + i) < part.box.volume() / kCacheLine)
        continue;
      sources.push_back(side_of(part.box, plan::kFirstRead + i, part.program.reads[i].itemsize));
    }
  }
  // The large reads of a program share the cache.
  Index large = 0;
  for (std::size_t i = 0; i < largest.program.reads.size(); ++i) {
    large += largest.box.distinct(plan::kFirstRead + i) == largest.box.volume() ? 1 : 0;
  }
  // A small region with much to compute still has tiles for several threads.
  const auto shared =
      static_cast<Index>(static_cast<double>(tuning.threads_from) / cost_of(largest.program, 1));
  const bool is_large_copy = streams && largest.program.steps.empty();
  const Index room = std::min(tuning.largest_tile,
                              is_large_copy ? tuning.largest_streamed_tile : tuning.largest_tile);
  const Index most = std::min(room / widest / std::clamp<Index>(large, 1, 2),
                              std::max(shared, region.box.volume() / kFewestTiles));
  const Side destination = side_of(region.box, plan::kDestination, largest.program.written());

  const auto grown = [&](double lead) {
    return grown_tile(sizes, destination, sources, {lead, most, widest}, tuning);
  };
  Shape best = grown(kReadLead);
  if (!is_large_copy) return best;
  const auto waste = [&](const Shape& tile) { return waste_of(tile, region, main.source, widest); };
  for (const double lead : kOtherLeads) {
    if (const Shape tile = grown(lead); waste(tile) < waste(best)) best = tile;
  }
  return best;
}

}  // namespace plica::cpu
