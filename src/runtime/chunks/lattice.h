// From evenly spaced positions in a row-major array to boxes along its axes.
#pragma once

#include <plica/shape.h>

#include <functional>
#include <vector>

namespace plica {

// `count` positions that lie `stride` apart in the array, and `pitch` apart in a buffer.
struct Spacing {
  Index count;
  Index stride;
  Index pitch;
};

// Evenly spaced indices on each axis of an array, and where their elements go in a buffer.
struct SpacedBox {
  Indices origin;
  std::vector<Spacing> axes;  // Their strides count indices.
  Index to;
};

// Visits boxes that together hold the positions from `first` on. The strides are positive, and the
// outermost comes first.
void for_each_box(const Shape& shape, Index first, const std::vector<Spacing>& spacings,
                  const std::function<void(SpacedBox)>& visit);

}  // namespace plica
