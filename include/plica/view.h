#pragma once

#include <plica/shape.h>

#include <optional>
#include <span>
#include <string>

namespace plica {

/// An immutable map from indices to positions: a shape, strides, an offset and an optional mask.
/// Indices outside the mask are padding. Arguments are checked, sizes never overflow unnoticed, and
/// up to rank 6 a move allocates nothing, except for a masked reshape that has to search.
class View {
 public:
  /// One axis: its size, its stride, and the indices along it that are not padding.
  struct Axis {
    Index size;
    Index stride;
    Range valid;

    bool is_masked() const { return valid.size() != size; }
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  /// The view of one element, with shape ().
  View() = default;
  /// The contiguous view of `shape`.
  explicit View(const Shape& shape, Order order = Order::C);
  /// A view from its parts. `mask` is empty, or one range per axis. A full mask is dropped, and a
  /// view without elements has offset 0 and no mask.
  View(const Shape& shape, const Strides& strides, Index offset = 0, const Ranges& mask = {});

  Shape shape() const;
  Strides strides() const;
  Index offset() const { return offset_; }
  /// The valid range of each axis, or none if no index is padding.
  std::optional<Ranges> mask() const;
  std::span<const Axis> axes() const { return {axes_.data(), axes_.size()}; }
  int ndim() const { return static_cast<int>(axes_.size()); }
  Index numel() const { return numel_; }
  /// The size or stride of one axis. Throws `AxisError` if there is no such axis.
  Index dim(Index axis) const;
  Index stride(Index axis) const;

  /// The position of `index`: the offset plus its dot product with the strides.
  Index linear_index(const Indices& index) const;
  /// Whether `index` lies inside the shape and the mask.
  bool is_valid(const Indices& index) const;

  /// Whether the positions are consecutive in that order. Unit axes do not count.
  bool is_contiguous(Order order = Order::C) const;
  /// The strides if there is no mask, else none.
  std::optional<Strides> plain_strides() const;
  /// Whether the view can be read as plain strided memory, that is, has no mask.
  bool is_materializable() const { return !masked_; }
  /// Whether the view has elements and all of them are padding.
  bool is_all_padding() const { return masked_ && (axes_.empty() || axes_[0].valid.size() == 0); }

  /// Axis `i` of the result is axis `axes[i]` of this view.
  View permute(const Axes& axes) const;
  /// Repeats unit axes, and adds leading ones, with stride 0.
  View expand(const Shape& shape) const;
  /// Keeps one range of each axis.
  View shrink(const Ranges& bounds) const;
  /// Keeps every `steps[i]`-th index of axis `i`, from the first. Steps are positive.
  View step(const Strides& steps) const;
  /// Adds padding at both ends of each axis.
  View pad(const Paddings& pairs) const;
  /// Reverses the given axes.
  View flip(const Axes& axes) const;
  /// Replaces two axes with their diagonal, as the last axis. A positive `offset` is above it.
  View diagonal(Index offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  /// Slides a window along `axis`; the window's own axis goes last. None if no mask fits.
  std::optional<View> window(Index axis, Index size, Index step = 1) const;
  /// The same elements in row-major order under another shape, or none if no view reads them so.
  std::optional<View> reshape(const Shape& shape) const;
  /// The same map with stride 0 wherever the stride has no effect, so equal maps compare equal.
  View simplify() const;
  /// The one view equal to this one, whose positions are row-major indices into `below`. None if
  /// there is no such view, and rarely although there is.
  std::optional<View> merge(const View& below) const;

  friend bool operator==(const View&, const View&) = default;

 private:
  using AxisList = SmallVector<Axis>;

  // Checks the sizes for `operation`, and makes the view canonical.
  View(const char* operation, AxisList axes, Index offset, bool all_padding);
  View moved(const char* operation, AxisList axes, Index offset) const;

  AxisList axes_;
  Index offset_ = 0;
  Index numel_ = 1;
  bool masked_ = false;
};

/// The view as "(4, 6):(12, 2)", with its offset and mask if it has them.
std::string to_string(const View& view);

}  // namespace plica
