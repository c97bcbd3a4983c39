#include <algorithm>

#include "backend/gpu/families.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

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

}  // namespace

Shape choose_tile(const Work& work, const std::vector<std::size_t>& staged, Index bytes) {
  Index bytes_each = 0;
  for (const std::size_t track : staged) bytes_each += work.itemsize(track);
  const Index most = bytes / std::max<Index>(bytes_each, work.program.written());

  std::vector<std::size_t> tracks = staged;
  tracks.insert(tracks.begin(), plan::kDestination);
  Shape tile(work.box.sizes.size(), 1);
  for (Index run = 2; run <= bytes; run *= 2) {
    for (const std::size_t track : tracks) {
      Shape wider = tile;
      cover_run(axes_by_stride(work.box, track), run / work.itemsize(track), work.box.sizes, wider);
      if (product(wider) <= most) tile = wider;
    }
  }
  return tile;
}

}  // namespace plica::gpu
