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

using Axis = SymbolicView::Axis;

// The axes from the innermost on, fused where they have no mask and their strides allow it.
std::vector<Axis> digits_of(const SymbolicView& view) {
  std::vector<Axis> digits;
  for (int i = view.ndim(); i-- > 0;) {
    const Axis& axis = view.axes()[i];
    if (axis.size == 1 && !axis.is_masked()) continue;
    if (digits.empty() || axis.is_masked() || digits.back().is_masked() ||
        axis.stride != digits.back().stride * digits.back().size) {
      digits.push_back(axis);
      continue;
    }
    digits.back().valid.end = digits.back().size *= axis.size;
  }
  if (digits.empty()) digits.push_back({1, 0, {0, 1}});
  return digits;
}

// How an axis of the upper view moves a digit of the lower one.
struct Mover {
  std::size_t axis;
  Dim pace;  // Its magnitude.
  bool is_backward;
};

// Narrows `mask` to where a digit, which starts at `lowest`, is valid. That is a range only if one
// axis moves it.
bool narrow_mask(const Axis& digit, const Dim& lowest, const Dim& reach,
                 const std::vector<Mover>& movers, DimRanges& mask) {
  if (!digit.is_masked() || (digit.valid.begin <= lowest && lowest + reach < digit.valid.end))
    return true;
  if (movers.size() != 1 || !(movers[0].pace > 0)) return false;
  BasicRange<Dim>& valid = mask[movers[0].axis];
  const auto steps_to = [&](const Dim& edge) {
    return min(max(ceil_div(edge - lowest, movers[0].pace), 0), valid.size());
  };
  const BasicRange<Dim> steps{steps_to(digit.valid.begin), steps_to(digit.valid.end)};
  valid = movers[0].is_backward
              ? BasicRange<Dim>{valid.end - steps.end, valid.end - steps.begin}
              : BasicRange<Dim>{valid.begin + steps.begin, valid.begin + steps.end};
  return true;
}

// A row-major index into `below` is a number with those digits. If each axis of `top` moves one
// digit, and no digit can carry into the next, the positions are affine.
std::optional<SymbolicView> merge_by_digits(const SymbolicView& top, const SymbolicView& below) {
  if (below.numel() == 0) return std::nullopt;
  if (top.is_all_padding() || below.is_all_padding()) return padding_view<Dim>(top.shape());
  const std::vector<Axis> digits = digits_of(below);
  Dims weights = {1};
  for (const Axis& digit : digits) weights.push_back(weights.back() * digit.size);

  Dims strides;
  DimRanges mask;
  Dims reaches(digits.size(), 0);
  std::vector<std::vector<Mover>> movers(digits.size());
  Dim lowest = top.offset();
  Dim offset = below.offset();
  for (const Axis& axis : top.axes()) {
    std::size_t i = digits.size();
    std::optional<Dim> pace;
    do {
      pace = try_divide(axis.stride, weights[--i]);
    } while (i > 0 && !(pace && symbolic::Fraction::of(*pace)->is_polynomial()));
    const bool backward = axis.stride != 0 && axis.stride <= 0;
    if (!pace || (!backward && !(axis.stride >= 0) && (digits.size() > 1 || digits[0].is_masked())))
      return std::nullopt;
    const Dim start = backward ? axis.valid.end - 1 : axis.valid.begin;
    const Dim magnitude = backward ? -*pace : *pace;
    if (axis.stride != 0 && axis.valid.size() != 1)
      movers[i].push_back({strides.size(), magnitude, backward});
    strides.push_back(*pace * digits[i].stride);
    mask.push_back(axis.valid);
    reaches[i] += (axis.valid.size() - 1) * magnitude;
    lowest += start * axis.stride;
    offset -= start * strides.back();
  }
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const bool is_last = i + 1 == digits.size();
    const Dim digit = is_last ? lowest : lowest % digits[i].size;
    if ((!is_last && !(digit + reaches[i] < digits[i].size)) ||
        !narrow_mask(digits[i], digit, reaches[i], movers[i], mask))
      return std::nullopt;
    offset += digit * digits[i].stride;
    if (!is_last) lowest = floor_div(lowest, digits[i].size);
  }
  return SymbolicView(top.shape(), strides, offset, mask);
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
