#pragma once

#include <plica/small_vector.h>

#include <cstdint>
#include <string>

namespace plica {

/// A size, an index, a stride or a position.
using Index = std::int64_t;

/// The most axes that a tensor or a view can have.
inline constexpr int kMaxRank = 64;

/// One integer per axis. Braces and any sequence of integers convert to these.
using Shape = SmallVector<Index>;
using Strides = SmallVector<Index>;
using Indices = SmallVector<Index>;
/// Axis numbers. Negative ones count from the end.
using Axes = SmallVector<Index>;

/// Row-major (the last axis is contiguous) or column-major (the first is).
enum class Order : std::uint8_t { C, F };

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool contains(Index index) const { return begin <= index && index < end; }
  friend bool operator==(const Range&, const Range&) = default;
};
using Ranges = SmallVector<Range>;

/// The cells to add at the two ends of an axis.
struct Padding {
  Index before = 0;
  Index after = 0;

  friend bool operator==(const Padding&, const Padding&) = default;
};
using Paddings = SmallVector<Padding>;

/// The strides of gapless memory with this shape. Throws on a negative size or an overflow.
Strides contiguous_strides(const Shape& shape, Order order = Order::C);

/// The integers as a Python tuple: "(2, 3)".
std::string to_string(const Shape& shape);

}  // namespace plica
