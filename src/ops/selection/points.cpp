#include "ops/selection/points.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/source.h"
#include "ops/devices.h"
#include "ops/selection/masks.h"
#include "ops/take.h"

namespace plica {

using detail::SubscriptKind;

namespace {

// As in the standard, a size of 0 fits any axis.
void check_mask(const Tensor& tensor, Index axis, const Tensor& mask) {
  Internals::handle("index", tensor);
  check_same_device("index", tensor, mask);
  const Shape shape = tensor.shape();
  const auto fits = [](Index own, Index size) { return own == size || own == 0; };
  if (axis + mask.ndim() <= tensor.ndim() &&
      std::ranges::equal(mask.shape(), std::span(shape).subspan(axis, mask.ndim()), fits))
    return;
  fail<IndexError>(
      "index: a mask of shape {} does not fit shape {} from axis {} on; the sizes must be equal",
      to_string(mask.shape()), to_string(shape), axis);
}

}  // namespace

detail::Selection::Selection(const Tensor& tensor, std::span<const Subscript> subscripts) {
  const auto is_mask = [](const Subscript& each) {
    return each.indices_ != nullptr && each.indices_->dtype() == bool_;
  };
  const auto axes_of = [&](const Subscript& each) {
    if (is_mask(each)) return each.indices_->ndim();
    return each.kind_ == SubscriptKind::NewAxis || each.kind_ == SubscriptKind::Ellipsis ? 0 : 1;
  };
  Index skipped = tensor.ndim();
  for (const Subscript& each : subscripts) skipped -= axes_of(each);
  skipped = std::max<Index>(skipped, 0);

  // As in NumPy, integers count as tensors here: the axes of the points go first, unless all those
  // subscripts stand together.
  const auto is_point = [](const Subscript& each) {
    return each.kind_ == SubscriptKind::Integer || each.kind_ == SubscriptKind::Indices;
  };
  std::vector<Subscript> basic;
  Axes places;
  Index from = 0;  // The axes of the tensor so far,
  Index to = 0;    // and those of the view.
  for (const Subscript& each : subscripts) {
    if (is_mask(each)) {
      const Tensor& mask = *each.indices_;
      check_mask(tensor, from, mask);
      const Shape shape = mask.ndim() > 0 ? mask.shape() : Shape{1};
      for (Tensor& along : unravelled(true_places("index", mask), shape)) {
        basic.push_back(mask.ndim() > 0 ? Slice{} : newaxis);
        indices.push_back(std::move(along));
        places.push_back(to++);
      }
    } else if (each.indices_ != nullptr) {
      basic.emplace_back(Slice{});
      indices.push_back(*each.indices_);
      places.push_back(to++);
    } else {
      basic.push_back(each);
      to += each.kind_ == SubscriptKind::Ellipsis ? skipped
                                                  : Index{each.kind_ != SubscriptKind::Integer};
    }
    from += each.kind_ == SubscriptKind::Ellipsis ? skipped : axes_of(each);
  }
  const auto run = std::ranges::find_if(subscripts, is_point);
  const auto after = std::find_if_not(run, subscripts.end(), is_point);
  first = std::none_of(after, subscripts.end(), is_point) ? static_cast<int>(places[0]) : 0;
  Axes targets;
  while (targets.size() < places.size()) targets.push_back(first + std::ssize(targets));
  view = tensor.index(basic).moveaxis(places, targets);
}

Tensor detail::index_by_tensors(const Tensor& tensor, std::span<const Subscript> subscripts) {
  if (subscripts.size() == 1 && tensor.ndim() > 0 &&
      Selection::tensor_in(subscripts[0])->size() > 0) {
    const Tensor& only = *Selection::tensor_in(subscripts[0]);
    if (only.dtype() != bool_) return take_points(tensor, 0, {only});
    check_mask(tensor, 0, only);
    Shape flat = {only.size()};
    for (Index axis = only.ndim(); axis < tensor.ndim(); ++axis) flat.push_back(tensor.dim(axis));
    return take_unchecked("index", only.ndim() == 1 ? tensor : tensor.reshape(flat), 0,
                          true_places("index", only));
  }
  const Selection selection(tensor, subscripts);
  return take_points(selection.view, selection.first, selection.indices);
}

}  // namespace plica
