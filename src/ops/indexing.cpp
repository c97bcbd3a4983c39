// NumPy's indexing.
#include <plica/tensor.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "graph/source.h"
#include "ops/indexing.h"
#include "ops/take.h"

namespace plica {
namespace {

using detail::SubscriptKind;

// The indices that a slice takes: `count` of them from `first` on, `step` apart.
struct Taken {
  Index first;
  Index count;
  Index step;
};

Taken taken_by(const Slice& slice, std::size_t axis, Index size) {
  if (slice.step == 0) fail("index: the slice of axis {} has step 0; use another", axis);
  // Walking backwards starts and stops one cell lower than the range that it covers.
  const Index shift = slice.step < 0 ? 1 : 0;
  const auto edge = [&](std::optional<Index> bound, Index otherwise) {
    if (!bound) return otherwise;
    return std::clamp(*bound < 0 ? *bound + size : *bound, -shift, size - shift) + shift;
  };
  const Index begin = edge(shift == 0 ? slice.start : slice.stop, 0);
  const Index end = std::max(begin, edge(shift == 0 ? slice.stop : slice.start, size));
  const Index pace = std::abs(std::max(slice.step, -std::numeric_limits<Index>::max()));
  const Index count = pace == 1 ? end - begin : ceil_div(end - begin, pace);
  return {count == 0 ? 0 : shift == 0 ? begin : end - 1, count, count > 1 ? slice.step : 1};
}

}  // namespace

Index checked_index(Index index, std::size_t axis, Index size) {
  if (index < -size || index >= size) {
    fail<IndexError>("index: {} is out of range for axis {}, which has size {}", index, axis, size);
  }
  return index < 0 ? index + size : index;
}

Tensor along(const Tensor& tensor, int axis, Range range) {
  Ranges bounds;
  for (const Index size : tensor.shape()) bounds.push_back({0, size});
  bounds[axis] = range;
  return tensor.shrink(bounds);
}

const Tensor* Subscript::hold(const Tensor& indices) { return new Tensor(indices); }
void Subscript::let_go(const Tensor* indices) { delete indices; }

// What subscripts select when there are tensors among them.
struct detail::Selection {
  Selection(const Tensor& tensor, std::span<const Subscript> subscripts)
      : view(tensor.index(with_whole_axes(subscripts))) {
    // As in NumPy, integers count as tensors here: the axes of the points go first, unless all
    // those subscripts stand together.
    const auto is_point = [](const Subscript& each) {
      return each.kind_ == SubscriptKind::Integer || each.kind_ == SubscriptKind::Indices;
    };
    const auto gives_axis = [](const Subscript& each) {
      return each.kind_ != SubscriptKind::Integer && each.kind_ != SubscriptKind::Ellipsis;
    };
    const Index skipped = view.ndim() - std::ranges::count_if(subscripts, gives_axis);
    Axes places;
    int runs = 0;
    Index axis = 0;
    for (std::size_t i = 0; i < subscripts.size(); ++i) {
      const Subscript& each = subscripts[i];
      if (is_point(each) && (i == 0 || !is_point(subscripts[i - 1]))) ++runs;
      if (each.kind_ == SubscriptKind::Indices) {
        places.push_back(axis);
        indices.push_back(*each.indices_);
      }
      axis += each.kind_ == SubscriptKind::Ellipsis ? skipped : Index{gives_axis(each)};
    }
    first = runs == 1 ? static_cast<int>(places[0]) : 0;
    Axes targets;
    while (targets.size() < places.size()) targets.push_back(first + std::ssize(targets));
    view = view.moveaxis(places, targets);
  }

  static const Tensor& indices_of(const Subscript& subscript) { return *subscript.indices_; }

  static std::vector<Subscript> with_whole_axes(std::span<const Subscript> subscripts) {
    std::vector<Subscript> basic;
    basic.reserve(subscripts.size());
    for (const Subscript& each : subscripts)
      basic.push_back(each.kind_ == SubscriptKind::Indices ? Subscript(Slice{}) : each);
    return basic;
  }

  Tensor view;  // The tensors index its adjacent axes from `first` on.
  int first = 0;
  std::vector<Tensor> indices;
};

Tensor detail::index_by_tensors(const Tensor& tensor, std::span<const Subscript> subscripts) {
  if (subscripts.size() == 1 && tensor.ndim() > 0)
    return take_points(tensor, 0, {Selection::indices_of(subscripts[0])});
  const Selection selection(tensor, subscripts);
  return take_points(selection.view, selection.first, selection.indices);
}

Tensor Tensor::index(std::span<const Subscript> subscripts) const {
  Index named = 0;
  Index ellipses = 0;
  for (const Subscript& subscript : subscripts) {
    if (subscript.kind_ == SubscriptKind::Indices) {
      const Tensor points = detail::index_by_tensors(*this, subscripts);
      return Internals::tensor(Internals::operand("index", points), true);
    }
    named += subscript.kind_ == SubscriptKind::Integer || subscript.kind_ == SubscriptKind::Slice;
    ellipses += subscript.kind_ == SubscriptKind::Ellipsis;
  }
  if (named > ndim()) {
    fail<IndexError>("index: {} indices are too many for shape {}", named, to_string(shape()));
  }
  if (ellipses > 1) fail<IndexError>("index: only one ellipsis is allowed");

  // A tensor's own views have no mask, so each subscript only rewrites one axis.
  const auto make_top = [&] {
    const std::span<const View::Axis> axes = layout_.top().axes();
    View top;
    top.offset_ = layout_.offset();
    std::size_t axis = 0;
    for (const Subscript& subscript : subscripts) {
      if (subscript.kind_ == SubscriptKind::Integer) {
        top.offset_ += checked_index(subscript.index_, axis, axes[axis].size) * axes[axis].stride;
        ++axis;
      } else if (subscript.kind_ == SubscriptKind::Slice) {
        const auto [first, count, step] = taken_by(subscript.slice_, axis, axes[axis].size);
        top.offset_ += first * axes[axis].stride;
        top.axes_.push_back({count, step * axes[axis++].stride, {0, count}});
      } else if (subscript.kind_ == SubscriptKind::NewAxis) {
        top.axes_.push_back({1, 0, {0, 1}});
      } else {
        for (Index left = ndim() - named; left > 0; --left) top.axes_.push_back(axes[axis++]);
      }
    }
    while (axis < axes.size()) top.axes_.push_back(axes[axis++]);
    check_rank("index", top.axes_.size());
    top.settle_within(false);
    return top;
  };
  return Internals::viewed("index", *this, [&] { return layout_.merged(make_top); });
}

}  // namespace plica
