#pragma once

#include <plica/shape.h>
#include <plica/view.h>

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// A stack of views: each view's positions are row-major indices into the view below it. The moves
/// are those of `View`. They always succeed on valid arguments, and merge the views that they can.
/// `I` is `Index` for a `Layout`. Its counterpart over `Dim`s is a `Transform`.
template <class I>
class BasicLayout {
 public:
  using View = BasicView<I>;
  using List = PerAxis<I>;

  /// The layout of one element, with shape ().
  BasicLayout() = default;
  /// A layout of one view.
  explicit BasicLayout(View view) : top_(std::move(view)) {}
  explicit BasicLayout(const List& shape, Order order = Order::C) : top_(shape, order) {}
  BasicLayout(const List& shape, const List& strides, const I& offset = 0)
      : top_(shape, strides, offset) {}

  /// The views, from the bottom one, which addresses the source, to the top one.
  std::vector<View> views() const;
  const View& top() const { return top_; }
  const View& bottom() const { return below_.empty() ? top_ : below_.front(); }
  /// The number of views.
  int depth() const { return static_cast<int>(below_.size()) + 1; }

  List shape() const { return top_.shape(); }
  int ndim() const { return top_.ndim(); }
  I numel() const { return top_.numel(); }
  /// The top view's offset.
  I offset() const { return top_.offset(); }
  /// The source position of `index`, or none if it is padding.
  std::optional<I> position(const List& index) const;

  /// The one view that equals the stack, or none.
  std::optional<View> compose() const;
  /// The strides if one unmasked view describes the layout, else none.
  std::optional<List> strides() const;
  /// Whether the positions are consecutive in row-major order.
  bool is_contiguous() const;
  /// Whether all sizes are known, which holds for every layout over integers.
  bool is_materializable() const { return std::is_integral_v<I>; }

  /// Reads this layout through `view`. Throws if a valid position of `view` lies outside it.
  BasicLayout push(const View& view) const;
  /// Merges all the neighbouring views that it can.
  BasicLayout simplify() const;

  BasicLayout permute(const Axes& axes) const;
  BasicLayout expand(const List& shape) const;
  BasicLayout shrink(const PerAxis<BasicRange<I>>& bounds) const;
  BasicLayout step(const List& steps) const;
  BasicLayout pad(const PerAxis<BasicPadding<I>>& pairs) const;
  BasicLayout flip(const Axes& axes) const;
  template <std::same_as<bool> Bool, std::size_t kCount>
  BasicLayout flip(const Bool (&each)[kCount]) const {
    return flip(detail::axes_where(each, ndim()));
  }
  BasicLayout diagonal(const I& offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  BasicLayout window(Index axis, const I& size, const I& step = 1) const;
  BasicLayout reshape(const List& shape) const;

  friend bool operator==(const BasicLayout&, const BasicLayout&) = default;

 private:
  friend class Tensor;
  // The top view is made where it stays, because copying it would cost as much as a move.
  template <std::invocable MakeTop>
  BasicLayout(const std::vector<View>& below, const MakeTop& make_top) : top_(make_top()) {
    if (!below.empty()) below_ = below;
  }
  template <class MakeTop>
  BasicLayout merged(const MakeTop& make_top) const {
    BasicLayout layout(below_, make_top);
    if (!below_.empty()) layout.merge_top();
    return layout;
  }
  void merge_top();

  std::vector<View> below_;
  View top_;
};

extern template class BasicLayout<Index>;
using Layout = BasicLayout<Index>;

/// The views from the top down, joined by " over ".
std::string to_string(const Layout& layout);

}  // namespace plica
#pragma GCC visibility pop
