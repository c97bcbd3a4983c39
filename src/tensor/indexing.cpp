// NumPy's basic indexing, as a shrink, a flip, a step and a reshape.
#include <plica/tensor.h>

#include <algorithm>
#include <limits>

#include "base/checked.h"
#include "base/fail.h"
#include "tensor/indexing.h"

namespace plica {
namespace {

using SubscriptKind = Subscript::Kind;

struct Selection {
  Ranges bounds;
  Axes flipped;
  Strides steps;
  Shape shape;

  void take_index(Index index, Index size) {
    index = checked_index(index, bounds.size(), size);
    bounds.push_back({index, index + 1});
    steps.push_back(1);
  }

  void take_slice(const Slice& slice, Index size) {
    if (slice.step == 0) fail("index: the slice of axis {} has step 0; use another", bounds.size());
    // Walking backwards starts and stops one cell lower than the range that it covers.
    const Index shift = slice.step < 0 ? 1 : 0;
    const auto edge = [&](std::optional<Index> bound, Index otherwise) {
      if (!bound) return otherwise;
      return std::clamp(*bound < 0 ? *bound + size : *bound, -shift, size - shift) + shift;
    };
    const Index begin = edge(shift == 0 ? slice.start : slice.stop, 0);
    const Index end = std::max(begin, edge(shift == 0 ? slice.stop : slice.start, size));
    if (shift != 0) flipped.push_back(std::ssize(bounds));
    bounds.push_back({begin, end});
    steps.push_back(std::abs(std::max(slice.step, -std::numeric_limits<Index>::max())));
    shape.push_back(ceil_div(end - begin, steps.back()));
  }
};

}  // namespace

Index checked_index(Index index, std::size_t axis, Index size) {
  if (index < -size || index >= size) {
    fail<IndexError>("index: {} is out of range for axis {}, which has size {}", index, axis, size);
  }
  return index < 0 ? index + size : index;
}

Tensor Tensor::index(std::span<const Subscript> subscripts) const {
  const auto count = [&](SubscriptKind kind) {
    return std::ranges::count(subscripts, kind, &Subscript::kind);
  };
  const Index named = count(SubscriptKind::Integer) + count(SubscriptKind::Slice);
  if (named > ndim()) {
    fail<IndexError>("index: {} indices are too many for shape {}", named, to_string(shape()));
  }
  if (count(SubscriptKind::Ellipsis) > 1) fail<IndexError>("index: only one ellipsis is allowed");

  Selection selection;
  const auto next_size = [&] { return dim(std::ssize(selection.bounds)); };
  const auto take_whole = [&](Index axes) {
    for (; axes > 0; --axes) selection.take_slice({}, next_size());
  };
  for (const Subscript& subscript : subscripts) {
    switch (subscript.kind) {
      case SubscriptKind::Integer:
        selection.take_index(subscript.index, next_size());
        break;
      case SubscriptKind::Slice:
        selection.take_slice(subscript.slice, next_size());
        break;
      case SubscriptKind::NewAxis:
        selection.shape.push_back(1);
        break;
      case SubscriptKind::Ellipsis:
        take_whole(ndim() - named);
        break;
    }
  }
  take_whole(ndim() - std::ssize(selection.bounds));

  Layout layout = layout_.shrink(selection.bounds);
  if (!selection.flipped.empty()) layout = layout.flip(selection.flipped);
  if (std::ranges::any_of(selection.steps, [](Index step) { return step > 1; })) {
    layout = layout.step(selection.steps);
  }
  if (layout.shape() != selection.shape) layout = layout.reshape(selection.shape);
  return viewed("index", std::move(layout));
}

}  // namespace plica
