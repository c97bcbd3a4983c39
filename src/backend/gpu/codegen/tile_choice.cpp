#include <algorithm>
#include <cstdlib>

#include "backend/gpu/codegen/families.h"
#include "backend/gpu/codegen/words.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

// A stride of this many bytes leads to another run.
constexpr Index kLongRun = 1024;
// Each end of an unaligned run writes part of a sector, so such runs are made longer, in a
// tile of twice the size.
constexpr Index kUnalignedStretch = 4;

// Widens `tile` until it has `run` elements along `axes`.
void cover_run(const Axes& axes, Index run, const Shape& sizes, Shape& tile) {
  for (const Index axis : axes) {
    if (run <= 1) return;
    const Index size = sizes[axis];
    const Index width = power_from(std::min(run, size));
    tile[axis] = std::max(tile[axis], size <= kShortAxis && 2 * width > size ? size : width);
    if (tile[axis] < size) return;
    run = ceil_div(run, tile[axis]);
  }
}

// Whether the runs of a map begin on whole words.
bool is_aligned(const Work& work, std::size_t map) {
  Strides leaps = work.box.maps[map].strides;
  for (Index& stride : leaps) stride = std::abs(stride) < kLongRun ? 0 : stride;
  return work.word(map, kWidestWord, 0, leaps) == kWidestWord;
}

}  // namespace

Shape choose_tile(const Work& work, const std::vector<std::size_t>& staged) {
  const bool stretches = !is_aligned(work, plan::kDestination) && is_aligned(work, staged[0]);
  // A quarter of local memory is left for the padding.
  const Index bytes = std::min(tuning().tile_bytes * (stretches ? 2 : 1),
                               work.setting.hardware.local_bytes * 3 / 4);
  Index bytes_each = 0;
  for (const std::size_t map : staged) bytes_each += work.itemsize(map);
  const Index most = bytes / std::max<Index>(bytes_each, work.program.written());

  std::vector<std::size_t> maps = staged;
  maps.insert(maps.begin(), plan::kDestination);
  Shape tile(work.box.sizes.size(), 1);
  for (Index run = 2; run <= bytes; run *= 2) {
    for (const std::size_t map : maps) {
      Shape wider = tile;
      const Index wanted = stretches && map != plan::kDestination ? run / kUnalignedStretch : run;
      cover_run(axes_by_stride(work.box, map), wanted / work.itemsize(map), work.box.sizes, wider);
      if (product(wider) <= most) tile = wider;
    }
  }
  return tile;
}

}  // namespace plica::gpu
