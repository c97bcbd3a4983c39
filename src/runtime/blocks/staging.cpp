#include "runtime/blocks/staging.h"

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"
#include "base/file.h"
#include "base/shapes.h"
#include "runtime/chunks/chunked_file.h"
#include "runtime/threads.h"

namespace plica {
namespace {

// A disk would read a shorter gap anyway.
constexpr Index kShortestGap = 4096;
constexpr Index kBytesPerTask = Index{1} << 20;

}  // namespace

Staging::Staging(const Shape& sizes, const AffineMap& map, Index itemsize, Index longest_with_gaps)
    : first(map.offset), run(itemsize), starts{{}, {{}}}, staged{0, Strides(sizes.size(), 0)} {
  for (const Index axis : axes_by_stride({sizes, {map}}, 0)) {
    const Index stride = std::abs(map.strides[axis]);
    const Index last = sizes[axis] - 1;
    Index pitch = stride;
    const bool spans = stride - run < kShortestGap && run + last * stride <= longest_with_gaps;
    if (starts.sizes.empty() && (stride <= run || spans)) {
      has_gaps |= stride > run;
      run += last * stride;
    } else {
      pitch = bytes();
      starts.sizes.insert(starts.sizes.begin(), sizes[axis]);
      starts.maps[0].strides.insert(starts.maps[0].strides.begin(), stride);
    }
    staged.strides[axis] = map.strides[axis] < 0 ? -pitch : pitch;
    if (map.strides[axis] > 0) continue;
    first -= last * stride;
    staged.offset += last * pitch;
  }
  starts.maps[0].offset = first;
}

Staging Staging::for_reading(const Buffer& from, const Shape& sizes, const AffineMap& map,
                             Index itemsize, Index longest_with_gaps) {
  return {sizes, map, itemsize, ChunkedFile::of(from.file) != nullptr ? 0 : longest_with_gaps};
}

Index Staging::runs() const { return starts.volume(); }

// Threads share the buffer's bytes. Each names its runs first, so that the disk has them all
// queued.
void Staging::read(const Buffer& from, std::byte* buffer) const {
  if (const ChunkedFile* const chunked = ChunkedFile::of(from.file)) {
    std::vector<Spacing> spacings = {{run, 1, 1}};
    for (std::size_t i = starts.sizes.size(); i-- > 0;) {
      spacings.insert(spacings.begin(), {starts.sizes[i], starts.maps[0].strides[i],
                                         spacings[0].count * spacings[0].pitch});
    }
    chunked->gather(from.offset + first, spacings, buffer);
    return chunked->check_unchanged();
  }
  parallel_for(ceil_div(bytes(), kBytesPerTask), [&](Index task) {
    const auto for_each_piece = [&](const auto& visit) {
      const Index end = std::min(bytes(), (task + 1) * kBytesPerTask);
      for (Index at = task * kBytesPerTask; at < end;) {
        const Index begin =
            from.offset + starts.maps[0].at(unflatten(at / run, starts.sizes)) + at % run;
        const Index count = std::min(run - at % run, end - at);
        visit(Range{begin, begin + count}, buffer + at);
        at += count;
      }
    };
    if (runs() > 1) for_each_piece([&](Range piece, std::byte*) { from.file->will_read(piece); });
    for_each_piece(
        [&](Range piece, std::byte* into) { from.file->read(piece.begin, piece.size(), into); });
  });
  from.file->check_unchanged();
}

void Staging::write(const std::byte* buffer, const Buffer& to) const {
  Indices index(starts.sizes.size(), 0);
  do {
    to.file->write(to.offset + starts.maps[0].at(index), run, buffer);
    buffer += run;
  } while (next_index(index, starts.sizes));
}

}  // namespace plica
