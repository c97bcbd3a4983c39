#pragma once

#include <plica/shape.h>

#include <concepts>
#include <limits>
#include <optional>
#include <utility>

namespace plica::detail {
struct Selection;
}  // namespace plica::detail

#pragma GCC visibility push(default)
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
enum class SubscriptKind : std::uint8_t { Integer, Slice, NewAxis, Ellipsis, Indices };
}

/// One entry between a tensor's brackets: an integer, a `Slice`, `newaxis`, `ellipsis`, or a tensor
/// of integers or bools.
class Subscript {
 public:
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr Subscript(Integer index)
      : kind_(detail::SubscriptKind::Integer),
        index_(std::in_range<Index>(index) ? static_cast<Index>(index)
                                           : std::numeric_limits<Index>::max()) {}
  constexpr Subscript(const Slice& slice) : kind_(detail::SubscriptKind::Slice), slice_(slice) {}
  Subscript(const Tensor& indices)
      : kind_(detail::SubscriptKind::Indices), indices_(hold(indices)) {}
  constexpr explicit Subscript(detail::SubscriptKind marker) : kind_(marker) {}

  constexpr Subscript(const Subscript& other)
      : kind_(other.kind_),
        index_(other.index_),
        slice_(other.slice_),
        indices_(other.indices_ != nullptr ? hold(*other.indices_) : nullptr) {}
  constexpr Subscript& operator=(Subscript other) {
    kind_ = other.kind_;
    index_ = other.index_;
    slice_ = other.slice_;
    std::swap(indices_, other.indices_);
    return *this;
  }
  constexpr ~Subscript() {
    if (indices_ != nullptr) let_go(indices_);
  }

 private:
  friend class Tensor;
  friend struct detail::Selection;

  static const Tensor* hold(const Tensor& indices);
  static void let_go(const Tensor* indices);

  detail::SubscriptKind kind_;
  Index index_ = 0;
  Slice slice_;
  const Tensor* indices_ = nullptr;  // Owned. A smart pointer would not be constexpr.
};

/// Python's `None` and `...`.
inline constexpr Subscript newaxis{detail::SubscriptKind::NewAxis};
inline constexpr Subscript ellipsis{detail::SubscriptKind::Ellipsis};

}  // namespace plica
#pragma GCC visibility pop
