#pragma once

#include <plica/shape.h>
#include <plica/view.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace plica {

/// A stack of views: each view's positions are row-major indices into the view below it. The moves
/// are those of `View`. They always succeed on valid arguments, and merge the views that they can.
class Layout {
 public:
  /// The layout of one element, with shape ().
  Layout() = default;
  /// A layout of one view.
  explicit Layout(View view) : top_(std::move(view)) {}
  explicit Layout(const Shape& shape, Order order = Order::C) : top_(shape, order) {}
  Layout(const Shape& shape, const Strides& strides, Index offset = 0)
      : top_(shape, strides, offset) {}

  /// The views, from the bottom one, which addresses the source, to the top one.
  std::vector<View> views() const;
  const View& top() const { return top_; }
  const View& bottom() const { return below_.empty() ? top_ : below_.front(); }
  /// The number of views.
  int depth() const { return static_cast<int>(below_.size()) + 1; }

  Shape shape() const { return top_.shape(); }
  int ndim() const { return top_.ndim(); }
  Index numel() const { return top_.numel(); }
  /// The top view's offset.
  Index offset() const { return top_.offset(); }
  /// The source position of `index`, or none if it is padding.
  std::optional<Index> position(const Indices& index) const;

  /// The one view that equals the stack, or none.
  std::optional<View> compose() const;
  /// The strides if one unmasked view describes the layout, else none.
  std::optional<Strides> strides() const;
  /// Whether the positions are consecutive in row-major order.
  bool is_contiguous() const;
  /// Whether all sizes are known, which holds for every layout over integers.
  bool is_materializable() const { return true; }

  /// Reads this layout through `view`. Throws if a valid position of `view` lies outside it.
  Layout push(const View& view) const;
  /// Merges all the neighbouring views that it can.
  Layout simplify() const;

  Layout permute(const Axes& axes) const;
  Layout expand(const Shape& shape) const;
  Layout shrink(const Ranges& bounds) const;
  Layout step(const Strides& steps) const;
  Layout pad(const Paddings& pairs) const;
  Layout flip(const Axes& axes) const;
  Layout diagonal(Index offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  Layout window(Index axis, Index size, Index step = 1) const;
  Layout reshape(const Shape& shape) const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  Layout(std::vector<View> below, View top) : below_(std::move(below)), top_(std::move(top)) {}
  static Layout merged(std::vector<View> below, View top);

  std::vector<View> below_;
  View top_;
};

/// The views from the top down, joined by " over ".
std::string to_string(const Layout& layout);

}  // namespace plica
