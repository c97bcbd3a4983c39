#pragma once

#include <plica/small_vector.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// A size, an index, a stride or a position.
using Index = std::int64_t;

/// The most axes that a tensor or a view can have.
inline constexpr int kMaxRank = 64;

/// One value per axis. Plain values need no allocation up to rank 6.
template <class T>
using PerAxis = std::conditional_t<std::is_trivially_copyable_v<T>, SmallVector<T>, std::vector<T>>;

/// One integer per axis. Braces and any sequence of integers convert to these.
using Shape = SmallVector<Index>;
using Strides = SmallVector<Index>;
using Indices = SmallVector<Index>;
/// Axis numbers. Negative ones count from the end.
using Axes = SmallVector<Index>;

/// Row-major (the last axis is contiguous) or column-major (the first is).
enum class Order : std::uint8_t { C, F };

/// The indices from `begin` up to, but not including, `end`. `I` is `Index` or `Dim`.
template <class I>
struct BasicRange {
  I begin = 0;
  I end = 0;

  I size() const { return end - begin; }
  bool contains(const I& index) const { return begin <= index && index < end; }
  friend bool operator==(const BasicRange&, const BasicRange&) = default;
};
using Range = BasicRange<Index>;
using Ranges = SmallVector<Range>;

/// The cells to add at the two ends of an axis.
template <class I>
struct BasicPadding {
  I before = 0;
  I after = 0;

  friend bool operator==(const BasicPadding&, const BasicPadding&) = default;
};
using Padding = BasicPadding<Index>;
using Paddings = SmallVector<Padding>;

/// The strides of gapless memory with this shape. Throws on a negative size or an overflow.
Strides contiguous_strides(const Shape& shape, Order order = Order::C);

/// The integers as a Python tuple: "(2, 3)".
std::string to_string(const Shape& shape);

}  // namespace plica
#pragma GCC visibility pop
