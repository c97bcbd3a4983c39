// The moves and questions of a stack of views, over any index type.
#pragma once

#include <plica/layout.h>

#include <algorithm>
#include <span>
#include <utility>

#include "layout/merge.h"

namespace plica {

// A view can merge with several below it although it merges with none alone, when a later
// reshape undoes an earlier one. Looking deeper costs time on every move, and rarely finds more.
inline constexpr std::size_t kMergeDepth = 3;

template <class I>
void BasicLayout<I>::merge_top() {
  for (std::size_t count = 1; count <= std::min(below_.size(), kMergeDepth); ++count) {
    if (std::optional<View> view = merge_views(top_, std::span<const View>(below_).last(count))) {
      top_ = std::move(*view);
      below_.resize(below_.size() - count);
      count = 0;
    }
  }
}

template <class I>
std::vector<BasicView<I>> BasicLayout<I>::views() const {
  std::vector<View> all;
  all.reserve(below_.size() + 1);
  all.assign(below_.begin(), below_.end());
  all.push_back(top_);
  return all;
}

template <class I>
std::optional<I> BasicLayout<I>::position(const List& index) const {
  const I flat = top_.linear_index(index);
  if (!top_.is_materializable() && !top_.is_valid(index)) return std::nullopt;
  return position_through<I>(below_, flat);
}

template <class I>
std::optional<BasicView<I>> BasicLayout<I>::compose() const {
  if (below_.empty()) return top_;
  const BasicLayout simple = simplify();
  if (simple.below_.empty()) return simple.top_;
  return merge_views(simple.top_, simple.below_);
}

template <class I>
std::optional<PerAxis<I>> BasicLayout<I>::strides() const {
  const std::optional<View> view = compose();
  return view ? view->plain_strides() : std::nullopt;
}

template <class I>
bool BasicLayout<I>::is_contiguous() const {
  const std::optional<View> view = compose();
  return view && view->is_contiguous();
}

template <class I>
BasicLayout<I> BasicLayout<I>::push(const View& view) const {
  check_stackable("push", view, top_);
  return {views(), [&] { return view; }};
}

template <class I>
BasicLayout<I> BasicLayout<I>::simplify() const {
  const std::vector<View> stack = views();
  BasicLayout simple(stack[0]);
  for (std::size_t i = 1; i < stack.size(); ++i) {
    simple.below_.push_back(std::exchange(simple.top_, stack[i]));
    simple.merge_top();
  }
  return simple;
}

// These three read the same positions along the same lines, so they enable no merge.
template <class I>
BasicLayout<I> BasicLayout<I>::permute(const Axes& axes) const {
  return {below_, [&] { return top_.permute(axes); }};
}

template <class I>
BasicLayout<I> BasicLayout<I>::flip(const Axes& axes) const {
  return {below_, [&] { return top_.flip(axes); }};
}

template <class I>
BasicLayout<I> BasicLayout<I>::pad(const PerAxis<BasicPadding<I>>& pairs) const {
  return {below_, [&] { return top_.pad(pairs); }};
}

template <class I>
BasicLayout<I> BasicLayout<I>::expand(const List& shape) const {
  return merged([&] { return top_.expand(shape); });
}

template <class I>
BasicLayout<I> BasicLayout<I>::shrink(const PerAxis<BasicRange<I>>& bounds) const {
  return merged([&] { return top_.shrink(bounds); });
}

template <class I>
BasicLayout<I> BasicLayout<I>::step(const List& steps) const {
  return merged([&] { return top_.step(steps); });
}

template <class I>
BasicLayout<I> BasicLayout<I>::diagonal(const I& offset, Index axis1, Index axis2) const {
  return merged([&] { return top_.diagonal(offset, axis1, axis2); });
}

template <class I>
BasicLayout<I> BasicLayout<I>::window(Index axis, const I& size, const I& step) const {
  const std::optional<View> view = top_.window(axis, size, step);
  BasicLayout layout(view ? below_ : views(), [&] {
    return view ? *view : View(shape()).window(axis, size, step).value_or(View());
  });
  layout.merge_top();
  return layout;
}

template <class I>
BasicLayout<I> BasicLayout<I>::reshape(const List& shape) const {
  BasicLayout layout(below_, [] { return View(); });
  if (!top_.reshape_into(shape, layout.top_)) {
    layout.below_.push_back(top_);
    layout.top_ = View(shape);
  }
  if (!layout.below_.empty()) layout.merge_top();
  return layout;
}

template <class I>
std::string describe(const BasicLayout<I>& layout) {
  const std::vector<BasicView<I>> views = layout.views();
  std::string text = to_string(views.back());
  for (std::size_t i = views.size() - 1; i-- > 0;) text += " over " + to_string(views[i]);
  return text;
}

}  // namespace plica
