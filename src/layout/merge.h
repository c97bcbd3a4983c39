#pragma once

#include <plica/view.h>

#include <optional>
#include <span>

#include "base/checked.h"

namespace plica {

// Follows a row-major index down through `views`, which are given bottom first. None for padding.
template <class I>
std::optional<I> position_through(std::span<const BasicView<I>> views, I flat) {
  for (std::size_t v = views.size(); v-- > 0;) {
    if (views[v].is_all_padding()) return std::nullopt;
    I position = views[v].offset();
    for (std::size_t i = views[v].axes().size(); i-- > 0;) {
      const auto& axis = views[v].axes()[i];
      const I index = i > 0 ? flat % axis.size : flat;
      if (axis.is_masked() && !axis.valid.contains(index)) return std::nullopt;
      position += index * axis.stride;
      if (i > 0) flat = floor_div(flat, axis.size);
    }
    flat = position;
  }
  return flat;
}

// The view in which every index is padding. No mask can say that for shape (), but a reshape can.
template <class I>
BasicView<I> padding_view(const PerAxis<I>& shape) {
  return BasicView<I>({1}, {0}, 0, {{0, 0}}).reshape({}).value_or(BasicView<I>()).expand(shape);
}

// Requires that the valid positions of `view` are row-major indices into `below`.
void check_stackable(const char* operation, const View& view, const View& below);

// The one view equal to `top` read through `below`, which is given bottom first.
std::optional<View> merge_views(const View& top, std::span<const View> below);

}  // namespace plica
