#include "backend/cpu/move/lookahead.h"

#include <utility>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "layout/box.h"

namespace plica::cpu {
namespace {

// The hardware fetches ahead along each stream that it sees. On Zen 3, four at once are a little
// faster than one or eight, and 16 are too many.
constexpr Index kStreams = 4;
// Shorter runs are faster with more on Zen 5, though 64 are too many if they share sets of a cache.
constexpr Index kFollowedBytes = 2048;
constexpr Index kShortStreams = 8;
// More lines than this would not stay in the cache until they are used.
constexpr Index kMostLines = 8192;

}  // namespace

std::vector<Index> lines_of(const Shape& sizes, const Strides& strides, Index itemsize) {
  Box box{sizes, {{0, strides}}};
  box.order_by(0);
  box.fuse();
  const AffineMap& map = box.maps[0];
  Index run = itemsize;
  while (!box.sizes.empty() && map.strides.back() - run < kCacheLine) {
    run += (box.sizes.back() - 1) * map.strides.back();
    box.erase(box.sizes.size() - 1);
  }
  if (box.volume() > kMostLines / ceil_div(run, kCacheLine)) return {};
  std::vector<Index> ascending;
  Indices index(box.sizes.size(), 0);
  do {
    const Index first = map.at(index);
    for (Index at = 0; at < run; at += kCacheLine) ascending.push_back(first + at);
    if (run > itemsize) ascending.push_back(first + run - 1);  // A run need not start on a line.
  } while (next_index(index, box.sizes));

  std::vector<Index> lines;
  lines.reserve(ascending.size());
  const Index length =
      ceil_div(std::ssize(ascending), run < kFollowedBytes ? kShortStreams : kStreams);
  for (Index i = 0; i < length; ++i) {
    for (Index at = i; at < std::ssize(ascending); at += length) lines.push_back(ascending[at]);
  }
  return lines;
}

// A read that is repeated over the box stays in the cache anyway. One that crosses the
// destination's rows goes first, because the hardware cannot follow it.
std::vector<Fetch> fetches_for(const Box& box, const plan::Program& program,
                               const std::function<bool(std::size_t)>& skip) {
  std::vector<Fetch> fetches;
  for (const bool crossing : {true, false}) {
    for (std::size_t i = 0; i < program.reads.size() && fetches.size() < 2; ++i) {
      const std::size_t map = plan::kFirstRead + i;
      const Axes axes = axes_by_stride(box, map);
      const bool is_repeated = i > 0 && box.distinct(map) < box.distinct(plan::kFirstRead);
      if (axes.empty() || is_repeated || (skip && skip(i)) ||
          (axes[0] + 1 < std::ssize(box.sizes)) != crossing)
        continue;
      std::vector<Index> lines =
          lines_of(box.sizes, box.maps[map].strides, program.reads[i].itemsize);
      if (!lines.empty()) fetches.push_back({i, std::move(lines)});
    }
  }
  return fetches;
}

}  // namespace plica::cpu
