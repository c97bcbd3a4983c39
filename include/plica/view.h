#pragma once

#include <plica/shape.h>

#include <optional>
#include <span>
#include <string>

#pragma GCC visibility push(default)
namespace plica {

class Tensor;
template <class I>
class BasicLayout;

namespace detail {
// Throws unless there is a bool for each of `ndim` axes.
Axes axes_where(std::span<const bool> each, int ndim);
}  // namespace detail

/// An immutable map from indices to positions: a shape, strides, an offset and an optional mask.
/// Indices outside the mask are padding. Arguments are checked, sizes never overflow unnoticed, and
/// up to rank 6 a move allocates nothing, except for a masked reshape that has to search.
///
/// `I` is `Index` for a `View`, and `Dim` for a `SymbolicView`. Over `Dim`s, a check fails only if
/// the bounds prove it wrong, and a question answers no unless they prove it right.
template <class I>
class BasicView {
 public:
  using List = PerAxis<I>;

  /// One axis: its size, its stride, and the indices along it that are not padding.
  struct Axis {
    I size;
    I stride;
    BasicRange<I> valid;

    bool is_masked() const { return valid.size() != size; }
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  /// The view of one element, with shape ().
  BasicView() = default;
  /// The contiguous view of `shape`.
  explicit BasicView(const List& shape, Order order = Order::C);
  /// A view from its parts. `mask` is empty, or one range per axis. A full mask is dropped, and a
  /// view without elements has offset 0 and no mask.
  BasicView(const List& shape, const List& strides, const I& offset = 0,
            const PerAxis<BasicRange<I>>& mask = {});
  /// The same with what `mask()` gives. For shape (), a mask without ranges says that it is
  /// padding.
  template <std::same_as<PerAxis<BasicRange<I>>> Mask>
  BasicView(const List& shape, const List& strides, const I& offset,
            const std::optional<Mask>& mask)
      : BasicView(shape, strides, offset, mask.value_or(Mask())) {
    if (mask && shape.empty()) settle_within(true);
  }

  List shape() const;
  List strides() const;
  I offset() const { return offset_; }
  /// The valid range of each axis, or none if no index is padding.
  std::optional<PerAxis<BasicRange<I>>> mask() const;
  std::span<const Axis> axes() const { return {axes_.data(), axes_.size()}; }
  int ndim() const { return static_cast<int>(axes_.size()); }
  I numel() const { return numel_; }
  /// The size or stride of one axis. Throws `AxisError` if there is no such axis.
  I dim(Index axis) const;
  I stride(Index axis) const;

  /// The position of `index`: the offset plus its dot product with the strides.
  I linear_index(const List& index) const;
  /// Whether `index` lies inside the shape and the mask.
  bool is_valid(const List& index) const;

  /// Whether the positions are consecutive in that order. Unit axes do not count.
  bool is_contiguous(Order order = Order::C) const;
  /// The strides if there is no mask, else none.
  std::optional<List> plain_strides() const;
  /// Whether the view can be read as plain strided memory, that is, has no mask.
  bool is_materializable() const { return !masked_; }
  /// Whether the view has elements and all of them are padding.
  bool is_all_padding() const { return masked_ && (axes_.empty() || axes_[0].valid.size() == 0); }

  /// Axis `i` of the result is axis `axes[i]` of this view.
  BasicView permute(const Axes& axes) const;
  /// Repeats unit axes, and adds leading ones, with stride 0.
  BasicView expand(const List& shape) const;
  /// Keeps one range of each axis.
  BasicView shrink(const PerAxis<BasicRange<I>>& bounds) const;
  /// Keeps every `steps[i]`-th index of axis `i`, from the first. Steps are positive.
  BasicView step(const List& steps) const;
  /// Adds padding at both ends of each axis.
  BasicView pad(const PerAxis<BasicPadding<I>>& pairs) const;
  /// Reverses the given axes.
  BasicView flip(const Axes& axes) const;
  /// The same with a bool for each axis.
  template <std::same_as<bool> Bool, std::size_t kCount>
  BasicView flip(const Bool (&each)[kCount]) const {
    return flip(detail::axes_where(each, ndim()));
  }
  /// Replaces two axes with their diagonal, as the last axis. A positive `offset` is above it.
  BasicView diagonal(const I& offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  /// Slides a window along `axis`; the window's own axis goes last. None if no mask fits.
  std::optional<BasicView> window(Index axis, const I& size, const I& step = 1) const;
  /// The same elements in row-major order under another shape, or none if no view reads them so.
  std::optional<BasicView> reshape(const List& shape) const;
  /// The same map with stride 0 wherever the stride has no effect, so equal maps compare equal.
  BasicView simplify() const;
  /// The one view equal to this one, whose positions are row-major indices into `below`. None if
  /// there is no such view, and rarely although there is.
  std::optional<BasicView> merge(const BasicView& below) const;

  friend bool operator==(const BasicView&, const BasicView&) = default;

 private:
  friend class Tensor;
  friend class BasicLayout<I>;
  using AxisList = PerAxis<Axis>;

  // Makes `result`, which must be of shape (), the reshaped view, if there is one.
  bool reshape_into(const List& shape, BasicView& result) const;
  // Checks the sizes for `operation`, and makes the view canonical. `all_padding` is what the view
  // was before its axes changed.
  void settle(const char* operation, bool all_padding);
  // The same after a move that reaches no new position, and so cannot overflow.
  void settle_within(bool all_padding);

  AxisList axes_;
  I offset_ = 0;
  I numel_ = 1;
  bool masked_ = false;
};

extern template class BasicView<Index>;
using View = BasicView<Index>;

/// The view as "(4, 6):(12, 2)", with its offset and mask if it has them.
std::string to_string(const View& view);

}  // namespace plica
#pragma GCC visibility pop
