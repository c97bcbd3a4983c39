#include <plica/layout.h>

#include <algorithm>
#include <span>

#include "layout/merge.h"

namespace plica {
namespace {

// A view can merge with several below it although it merges with none alone, when a later
// reshape undoes an earlier one. Looking deeper costs time on every move, and rarely finds more.
constexpr std::size_t kMergeDepth = 3;

}  // namespace

Layout Layout::merged(std::vector<View> below, View top) {
  for (std::size_t count = 1; count <= std::min(below.size(), kMergeDepth); ++count) {
    if (std::optional<View> view = merge_views(top, std::span(below).last(count))) {
      top = std::move(*view);
      below.resize(below.size() - count);
      count = 0;
    }
  }
  return {std::move(below), std::move(top)};
}

std::vector<View> Layout::views() const {
  std::vector<View> all;
  all.reserve(below_.size() + 1);
  all.assign(below_.begin(), below_.end());
  all.push_back(top_);
  return all;
}

std::optional<Index> Layout::position(const Indices& index) const {
  const Index flat = top_.linear_index(index);
  if (!top_.is_valid(index)) return std::nullopt;
  return position_through(below_, flat);
}

std::optional<View> Layout::compose() const {
  if (below_.empty()) return top_;
  const Layout simple = simplify();
  if (simple.below_.empty()) return simple.top_;
  return merge_views(simple.top_, simple.below_);
}

std::optional<Strides> Layout::strides() const {
  const std::optional<View> view = compose();
  return view ? view->plain_strides() : std::nullopt;
}

bool Layout::is_contiguous() const {
  const std::optional<View> view = compose();
  return view && view->is_contiguous();
}

Layout Layout::push(const View& view) const {
  check_stackable("push", view, top_);
  return {views(), view};
}

Layout Layout::simplify() const {
  std::vector<View> stack;
  for (const View& view : views()) {
    Layout layout = merged(std::move(stack), view);
    stack = std::move(layout.below_);
    stack.push_back(std::move(layout.top_));
  }
  View top = std::move(stack.back());
  stack.pop_back();
  return {std::move(stack), std::move(top)};
}

// These three read the same positions along the same lines, so they enable no merge.
Layout Layout::permute(const Axes& axes) const { return {below_, top_.permute(axes)}; }
Layout Layout::flip(const Axes& axes) const { return {below_, top_.flip(axes)}; }
Layout Layout::pad(const Paddings& pairs) const { return {below_, top_.pad(pairs)}; }

Layout Layout::expand(const Shape& shape) const { return merged(below_, top_.expand(shape)); }
Layout Layout::shrink(const Ranges& bounds) const { return merged(below_, top_.shrink(bounds)); }
Layout Layout::step(const Strides& steps) const { return merged(below_, top_.step(steps)); }

Layout Layout::diagonal(Index offset, Index axis1, Index axis2) const {
  return merged(below_, top_.diagonal(offset, axis1, axis2));
}

Layout Layout::window(Index axis, Index size, Index step) const {
  if (auto view = top_.window(axis, size, step)) return merged(below_, std::move(*view));
  return merged(views(), Layout(shape()).window(axis, size, step).top_);
}

Layout Layout::reshape(const Shape& shape) const {
  if (auto view = top_.reshape(shape)) return merged(below_, std::move(*view));
  return merged(views(), View(shape));
}

std::string to_string(const Layout& layout) {
  const std::vector<View> views = layout.views();
  std::string text = to_string(views.back());
  for (std::size_t i = views.size() - 1; i-- > 0;) text += " over " + to_string(views[i]);
  return text;
}

}  // namespace plica
