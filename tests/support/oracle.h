// The slow judge of everything: each operation by its definition, on numbered elements. It shares
// no index arithmetic with the library.
#pragma once

#include <plica/tensor.h>

#include <functional>
#include <vector>

namespace plica::testing {

// The cell of constant padding. Other fills have other negative numbers.
inline constexpr Index kPadding = -1;

struct Oracle {
  // Cells numbered in row-major order, from `first`.
  static Oracle numbered(const Shape& shape, Index first = 0);

  Index size() const;
  Indices index_of(Index flat) const;
  std::vector<Index> cells() const;

  Oracle reshape(const Shape& to) const;
  Oracle permute(const Axes& axes) const;
  Oracle flip(const Axes& axes) const;
  Oracle expand(const Shape& to) const;
  Oracle slice(const Ranges& bounds, const Strides& steps) const;
  Oracle pad(const Paddings& pairs, PadMode mode = PadMode::Constant, Index fill = kPadding) const;
  Oracle roll(const Indices& shifts, const Axes& axes) const;
  Oracle window(Index axis, Index size, Index step) const;
  Oracle diagonal(Index offset, Index axis1, Index axis2) const;
  Oracle tile(const Shape& repeats) const;
  Oracle concat(const Oracle& other, Index axis) const;

  Shape shape;
  std::function<Index(const Indices&)> cell;
};

// Whether one view, with a mask if need be, gives these cells.
bool is_one_view(const Oracle& oracle);

}  // namespace plica::testing
