// Chooses the family for a box, and cuts it so that most of it moves in wide, aligned words.
#include "backend/gpu/launch.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "backend/gpu/families.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// Memory comes in pieces of about this size, so shorter runs waste some of each.
constexpr Index kSectorBytes = 64;
// A read that spans no more stays in the nearest cache, in whatever order it is taken.
constexpr Index kCachedBytes = 1024;
// A work-item keeps this many bytes in flight, in no more than so many accesses.
constexpr Index kBytesInFlight = 16;
constexpr Index kMostTurns = 4;
// No read takes more of a work-item's registers.
constexpr Index kWidestCell = 64;
// Rows of fewer cells are not worth two more launches for their ends.
constexpr Index kShortestTrimmed = 8;
// Plain kernels have a multiple of this many axes.
constexpr std::size_t kRankStep = 4;
// They share the local memory.
constexpr std::size_t kMostStaged = 4;

Launch plain_launch(Work work) {
  work.box.fuse_to_rows();
  while (work.box.sizes.size() % kRankStep != 0) work.box.factor(0, work.box.sizes[0]);
  Launch launch = rows_kernel(work, 1, 1);
  launch.summary = fmt::format("elements of {} B", work.program.written());
  return launch;
}

std::span<const Index> outer_strides(const Track& track) {
  return {track.strides.data(), track.strides.size() - 1};
}

bool is_adjacent(const Work& work, std::size_t track) {
  return work.box.tracks[track].strides.back() == work.itemsize(track);
}

// A move does not care where its elements end, so it takes neighbours together.
void widen(Work& work) {
  if (!work.program.steps.empty() || work.program.reads[0].constant ||
      !is_adjacent(work, kDestination) || !is_adjacent(work, kFirstRead)) {
    return;
  }
  Box& box = work.box;
  int& itemsize = work.program.reads[0].itemsize;
  Index word = alignment(kWidestWord, {box.sizes.back() * itemsize});
  for (const std::size_t track : {kDestination, kFirstRead}) {
    word = alignment(word, {work.start(track)}, outer_strides(box.tracks[track]));
  }
  // Longer rows do better with their ends trimmed.
  if (word < kWidestWord && box.sizes.back() * itemsize >= kSectorBytes) return;
  box.factor(box.sizes.size() - 1, word / itemsize);
  box.erase(box.sizes.size() - 1);
  itemsize = static_cast<int>(word);
  box.fuse_to_rows();
}

// Whether neighbouring work-items would use little of the memory that they make the device fetch.
bool needs_staging(const Work& work, std::size_t track) {
  const Box& box = work.box;
  const Strides& strides = box.tracks[track].strides;
  const Index itemsize = work.itemsize(track);
  if (std::abs(strides.back()) <= itemsize && box.sizes.back() * itemsize >= kSectorBytes) {
    return false;
  }
  Index bytes = itemsize;
  for (const Index axis : axes_by_stride(box, track)) bytes *= box.sizes[axis];
  return bytes > kCachedBytes && !work.program.reads[track - kFirstRead].constant &&
         std::ranges::any_of(outer_strides(box.tracks[track]), [](Index stride) {
           return stride != 0 && std::abs(stride) < kSectorBytes;
         });
}

void add_rows(Work work, std::vector<Launch>& launches) {
  Box& box = work.box;
  const std::size_t last = box.sizes.size() - 1;
  const Index itemsize = work.program.written();
  Index word = itemsize;
  if (is_adjacent(work, kDestination)) {
    word = alignment(std::min(kWidestWord, kWidestCell / work.program.widest() * itemsize), {},
                     outer_strides(box.tracks[kDestination]));
  }
  if (box.sizes[last] * itemsize < kShortestTrimmed * word) {
    word = alignment(word, {box.sizes[last] * itemsize, work.start(kDestination)});
  }
  const Index cell = word / itemsize;
  if (const Index head = floor_mod(-work.start(kDestination), word) / itemsize; head > 0) {
    Box rest = box.cut(last, head);
    launches.push_back(plain_launch(work));
    box = std::move(rest);
  }
  if (const Index tail = box.sizes[last] % cell; tail > 0) {
    launches.push_back(
        plain_launch({box.cut(last, box.sizes[last] - tail), work.program, work.setting}));
  }
  const auto turns = static_cast<int>(std::min(kBytesInFlight / word, kMostTurns));
  launches.insert(launches.begin(), rows_kernel(work, cell, turns));
}

}  // namespace

int group_size_for(const Setting& setting) {
  const int most = std::min(tuning().group_size, setting.hardware.group_size);
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(most)));
}

std::vector<Launch> launches_for(const plan::Part& part, const Setting& setting) {
  Work work{part.box, part.program, setting};
  work.box.order_by(kDestination);
  if (work.box.volume() < tuning().shaped_from) return {plain_launch(std::move(work))};
  work.box.fuse_to_rows();
  widen(work);
  std::vector<std::size_t> staged;
  for (std::size_t t = kFirstRead; t < work.box.tracks.size() && staged.size() < kMostStaged; ++t) {
    if (needs_staging(work, t)) staged.push_back(t);
  }
  if (!staged.empty()) return {tile_kernel(work, staged)};
  std::vector<Launch> launches;
  add_rows(std::move(work), launches);
  return launches;
}

}  // namespace plica::gpu
