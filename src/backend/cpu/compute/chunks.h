// A box cut into chunks that fit the first-level cache.
#pragma once

#include <vector>

#include "layout/box.h"

namespace plica::cpu {

class Chunks {
 public:
  // They are visited in the row-major order of the box's axes.
  Chunks(const Box& box, const Shape& chunk);

  struct Cursor {
    SmallVector<Index, 16> offsets;  // One for each map.
    std::size_t shape = 0;           // Its position in `shapes()`.
    Indices index;
  };

  Index count() const { return count_; }
  // The first is the whole chunk. The others are cut short by the far edges of the box.
  const std::vector<Shape>& shapes() const { return shapes_; }

  Cursor at(Index number) const;
  // After the last chunk comes the first.
  void advance(Cursor& cursor) const;

 private:
  struct Axis {
    Index count;
    std::size_t ragged;  // The bit that the last index sets in the number of a shape, if any.
    SmallVector<Index, 16> steps;
  };

  std::vector<Axis> axes_;
  SmallVector<Index, 16> origins_;
  std::vector<Shape> shapes_;
  Index count_ = 1;
};

inline void Chunks::advance(Cursor& cursor) const {
  for (std::size_t i = axes_.size(); i-- > 0;) {
    const Axis& axis = axes_[i];
    const bool wraps = ++cursor.index[i] == axis.count;
    const Index steps = wraps ? 1 - axis.count : 1;
    for (std::size_t t = 0; t < axis.steps.size(); ++t) cursor.offsets[t] += steps * axis.steps[t];
    if (!wraps) {
      if (cursor.index[i] + 1 == axis.count) cursor.shape |= axis.ragged;
      return;
    }
    cursor.index[i] = 0;
    cursor.shape &= ~axis.ragged;
  }
}

// Widens `chunk` along `axes`, in that order, up to about `elements`. An axis that it cuts is cut
// evenly, and into whole vectors if it can be.
void widen_chunk(const Shape& sizes, const Axes& axes, Index elements, Shape& chunk);

// Whether the chunk uses only a little of each of many cache lines that it reads of a map.
bool reads_across(const Box& box, std::size_t map, const Shape& chunk);

}  // namespace plica::cpu
