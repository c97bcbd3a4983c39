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

class Tensor;

namespace detail {
enum class SubscriptKind : std::uint8_t { Integer, Slice, NewAxis, Ellipsis };
}

/// One entry between a tensor's brackets: an integer, a `Slice`, `newaxis` or `ellipsis`.
class Subscript {
 public:
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr Subscript(Integer index)
      : kind_(detail::SubscriptKind::Integer),
        index_(std::in_range<Index>(index) ? static_cast<Index>(index)
                                           : std::numeric_limits<Index>::max()) {}
  constexpr Subscript(const Slice& slice) : kind_(detail::SubscriptKind::Slice), slice_(slice) {}
  constexpr explicit Subscript(detail::SubscriptKind marker) : kind_(marker) {}

 private:
  friend class Tensor;

  detail::SubscriptKind kind_;
  Index index_ = 0;
  Slice slice_;
};

/// Python's `None` and `...`.
inline constexpr Subscript newaxis{detail::SubscriptKind::NewAxis};
inline constexpr Subscript ellipsis{detail::SubscriptKind::Ellipsis};

}  // namespace plica
