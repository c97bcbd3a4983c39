// NumPy's indexing.
#include <plica/tensor.h>

#include <algorithm>
#include <limits>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "graph/source.h"
#include "ops/indexing.h"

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
