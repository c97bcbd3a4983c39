// What a view is: its construction, its canonical form and the questions it answers.
#include <plica/view.h>

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica {
namespace {

SmallVector<View::Axis> axes_from(const Shape& shape, const Strides& strides, const Ranges& mask) {
  checked_numel("view", shape);
  const auto ndim = static_cast<int>(shape.size());
  check_one_per_axis("view", "strides", strides.size(), ndim);
  if (!mask.empty()) check_one_per_axis("view", "mask ranges", mask.size(), ndim);
  SmallVector<View::Axis> axes;
  for (int i = 0; i < ndim; ++i) {
    const Range valid = mask.empty() ? Range{0, shape[i]} : mask[i];
    if (valid.begin < 0 || valid.begin > valid.end || valid.end > shape[i]) {
      fail("view: the mask [{}, {}) does not lie within axis {}, which has size {}", valid.begin,
           valid.end, i, shape[i]);
    }
    axes.push_back({shape[i], strides[i], valid});
  }
  return axes;
}

// Once this passes, every position and every distance between two positions fits an Index, so
// code that only visits indices of the view needs no checks of its own.
void check_reach(const char* operation, std::span<const View::Axis> axes, Index offset) {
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

}  // namespace

View::View(const Shape& shape, Order order) : numel_(checked_numel("view", shape)) {
  const Strides strides = contiguous_strides(shape, order);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    axes_.push_back({shape[i], strides[i], {0, shape[i]}});
  }
}

View::View(const Shape& shape, const Strides& strides, Index offset, const Ranges& mask)
    : View("view", axes_from(shape, strides, mask), offset, false) {}

View::View(const char* operation, AxisList axes, Index offset, bool all_padding)
    : axes_(std::move(axes)), offset_(offset), numel_(checked_numel(operation, shape())) {
  for (const Axis& axis : axes_) {
    masked_ |= axis.is_masked();
    all_padding |= axis.valid.size() == 0;
  }
  if (numel_ == 0) {
    for (Axis& axis : axes_) axis.valid = {0, axis.size};
    offset_ = 0;
    masked_ = false;
  } else if (all_padding) {
    for (Axis& axis : axes_) axis = {axis.size, 0, {0, 0}};
    offset_ = 0;
    masked_ = true;
  }
  check_reach(operation, this->axes(), offset_);
}

View View::moved(const char* operation, AxisList axes, Index offset) const {
  return {operation, std::move(axes), offset, is_all_padding()};
}

Shape View::shape() const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(axis.size);
  return shape;
}

Strides View::strides() const {
  Strides strides;
  for (const Axis& axis : axes_) strides.push_back(axis.stride);
  return strides;
}

std::optional<Ranges> View::mask() const {
  if (!masked_) return std::nullopt;
  Ranges mask;
  for (const Axis& axis : axes_) mask.push_back(axis.valid);
  return mask;
}

Index View::dim(Index axis) const { return axes_[checked_axis("dim", axis, ndim())].size; }

Index View::stride(Index axis) const { return axes_[checked_axis("stride", axis, ndim())].stride; }

Index View::linear_index(const Indices& index) const {
  check_one_per_axis("index", "indices", index.size(), ndim());
  Index position = offset_;
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (index[i] < 0 || index[i] >= axes_[i].size) {
      fail<IndexError>("index: {} lies outside shape {}", to_string(index), to_string(shape()));
    }
    position += index[i] * axes_[i].stride;
  }
  return position;
}

bool View::is_valid(const Indices& index) const {
  check_one_per_axis("index", "indices", index.size(), ndim());
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (!axes_[i].valid.contains(index[i])) return false;
  }
  return !is_all_padding();
}

bool View::is_contiguous(Order order) const {
  if (masked_) return false;
  if (numel_ == 0) return true;
  Index expected = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[order == Order::C ? axes_.size() - 1 - i : i];
    if (axis.size != 1 && axis.stride != expected) return false;
    expected *= axis.size;
  }
  return true;
}

std::optional<Strides> View::plain_strides() const {
  if (masked_) return std::nullopt;
  return strides();
}

std::string to_string(const View& view) {
  std::string text = to_string(view.shape()) + ":" + to_string(view.strides());
  if (view.offset() != 0) text += fmt::format(" offset {}", view.offset());
  if (view.is_all_padding()) return text + " all padding";
  if (const auto mask = view.mask()) {
    text += " mask " + joined(*mask, " ", [](const Range& valid) {
              return fmt::format("[{}, {})", valid.begin, valid.end);
            });
  }
  return text;
}

}  // namespace plica
