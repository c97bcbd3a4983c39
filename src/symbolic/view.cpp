// Views and layouts over `Dim`s. They have the moves of src/layout, but merge in their own way,
// because the splitter needs to know the sizes.
#include "symbolic/view.h"

#include "layout/layout-inl.h"
#include "layout/merge.h"
#include "layout/reshape-inl.h"
#include "layout/view-inl.h"
#include "layout/view_moves-inl.h"
#include "symbolic/polynomial.h"

namespace plica {
namespace {

// `view` over another index type, from its parts in that type.
template <class To, class From>
BasicView<To> converted(const BasicView<From>& view, const PerAxis<To>& shape,
                        const PerAxis<To>& strides, const PerAxis<To>& edges) {
  if (view.is_all_padding()) return padding_view<To>(shape);
  PerAxis<BasicRange<To>> mask;
  for (std::size_t i = 0; i < shape.size(); ++i) mask.push_back({edges[2 * i], edges[2 * i + 1]});
  return {shape, strides, edges.back(), mask};
}

// The two ends of each axis's valid range, and then the offset.
template <class I>
PerAxis<I> edges_of(const BasicView<I>& view) {
  PerAxis<I> edges;
  for (const auto& axis : view.axes()) {
    edges.push_back(axis.valid.begin);
    edges.push_back(axis.valid.end);
  }
  edges.push_back(view.offset());
  return edges;
}

std::optional<View> as_concrete(const SymbolicView& view) {
  const auto shape = to_integers(view.shape());
  const auto strides = to_integers(view.strides());
  const auto edges = to_integers(edges_of(view));
  if (!shape || !strides || !edges) return std::nullopt;
  return converted<Index>(view, *shape, *strides, *edges);
}

// A row-major index into `below` has one digit for each of its runs. If each axis of `top` steps
// one digit, and no digit can carry into the next, the positions are affine.
std::optional<SymbolicView> merge_by_digits(const SymbolicView& top, const SymbolicView& below) {
  if (!below.is_materializable() || below.numel() == 0) return std::nullopt;
  const BasicRuns<Dim> runs(below);
  if (runs.axes.empty())
    return SymbolicView(top.shape(), Dims(top.ndim(), 0), runs.first,
                        top.mask().value_or(DimRanges()));
  Dims weights = {1};
  for (const auto& run : runs.axes) weights.push_back(weights.back() * run.size);

  Dims strides;
  Dims reaches(runs.axes.size(), 0);
  Dim lowest = top.offset();
  Dim offset = runs.first;
  for (const SymbolicView::Axis& axis : top.axes()) {
    std::size_t run = runs.axes.size();
    std::optional<Dim> pace;
    do {
      pace = try_divide(axis.stride, weights[--run]);
    } while (run > 0 && !(pace && symbolic::Fraction::of(*pace)->is_polynomial()));
    const bool backward = axis.stride != 0 && axis.stride <= 0;
    if (!pace || (!backward && !(axis.stride >= 0) && runs.axes.size() > 1)) return std::nullopt;
    const Dim start = backward ? axis.valid.end - 1 : axis.valid.begin;
    strides.push_back(*pace * runs.axes[run].stride);
    reaches[run] += (axis.valid.size() - 1) * (backward ? -*pace : *pace);
    lowest += start * axis.stride;
    offset -= start * strides.back();
  }
  for (std::size_t run = 0; run + 1 < runs.axes.size(); ++run) {
    const Dim digit = lowest % runs.axes[run].size;
    if (!(digit + reaches[run] < runs.axes[run].size)) return std::nullopt;
    offset += digit * runs.axes[run].stride;
    lowest = floor_div(lowest, runs.axes[run].size);
  }
  return SymbolicView(top.shape(), strides, offset + lowest * runs.axes.back().stride,
                      top.mask().value_or(DimRanges()));
}

}  // namespace

SymbolicView to_symbolic(const View& view) {
  return converted<Dim>(view, to_dims(view.shape()), to_dims(view.strides()),
                        to_dims(edges_of(view)));
}

void check_stackable(const char* operation, const SymbolicView& view, const SymbolicView& below) {
  const std::optional<View> top = as_concrete(view);
  const std::optional<Shape> shape = to_integers(below.shape());
  if (top && shape) check_stackable(operation, *top, View(*shape));
}

std::optional<SymbolicView> merge_views(const SymbolicView& top,
                                        std::span<const SymbolicView> below) {
  if (top.numel() == 0 || top.is_all_padding()) return top;
  std::vector<View> known;
  for (const SymbolicView& view : below) {
    if (std::optional<View> concrete = as_concrete(view)) known.push_back(std::move(*concrete));
  }
  if (const std::optional<View> concrete = as_concrete(top);
      concrete && known.size() == below.size()) {
    const std::optional<View> view = merge_views(*concrete, known);
    return view ? std::optional(to_symbolic(*view)) : std::nullopt;
  }
  std::optional<SymbolicView> view = top;
  for (std::size_t i = below.size(); view && i-- > 0;) view = merge_by_digits(*view, below[i]);
  return view;
}

template class BasicView<Dim>;
template class BasicLayout<Dim>;

std::string to_string(const SymbolicView& view) { return describe(view); }
std::string to_string(const SymbolicLayout& layout) { return describe(layout); }

}  // namespace plica
