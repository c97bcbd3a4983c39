#include "layout/box.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/shapes.h"

namespace plica {

AffineMap AffineMap::times(Index factor) const {
  AffineMap scaled{offset * factor, strides};
  for (Index& stride : scaled.strides) stride *= factor;
  return scaled;
}

void AffineMap::add(const AffineMap& other, Index base, Index factor) {
  offset += (other.offset - base) * factor;
  for (std::size_t i = 0; i < strides.size(); ++i) strides[i] += other.strides[i] * factor;
}

Index Box::volume() const { return product(sizes, 0, sizes.size()); }

Index Box::distinct(std::size_t map) const {
  Index count = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) count *= maps[map].strides[i] != 0 ? sizes[i] : 1;
  return count;
}

Index Box::at_last(const AffineMap& map) const {
  Index value = map.offset;
  for (std::size_t i = 0; i < sizes.size(); ++i) value += (sizes[i] - 1) * map.strides[i];
  return value;
}

Box Box::cut(std::size_t axis, Index count) {
  Box rest = *this;
  rest.sizes[axis] -= count;
  for (AffineMap& map : rest.maps) map.offset += count * map.strides[axis];
  sizes[axis] = count;
  return rest;
}

void Box::factor(std::size_t axis, Index inner) {
  const Index outer = sizes[axis] / inner;
  sizes[axis] = inner;
  sizes.insert(sizes.begin() + axis, outer);
  for (AffineMap& map : maps) {
    map.strides.insert(map.strides.begin() + axis, outer > 1 ? map.strides[axis] * inner : 0);
  }
}

void Box::reverse(std::size_t axis) {
  for (AffineMap& map : maps) {
    map.offset += (sizes[axis] - 1) * map.strides[axis];
    map.strides[axis] = -map.strides[axis];
  }
}

void Box::order_by(std::size_t map) {
  const Strides& key = maps[map].strides;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (key[i] < 0) reverse(i);
    for (std::size_t j = i; j > 0 && key[j - 1] < key[j]; --j) {
      std::swap(sizes[j - 1], sizes[j]);
      for (AffineMap& each : maps) std::swap(each.strides[j - 1], each.strides[j]);
    }
  }
}

void Box::erase(std::size_t axis) {
  sizes.erase(sizes.begin() + axis);
  for (AffineMap& map : maps) map.strides.erase(map.strides.begin() + axis);
}

void Box::fuse() {
  for (std::size_t i = sizes.size(); i-- > 0;) {
    const auto continues = [&](const AffineMap& map) {
      Index length = 0;
      return !__builtin_mul_overflow(map.strides[i + 1], sizes[i + 1], &length) &&
             map.strides[i] == length;
    };
    if (sizes[i] == 1) {
      erase(i);
    } else if (i + 1 < sizes.size() && std::ranges::all_of(maps, continues)) {
      sizes[i + 1] *= sizes[i];
      erase(i);
    }
  }
}

void Box::fuse_to_rows() {
  fuse();
  if (!sizes.empty()) return;
  sizes.push_back(1);
  for (AffineMap& map : maps) map.strides.push_back(0);
}

Axes axes_by_stride(const Box& box, std::size_t map) {
  const Strides& strides = box.maps[map].strides;
  Axes axes;
  for (std::size_t i = strides.size(); i-- > 0;) {
    if (strides[i] == 0 || box.sizes[i] == 1) continue;
    const auto longer = [&](Index axis) { return std::abs(strides[axis]) > std::abs(strides[i]); };
    axes.insert(std::ranges::find_if(axes, longer), static_cast<Index>(i));
  }
  return axes;
}

}  // namespace plica
