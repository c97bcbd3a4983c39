#pragma once

#include <plica/shape.h>

#include <concepts>
#include <limits>
#include <optional>
#include <utility>

namespace plica {

/// Python's `start:stop:step`: negative bounds count from the end, and bounds beyond it are
/// clipped.
struct Slice {
  std::optional<Index> start = std::nullopt;
  std::optional<Index> stop = std::nullopt;
  Index step = 1;
};

/// One entry between a tensor's brackets: an integer, a `Slice`, `newaxis` or `ellipsis`.
struct Subscript {
  enum class Kind : std::uint8_t { Integer, Slice, NewAxis, Ellipsis };

  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr Subscript(Integer value)
      : kind(Kind::Integer),
        index(std::in_range<Index>(value) ? static_cast<Index>(value)
                                          : std::numeric_limits<Index>::max()) {}
  constexpr Subscript(const Slice& value) : kind(Kind::Slice), slice(value) {}
  constexpr explicit Subscript(Kind marker) : kind(marker) {}

  Kind kind;
  Index index = 0;
  Slice slice;
};

/// Python's `None` and `...`.
inline constexpr Subscript newaxis{Subscript::Kind::NewAxis};
inline constexpr Subscript ellipsis{Subscript::Kind::Ellipsis};

}  // namespace plica
