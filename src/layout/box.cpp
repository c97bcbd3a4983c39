#include "layout/box.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/shapes.h"

namespace plica {

Track Track::times(Index factor) const {
  Track scaled{offset * factor, strides};
  for (Index& stride : scaled.strides) stride *= factor;
  return scaled;
}

void Track::add(const Track& other, Index base, Index factor) {
  offset += (other.offset - base) * factor;
  for (std::size_t i = 0; i < strides.size(); ++i) strides[i] += other.strides[i] * factor;
}

Index Box::volume() const { return product(sizes, 0, sizes.size()); }

Index Box::distinct(std::size_t track) const {
  Index count = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    count *= tracks[track].strides[i] != 0 ? sizes[i] : 1;
  return count;
}

Index Box::at_last(const Track& track) const {
  Index value = track.offset;
  for (std::size_t i = 0; i < sizes.size(); ++i) value += (sizes[i] - 1) * track.strides[i];
  return value;
}

Box Box::cut(std::size_t axis, Index count) {
  Box rest = *this;
  rest.sizes[axis] -= count;
  for (Track& track : rest.tracks) track.offset += count * track.strides[axis];
  sizes[axis] = count;
  return rest;
}

void Box::factor(std::size_t axis, Index inner) {
  const Index outer = sizes[axis] / inner;
  sizes[axis] = inner;
  sizes.insert(sizes.begin() + axis, outer);
  for (Track& track : tracks) {
    track.strides.insert(track.strides.begin() + axis, outer > 1 ? track.strides[axis] * inner : 0);
  }
}

void Box::reverse(std::size_t axis) {
  for (Track& track : tracks) {
    track.offset += (sizes[axis] - 1) * track.strides[axis];
    track.strides[axis] = -track.strides[axis];
  }
}

void Box::order_by(std::size_t track) {
  const Strides& key = tracks[track].strides;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (key[i] < 0) reverse(i);
    for (std::size_t j = i; j > 0 && key[j - 1] < key[j]; --j) {
      std::swap(sizes[j - 1], sizes[j]);
      for (Track& each : tracks) std::swap(each.strides[j - 1], each.strides[j]);
    }
  }
}

void Box::erase(std::size_t axis) {
  sizes.erase(sizes.begin() + axis);
  for (Track& track : tracks) track.strides.erase(track.strides.begin() + axis);
}

void Box::fuse() {
  for (std::size_t i = sizes.size(); i-- > 0;) {
    const auto continues = [&](const Track& track) {
      Index length = 0;
      return !__builtin_mul_overflow(track.strides[i + 1], sizes[i + 1], &length) &&
             track.strides[i] == length;
    };
    if (sizes[i] == 1) {
      erase(i);
    } else if (i + 1 < sizes.size() && std::ranges::all_of(tracks, continues)) {
      sizes[i + 1] *= sizes[i];
      erase(i);
    }
  }
}

void Box::fuse_to_rows() {
  fuse();
  if (!sizes.empty()) return;
  sizes.push_back(1);
  for (Track& track : tracks) track.strides.push_back(0);
}

Axes axes_by_stride(const Box& box, std::size_t track) {
  const Strides& strides = box.tracks[track].strides;
  Axes axes;
  for (std::size_t i = strides.size(); i-- > 0;) {
    if (strides[i] == 0 || box.sizes[i] == 1) continue;
    const auto longer = [&](Index axis) { return std::abs(strides[axis]) > std::abs(strides[i]); };
    axes.insert(std::ranges::find_if(axes, longer), static_cast<Index>(i));
  }
  return axes;
}

}  // namespace plica
