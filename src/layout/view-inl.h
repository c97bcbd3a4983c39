// What a view is: its construction, its canonical form and the questions it answers.
//
// This file and the other *-inl.h here are written over the index type. A comparison of `Dim`s
// holds only if their bounds prove it, so every branch tests for the special case or the fault, and
// leaves the general formula for what is undecided.
#pragma once

#include <plica/view.h>

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "layout/merge.h"

namespace plica {

// Once this passes, every position and every distance between two positions fits an Index, so
// code that only visits indices of the view needs no checks of its own.
inline void check_reach(const char* operation, std::span<const View::Axis> axes, Index offset) {
  Index lowest = offset;
  Index highest = offset;
  Index width = 1;
  for (const View::Axis& axis : axes) {
    const Index pace = checked_mul(operation, axis.stride, axis.stride < 0 ? -1 : 1);
    const Index reach = checked_mul(operation, pace, std::max<Index>(axis.size - 1, 0));
    width = checked_add(operation, width, reach);
    if (axis.stride < 0) {
      lowest = checked_add(operation, lowest, -reach);
    } else {
      highest = checked_add(operation, highest, reach);
    }
  }
}

template <class I>
PerAxis<typename BasicView<I>::Axis> axes_from(const PerAxis<I>& shape, const PerAxis<I>& strides,
                                               const PerAxis<BasicRange<I>>& mask) {
  checked_numel("view", shape);
  const auto ndim = static_cast<int>(shape.size());
  check_one_per_axis("view", "strides", strides.size(), ndim);
  if (!mask.empty()) check_one_per_axis("view", "mask ranges", mask.size(), ndim);
  PerAxis<typename BasicView<I>::Axis> axes;
  for (int i = 0; i < ndim; ++i) {
    const BasicRange<I> valid = mask.empty() ? BasicRange<I>{0, shape[i]} : mask[i];
    if (valid.begin < 0 || valid.begin > valid.end || valid.end > shape[i]) {
      fail("view: the mask [{}, {}) does not lie within axis {}, which has size {}", valid.begin,
           valid.end, i, shape[i]);
    }
    axes.push_back({shape[i], strides[i], valid});
  }
  return axes;
}

template <class I>
BasicView<I>::BasicView(const List& shape, Order order) : numel_(checked_numel("view", shape)) {
  const List strides = gapless_strides<I>(shape, order);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    axes_.push_back({shape[i], strides[i], {0, shape[i]}});
  }
}

template <class I>
BasicView<I>::BasicView(const List& shape, const List& strides, const I& offset,
                        const PerAxis<BasicRange<I>>& mask)
    : axes_(axes_from<I>(shape, strides, mask)), offset_(offset) {
  settle_within(false);
  if constexpr (std::is_integral_v<I>) check_reach("view", axes(), offset_);
}

template <class I>
void BasicView<I>::settle(const char* operation, bool all_padding) {
  checked_numel(operation, shape());
  settle_within(all_padding);
  if constexpr (std::is_integral_v<I>) check_reach(operation, axes(), offset_);
}

template <class I>
void BasicView<I>::settle_within(bool all_padding) {
  I numel = 1;
  bool masked = false;
  for (const Axis& axis : axes_) {
    numel *= axis.size;
    masked |= axis.is_masked();
    all_padding |= axis.valid.size() == 0;
  }
  if (numel == 0) {
    for (Axis& axis : axes_) axis.valid = {0, axis.size};
    offset_ = 0;
  } else if (all_padding) {
    for (Axis& axis : axes_) axis = {axis.size, 0, {0, 0}};
    offset_ = 0;
  }
  masked_ = numel != 0 && (masked || all_padding);
  numel_ = std::move(numel);
}

template <class I>
PerAxis<I> BasicView<I>::shape() const {
  List shape;
  for (const Axis& axis : axes_) shape.push_back(axis.size);
  return shape;
}

template <class I>
PerAxis<I> BasicView<I>::strides() const {
  List strides;
  for (const Axis& axis : axes_) strides.push_back(axis.stride);
  return strides;
}

template <class I>
std::optional<PerAxis<BasicRange<I>>> BasicView<I>::mask() const {
  if (!masked_) return std::nullopt;
  PerAxis<BasicRange<I>> mask;
  for (const Axis& axis : axes_) mask.push_back(axis.valid);
  return mask;
}

template <class I>
I BasicView<I>::dim(Index axis) const {
  return axes_[checked_axis("dim", axis, ndim())].size;
}

template <class I>
I BasicView<I>::stride(Index axis) const {
  return axes_[checked_axis("stride", axis, ndim())].stride;
}

template <class I>
I BasicView<I>::linear_index(const List& index) const {
  check_index<I>(index, shape());
  I position = offset_;
  for (std::size_t i = 0; i < index.size(); ++i) position += index[i] * axes_[i].stride;
  return position;
}

template <class I>
bool BasicView<I>::is_valid(const List& index) const {
  check_one_per_axis("index", "indices", index.size(), ndim());
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (!axes_[i].valid.contains(index[i])) return false;
  }
  return !is_all_padding();
}

template <class I>
bool BasicView<I>::is_contiguous(Order order) const {
  if (masked_) return false;
  if (numel_ == 0) return true;
  I expected = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[order == Order::C ? axes_.size() - 1 - i : i];
    if (axis.size != 1 && axis.stride != expected) return false;
    expected *= axis.size;
  }
  return true;
}

template <class I>
std::optional<PerAxis<I>> BasicView<I>::plain_strides() const {
  if (masked_) return std::nullopt;
  return strides();
}

template <class I>
std::optional<BasicView<I>> BasicView<I>::merge(const BasicView& below) const {
  check_stackable("merge", *this, below);
  return merge_views(*this, {&below, 1});
}

template <class I>
std::string describe(const BasicView<I>& view) {
  std::string text = to_string(view.shape()) + ":" + to_string(view.strides());
  if (view.offset() != 0) text += fmt::format(" offset {}", view.offset());
  if (view.is_all_padding()) return text + " all padding";
  if (const auto mask = view.mask()) {
    text += " mask " + joined(*mask, " ", [](const BasicRange<I>& valid) {
              return fmt::format("[{}, {})", valid.begin, valid.end);
            });
  }
  return text;
}

}  // namespace plica
