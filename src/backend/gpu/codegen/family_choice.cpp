// Chooses the family for a box, so that most of it moves in wide, aligned words.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backend/gpu/codegen/families.h"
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
constexpr Index kMostIterations = 4;
// No read takes more of a work-item's registers.
constexpr Index kWidestCell = 64;
// Narrower words are worth the ragged ends of wider ones, in rows of at least so many.
constexpr Index kWideEnough = 8;
constexpr Index kShortestRagged = 4;
// Plain kernels have a multiple of this many axes.
constexpr std::size_t kRankStep = 4;
// They share the local memory.
constexpr std::size_t kMostStaged = 4;

Routine plain_routine(Work work) {
  work.box.fuse_to_rows();
  while (work.box.sizes.size() % kRankStep != 0) work.box.factor(0, work.box.sizes[0]);
  Routine routine = rows_kernel(work, 1, 1);
  routine.summary = fmt::format("elements of {} B", work.program.written());
  return routine;
}

bool is_adjacent(const Work& work, std::size_t map) {
  return work.box.maps[map].strides.back() == work.itemsize(map);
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
  for (const std::size_t map : {kDestination, kFirstRead}) {
    word = work.word(map, word, 0, outer_strides(box.maps[map]));
  }
  // Longer rows do better with ragged ends.
  if (word < kWidestWord && box.sizes.back() * itemsize >= kSectorBytes) return;
  box.factor(box.sizes.size() - 1, word / itemsize);
  box.erase(box.sizes.size() - 1);
  itemsize = static_cast<int>(word);
  box.fuse_to_rows();
}

// Whether neighbouring work-items would use little of the memory that they make the device fetch.
bool needs_staging(const Work& work, std::size_t map) {
  const Box& box = work.box;
  const Strides& strides = box.maps[map].strides;
  const Index itemsize = work.itemsize(map);
  if (std::abs(strides.back()) <= itemsize && box.sizes.back() * itemsize >= kSectorBytes) {
    return false;
  }
  Index bytes = itemsize;
  for (const Index axis : axes_by_stride(box, map)) bytes *= box.sizes[axis];
  return bytes > kCachedBytes && !work.program.reads[map - kFirstRead].constant &&
         !work.setting.is_local(work.slot(map)) &&
         std::ranges::any_of(outer_strides(box.maps[map]), [](Index stride) {
           return stride != 0 && std::abs(stride) < kSectorBytes;
         });
}

Routine rows_routine(const Work& work) {
  const Index itemsize = work.program.written();
  Index word = itemsize;
  if (is_adjacent(work, kDestination)) {
    const Index row = work.box.sizes.back() * itemsize;
    const Index widest = std::min(kWidestWord, kWidestCell / work.program.widest() * itemsize);
    word = work.word(kDestination, alignment(widest, {row}), 0,
                     outer_strides(work.box.maps[kDestination]));
    if (word < kWideEnough)
      word = std::max(word, std::min(widest, power_up_to(row / kShortestRagged)));
  }
  return rows_kernel(work, word / itemsize,
                     static_cast<int>(std::min(kBytesInFlight / word, kMostIterations)));
}

}  // namespace

Routine routine_for(const plan::Part& part, const Setting& setting) {
  Work work{part.box, part.program, setting};
  work.box.order_by(kDestination);
  if (!setting.is_worth_shaping(work.box)) return plain_routine(std::move(work));
  work.box.fuse_to_rows();
  widen(work);
  std::vector<std::size_t> staged;
  for (std::size_t t = kFirstRead; t < work.box.maps.size() && staged.size() < kMostStaged; ++t) {
    if (needs_staging(work, t)) staged.push_back(t);
  }
  return staged.empty() ? rows_routine(work) : tile_kernel(work, staged);
}

}  // namespace plica::gpu
