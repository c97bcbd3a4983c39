#include "backend/cpu/lookahead.h"

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "layout/box.h"

namespace plica::cpu {
namespace {

// More lines than this would not stay in the cache until they are used.
constexpr Index kMostLines = 8192;

}  // namespace

std::vector<Index> lines_of(const Shape& sizes, const Strides& strides, Index itemsize, Index streams) {
  Box box{sizes, {{0, strides}}};
  box.order_by(0);
  box.fuse();
  const Track& track = box.tracks[0];
  Index run = itemsize;
  while (!box.sizes.empty() && track.strides.back() - run < kCacheLine) {
    run += (box.sizes.back() - 1) * track.strides.back();
    box.erase(box.sizes.size() - 1);
  }
  if (box.volume() > kMostLines / ceil_div(run, kCacheLine)) return {};
  std::vector<Index> ascending;
  Indices index(box.sizes.size(), 0);
  do {
    const Index first = track.at(index);
    for (Index at = 0; at < run; at += kCacheLine) ascending.push_back(first + at);
    if (run > itemsize) ascending.push_back(first + run - 1);  // A run need not start on a line.
  } while (next_index(index, box.sizes));

  std::vector<Index> lines;
  lines.reserve(ascending.size());
  const Index length = ceil_div(std::ssize(ascending), streams);
  for (Index i = 0; i < length; ++i) {
    for (Index at = i; at < std::ssize(ascending); at += length) lines.push_back(ascending[at]);
  }
  return lines;
}

}  // namespace plica::cpu
