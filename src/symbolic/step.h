// The steps of a transform.
#pragma once

#include <plica/dim.h>
#include <plica/layout.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace plica::symbolic {

enum class Move : std::uint8_t {
  kSplice,    // Axes: the first, and their number. Sizes: what replaces them.
  kPermute,   // Axes.
  kFlip,      // Axes, sorted.
  kExpand,    // Sizes: the shape, of the same rank.
  kShrink,    // Sizes: begin and end for each axis.
  kStep,      // Sizes: one for each axis.
  kPad,       // Sizes: before and after for each axis.
  kDiagonal,  // Two axes. Sizes: the offset.
  kWindow,    // One axis. Sizes: the size and the step.
  kPush,      // Sizes: size and stride for each axis of an unmasked view, and its offset.
};
inline constexpr std::array<std::string_view, 10> kMoveNames = {
    "splice", "permute", "flip", "expand", "shrink", "step", "pad", "diagonal", "window", "push"};

template <class I>
struct BasicStep {
  Move move;
  Axes axes;  // Never negative.
  PerAxis<I> sizes;
  PerAxis<I> shape;  // Of the result.

  // The sizes, two at a time.
  template <class Pair>
  PerAxis<Pair> pairs() const {
    PerAxis<Pair> result;
    for (std::size_t i = 0; i + 1 < sizes.size(); i += 2)
      result.push_back({sizes[i], sizes[i + 1]});
    return result;
  }

  BasicView<I> pushed_view() const {
    PerAxis<I> counts;
    PerAxis<I> strides;
    for (std::size_t i = 0; i + 1 < sizes.size(); i += 2) {
      counts.push_back(sizes[i]);
      strides.push_back(sizes[i + 1]);
    }
    return {counts, strides, sizes.back()};
  }

  BasicLayout<I> apply(const BasicLayout<I>& layout) const {
    switch (move) {
      case Move::kSplice:
        return layout.reshape(shape);
      case Move::kPermute:
        return layout.permute(axes);
      case Move::kFlip:
        return layout.flip(axes);
      case Move::kExpand:
        return layout.expand(sizes);
      case Move::kShrink:
        return layout.shrink(pairs<BasicRange<I>>());
      case Move::kStep:
        return layout.step(sizes);
      case Move::kPad:
        return layout.pad(pairs<BasicPadding<I>>());
      case Move::kDiagonal:
        return layout.diagonal(sizes[0], axes[0], axes[1]);
      case Move::kWindow:
        return layout.window(axes[0], sizes[0], sizes[1]);
      case Move::kPush:
        break;
    }
    return layout.push(pushed_view()).simplify();
  }

  friend bool operator==(const BasicStep&, const BasicStep&) = default;
};

using Step = BasicStep<Dim>;
using Steps = std::vector<Step>;

// Checks a step against the shape before it, and works out the shape after it.
Step make_step(const Dims& before, Move move, Axes axes, Dims sizes);
// One splice of all the axes.
Step reshape_step(const Dims& before, const Dims& after);

// It lives as long as what the arguments refer to.
inline const Dims& shape_after(const Dims& before, std::span<const Step> steps) {
  const Dims* const shape = steps.empty() ? &before : &steps.data()[steps.size() - 1].shape;
  return *shape;
}

// The shape that step `i` starts from.
inline const Dims& shape_before(const Dims& input, std::span<const Step> steps, std::size_t i) {
  return shape_after(input, steps.first(i));
}

// Whether step `i` is a splice that need not run, because another follows with the whole shape.
inline bool is_overtaken(const Steps& steps, std::size_t i) {
  return i + 1 < steps.size() && steps[i].move == Move::kSplice &&
         steps[i + 1].move == Move::kSplice;
}

// The step that undoes `step`, if one does.
std::optional<Step> inverse(const Dims& before, const Step& step);
// The same step under new outer axes.
Step lifted(const Dims& outer, const Dims& before, const Step& step);

// The step as the call that makes it: "permute((1, 0))".
std::string describe(const Dims& before, const Step& step);

Axes inverse_permutation(const Axes& axes);
Dims concatenated(Dims first, const Dims& second);

}  // namespace plica::symbolic
