#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <vector>

namespace plica {

// An affine function of a box's index, such as an operand's position.
struct AffineMap {
  Index offset = 0;
  Strides strides;

  Index at(const Indices& index) const {
    Index value = offset;
    for (std::size_t i = 0; i < index.size(); ++i) value += index[i] * strides[i];
    return value;
  }

  AffineMap times(Index factor) const;
  // Adds `factor * (other - base)`.
  void add(const AffineMap& other, Index base, Index factor);

  friend bool operator==(const AffineMap&, const AffineMap&) = default;
};

// A loop nest with an affine map from its indices to each operand's positions. No size is 0.
struct Box {
  Shape sizes;
  std::vector<AffineMap> maps;

  Index volume() const;
  // The volume without the axes on which `map` stands still.
  Index distinct(std::size_t map) const;
  // The value of `map` at the last index of every axis.
  Index at_last(const AffineMap& map) const;
  AffineMap constant(Index value) const { return {value, Strides(sizes.size(), 0)}; }

  // Keeps the first `count` indices of `axis`, and returns the box of the others.
  Box cut(std::size_t axis, Index count);
  // Turns `axis` into two: one of its size divided by `inner`, and inside that one of `inner`.
  void factor(std::size_t axis, Index inner);
  // Visits `axis` backwards.
  void reverse(std::size_t axis);
  // Reverses and sorts the axes so that `map` ascends, with its largest stride outermost.
  void order_by(std::size_t map);
  // Drops unit axes, and fuses each axis with the next where every map allows it.
  void fuse();
  // The same, but one axis stays.
  void fuse_to_rows();
  void erase(std::size_t axis);
};

// The axes along which a map moves, the one with the smallest absolute stride first.
Axes axes_by_stride(const Box& box, std::size_t map);

}  // namespace plica
